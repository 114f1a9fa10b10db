/* Each inverse is what its definition says, by dense arithmetic. tests/codegen/conformance.c and
 * tests/runtime/differential.c have the triangular solves on awkward matrices. */
#include "files/generate.h"
#include "matrix/number.h"
#include "matrix/walk.h"
#include "runtime/calls/plan.h"
#include "tests/support/dense.h"
#include "tests/support/solves.h"

#include <pthread.h>

enum { N = DENSE_MOST };

/* ---- The definitions of M ---- */

static void keep_band(struct dense *M, int below, int above) {
  for (int i = 0; i < M->rows; i++)
    for (int j = 0; j < M->cols; j++)
      M->at[i][j] *= j >= i - below && j <= i + above;
}

/* Gaussian elimination that drops whatever falls outside the pattern. */
static struct dense ilu0_of(const struct dense *A) {
  struct dense L = *A;
  for (int k = 0; k < A->rows; k++)
    for (int i = k + 1; i < A->rows; i++) {
      L.at[i][k] /= L.at[k][k];
      for (int j = k + 1; j < A->rows; j++)
        L.at[i][j] -= (A->at[i][j] != 0) * L.at[i][k] * L.at[k][j];
    }
  struct dense U = L;
  keep_band(&L, N, -1);
  keep_band(&U, 0, N);
  for (int i = 0; i < A->rows; i++)
    L.at[i][i] = 1;
  return dense_product(&L, &U);
}

/* IC(0) of a Hermitian matrix is its ILU(0). */
static struct dense preconditioner_of(const struct dense *A, const char *name) {
  struct dense L = *A, U = *A;
  if (*name == 'i')
    return ilu0_of(A);
  keep_band(&L, *name == 'l' || *name == 's' ? N : 0, *name == 'u' ? N : 0);
  if (*name != 's')
    return L;
  keep_band(&U, 0, N);
  for (int i = 0; i < A->rows; i++)
    for (int j = i; j < A->rows; j++)
      U.at[i][j] /= A->at[i][i];
  return dense_product(&L, &U);
}

static const char *const names[] = {"lower", "upper", "jacobi", "sgs", "ilu0", "ic0"};

static void check_inverse(spmv_plan *plan, unsigned type, const struct dense *A, const char *name,
                          int op) {
  const struct dense M = preconditioner_of(A, name), wanted = dense_op(&M, op),
                     inverse = dense_of_plan(plan, type),
                     product = dense_product(&inverse, &wanted), identity = dense_identity(A->rows);
  assert_dense_near(&product, &identity, type & SPMV_FLOAT ? 1e-5 : 1e-13);
}

START_TEST(each_inverse_follows_its_definition_through_updates) {
  static const char *const options[] = {"", "values=changing", "jit=off", "reproducible=yes"};
  const char *name = names[_i % 6];
  const unsigned type = (unsigned)_i / 6;
  for (int trial = 0; trial < 12; trial++) {
    const int op = trial % 3;
    const unsigned flags = type | (trial % 2 ? SPMV_ONE_BASED | SPMV_INDICES_64 : 0);
    spmv_plan *plan = NULL;
    for (uint64_t values = 0; values < 3; values++) {
      const struct dense A =
          dense_random(N - trial, (uint64_t)trial, values, type, strcmp(name, "ic0") == 0);
      spmv_matrix *given = dense_to_sparse(&A, (enum format)(trial / 4), flags);
      if (plan)
        assert_ok(spmv_update_values(plan, given->values));
      else
        assert_made(plan = spmv_jit_compile_with(given, text("inverse=%s op=%s %s", name,
                                                             op_words[op], options[trial % 4])));
      spmv_matrix_free(given);
      check_inverse(plan, type, &A, name, op);
    }
    spmv_plan_free(plan);
  }
}
END_TEST

/* Solves a block with gaps between its lines, and compares each vector with its own solve. */
static void check_block(spmv_plan *plan, unsigned type, spmv_order order, int64_t vectors,
                        double tolerance) {
  const bool by_rows = order == SPMV_ROW_MAJOR;
  const int64_t n = spmv_plan_rows(plan), ldx = (by_rows ? vectors : n) + 1, ldy = ldx + 2,
                lines = by_rows ? n : vectors;
  char *X = calloc((size_t)(lines * (ldx + ldy) + 2 * n), value_size(type)),
       *Y = X + (size_t)(lines * ldx) * value_size(type),
       *x = Y + (size_t)(lines * ldy) * value_size(type), *y = x + (size_t)n * value_size(type);
  uint64_t random = 1;
  for (int64_t i = 0; i < lines * ldx * components(type); i++)
    set_real(X, type, i, random_unit(&random));
  assert_ok(plan_apply(plan, type, &(struct request){{-0.5}, {0}, X, Y, vectors, ldx, ldy, order}));
  double worst = 0;
  for (int64_t v = 0; v < vectors; v++) {
    for (int64_t i = 0; i < n; i++)
      set_number(x, type, i, number_at(X, type, by_rows ? i * ldx + v : v * ldx + i));
    assert_ok(plan_apply(plan, type, &(struct request){{-0.5}, {0}, x, y}));
    for (int64_t i = 0; i < n; i++) {
      const double error =
          cabs(number_at(Y, type, by_rows ? i * ldy + v : v * ldy + i) - number_at(y, type, i));
      worst = error <= worst ? worst : isnan(error) ? INFINITY : error;
    }
  }
  ck_assert_double_le(worst, tolerance);
  for (int64_t line = 0; line < lines; line++)
    ck_assert(number_at(Y, type, line * ldy + ldx - 1) == 0);
  free(X);
}

START_TEST(a_block_is_solved_as_its_vectors_are_through_updates) {
  static const char *const options[] = {"threads=3", "reproducible=yes", "values=changing"};
  static const int64_t widths[] = {2, 7, 29, 67};
  const unsigned type = (unsigned)_i / 6;
  const int variant = (_i + (int)type) % 3;
  spmv_matrix *given[] = {matrix_load("gen:stencil27:10"),
                          matrix_load("gen:stencil27:10:symmetric")},
              *A = matrix_with_type(given[0], type), *B = matrix_with_type(given[1], type);
  spmv_plan *plan =
      spmv_jit_compile_with(A, text("inverse=%s %s", names[_i % 6], options[variant]));
  assert_made(plan);
  const double tolerance = variant == 1 ? 0 : 100 * epsilon_of_type(type);
  for (int updated = 0; updated < 2; updated++) {
    for (int w = 0; w < COUNT_OF(widths); w++)
      check_block(plan, type, SPMV_ROW_MAJOR, widths[w], tolerance);
    check_block(plan, type, SPMV_COLUMN_MAJOR, 19, tolerance);
    assert_ok(spmv_update_values(plan, B->values));
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
  spmv_matrix_free(given[0]);
  spmv_matrix_free(given[1]);
}
END_TEST

/* The factorisations search in a row that is far longer than the one that meets it. */
START_TEST(a_dense_row_is_factored_rightly) {
  enum { SIZE = 200000, HUB = SIZE / 2 };
  struct test_matrix sample = {.rows = SIZE, .cols = SIZE};
  for (int64_t i = 0; i < SIZE; i++)
    for (int side = 0; side < (i == HUB ? 1 : 3); side++) {
      test_matrix_add(&sample, side == 1 ? HUB : i, side == 2 ? HUB : i);
      sample.terms[sample.count - 1].value[0] = side ? -1 : i == HUB ? SIZE : 2;
    }
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  spmv_plan *plan = spmv_jit_compile_with(A, _i ? "inverse=ic0" : "inverse=ilu0");
  static double x[SIZE], y[SIZE];
  assert_made(plan);
  /* Only the fill between two later rows is dropped, so column HUB of M is that of A. */
  for (int64_t i = 0; i < SIZE; i++)
    x[i] = i == HUB ? SIZE : -1;
  assert_ok(spmv_apply(plan, 1, x, 0, y));
  for (int64_t i = 0; i < SIZE; i += 1000)
    ck_assert_double_eq_tol(y[i], i == HUB, 1e-9);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

static spmv_plan *plan_of(const struct dense *A, const char *options) {
  spmv_matrix *sparse = dense_to_sparse(A, FORMAT_CSR, 0);
  spmv_plan *plan = spmv_jit_compile_with(sparse, options);
  spmv_matrix_free(sparse);
  return plan;
}

/* Kershaw's matrix is definite, but has no IC(0). */
START_TEST(ic0_shifts_when_it_must_and_says_so) {
  struct dense A = {4, 4, {{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}}};
  spmv_plan *plan = plan_of(&A, "inverse=ic0");
  assert_made(plan);
  assert_contains(spmv_plan_info(plan, "reason"), "ic0 shifted the diagonal by 0.256");
  for (int i = 0; i < 4; i++)
    A.at[i][i] *= 1.256;
  check_inverse(plan, 0, &A, "ic0", OP_NONE);
  spmv_matrix *shifted = dense_to_sparse(&A, FORMAT_CSR, 0);
  assert_ok(spmv_update_values(plan, shifted->values));
  ck_assert(!strstr(spmv_plan_info(plan, "reason"), "shifted"));
  spmv_matrix_free(shifted);
  spmv_plan_free(plan);
}
END_TEST

START_TEST(ic0_takes_either_triangle_and_either_sign) {
  struct dense A = dense_random(20, 1, 1, 0, true);
  for (int i = 0; _i == 2 && i < 400; i++)
    A.at[i / 20][i % 20] *= -1;
  struct dense given = A;
  keep_band(&given, _i == 0 ? 0 : N, _i == 1 ? 0 : N);
  spmv_plan *plan = plan_of(&given, "inverse=ic0");
  assert_made(plan);
  check_inverse(plan, 0, &A, "ic0", OP_NONE);
  spmv_plan_free(plan);
}
END_TEST

START_TEST(ic0_needs_a_complex_triangle_to_stand_for_its_conjugate) {
  spmv_matrix *A = spmv_matrix_csr(2, 2, (int32_t[]){0, 1, 3}, (int32_t[]){0, 0, 1},
                                   (double[]){4, 0, 1, 1, 4, 0},
                                   SPMV_COMPLEX | (_i ? SPMV_HERMITIAN : SPMV_SYMMETRIC));
  spmv_plan *plan = spmv_jit_compile_with(A, "inverse=ic0");
  if (_i)
    assert_made(plan);
  else
    assert_refused(!plan, SPMV_ERROR_MATRIX, "needs a symmetric matrix");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* I - M^-1 A is the Chebyshev polynomial of D^-1 A that is 1 at 0, for the interval in the reason.
 */
START_TEST(chebyshev_is_the_polynomial_that_it_reports) {
  const unsigned type = (unsigned)_i % 4;
  const int degree = 1 + _i;
  const struct dense A = dense_random(N, 3, (uint64_t)_i, type, true);
  spmv_matrix *sparse = dense_to_sparse(&A, FORMAT_CSR, type);
  spmv_plan *plan = spmv_jit_compile_with(
      sparse, text("inverse=chebyshev degree=%d %s", degree, _i % 3 ? "" : "reorder=on"));
  assert_made(plan);
  assert_ok(spmv_update_values(plan, sparse->values));
  char *end = NULL;
  const double low = strtod(strstr(spmv_plan_info(plan, "reason"), "A from ") + 7, &end),
               high = strtod(end + 4, NULL);
  const struct dense wanted = dense_smoother_error(&A, degree, low, high),
                     inverse = dense_of_plan(plan, type), product = dense_product(&inverse, &A),
                     identity = dense_identity(N), error = dense_sum(1, &identity, -1, &product);
  assert_dense_near(&error, &wanted, 1e-4);
  ck_assert_double_lt(dense_spectral_radius(&error), 1);
  spmv_plan_free(plan);
  spmv_matrix_free(sparse);
}
END_TEST

/* Long rows are finished after all the parts, and so must their share of the step be. */
START_TEST(a_fused_step_reaches_split_rows) {
  spmv_matrix *A = matrix_generate("rmat:16:variable");
  spmv_plan *plan = spmv_jit_compile_with(A, "threads=32");
  const int64_t n = A->rows;
  double *x = calloc(3 * (size_t)n, sizeof *x), *y = x + n, *product = y + n;
  for (int64_t i = 0; i < n; i++)
    x[i] = sin((double)i);
  ck_assert_int_gt(operator_decision(plan->root)->executors[0]->layout.view.fragments, 0);
  assert_ok(spmv_apply(plan, 1, x, 0, product));
  assert_ok(spmv_apply_chebyshev(plan, 2, (double[]){3, 2}, 1, 5, x, y));
  for (int64_t i = 0; i < n; i++)
    if (!(fabs(y[i] - product[i]) < 1e-11))
      ck_abort_msg("row %lld is %g, not %g", (long long)i, y[i], product[i]);
  free(x);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* ---- Threads ---- */

struct caller {
  spmv_plan *plan;
  const double *x, *wanted;
  bool agreed;
};

static void *solve_often(void *argument) {
  struct caller *caller = argument;
  const size_t bytes = (size_t)spmv_plan_rows(caller->plan) * sizeof(double);
  double *y = malloc(bytes);
  caller->agreed = true;
  for (int i = 0; i < 6; i++)
    caller->agreed &=
        !spmv_apply(caller->plan, 1, caller->x, 0, memset(y, i % 2 ? 0xff : 0xc1, bytes)) &&
        memcmp(y, caller->wanted, bytes) == 0;
  free(y);
  return NULL;
}

START_TEST(any_threads_and_any_tier_give_the_same_bits) {
  static const char *const specs[][2] = {{"laplace3d:67x61x43:variable", "stencil"},
                                         {"laplace2d:1201x300", "stencil"},
                                         {"mesh:90000:shuffled", "sliced"},
                                         {"mesh:12000:unknowns=3:shuffled", "sliced"}};
  spmv_matrix *A = matrix_generate(specs[_i][0]);
  double *x = calloc(2 * (size_t)A->rows, sizeof *x), *wanted = x + A->rows;
  for (int64_t i = 0; i < A->rows; i++)
    x[i] = i % 1000 < 500 ? sin((double)i) : -0.0;
  spmv_plan *plan = spmv_jit_compile_with(A, "inverse=upper threads=4");
  assert_made(plan);
  ck_assert_str_eq(spmv_plan_info(plan, "strategy"), specs[_i][1]);
  ck_assert_str_eq(spmv_plan_info(plan, "origin"), "prebuilt");
  ck_assert_str_ne(spmv_plan_info(plan, "threads"), "1");
  check_solves(plan, A, true, false, specs[_i][0]);
  spmv_plan_free(plan);
  for (int threads = 1; threads < 8; threads += threads) {
    plan = spmv_jit_compile_with(
        A, text("inverse=sgs threads=%d %s", threads, threads == 2 ? "jit=required" : ""));
    assert_made(plan);
    if (threads == 1)
      assert_ok(spmv_apply(plan, 1, x, 0, wanted));
    struct caller callers[2] = {{plan, x, wanted}, {plan, x, wanted}};
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, solve_often, &callers[1]), 0);
    solve_often(&callers[0]);
    pthread_join(other, NULL);
    ck_assert(callers[0].agreed && callers[1].agreed);
    spmv_plan_free(plan);
  }
  free(x);
  spmv_matrix_free(A);
}
END_TEST

/* ---- Bad input ---- */

START_TEST(a_bad_pivot_is_named_by_its_row) {
  struct dense A = dense_random(9, 2, 0, 0, true);
  spmv_matrix *good = dense_to_sparse(&A, FORMAT_CSR, 0);
  const char *option = text("inverse=%s", _i < 6 ? names[_i] : "chebyshev");
  spmv_plan *plan = spmv_jit_compile_with(good, option);
  A.at[0][0] = NAN;
  spmv_matrix *bad = dense_to_sparse(&A, FORMAT_CSR, 0);
  double x[9] = {1}, y[9];
  assert_refused(spmv_update_values(plan, bad->values), SPMV_ERROR_MATRIX, "not finite in row 1,");
  assert_refused(spmv_apply(plan, 1, x, 0, y), SPMV_ERROR_ARGUMENT, "last update failed");
  assert_ok(spmv_update_values(plan, good->values));
  assert_ok(spmv_apply(plan, 1, x, 0, y));
  A.at[0][0] = 9;
  A.at[6][6] = 0;
  assert_refused(!plan_of(&A, option), SPMV_ERROR_MATRIX, "zero or missing in row 7,");
  A.cols = 8;
  assert_refused(!plan_of(&A, option), SPMV_ERROR_MATRIX, "square matrix, and this one is 9 x 8");
  spmv_plan_free(plan);
  spmv_matrix_free(good);
  spmv_matrix_free(bad);
}
END_TEST

START_TEST(requests_that_make_no_sense_are_refused) {
  const struct dense ones = {2, 2, {{1, 1}, {1, 1}}}, uneven = {2, 2, {{4, 1}, {2, 4}}},
                     indefinite = {2, 2, {{4, 1}, {1, -4}}};
  assert_refused(!plan_of(&ones, "inverse=ilu0"), SPMV_ERROR_MATRIX, "zero or missing in row 2");
  assert_refused(!plan_of(&uneven, "inverse=ic0"), SPMV_ERROR_MATRIX, "needs a symmetric matrix");
  assert_refused(!plan_of(&indefinite, "inverse=ic0"), SPMV_ERROR_MATRIX, "row 1 and row 2");
  assert_refused(!plan_of(&ones, "inverse=sgs diagonal=unit"), SPMV_ERROR_ARGUMENT, "lower");
  assert_refused(!plan_of(&ones, "degree=3"), SPMV_ERROR_ARGUMENT, "for chebyshev");
  assert_refused(!plan_of(&ones, "inverse=lower device=cuda"), SPMV_ERROR_UNSUPPORTED, "no kernel");
  assert_refused(!plan_of(&ones, "inverse=lower memory=in-place"), SPMV_ERROR_UNSUPPORTED,
                 "copies");
  spmv_plan *plan = plan_of(&ones, "");
  double x[2] = {1, 2}, y[2];
  assert_refused(spmv_apply_chebyshev(plan, 2, x, 1, 1, x, y), SPMV_ERROR_ARGUMENT, "interval");
  assert_refused(spmv_apply_chebyshev(plan, 2, x, NAN, 1, x, y), SPMV_ERROR_ARGUMENT, "interval");
  assert_refused(spmv_apply_chebyshev(plan, -1, x, 0, 1, x, y), SPMV_ERROR_ARGUMENT, "-1 terms");
  assert_refused(spmv_apply_chebyshev(plan, 2, NULL, 0, 1, x, y), SPMV_ERROR_ARGUMENT, "NULL");
  assert_refused(spmv_apply_chebyshev(plan, 2, x, 0, 1, x, x), SPMV_ERROR_ARGUMENT, "overlap");
  spmv_plan_free(plan);
  setenv("SPMV_JIT_OPTIONS", "inverse=lower", 1);
  assert_refused(!plan_of(&ones, ""), SPMV_ERROR_ARGUMENT, "only the program may set it");
}
END_TEST

/* One stiff element gives a large grid an eigenvector that a random vector hardly touches. */
START_TEST(chebyshev_is_definite_beside_one_stiff_element) {
  enum { SIDE = 500, AT = 211 * SIDE + 333 };
  const int64_t nodes[] = {AT, AT + 1, AT + SIDE};
  const double mode[] = {2, -1, -1};
  struct test_matrix sample = {"stiff", SIDE * SIDE, SIDE * SIDE};
  spmv_matrix *grid = matrix_generate(text("laplace2d:%d", SIDE));
  for (struct walk w = walk_start(grid); walk_next(&w);) {
    test_matrix_add(&sample, w.row, w.column);
    sample.terms[sample.count - 1].value[0] = w.row == w.column ? 4.01 : -1;
  }
  for (int k = 0; k < 9; k++) {
    test_matrix_add(&sample, nodes[k / 3], nodes[k % 3]);
    sample.terms[sample.count - 1].value[0] = 4 * mode[k / 3] * mode[k % 3];
  }
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  spmv_plan *product = spmv_jit_compile(A),
            *inverse = spmv_jit_compile_with(A, "inverse=chebyshev");
  double *x = calloc(2 * (size_t)A->rows, sizeof *x), *force = x + A->rows, energy = 0;
  for (int k = 0; k < 3; k++)
    x[nodes[k]] = mode[k];
  assert_ok(spmv_apply(product, 1, x, 0, force));
  assert_ok(spmv_apply_dot(inverse, force, x, &energy));
  ck_assert_double_gt(energy, 0);
  free(x);
  spmv_plan_free(inverse);
  spmv_plan_free(product);
  spmv_matrix_free(A);
  spmv_matrix_free(grid);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(the_tool_runs_emits_and_solves_with_them) {
  start_afresh();
  for (int i = 0; i < 7; i++)
    assert_contains(shell(0, "spmv-jit run gen:mesh:300:unknowns=2:symmetric --json --inverse %s",
                          i < 6 ? names[i] : "chebyshev"),
                    "\"correct\": true");
  assert_contains(shell(0, "spmv-jit emit gen:laplace2d:50 --inverse upper"),
                  "distances[] = {50, 1}");
  assert_contains(
      shell(0, "spmv-jit solve gen:laplace2d:30 --method gmres --restart 9 --preconditioner ilu0"),
      "ilu0");
  assert_contains(shell(2, "spmv-jit analyze gen:laplace2d:5 --inverse lower"), "--inverse is for");
  assert_contains(
      shell(1,
            "spmv-jit aot gen:laplace2d:5 --name m --output . --inverse ilu0 --strategy stencil"),
      "can have only --strategy sliced");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_block_is_solved_as_its_vectors_are_through_updates, 0, 24);
  tcase_add_loop_test(tests, each_inverse_follows_its_definition_through_updates, 0, 24);
  tcase_add_loop_test(tests, a_dense_row_is_factored_rightly, 0, 2);
  tcase_add_test(tests, ic0_shifts_when_it_must_and_says_so);
  tcase_add_loop_test(tests, ic0_takes_either_triangle_and_either_sign, 0, 3);
  tcase_add_loop_test(tests, ic0_needs_a_complex_triangle_to_stand_for_its_conjugate, 0, 2);
  tcase_add_test(tests, chebyshev_is_definite_beside_one_stiff_element);
  tcase_add_loop_test(tests, chebyshev_is_the_polynomial_that_it_reports, 0, 6);
  tcase_add_test(tests, a_fused_step_reaches_split_rows);
  tcase_add_loop_test(tests, any_threads_and_any_tier_give_the_same_bits, 0, 4);
  tcase_add_loop_test(tests, a_bad_pivot_is_named_by_its_row, 0, 7);
  tcase_add_test(tests, requests_that_make_no_sense_are_refused);
  tcase_add_test(tests, the_tool_runs_emits_and_solves_with_them);
  return NULL;
}
