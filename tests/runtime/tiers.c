/* A default plan starts on a prebuilt kernel and never waits for the compiler. When its own kernel
 * is swapped in, nothing changes but the speed. */
#include "base/clock.h"
#include "files/generate.h"
#include "jit/compiler.h"
#include "runtime/backends/upgrade.h"
#include "runtime/calls/plan.h"
#include "tests/support/products.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

static const char matrix[] = "gen:laplace2d:150:variable";
enum { HEIGHT = 150 * 150, MOST_SECONDS = 60 };
static double x[HEIGHT], first_y[HEIGHT];

static bool has_origin(spmv_plan *plan, const char *origin) {
  return strcmp(spmv_plan_info(plan, "origin"), origin) == 0;
}

/* A plan counts its products against their predicted time. The prebuilt kernels for AVX2 are
 * instrumented, and would take many times as long to make it busy. */
#if defined(__SANITIZE_ADDRESS__) && defined(__x86_64__)
static const char busy_options[] = "simd=sse2";
#else
static const char busy_options[] = "";
#endif

static spmv_plan *start_plan(void) {
  spmv_plan *plan = checked_plan(matrix, busy_options);
  uint64_t random = 1;
  ck_assert_str_eq(spmv_plan_info(plan, "origin"), "prebuilt");
  for (int i = 0; i < HEIGHT; i++)
    x[i] = random_unit(&random);
  assert_ok(spmv_apply(plan, 1, x, 0, first_y));
  return plan;
}

/* Multiplies until `is_over` says to stop. Every product must have the bits of the first. */
static void keep_busy(spmv_plan *plan, bool (*is_over)(spmv_plan *)) {
  static double y[HEIGHT];
  const double deadline = clock_seconds() + MOST_SECONDS;
  for (bool over = false; !over;) {
    over = is_over(plan);
    for (int call = 0; call < 200; call++)
      if (spmv_apply(plan, 1, x, 0, y) || memcmp((char *)y, (char *)first_y, sizeof y) != 0)
        ck_abort_msg("a product has changed");
    ck_assert_msg(clock_seconds() < deadline, "%s", spmv_plan_info(plan, "reason"));
  }
}

static bool has_swapped(spmv_plan *plan) { return !has_origin(plan, "prebuilt"); }
static bool has_given_up(spmv_plan *plan) {
  return strstr(spmv_plan_info(plan, "reason"), "stays on");
}
static bool compiler_has_started(spmv_plan *plan) { return plan && access("started", F_OK) == 0; }

/* The compiler notes its start, and then waits until a file called "go" exists. */
static void hold_the_compiler(void) {
  struct compiler real;
  start_afresh();
  assert_ok(find_clang(&real));
  save_text(
      "held",
      text("#!/bin/sh\ntouch started\nuntil [ -e go ]; do sleep 0.05; done\nexec '%s' \"$@\"\n",
           real.name));
  shell(0, "chmod +x held");
  setenv("SPMV_JIT_CLANG", "./held", 1);
}

START_TEST(a_busy_plan_swaps_its_kernel_and_keeps_its_bits) {
  static double cold_y[HEIGHT];
  start_afresh();
  for (int warm = 0; warm < 2; warm++) {
    spmv_plan *plan = start_plan();
    keep_busy(plan, has_swapped);
    ck_assert_str_eq(spmv_plan_info(plan, "origin"), warm ? "cache" : "compiled");
    if (warm)
      ck_assert_mem_eq(first_y, cold_y, sizeof cold_y);
    memcpy(cold_y, first_y, sizeof cold_y);
    spmv_plan_free(plan);
  }
}
END_TEST

START_TEST(a_short_job_touches_neither_the_compiler_nor_the_cache) {
  hold_the_compiler();
  spmv_matrix *A = matrix_load(matrix);
  spmv_plan *plan = checked_plan(matrix, _i ? "vectors=6" : "");
  check_spmm(plan, A, 6, "a short job");
  ck_assert(has_origin(plan, "prebuilt"));
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  ck_assert_str_eq(shell(0, "find . -type f; grep -c LLVM /proc/%d/maps || true", getpid()),
                   "./held\n0\n");
}
END_TEST

START_TEST(without_a_compiler_a_busy_plan_carries_on_and_says_why) {
  start_afresh();
  setenv("SPMV_JIT_CLANG", "/no/such/clang", 1);
  spmv_plan *plan = start_plan();
  keep_busy(plan, has_given_up);
  ck_assert(has_origin(plan, "prebuilt"));
  assert_contains(spmv_plan_info(plan, "reason"), "which is not a program");
  spmv_plan_free(plan);
}
END_TEST

/* The compiler is never let go, so these two would hang if they waited for it. */
START_TEST(freeing_a_plan_stops_its_compiler) {
  hold_the_compiler();
  spmv_plan *plan = start_plan();
  keep_busy(plan, compiler_has_started);
  spmv_plan_free(plan);
  ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}
END_TEST

static void expect_clean_exit(pid_t child) {
  int status = 0;
  ck_assert_int_eq(waitpid(child, &status, 0), child);
  ck_assert_int_eq(status, 0);
}

START_TEST(a_program_may_exit_in_mid_compile) {
  hold_the_compiler();
  const pid_t child = fork();
  if (child == 0) {
    static spmv_plan *volatile never_freed; /* The leak checker finds it here. */
    keep_busy(never_freed = start_plan(), compiler_has_started);
    exit(0);
  }
  expect_clean_exit(child);
  ck_assert_str_eq(shell(0, "find . -path './cache/*' -type f -size +0"), "");
}
END_TEST

START_TEST(both_sides_of_a_fork_in_mid_compile_get_their_kernel) {
  hold_the_compiler();
  spmv_plan *plan = start_plan();
  keep_busy(plan, compiler_has_started);
  const pid_t child = fork();
  if (child)
    save_text("go", "");
  keep_busy(plan, has_swapped);
  spmv_plan_free(plan);
  if (child == 0)
    _exit(0);
  expect_clean_exit(child);
}
END_TEST

static spmv_status compile_nothing(void *subject, const struct options *options,
                                   struct provenance *provenance) {
  (void)subject, (void)options, (void)provenance;
  return SPMV_OK;
}

/* The runs of one kernel are made to seem an hour longer, by moving their starts back. */
START_TEST(an_upgrade_is_undone_only_if_it_is_slower) {
  const bool new_is_slower = _i;
  struct upgrade *upgrade = upgrade_create(compile_nothing, NULL, &(struct options){0}, 1, true);
  struct buffer remarks = {0};
  struct turn turn = {0};
  int timed[2] = {0};
  while (turn.start == 0)
    turn = upgrade_begin_run(upgrade);
  for (; turn.start != 0; turn = upgrade_begin_run(upgrade)) {
    timed[turn.takes_old]++;
    turn.start -= turn.takes_old == new_is_slower ? 0 : 3600;
    upgrade_end_run(upgrade, turn);
  }
  ck_assert(timed[0] > 1 && timed[0] == timed[1]);
  for (int run = 0; run < 100; run++)
    ck_assert(upgrade_begin_run(upgrade).takes_old == new_is_slower);
  upgrade_outcome(upgrade, &remarks);
  ck_assert((strstr(buffer_text(&remarks), "went back") != NULL) == new_is_slower);
  buffer_free(&remarks);
  upgrade_free(upgrade);
}
END_TEST

/* A plan that is made again has another operator. */
START_TEST(only_the_first_update_plans_again) {
  spmv_matrix *A = matrix_load("gen:laplace2d:150"), *B = matrix_load(matrix);
  spmv_plan *plan = spmv_jit_compile(A);
  assert_made(plan);
  assert_contains(spmv_plan_info(plan, "recipe"), "coefficients=constant");
  assert_ok(spmv_update_values(plan, B->values));
  const struct linop *second = plan->root;
  for (int i = 0; i < 4; i++) {
    const spmv_matrix *current = i % 2 ? B : A;
    assert_ok(spmv_update_values(plan, current->values));
    check_products(plan, current, "after an update");
    ck_assert_ptr_eq(plan->root, second);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, a_busy_plan_swaps_its_kernel_and_keeps_its_bits);
  tcase_add_loop_test(tests, a_short_job_touches_neither_the_compiler_nor_the_cache, 0, 2);
  tcase_add_test(tests, without_a_compiler_a_busy_plan_carries_on_and_says_why);
  tcase_add_test(tests, freeing_a_plan_stops_its_compiler);
  tcase_add_test(tests, a_program_may_exit_in_mid_compile);
  tcase_add_test(tests, both_sides_of_a_fork_in_mid_compile_get_their_kernel);
  tcase_add_loop_test(tests, an_upgrade_is_undone_only_if_it_is_slower, 0, 2);
  tcase_add_test(tests, only_the_first_update_plans_again);
  return NULL;
}
