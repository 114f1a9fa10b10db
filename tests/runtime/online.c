/* tune=online: every product is right, whichever kernel it meets, and nothing is left behind. */
#include "files/generate.h"
#include "matrix/walk.h"
#include "runtime/calls/plan.h"
#include "runtime/operators/wrappers.h"
#include "runtime/tune/live_timing.h"
#include "tests/support/products.h"

#include <sys/wait.h>
#include <unistd.h>

static const char mesh[] = "gen:mesh:2000:unknowns=3";

static bool is_tuning(spmv_plan *plan) {
  return strcmp(spmv_plan_info(plan, "tuning"), "running") == 0;
}

static spmv_plan *online_plan(const spmv_matrix *A, const char *options) {
  spmv_plan *plan = spmv_jit_compile_with(A, text("tune=online %s", options));
  assert_made(plan);
  return plan;
}

static void finish_tuning(spmv_plan *plan, const spmv_matrix *A) {
  while (is_tuning(plan))
    check_products(plan, A, "while tuning");
  check_products(plan, A, "after tuning");
}

/* A compiler that notes its process, and never ends. */
static void use_endless_compiler(void) {
  save_text("clang", "#!/bin/sh\necho $$ >pid.new\nmv pid.new pid\nexec sleep 1000\n");
  shell(0, "chmod +x clang");
  setenv("SPMV_JIT_CLANG", "./clang", 1);
}

static void multiply_until_compiling(spmv_plan *plan, const spmv_matrix *A) {
  while (access("pid", F_OK) != 0)
    check_products(plan, A, "while compiling");
}

static void assert_nothing_is_left(void) {
  shell(1, "kill -0 $(cat pid)");
  ck_assert_str_eq(shell(0, "ls -A cache 2>/dev/null || true"), "");
}

static struct live_timing *timing_of(spmv_plan *plan) {
  return (struct live_timing *)wrapped_by(plan->root);
}

/* Which kernel wins is up to the clock, so no test here depends on it. */
START_TEST(it_starts_built_in_and_frees_the_losers) {
  start_afresh();
  spmv_matrix *A = matrix_load(mesh);
  spmv_plan *plan = online_plan(A, "");
  ck_assert_str_eq(spmv_plan_info(plan, "origin"), "built-in");
  ck_assert(is_tuning(plan));
  finish_tuning(plan, A);
  ck_assert_int_ge(strtol(spmv_plan_info(plan, "rounds"), NULL, 10), 2);
  ck_assert(!timing_of(plan)->challenger && !timing_of(plan)->tuner);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_champion_that_has_given_up_threads_is_timed_on_all_of_them) {
  start_afresh();
  spmv_matrix *A = matrix_load(mesh);
  spmv_plan *plan = online_plan(A, "threads=2");
  struct live_timing *live = timing_of(plan);
  struct governor *governor = &live->product->decision.executors[0]->governor;
  const int threads = governed_threads(governor, 2);
  governor_note_shared_run(governor, 1, 1e-4);
  ck_assert_int_eq(governed_threads(governor, 2), 1);
  live_timing_challenge(live, executor_built_in(&live->product->problem));
  ck_assert_int_eq(governed_threads(governor, 2), threads);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_matrix_with_no_columns_has_nothing_to_tune) {
  spmv_matrix *A = spmv_matrix_csr(3, 0, NULL, NULL, NULL, 0);
  spmv_plan *plan = online_plan(A, _i ? "jit=required" : "strategy=csr");
  ck_assert(!is_tuning(plan));
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* The caller may free the old values as soon as it has given new ones, whatever the worker is at.
 * So here the worker starts on values that are unmapped at once. */
START_TEST(in_place_the_worker_reads_no_values) {
  start_afresh();
  spmv_matrix *A = matrix_load("gen:laplace2d:300");
  struct guarded old = guarded_vector(A->entries, 0, true, &(uint64_t){1});
  spmv_matrix *given = spmv_matrix_csr(A->rows, A->cols, A->offsets, A->columns, old.data, 0);
  spmv_plan *plan = online_plan(given, "memory=in-place strategy=duff-csr");
  double *x = calloc(2 * (size_t)A->rows, sizeof *x);
  for (int i = 0; i < 2; i++) /* The second product starts the worker. */
    assert_ok(spmv_apply(plan, 1, x, 0, x + A->rows));
  assert_ok(spmv_update_values(plan, A->values));
  guarded_free(&old);
  ck_assert(is_tuning(plan));
  finish_tuning(plan, A);
  ck_assert_str_eq(spmv_plan_info(plan, "strategy"), "duff-csr");
  free(x);
  spmv_plan_free(plan);
  spmv_matrix_free(given);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(tuning_ends_within_half_of_the_calls) {
  start_afresh();
  use_endless_compiler();
  spmv_matrix *A = matrix_load(mesh);
  spmv_plan *plan = online_plan(A, "strategy=sliced calls=1000");
  multiply_until_compiling(plan, A);
  double *x = calloc(2 * (size_t)A->rows, sizeof *x);
  while (is_tuning(plan))
    assert_ok(spmv_apply(plan, 1, x, 0, x + A->rows));
  ck_assert_int_eq(timing_of(plan)->calls, 501);
  assert_contains(spmv_plan_info(plan, "reason"), "its share of the expected calls was used up");
  assert_nothing_is_left();
  free(x);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(freeing_or_exiting_in_mid_compile_leaves_nothing) {
  start_afresh();
  use_endless_compiler();
  spmv_matrix *A = matrix_load(mesh);
  pid_t child = _i ? fork() : 0;
  if (child == 0) {
    static spmv_plan *volatile plan; /* still in reach at the exit, and so no leak */
    plan = online_plan(A, "");
    multiply_until_compiling(plan, A);
    if (_i)
      exit(0);
    spmv_plan_free(plan);
  }
  int status = 0;
  ck_assert(!_i || (waitpid(child, &status, 0) == child && status == 0));
  assert_nothing_is_left();
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_child_forked_in_mid_compile_carries_on) {
  start_afresh();
  use_endless_compiler();
  spmv_matrix *A = matrix_load(mesh);
  spmv_plan *plan = online_plan(A, "");
  multiply_until_compiling(plan, A);
  pid_t child = fork();
  if (child == 0) {
    finish_tuning(plan, A);
    bool says_why = strstr(spmv_plan_info(plan, "reason"), "forked");
    spmv_plan_free(plan);
    _exit(!says_why);
  }
  int status = 0;
  ck_assert(waitpid(child, &status, 0) == child && status == 0);
  shell(0, "kill -0 $(cat pid)");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(without_a_compiler_it_takes_a_prebuilt_kernel) {
  start_afresh();
  setenv("SPMV_JIT_CLANG", "/no/such/clang", 1);
  spmv_matrix *A = matrix_load(mesh);
  spmv_plan *plan = online_plan(A, "");
  finish_tuning(plan, A);
  ck_assert_str_eq(spmv_plan_info(plan, "origin"), "prebuilt");
  assert_contains(spmv_plan_info(plan, "reason"), "which is not a program");
  assert_refused(!spmv_jit_compile_with(A, "tune=online jit=required"), SPMV_ERROR_COMPILER,
                 "not a program");
  assert_refused(!spmv_jit_compile_with(A, "tune=online device=cuda"), SPMV_ERROR_ARGUMENT,
                 "use tune=measure");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* The caller overwrites its array in place, from one class of values to another, all through. */
START_TEST(values_may_change_while_it_tunes) {
  static const char *const options[] = {
      "strategy=sliced", "strategy=runs values=changing vectors=3",
      "strategy=duff-csr memory=in-place", "strategy=sliced jit=required",
      "strategy=sliced op=transpose values=changing"};
  spmv_matrix *A = matrix_load("gen:laplace2d:40");
  spmv_matrix *given = spmv_matrix_csr(A->rows, A->cols, A->offsets, A->columns, A->values, 0);
  spmv_plan *plan = online_plan(given, options[_i]);
  for (int turn = 1; is_tuning(plan) || turn < 3; turn++) {
    check_products(plan, A, options[_i]);
    check_spmm(plan, A, 3, options[_i]);
    for (struct walk w = walk_start(A); walk_next(&w);)
      ((double *)A->values)[w.entry] = turn + (turn % 2) * sin((double)(w.row + w.column));
    assert_ok(spmv_update_values(plan, A->values));
  }
  check_products(plan, A, options[_i]);
  ck_assert_str_ne(spmv_plan_info(plan, "origin"), "built-in");
  ck_assert((operator_decision(plan->root)->executors[OPERATION_SPMM] != NULL) == (_i == 1));
  spmv_plan_free(plan);
  spmv_matrix_free(given);
  spmv_matrix_free(A);
}
END_TEST

static void *keep_multiplying(void *argument) {
  spmv_plan *plan = argument;
  finish_tuning(plan, plan->given);
  return NULL;
}

START_TEST(products_may_overlap_while_it_tunes) {
  spmv_matrix *A = matrix_load("gen:mesh:500");
  spmv_plan *plan = online_plan(A, "strategy=sliced threads=1");
  pthread_t threads[3];
  for (int i = 0; i < COUNT_OF(threads); i++)
    ck_assert(pthread_create(&threads[i], NULL, keep_multiplying, plan) == 0);
  for (int i = 0; i < COUNT_OF(threads); i++)
    pthread_join(threads[i], NULL);
  ck_assert_str_eq(spmv_plan_info(plan, "strategy"), "sliced");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_classic_format_declines_to_be_mostly_padding) {
  static const char *const formats[] = {"strategy=ell", "strategy=dia", "strategy=bsr block=4x4",
                                        "strategy=bsc block=3x4"};
  spmv_matrix *A = matrix_load("gen:rmat:15");
  assert_refused(!spmv_jit_compile_with(A, formats[_i]), SPMV_ERROR_UNSUPPORTED,
                 "padding would take more than four slots");
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, it_starts_built_in_and_frees_the_losers);
  tcase_add_test(tests, a_champion_that_has_given_up_threads_is_timed_on_all_of_them);
  tcase_add_loop_test(tests, a_matrix_with_no_columns_has_nothing_to_tune, 0, 2);
  tcase_add_test(tests, in_place_the_worker_reads_no_values);

  tcase_add_test(tests, tuning_ends_within_half_of_the_calls);
  tcase_add_loop_test(tests, freeing_or_exiting_in_mid_compile_leaves_nothing, 0, 2);
  tcase_add_test(tests, a_child_forked_in_mid_compile_carries_on);
  tcase_add_test(tests, without_a_compiler_it_takes_a_prebuilt_kernel);
  tcase_add_loop_test(tests, values_may_change_while_it_tunes, 0, 5);
  tcase_add_test(tests, products_may_overlap_while_it_tunes);
  tcase_add_loop_test(tests, a_classic_format_declines_to_be_mostly_padding, 0, 4);
  return NULL;
}
