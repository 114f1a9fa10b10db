/* Many of the caller's threads at once. This also runs under ThreadSanitizer. */
#include "base/error.h"
#include "files/generate.h"
#include "spmv_jit_solve.h"
#include "tests/support/products.h"

#include <pthread.h>

#define THREADS "threads=2 "

static spmv_matrix *A;
static spmv_plan *shared;

static void run_at_once(void *(*work)(void *)) {
  pthread_t threads[6];
  record_failure(SPMV_ERROR_MATRIX, "this thread's own");
  for (intptr_t i = 0; i < COUNT_OF(threads); i++)
    ck_assert(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
  for (int i = 0; i < COUNT_OF(threads); i++)
    pthread_join(threads[i], NULL);
  ck_assert_str_eq(spmv_last_error(), "this thread's own");
}

/* Nothing is loaded or cached beforehand, and pairs of threads want the same kernel. */
static void *plan_alone(void *number) {
  static const char *const options[] = {
      THREADS "strategy=sliced", THREADS "strategy=duff-csr tune=measure",
      THREADS "jit=required op=transpose values=changing vectors=2"};
  for (int round = 0; round < 3; round++) {
    spmv_plan *own = spmv_jit_compile_with(A, options[((intptr_t)number / 2 + round) % 3]);
    assert_made(own);
    assert_ok(spmv_update_values(own, A->values));
    check_products(own, A, "a thread's own plan");
    spmv_plan_free(own);
  }
  double *b = calloc(2 * (size_t)A->rows, sizeof *b);
  spmv_solver *solver = spmv_solver_create(A, THREADS "method=cg tolerance=1e-2");
  if (!b)
    abort();
  *b = 1;
  assert_ok(spmv_solve(solver, b, b + A->rows));
  spmv_solver_free(solver);
  free(b);
  assert_refused(!spmv_matrix_read("absent"), SPMV_ERROR_FILE, "absent");
  return NULL;
}

START_TEST(many_threads_may_plan_at_once) {
  start_afresh();
  A = matrix_generate("mesh:6000");
  run_at_once(plan_alone);
  spmv_matrix_free(A);
}
END_TEST

static void *share_a_plan(void *unused) {
  for (int round = 0; round < 3 || strcmp(spmv_plan_info(shared, "tuning"), "done") != 0; round++) {
    check_dot(shared, A, "a shared plan");
    if (round % 16 == 0)
      check_spmm(shared, A, 2, "a shared plan");
    assert_contains(spmv_plan_info(shared, "source"), "kernel");
    assert_contains(spmv_plan_info(shared, "recipe"), "strategy=");
  }
  return unused;
}

static const char *const sharings[] = {THREADS "strategy=sliced columns=hot-first",
                                       THREADS "jit=off reproducible=yes",
                                       THREADS "strategy=duff-csr tune=online vectors=2"};

START_TEST(many_threads_may_multiply_by_one_plan) {
  A = matrix_generate("rmat:12:variable");
  shared = spmv_jit_compile_with(A, sharings[_i]);
  assert_made(shared);
  run_at_once(share_a_plan);
  spmv_plan_free(shared);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, many_threads_may_plan_at_once);
  tcase_add_loop_test(tests, many_threads_may_multiply_by_one_plan, 0, COUNT_OF(sharings));
  return NULL;
}
