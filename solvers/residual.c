/* Rows are summed as in Dot2 of Ogita, Rump and Oishi (2005): the rounding error of each product
 * and each addition is found exactly, and these errors are summed apart. */
#include "solvers/residual.h"

#include "base/parallel.h"

/* Rows are cut into a fixed number of shares, so that the sums do not depend on the threads. */
enum { SHARES = 64 };

/* An element of b counts as lost if it is at most this many times the rounding error of its row of
 * A x. A singular matrix whose values were rounded has "solutions" at about one such rounding. */
enum { ROUNDINGS_THAT_HIDE = 16 };

/* The value is high + low. The magnitudes of the terms, and of the errors in `low`, are summed. */
struct long_sum {
  double high, low, terms, errors;
};

static inline void subtract_product(struct long_sum *sum, double a, double x) {
  const double product = -a * x, product_error = fma(-a, x, -product);
  const double high = sum->high + product, added = high - sum->high;
  const double sum_error = (sum->high - (high - added)) + (product - added);
  sum->high = high;
  sum->low += product_error + sum_error;
  sum->terms += fabs(product);
  sum->errors += fabs(product_error) + fabs(sum_error);
}

static inline double square(double value) { return value * value; }

/* Returns the squares of the norms, over some rows. The function is also compiled for CPUs with
 * FMA, since fma() is otherwise a slow library call. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("fma", "default")))
#endif
static struct residual
sum_rows(const spmv_solver *solver, const void *b, const void *x, void *r, int64_t first,
         int64_t last) {
  const spmv_matrix *A = solver->matrix;
  const unsigned type = A->flags;
  const int parts = components(type);
  struct residual squares = {0};
  for (int64_t i = first; i < last; i++)
    for (int part = 0; part < parts; part++) {
      const int64_t begin = row_begin(A, i), end = row_begin(A, i + 1);
      const double wanted = real_at(b, type, i * parts + part);
      struct long_sum sum = {wanted};
      for (int64_t k = begin; k < end; k++) {
        const int64_t j = column_of(A, k) * parts;
        subtract_product(&sum, real_at(A->values, type, k * parts), real_at(x, type, j + part));
        if (parts == 2)
          subtract_product(&sum, (part ? 1 : -1) * real_at(A->values, type, 2 * k + 1),
                           real_at(x, type, j + 1 - part));
      }
      const double rounding = epsilon_of(solver) * sum.terms;
      set_real(r, type, i * parts + part, sum.high + sum.low);
      squares.size += square(sum.high + sum.low);
      squares.error += square((double)(parts * (end - begin)) * DBL_EPSILON * sum.errors);
      squares.rounding += square(rounding);
      squares.lost_in_b += fabs(wanted) <= ROUNDINGS_THAT_HIDE * rounding ? square(wanted) : 0;
    }
  return squares;
}

struct residual_loop {
  const spmv_solver *solver;
  const void *b, *x;
  void *r;
  struct residual *shares;
};

static void sum_share(void *context, int64_t s, int thread) {
  const struct residual_loop *on = context;
  const int64_t rows = on->solver->matrix->rows;
  (void)thread;
  on->shares[s] = sum_rows(on->solver, on->b, on->x, on->r, share_begin(rows, SHARES, s),
                           share_begin(rows, SHARES, s + 1));
}

struct residual accurate_residual(const spmv_solver *solver, const void *b, const void *x,
                                  void *r) {
  const spmv_matrix *A = solver->matrix;
  struct residual shares[SHARES], total = {0};
  parallel_for(SHARES, threads_for_pass(solver->ops.threads, A->entries), sum_share,
               &(struct residual_loop){solver, b, x, r, shares});
  for (int s = 0; s < SHARES; s++) {
    total.size += shares[s].size;
    total.error += shares[s].error;
    total.rounding += shares[s].rounding;
    total.lost_in_b += shares[s].lost_in_b;
  }
  const double unit = solver->size_of_b;
  return (struct residual){sqrt(total.size) / unit, sqrt(total.error) / unit,
                           sqrt(total.rounding) / unit, sqrt(total.lost_in_b) / unit};
}

/* A sum of n products is wrong by less than n epsilon times the sum of their magnitudes. */
double rounding_gain(const spmv_solver *solver) {
  const spmv_matrix *A = solver->matrix;
  const int parts = components(A->flags);
  double squares = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    const int64_t begin = parts * row_begin(A, i), end = parts * row_begin(A, i + 1);
    double magnitudes = 0;
    for (int64_t k = begin; k < end; k++)
      magnitudes += fabs(real_at(A->values, A->flags, k));
    squares += parts * square((double)(end - begin) * magnitudes);
  }
  /* If the squares have underflowed, they bound nothing. */
  return isnormal(squares) ? epsilon_of(solver) * sqrt(squares) : INFINITY;
}
