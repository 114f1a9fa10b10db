/* Rows are summed as in Dot2 of Ogita, Rump and Oishi (2005): the rounding error of each product
 * and each addition is found exactly, and these errors are summed apart. */
#include "solvers/residual.h"

#include "base/threads/parallel.h"

/* Rows are cut into a fixed number of shares, so that the sums do not depend on the threads. */
enum { SHARES = 64 };

/* An element of b counts as lost if it is at most this many times the rounding error of its row of
 * A x. A singular matrix whose values were rounded has "solutions" at about one such rounding. */
enum { ROUNDINGS_THAT_HIDE = 16 };

/* The residual of an x that is right to its last bits is within this many roundings. */
enum { ROUNDINGS_EXPLAINED = 4 };

/* The value is high + low. The magnitudes of the entries, of the terms, and of the errors in `low`
 * are summed. */
struct long_sum {
  double high, low, entries, terms, errors;
};

static inline void subtract_product(struct long_sum *sum, double a, double x) {
  const double product = -a * x, product_error = fma(-a, x, -product);
  const double high = sum->high + product, added = high - sum->high;
  const double sum_error = (sum->high - (high - added)) + (product - added);
  sum->high = high;
  sum->low += product_error + sum_error;
  sum->entries += fabs(a);
  sum->terms += fabs(product);
  sum->errors += fabs(product_error) + fabs(sum_error);
}

static inline double square(double value) { return value * value; }

static inline void add_squares(struct residual *squares, struct residual row, double weight) {
  squares->size += square(weight * row.size);
  squares->error += square(weight * row.error);
  squares->rounding += square(weight * row.rounding);
  squares->lost_in_b += square(weight * row.lost_in_b);
  squares->excess += square(weight * row.excess);
}

static struct residual roots(struct residual squares, double unit) {
  return (struct residual){sqrt(squares.size) / unit, sqrt(squares.error) / unit,
                           sqrt(squares.rounding) / unit, sqrt(squares.lost_in_b) / unit,
                           sqrt(squares.excess) / unit};
}

struct residual_loop {
  const spmv_solver *solver;
  const void *b, *x;
  double largest_in_x;
  void *r;
  struct residuals *shares;
};

/* Returns the norms over some rows. The function is also compiled for CPUs with FMA, since fma() is
 * otherwise a slow library call. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("fma", "default")))
#endif
static struct residuals
sum_rows(const struct residual_loop *on, int64_t first, int64_t last) {
  const spmv_matrix *A = on->solver->matrix;
  const unsigned type = A->flags;
  const int parts = components(type);
  const double epsilon = epsilon_of_type(type);
  const void *x = on->x;
  struct residuals squares = {0};
  for (int64_t i = first; i < last; i++)
    for (int part = 0; part < parts; part++) {
      const int64_t begin = row_begin(A, i), end = row_begin(A, i + 1);
      const double wanted = real_at(on->b, type, i * parts + part);
      struct long_sum sum = {wanted};
      for (int64_t k = begin; k < end; k++) {
        const int64_t j = column_of(A, k) * parts;
        subtract_product(&sum, real_at(A->values, type, k * parts), real_at(x, type, j + part));
        if (parts == 2)
          subtract_product(&sum, (part ? 1 : -1) * real_at(A->values, type, 2 * k + 1),
                           real_at(x, type, j + 1 - part));
      }
      const double left = sum.high + sum.low, rounding = epsilon * sum.terms,
                   explained = ROUNDINGS_EXPLAINED * epsilon * sum.entries * on->largest_in_x;
      const struct residual row = {left, (double)(parts * (end - begin)) * DBL_EPSILON * sum.errors,
                                   rounding,
                                   fabs(wanted) <= ROUNDINGS_THAT_HIDE * rounding ? wanted : 0,
                                   fabs(left) <= explained ? 0 : fabs(left) - explained};
      set_real(on->r, type, i * parts + part, left);
      add_squares(&squares.plain, row, 1);
      add_squares(&squares.scaled, row, weight_of(&on->solver->rows.weights, type, i));
    }
  return (struct residuals){roots(squares.plain, 1), roots(squares.scaled, 1)};
}

static void sum_share(void *context, int64_t s, int thread) {
  const struct residual_loop *on = context;
  const int64_t rows = on->solver->matrix->rows;
  (void)thread;
  on->shares[s] = sum_rows(on, share_begin(rows, SHARES, s), share_begin(rows, SHARES, s + 1));
}

struct residuals accurate_residual(const spmv_solver *solver, const void *b, const void *x,
                                   double largest_in_x, void *r) {
  struct residuals shares[SHARES], squares = {0};
  parallel_for(SHARES, threads_for_pass(solver->workspace.threads, solver->matrix->entries),
               sum_share, &(struct residual_loop){solver, b, x, largest_in_x, r, shares});
  for (int s = 0; s < SHARES; s++) {
    add_squares(&squares.plain, shares[s].plain, 1);
    add_squares(&squares.scaled, shares[s].scaled, 1);
  }
  return (struct residuals){roots(squares.plain, solver->size_of_b.plain),
                            roots(squares.scaled, solver->size_of_b.scaled)};
}
