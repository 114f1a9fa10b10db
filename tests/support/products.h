/* Checks a plan through the public calls, against plain CSR in extended precision. Vectors lie
 * against pages that cannot be touched. `A` is the plan's operator, as general CSR. */
#ifndef SPMV_TESTS_PRODUCTS_H
#define SPMV_TESTS_PRODUCTS_H

#include "matrix/reference.h"
#include "tests/support/harness.h"
#include "tests/support/test_matrix.h"

/* A vector between two pages that fault when touched. guarded_free unmaps it. */
struct guarded {
  char *data, *mapping;
  size_t mapped;
};

/* Returns a vector of random values. It ends at a guard page if `at_end` is set, and otherwise
 * begins at one. */
struct guarded guarded_vector(int64_t length, unsigned type, bool at_end, uint64_t *random);
void guarded_free(struct guarded *vector);

/* Each calls the public function for the given type of value. */
spmv_status apply_dot_as(spmv_plan *plan, unsigned type, const void *x, void *y, void *dot);
spmv_status apply_many_as(spmv_plan *plan, unsigned type, spmv_order order, int64_t vectors,
                          const struct claim *c, int64_t ldx, int64_t ldy);
spmv_status apply_as(spmv_plan *plan, unsigned type, const double alpha[2], const void *x,
                     const double beta[2], void *y);

/* Checks SpMV with several alphas and betas, and with Inf and NaN in x and y. */
void check_products(spmv_plan *plan, const spmv_matrix *A, const char *context);

/* Checks spmv_apply_dot. This does nothing unless A is square. */
void check_dot(spmv_plan *plan, const spmv_matrix *A, const char *context);

/* Checks SpMM in row-major and column-major order, and that it leaves any gaps in Y unchanged. */
void check_spmm(spmv_plan *plan, const spmv_matrix *A, int64_t vectors, const char *context);

/* Plans a generated matrix, and runs check_products. The caller frees the plan. */
spmv_plan *checked_plan(const char *matrix, const char *options);

#endif
