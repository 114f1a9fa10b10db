/* The multigrid cycle is what its definition says, by dense arithmetic. */
#include "files/generate.h"
#include "tests/support/dense.h"
#include "tests/support/products.h"

static spmv_plan *cycle_of(int levels, const struct dense *A, const struct dense *P,
                           const struct dense *R, unsigned type, const char *options) {
  const spmv_matrix *sparse[3][3] = {0};
  for (int k = 0; k < levels; k++) {
    sparse[0][k] = dense_to_sparse(A + k, (enum format)k, type);
    sparse[1][k] = k + 1 < levels ? dense_to_sparse(P + k, FORMAT_CSC, type) : NULL;
    sparse[2][k] = k + 1 < levels && R ? dense_to_sparse(R + k, FORMAT_COO, type) : NULL;
  }
  spmv_plan *plan = spmv_multigrid(levels, sparse[0], sparse[1], R ? sparse[2] : NULL, options);
  for (int i = 0; i < 9; i++)
    spmv_matrix_free((spmv_matrix *)sparse[i / 3][i % 3]);
  return plan;
}

/* Each coarse point takes three fine ones, and a little of the next. */
static void coarsen(struct dense *A, struct dense *P, struct dense *R, unsigned type,
                    bool adjoint) {
  *P = (struct dense){A->rows, A->rows / 3};
  for (int i = 0; i < P->rows; i++) {
    P->at[i][i / 3 % P->cols] = 1;
    P->at[i][(i / 3 + 1) % P->cols] += type & SPMV_COMPLEX ? 0.25 * I : 0.25;
  }
  *R = dense_op(P, OP_ADJOINT);
  R->at[0][4] += adjoint ? 0 : 0.125;
  const struct dense half = dense_product(A, P);
  A[1] = dense_product(R, &half);
}

/* With the smoother's error S and the coarser cycle C, the error is S (I - P C R A) S. The
 * smoother's interval is the one that inverse=chebyshev would report the top of. */
static struct dense error_of_cycle(const struct dense *A, const struct dense *P,
                                   const struct dense *R, const struct dense *coarser, int degree,
                                   unsigned type) {
  spmv_matrix *sparse = dense_to_sparse(A, FORMAT_CSR, type);
  spmv_plan *plan = spmv_jit_compile_with(sparse, "inverse=chebyshev");
  const double high = strtod(strrchr(spmv_plan_info(plan, "reason"), ' '), NULL);
  spmv_plan_free(plan);
  spmv_matrix_free(sparse);
  const struct dense S = dense_smoother_error(A, degree, high / (5 * degree), high),
                     identity = dense_identity(A->rows);
  struct dense E = dense_product(R, A);
  E = dense_product(coarser, &E);
  E = dense_product(P, &E);
  E = dense_sum(1, &identity, -1, &E);
  E = dense_product(&E, &S);
  return dense_product(&S, &E);
}

START_TEST(the_cycle_is_smoothing_and_correction_at_each_level) {
  const unsigned type = (unsigned)_i % 4;
  const int degree = 1 + _i % 3;
  const bool adjoint = _i < 6;
  const char *options = text("degree=%d %s", degree, _i % 2 ? "reorder=on" : "storage=exact");
  static struct dense A[3], P[2], R[2];
  A[0] = dense_random(39, 2, (uint64_t)_i, type, true);
  for (int k = 0; k < 2; k++)
    coarsen(A + k, P + k, R + k, type, adjoint);
  struct dense cycle = {0};
  for (int k = 2; k >= 0; k--) {
    spmv_plan *plan = cycle_of(3 - k, A + k, P + k, adjoint ? NULL : R + k, type, options);
    assert_made(plan);
    const struct dense wanted = k == 2 ? (struct dense){A[k].rows, A[k].rows}
                                       : error_of_cycle(A + k, P + k, R + k, &cycle, degree, type);
    cycle = dense_of_plan(plan, type);
    const struct dense product = dense_product(&cycle, A + k), identity = dense_identity(A[k].rows),
                       error = dense_sum(1, &identity, -1, &product);
    assert_dense_near(&error, &wanted, 1e-4);
    spmv_plan_free(plan);
  }
  spmv_plan *plan = cycle_of(3, A, P, R, type, text("%s op=adjoint", options));
  const struct dense mirrored = dense_op(&cycle, OP_ADJOINT), found = dense_of_plan(plan, type);
  assert_dense_near(&found, &mirrored, 1e-3);
  if (adjoint)
    assert_dense_near(&cycle, &mirrored, type & SPMV_FLOAT ? 1e-6 : 1e-14);
  spmv_plan_free(plan);
}
END_TEST

/* These four conditions of Penrose's define the pseudoinverse. */
START_TEST(a_singular_last_level_gets_its_pseudoinverse) {
  const unsigned type = (unsigned)_i % 4;
  struct dense left = dense_random(12, 1, 1, type, false),
               right = dense_random(12, 2, 2, type, false);
  left.cols = right.rows = 11 - _i;
  for (int j = 0; j < 12; j++)
    left.at[3][j] = 0;
  const struct dense A = dense_product(&left, &right);
  spmv_plan *plan = cycle_of(1, &A, NULL, NULL, type, NULL);
  assert_made(plan);
  const struct dense G = dense_of_plan(plan, type), AG = dense_product(&A, &G),
                     GA = dense_product(&G, &A);
  const struct dense pairs[][2] = {{dense_product(&AG, &A), A},
                                   {dense_product(&GA, &G), G},
                                   {dense_op(&AG, OP_ADJOINT), AG},
                                   {dense_op(&GA, OP_ADJOINT), GA}};
  for (int i = 0; i < COUNT_OF(pairs); i++)
    assert_dense_near(&pairs[i][0], &pairs[i][1], type & SPMV_FLOAT ? 1e-3 : 1e-11);
  spmv_plan_free(plan);
}
END_TEST

/* With no boundary value, the one coarse element is zero but for rounding. */
START_TEST(rounding_error_on_the_last_level_is_not_inverted) {
  const struct dense A[] = {{2, 2, {{0.3, -0.3}, {-0.3, 0.3}}}, {1, 1, {{5e-17}}}},
                     P = {2, 1, {{1}, {1}}};
  spmv_plan *plan = cycle_of(2, A, &P, NULL, 0, NULL);
  assert_made(plan);
  ck_assert_double_lt(cabs(dense_of_plan(plan, 0).at[0][0]), 100);
  spmv_plan_free(plan);
}
END_TEST

START_TEST(a_bad_hierarchy_is_named_by_its_level) {
  static struct dense A[3], P[2], R[2];
  A[0] = dense_random(36, 2, 1, 0, true);
  for (int k = 0; k < 2; k++)
    coarsen(A + k, P + k, R + k, 0, true);
  spmv_plan *plan = cycle_of(3, A, P, R, 0, NULL);
  const struct dense before = dense_of_plan(plan, 0);
  assert_refused(spmv_update_values(plan, A), SPMV_ERROR_UNSUPPORTED, "make it again");
  const struct dense after = dense_of_plan(plan, 0);
  assert_dense_near(&after, &before, 1e-15);
  spmv_plan_free(plan);
  assert_refused(!cycle_of(3, A, P, P, 0, NULL), SPMV_ERROR_MATRIX,
                 "at level 0, R[0] is 36 x 12, and must be 12 x 36");
  assert_refused(!cycle_of(3, A, P, R, 0, "inverse=sgs"), SPMV_ERROR_ARGUMENT, "inverse already");
  assert_refused(!cycle_of(0, A, P, R, 0, NULL), SPMV_ERROR_ARGUMENT, "1 to 64 levels");
  A[1].at[4][4] = 0;
  assert_refused(!cycle_of(3, A, P, R, 0, NULL), SPMV_ERROR_MATRIX, "zero or missing in row 5");
  assert_contains(spmv_last_error(), "at level 1,");
  memset(A[1].at[4], 0, sizeof A[1].at[4]);
  assert_made(plan = cycle_of(3, A, P, R, 0, NULL));
  spmv_plan_free(plan);
  P[1].cols = 3;
  assert_refused(!cycle_of(3, A, P, R, 0, NULL), SPMV_ERROR_MATRIX, "at level 1, P[1] is 12 x 3");
  const spmv_matrix *large[] = {matrix_generate("laplace2d:65"), NULL};
  assert_refused(!spmv_multigrid(1, large, NULL, NULL, ""), SPMV_ERROR_UNSUPPORTED, "4225 rows");
  assert_refused(!spmv_multigrid(2, large, large, NULL, ""), SPMV_ERROR_ARGUMENT, "A[1] is NULL");
  spmv_matrix_free((spmv_matrix *)large[0]);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, the_cycle_is_smoothing_and_correction_at_each_level, 0, 10);
  tcase_add_loop_test(tests, a_singular_last_level_gets_its_pseudoinverse, 0, 8);
  tcase_add_test(tests, rounding_error_on_the_last_level_is_not_inverted);
  tcase_add_test(tests, a_bad_hierarchy_is_named_by_its_level);
  return NULL;
}
