/* What a solver knows of its matrix's rows.
 *
 * Multiplying an equation by a constant does not change the solution, so it must not change what
 * counts as one. But the heaviest rows alone can meet a test on |b - A x| / |b|. So each vector of
 * the equations has two norms: the plain one, and a scaled one, in which each row is divided by its
 * largest entry. */
#ifndef SPMV_SOLVERS_ROWS_H
#define SPMV_SOLVERS_ROWS_H

#include "base/buffer.h"
#include "matrix/matrix.h"

struct norms {
  double plain, scaled;
};

/* The diagonal matrix W that makes the largest entry of each row of W A the same. */
struct row_weights {
  void *of_row;   /* in the matrix's type, on the host */
  double largest; /* that entry of W A */
  double spread;  /* the greatest weight over the least */
};

/* Beyond this spread, the methods iterate on a scaled system. Below it, scaling would change the
 * number of iterations little, and each would cost more. */
static inline bool is_uneven(const struct row_weights *weights) { return weights->spread > 100; }

/* It starts zeroed, and owns its arrays. */
struct rows {
  struct row_weights weights;

  /* A product with A, summed in any order, has an error of at most this times max |x|. */
  struct norms rounding_gain;

  /* The rows that fix their own unknown, as those of the identity and penalty rows do. */
  int32_t *boundary;
  int64_t boundary_count;

  struct buffer empty; /* the rows that are all zero, as int32_t */
};

/* A is square, in general CSR. This replaces what `rows` held. */
spmv_status rows_measure(struct rows *rows, const spmv_matrix *A, int64_t threads);
void rows_free(struct rows *rows);

/* Solves each boundary row for its own unknown. An iteration then starts as it would if those had
 * been eliminated, so CG can bear the rows of the identity in a matrix that is otherwise symmetric.
 */
void solve_boundary_rows(const struct rows *rows, const spmv_matrix *A, const void *b, void *x);

static inline double weight_of(const struct row_weights *weights, unsigned type, int64_t row) {
  return real_at(weights->of_row, type, row * components(type));
}

#endif
