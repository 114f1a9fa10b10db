/* Tiles are right in each direction and type, are chosen for data matrices, and are shared by plans
 * only while those have the same matrix. */
#include "base/random.h"
#include "base/target.h"
#include "runtime/tiles/store.h"
#include "tests/support/products.h"

#include <malloc.h>

enum { TYPES = 4, OPS = 3 };

/* Like a text: a few columns are in most rows, and rows have any length, in no order and with
 * repeats. The first panels are narrow and the others wide, and the first is cut into shares. */
static struct test_matrix documents(int64_t rows, int64_t cols, int64_t mean_length) {
  struct test_matrix sample = {"documents", rows, cols, .random = (uint64_t)rows};
  for (int64_t i = 0; i < rows; i++)
    for (int64_t k = random_below(&sample.random, (i % 100 ? 2 : 20) * mean_length); k > 0; k--)
      test_matrix_add(&sample, i,
                      (int64_t)pow((double)cols, random_unit(&sample.random)) * 7 % cols);
  return sample;
}

static bool is_tiled(spmv_plan *plan) {
  assert_made(plan);
  return strcmp(spmv_plan_info(plan, "strategy"), "tiled") == 0;
}

static void check_against(spmv_plan *plan, const struct test_matrix *sample, unsigned flags, int op,
                          int64_t vectors) {
  spmv_matrix *A = test_matrix_operator(sample, flags, op);
  const char *context = text("%s, flags %u, op %d", sample->name, flags, op);
  if (vectors > 1) {
    check_spmm(plan, A, vectors, context);
  } else {
    check_products(plan, A, context);
    check_dot(plan, A, context);
  }
  spmv_matrix_free(A);
}

static spmv_plan *tiled_plan(const struct test_matrix *sample, enum format format, unsigned flags,
                             int op, int threads) {
  spmv_matrix *A = test_matrix_build(sample, format, flags);
  spmv_plan *plan =
      spmv_jit_compile_with(A, text("strategy=tiled op=%s threads=%d", op_words[op], threads));
  spmv_matrix_free(A);
  ck_assert(is_tiled(plan));
  return plan;
}

START_TEST(any_shape_multiplies_rightly) {
  static const unsigned widths[] = {0, SPMV_INDICES_64 | SPMV_ONE_BASED, SPMV_OFFSETS_64};
  static const enum filling fillings[] = {ANY_VALUES, EXACT_FLOATS, SOME_NOT_FINITE};
  enum { RANDOM = 12, MOST_COLUMNS = 100000 };
  for (int n = _i; n < awkward_count + RANDOM; n += TYPES) {
    struct test_matrix sample =
        n < awkward_count ? awkward_matrix(n) : random_matrix((uint64_t)n, 2000);
    const unsigned flags = (unsigned)_i | widths[n % 3];
    test_matrix_fill(&sample, fillings[n / TYPES % 3]);
    for (int op = 0; op < OPS && sample.cols < MOST_COLUMNS; op += 1 + n / TYPES % 2) {
      spmv_plan *plan = tiled_plan(&sample, (enum format)(n % 5 % 3), flags, op, 1 + n % 3);
      check_against(plan, &sample, flags, op, 1);
      spmv_plan_free(plan);
    }
    test_matrix_free(&sample);
  }
}
END_TEST

/* The last case of each of these two has doubles that are stored as floats. */
START_TEST(every_kernel_is_right_in_both_directions) {
  const unsigned type = (unsigned)_i % TYPES;
  struct test_matrix sample = documents(101, 300, 14);
  test_matrix_fill(&sample, _i < TYPES ? ANY_VALUES : EXACT_FLOATS);
  for (int op = 0; op < OPS; op++) {
    spmv_plan *plan = tiled_plan(&sample, op == OP_ADJOINT ? FORMAT_CSC : FORMAT_CSR, type, op, 1);
    for (int64_t bytes = 16; bytes <= 160; bytes += bytes < 64 ? 12 : 32)
      check_against(plan, &sample, type, op, bytes / (int64_t)value_size(type));
    spmv_plan_free(plan);
  }
  test_matrix_free(&sample);
}
END_TEST

START_TEST(many_panels_stripes_and_shares_add_up) {
  const unsigned type = (unsigned)_i % TYPES;
  struct test_matrix sample = documents(700, 36000, 100);
  test_matrix_fill(&sample, _i < TYPES ? ANY_VALUES : EXACT_FLOATS);
  for (int op = 0; op < OPS; op += 1 + _i % 2) {
    spmv_plan *plan = tiled_plan(&sample, FORMAT_CSR, type, op, 2);
    check_against(plan, &sample, type, op, op == _i % OPS ? 3 : 1);
    spmv_plan_free(plan);
  }
  test_matrix_free(&sample);
}
END_TEST

/* ---- Large matrices, in doubles ---- */

enum { ROWS = 5000, COLS = 9000 };

static struct test_matrix large_documents(void) {
  struct test_matrix sample = documents(ROWS, COLS, 100);
  test_matrix_fill(&sample, ANY_VALUES);
  return sample;
}

/* Returns the product with a fixed vector, which lasts until the next call. It is checked against
 * the terms. */
static const double *checked_product(spmv_plan *plan, const struct test_matrix *sample, int op) {
  static double x[COLS], y[COLS], expected[COLS], size[COLS];
  for (int j = 0; j < COLS; j++)
    x[j] = sin(j), y[j] = expected[j] = size[j] = 0;
  assert_ok(spmv_apply(plan, 1, x, 0, y));
  for (const struct term *term = sample->terms; term < sample->terms + sample->count; term++) {
    const double product = term->value[0] * x[op ? term->row : term->column];
    expected[op ? term->column : term->row] += product;
    size[op ? term->column : term->row] += fabs(product);
  }
  int wrong = 0;
  for (int i = 0; i < COLS; i++)
    wrong += !(fabs(y[i] - expected[i]) <= 1e-12 * size[i]);
  ck_assert_int_eq(wrong, 0);
  return y;
}

static spmv_matrix *borrowing(const spmv_matrix *A) {
  return spmv_matrix_csr(A->rows, A->cols, A->offsets, A->columns, A->values, 0);
}

START_TEST(plans_share_tiles_only_while_they_have_the_same_values) {
  struct test_matrix sample = large_documents();
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0),
              *copy = test_matrix_build(&sample, FORMAT_CSR, 0), *view = borrowing(A);
  spmv_plan *plans[] = {spmv_jit_compile(view), spmv_jit_compile_with(copy, "op=transpose")};
  ck_assert(is_tiled(plans[0]) && is_tiled(plans[1]));
  ck_assert(tiles_exist_for(A->values) && !tiles_exist_for(copy->values));

  /* One value changes in place, and only the first plan is told. */
  const int64_t last = A->entries - 1;
  ((double *)A->values)[last] += 1;
  assert_ok(spmv_update_values(plans[0], A->values));
  checked_product(plans[1], &sample, OP_TRANSPOSE);
  sample.terms[last].value[0] += 1;
  checked_product(plans[0], &sample, OP_NONE);
  assert_ok(spmv_update_matrix(plans[1], A));
  spmv_plan_free(plans[0]);
  checked_product(plans[1], &sample, OP_TRANSPOSE);
  spmv_plan_free(plans[1]);
  ck_assert(!tiles_exist_for(A->values));
  spmv_matrix_free(view);
  spmv_matrix_free(copy);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(the_bits_do_not_depend_on_the_threads_that_take_part) {
  static double first[COLS];
  struct test_matrix sample = large_documents();
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  setenv("OMP_NUM_THREADS", "3", true);
  spmv_plan *plan = spmv_jit_compile_with(A, text("op=%s", op_words[_i]));
  ck_assert(is_tiled(plan));
  memcpy(first, checked_product(plan, &sample, _i), sizeof first);
  for (int limit = 3; limit > 0; limit--) {
    spmv_set_thread_limit(limit);
    ck_assert_mem_eq(checked_product(plan, &sample, _i), first, sizeof first);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(adaptive_plans_climb_to_one_copy_and_follow_updates) {
  enum { ENOUGH_CALLS = 100 };
  struct test_matrix sample = large_documents();
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0), *view = borrowing(A);
  spmv_plan *plan = spmv_jit_compile_with(view, "calls=adaptive"),
            *transposed = spmv_jit_compile_with(view, "calls=adaptive op=transpose");
  static double x[COLS], y[COLS];
  for (int round = 0; round < 2; round++) {
    checked_product(plan, &sample, OP_NONE);
    checked_product(transposed, &sample, OP_TRANSPOSE);
    ck_assert(!is_tiled(plan) && !is_tiled(transposed));
    for (int call = 0; call < ENOUGH_CALLS && !is_tiled(transposed); call++)
      assert_ok(spmv_apply(transposed, 1, x, 0, y));
    checked_product(plan, &sample, OP_NONE);
    checked_product(transposed, &sample, OP_TRANSPOSE);
    ck_assert(is_tiled(transposed) && (round > 0 || is_tiled(plan)));
    for (int64_t k = 0; k < sample.count; k++)
      ((double *)A->values)[k] = sample.terms[k].value[0] += 1;
    assert_ok(spmv_update_values(plan, A->values));
    assert_ok(spmv_update_values(transposed, A->values));
  }
  spmv_plan_free(plan);
  spmv_plan_free(transposed);
  spmv_matrix_free(view);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(options_and_structure_rule_tiles_out) {
  static const char *const options[] = {"calls=3", "values=changing calls=50", "jit=off",
                                        "reproducible=yes calls=50", "memory=in-place calls=50"};
  struct test_matrix sample = large_documents(), band = {"band", ROWS, COLS};
  for (int64_t k = 0; k < sample.count; k++)
    test_matrix_add(&band, k % ROWS, k % ROWS + k / ROWS * 37);
  test_matrix_fill(&band, ANY_VALUES);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0),
              *B = test_matrix_build(&band, FORMAT_CSR, 0);
  for (int i = 0; i <= COUNT_OF(options); i++) {
    spmv_plan *plan = i < COUNT_OF(options) ? spmv_jit_compile_with(A, options[i])
                                            : spmv_jit_compile_with(B, "calls=50");
    ck_assert_msg(!is_tiled(plan), "case %d", i);
    spmv_plan_free(plan);
  }
  assert_refused(!spmv_jit_compile_with(A, "strategy=tiled tune=measure"), SPMV_ERROR_UNSUPPORTED,
                 "only for a plan's plain product");
  spmv_matrix_free(A);
  spmv_matrix_free(B);
  test_matrix_free(&sample);
  test_matrix_free(&band);
}
END_TEST

/* A double is stored as a float only if that loses nothing, or if rounding is allowed. */
START_TEST(values_are_narrowed_only_when_they_may_be) {
  static const struct {
    double value, stored;
    const char *storage;
  } cases[] = {{0.1, 0.1, "exact"},   {0.1, 0.1F, "float"},    {0x1p-140, 0x1p-140, "exact"},
               {1e39, 1e39, "float"}, {1e-50, 1e-50, "float"}, {0x1p128, 0x1p128, "exact"}};
  spmv_matrix *A = spmv_matrix_csr(1, 1, (int32_t[]){0, 1}, (int32_t[]){0}, &cases[_i].value, 0);
  spmv_plan *plan = spmv_jit_compile_with(A, text("strategy=tiled storage=%s", cases[_i].storage));
  double y = 0;
  assert_ok(spmv_apply(plan, 1, &(double){1}, 0, &y));
  ck_assert(y == cases[_i].stored);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* The exponential bounds the spectrum from the latest values, which here are the library's copy. A
 * diagonal matrix has a known result. */
START_TEST(a_converted_matrix_keeps_its_latest_values) {
  enum { N = 200 };
  int32_t index[N];
  double values[N], x[N], y[N];
  for (int i = 0; i < N; i++)
    index[i] = i, values[i] = x[i] = 1;
  spmv_matrix *A = spmv_matrix_coo(N, N, N, index, index, values, SPMV_COPY);
  spmv_plan *plan = spmv_jit_compile_with(A, text("strategy=tiled op=%s", op_words[_i]));
  ck_assert(is_tiled(plan));
  for (int i = 0; i < N; i++)
    values[i] = (double)i / N;
  mallopt(M_PERTURB, 0x7f); /* Memory that is freed then holds huge numbers. */
  assert_ok(spmv_update_values(plan, values));
  assert_ok(spmv_apply_exponential(plan, 1, x, y));
  mallopt(M_PERTURB, 0);
  for (int i = 0; i < N; i++)
    ck_assert_double_eq_tol(y[i], exp(values[i]), 1e-10);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, any_shape_multiplies_rightly, 0, TYPES);
  tcase_add_loop_test(tests, every_kernel_is_right_in_both_directions, 0, TYPES + 1);
  tcase_add_loop_test(tests, many_panels_stripes_and_shares_add_up, 0, TYPES + 1);
  tcase_add_test(tests, plans_share_tiles_only_while_they_have_the_same_values);
  tcase_add_loop_test(tests, the_bits_do_not_depend_on_the_threads_that_take_part, 0, 2);
  tcase_add_test(tests, adaptive_plans_climb_to_one_copy_and_follow_updates);
  tcase_add_test(tests, options_and_structure_rule_tiles_out);
  tcase_add_loop_test(tests, values_are_narrowed_only_when_they_may_be, 0, 6);
  tcase_add_loop_test(tests, a_converted_matrix_keeps_its_latest_values, 0, 2);
  return host_target().simd == SIMD_SSE2 ? "tiles need AVX2" : NULL;
}
