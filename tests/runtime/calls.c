/* The calls' own promises: what they refuse, what they borrow, and where they may be made from. */
#include "base/error.h"
#include "files/generate.h"
#include "tests/support/products.h"

#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

START_TEST(misuse_is_refused_with_its_cause) {
  spmv_plan *plan = checked_plan("gen:laplace2d:3", "");
  double v[64] = {0};
  float f[32] = {0};
  assert_refused(spmv_apply_s(plan, 1, f, 0, f + 9), SPMV_ERROR_ARGUMENT,
                 "the plan is for double values, not float: use the call with no suffix");
  assert_refused(spmv_apply_dot_z(plan, v, v + 18, v + 40), SPMV_ERROR_ARGUMENT,
                 "not complex-double");
  assert_refused(spmv_apply_z(plan, NULL, v, v, v), SPMV_ERROR_ARGUMENT, "alpha is NULL");
  assert_refused(spmv_apply(plan, 1, v, 0, v + 8), SPMV_ERROR_ARGUMENT, "x and y overlap");
  assert_refused(spmv_apply(plan, 1, v + 8, 0, v), SPMV_ERROR_ARGUMENT, "x and y overlap");
  assert_refused(spmv_apply(plan, 1, NULL, 0, v), SPMV_ERROR_ARGUMENT, "x is NULL");
  assert_refused(spmv_apply(plan, 1, v, 0, NULL), SPMV_ERROR_ARGUMENT, "y is NULL");
  assert_refused(spmv_apply(NULL, 1, v, 0, v + 9), SPMV_ERROR_ARGUMENT, "the plan is NULL");
  assert_refused(spmv_apply_many(plan, SPMV_ROW_MAJOR, 2, 1, v, 1, 0, v + 30, 2),
                 SPMV_ERROR_ARGUMENT, "ldx is 1, and must be at least 2");
  assert_refused(spmv_apply_many(plan, SPMV_COLUMN_MAJOR, 2, 1, v, 9, 0, v + 30, 8),
                 SPMV_ERROR_ARGUMENT, "ldy is 8, and must be at least 9");
  assert_refused(spmv_apply_many(plan, SPMV_ROW_MAJOR, 2, 1, v, 4, 0, v + 1, 4),
                 SPMV_ERROR_ARGUMENT, "overlap");
  assert_refused(spmv_apply_many(plan, (spmv_order)7, 2, 1, v, 2, 0, v + 30, 2),
                 SPMV_ERROR_ARGUMENT, "the order is 7");
  assert_refused(spmv_apply_many(plan, SPMV_ROW_MAJOR, -1, 1, v, 2, 0, v + 30, 2),
                 SPMV_ERROR_ARGUMENT, "-1 vectors");
  assert_ok(spmv_apply(plan, 1, v, 0, v + 9));
  assert_ok(
      spmv_apply_many(plan, SPMV_ROW_MAJOR, 2, 1, v, 4, 0, v + 2, 4)); /* two blocks of one array */
  spmv_plan_free(plan);

  spmv_matrix *wide = spmv_matrix_csr(1, 2, (int32_t[]){0, 1}, (int32_t[]){1}, v, SPMV_COPY);
  assert_refused(!spmv_jit_compile_with(wide, "memory=in-place op=transpose strategy=csr"),
                 SPMV_ERROR_UNSUPPORTED, "CSR, or CSC with op=transpose");
  assert_refused(!spmv_jit_compile_with(wide, "device=cuda jit=off"), SPMV_ERROR_ARGUMENT,
                 "no built-in kernel");
  assert_refused(!spmv_jit_compile_with(wide, "target=sm_90"), SPMV_ERROR_ARGUMENT,
                 "needs device=cuda");
  plan = spmv_jit_compile(wide);
  assert_refused(spmv_apply_dot(plan, v, v + 9, v + 20), SPMV_ERROR_ARGUMENT,
                 "needs a square matrix");
  spmv_plan_free(plan);
  spmv_matrix_free(wide);
}
END_TEST

static double times_one(spmv_plan *plan) {
  double y = NAN;
  assert_ok(spmv_apply(plan, 1, (double[]){1}, 0, &y));
  return y;
}

START_TEST(an_update_is_for_one_plan_and_a_failed_one_stops_its_products) {
  static const int32_t offsets[] = {0, 1}, columns[] = {0};
  static const double first = 2, second = 3;
  spmv_matrix *A = (_i ? spmv_matrix_csc : spmv_matrix_csr)(1, 1, offsets, columns, &first, 0);
  const char *options =
      _i ? "memory=in-place op=transpose jit=required" : "strategy=sliced encoding=constant";
  spmv_plan *plan = spmv_jit_compile_with(A, options), *other = spmv_jit_compile_with(A, options);
  spmv_matrix_free(A);
  const char *recipe = spmv_plan_info(plan, "recipe");
  assert_refused(spmv_update_values(plan, NULL), SPMV_ERROR_ARGUMENT, "the new values are NULL");
  assert_refused(spmv_apply(plan, 1, &first, 0, (double[1]){0}), SPMV_ERROR_ARGUMENT,
                 "last update failed");
  assert_ok(spmv_update_values(plan, &(double){INFINITY})); /* which no constant can be */
  ck_assert(isinf(times_one(plan)));
  assert_ok(spmv_update_values(plan, &second));
  ck_assert(times_one(plan) == 3 && times_one(other) == 2);
  assert_contains(recipe, "strategy=");
  spmv_plan_free(plan);
  spmv_plan_free(other);
}
END_TEST

START_TEST(in_place_keeps_next_to_nothing) {
  spmv_plan *plan = checked_plan("gen:mesh:20000", "memory=in-place jit=required");
  ck_assert_double_lt(strtod(spmv_plan_info(plan, "bytes"), NULL), 3 * 20000);
  spmv_plan_free(plan);
}
END_TEST

START_TEST(a_plan_works_in_a_parallel_region_and_in_a_forked_child) {
  spmv_matrix *A = matrix_generate("rmat:14");
  spmv_plan *plan = spmv_jit_compile_with(A, "strategy=sliced columns=hot-first threads=3");
  ck_assert_str_eq(spmv_plan_info(plan, "threads"), "3");
  check_products(plan, A, "before");
#pragma omp parallel num_threads(2)
  check_products(plan, A, "in a parallel region");
  int status = 0;
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    check_products(plan, A, "in a child");
    spmv_plan *own = spmv_jit_compile_with(A, "strategy=csr-len threads=3");
    check_products(own, A, "planned in a child");
    _exit(strcmp(spmv_plan_info(own, "threads"), "3") != 0);
  }
  ck_assert(waitpid(child, &status, 0) == child && status == 0);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

static int open_descriptors(void) {
  int count = 0;
  for (int i = 0; i < 256; i++)
    count += fcntl(i, F_GETFD) >= 0;
  return count;
}

START_TEST(ten_thousand_plans_leave_nothing_behind) {
  spmv_matrix *A = matrix_generate("laplace2d:4");
  size_t bytes = 0;
  int descriptors = 0;
  for (int i = 0; i <= 10000; i++) {
    spmv_plan *plan = spmv_jit_compile_with(A, i % 5 ? "" : "strategy=csr-len");
    if (!plan)
      assert_made(plan);
    spmv_plan_free(plan);
    if (i == 1000)
      bytes = mallinfo2().uordblks, descriptors = open_descriptors();
  }
  ck_assert_uint_le(mallinfo2().uordblks, bytes + 20000);
  ck_assert_int_eq(open_descriptors(), descriptors);
  spmv_matrix_free(A);
}
END_TEST

/* The reason names the polynomial's interval, which each update moves. */
START_TEST(answers_outlive_updates_but_do_not_pile_up) {
  double values[] = {2, -1, -1, 2};
  spmv_matrix *A = spmv_matrix_csr(2, 2, (int32_t[]){0, 2, 4}, (int32_t[]){0, 1, 0, 1}, values, 0);
  spmv_plan *plan = spmv_jit_compile_with(A, "inverse=chebyshev values=changing");
  const char *strategy = spmv_plan_info(plan, "strategy"), *before = spmv_plan_info(plan, "reason");
  size_t used = 0;
  for (int update = 0; update < 2000; update++) {
    values[0] = values[3] += 1e-3;
    assert_ok(spmv_update_values(plan, values));
    const char *reason = spmv_plan_info(plan, "reason");
    ck_assert_str_ne(reason, before);
    before = reason;
    used = update == 100 ? mallinfo2().uordblks : used;
  }
  ck_assert_uint_lt(mallinfo2().uordblks, used + 50000);
  ck_assert_str_eq(strategy, "csr");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(the_header_and_the_library_have_one_version) {
  ck_assert_str_eq(spmv_version(), text("%d.%d.%d", SPMV_JIT_VERSION_MAJOR, SPMV_JIT_VERSION_MINOR,
                                        SPMV_JIT_VERSION_PATCH));
}
END_TEST

START_TEST(a_decimal_comma_changes_nothing) {
  start_afresh();
  shell(0, "localedef -i de_DE -f UTF-8 ./de");
  setenv("LOCPATH", ".", 1);
  ck_assert(setlocale(LC_ALL, "de") && strcmp(text("%.1f", 0.5), "0,5") == 0);
  save_text(
      "a.mtx",
      "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2.50000000000000000000001\n");
  spmv_matrix *A = spmv_matrix_read("a.mtx");
  spmv_plan *plan = spmv_jit_compile_with(A, "jit=required");
  ck_assert(times_one(plan) == 2.5 && strchr(spmv_plan_info(plan, "setup_seconds"), '.'));
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_matrix_gives_back_its_arrays) {
  const int32_t outer[] = {0, 1}, inner[] = {0};
  const double value = 3;
  const void *arrays[3];
  spmv_matrix *made[] = {spmv_matrix_csr(1, 1, outer, inner, &value, 0),
                         spmv_matrix_csc(1, 1, outer, inner, &value, 0),
                         spmv_matrix_coo(1, 1, 1, outer, inner, &value, 0)};
  for (int i = 0; i < COUNT_OF(made); i++) {
    assert_ok(spmv_matrix_arrays(made[i], &arrays[0], &arrays[1], &arrays[2]));
    ck_assert(arrays[0] == outer && arrays[1] == inner && arrays[2] == &value);
    spmv_matrix_free(made[i]);
  }
  save_text("b.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n2 1 5\n1 2 7\n");
  spmv_matrix *read = spmv_matrix_read("b.mtx");
  assert_ok(spmv_matrix_arrays(read, NULL, NULL, &arrays[2]));
  ck_assert_mem_eq(arrays[2], ((double[]){7, 5}), 2 * sizeof(double));
  spmv_matrix_free(read);
  assert_refused(spmv_matrix_arrays(NULL, NULL, NULL, NULL), SPMV_ERROR_ARGUMENT, "is NULL");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, misuse_is_refused_with_its_cause);
  tcase_add_loop_test(tests, an_update_is_for_one_plan_and_a_failed_one_stops_its_products, 0, 2);
  tcase_add_test(tests, in_place_keeps_next_to_nothing);
  tcase_add_test(tests, a_matrix_gives_back_its_arrays);
  tcase_add_test(tests, a_plan_works_in_a_parallel_region_and_in_a_forked_child);
  tcase_add_test(tests, ten_thousand_plans_leave_nothing_behind);
  tcase_add_test(tests, answers_outlive_updates_but_do_not_pile_up);
  tcase_add_test(tests, the_header_and_the_library_have_one_version);
  tcase_add_test(tests, a_decimal_comma_changes_nothing);
  return NULL;
}
