/* A solver never hangs, ends or traps the program that calls it, and can be stopped at any time. */
#include "base/clock.h"
#include "files/generate.h"
#include "jit/plugin.h"
#include "matrix/walk.h"
#include "spmv_jit_solve.h"
#include "tests/support/harness.h"

#include <fenv.h>
#include <pthread.h>

enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW };

/* Solves a grid that is wide enough for LAPACK, and whose weak diagonal makes the LU pivot. The
 * first answer must be right, since refinement could hide a fault in the factors. */
static void check_direct_solve(const char *options, const char *engine) {
  enum { ROWS = 130 * 131 };
  static double b[ROWS], x[ROWS];
  spmv_matrix *A = matrix_generate("laplace2d:130x131:variable");
  for (struct walk w = walk_start(A); walk_next(&w);) {
    ((double *)A->values)[w.entry] *= w.row == w.column ? 0.3 : 1;
    b[w.row] += real_at(A->values, 0, w.entry) * (double)(w.column % 7);
  }
  spmv_solver *solver = spmv_solver_create(A, text("method=d4-direct %s", options));
  assert_made(solver);
  assert_ok(spmv_solve(solver, b, x));
  double worst = 0;
  for (int i = 0; i < ROWS; i++)
    worst = worse(worst, fabs(x[i] - i % 7));
  ck_assert_double_le(worst, 1e-6);
  ck_assert_int_eq(spmv_solver_iterations(solver), 0);
  assert_contains(spmv_solver_info(solver, "factored_by"), engine);
  ck_assert(strcmp(engine, "LAPACK") != 0 ||
            strcmp(spmv_solver_info(solver, "factored_by"), engine) == 0);
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}

START_TEST(a_wide_band_is_factored_by_lapack) {
  if (!plugin_open("lapack.so", SPMV_ERROR_UNSUPPORTED) &&
      strstr(spmv_last_error(), "there is no lapack.so"))
    return (void)puts("Factoring with LAPACK is skipped: none was found for the build");
  check_direct_solve("", "LAPACK");
}
END_TEST

START_TEST(the_direct_method_works_when_no_thread_can_start) {
  pthread_attr_t attributes;
  ck_assert(!pthread_attr_init(&attributes) &&
            !pthread_attr_setstacksize(&attributes, (size_t)1 << 60) &&
            !pthread_setattr_default_np(&attributes));
  check_direct_solve("threads=1", "might not get its threads");
  pthread_attr_destroy(&attributes);
}
END_TEST

START_TEST(the_direct_method_works_or_is_refused_under_a_limit_on_memory) {
#ifdef __SANITIZE_ADDRESS__
  puts("Limits on memory are skipped: AddressSanitizer cannot start under them");
#else
  static const char command[] = "timeout -s KILL 20 spmv-jit solve --method d4-direct --threads 1";
  static const char *const limits[] = {"-v 300000", "-v 150000", "-d 100000"};
  for (int i = 0; i < COUNT_OF(limits); i++)
    assert_contains(shell(0, "ulimit %s; %s gen:laplace2d:100", limits[i], command), "built-in");
  assert_contains(shell(1, "ulimit -d 100000; %s gen:laplace2d:300", command), "use d4-bicgstab");
#endif
}
END_TEST

struct watch {
  double stop_at, fraction, last_call;
};

static int watch_set_up(void *context, int64_t iteration, double fraction) {
  struct watch *watch = context;
  ck_assert(iteration == SPMV_SETTING_UP && fraction >= watch->fraction && fraction < 1);
  watch->fraction = fraction;
  watch->last_call = clock_seconds();
  return fraction >= watch->stop_at;
}

/* It is stopped once while the band is filled, and once after the first columns are factored. */
START_TEST(a_long_factorisation_can_be_stopped) {
  spmv_matrix *A = matrix_generate("laplace3d:30");
  struct watch watch = {.stop_at = _i ? 1e-9 : 0};
  assert_refused(!spmv_solver_create_with_progress(A, "method=d4-direct", watch_set_up, &watch),
                 SPMV_ERROR_NO_CONVERGENCE, "stopped");
  ck_assert(clock_seconds() - watch.last_call < 1 && (watch.fraction > 0) == _i);
  spmv_matrix_free(A);
}
END_TEST

/* ---- Floating-point traps ---- */

static bool turn_traps_on(void) {
  feclearexcept(FE_ALL_EXCEPT);
  if (feenableexcept(TRAPS) >= 0)
    return true;
  puts("Traps are skipped: this processor has none");
  return false;
}

static void check_traps_are_on(void) {
  int trapping = 0;
#pragma omp parallel num_threads(2) reduction(+ : trapping)
  trapping += fegetexcept() == TRAPS && !fetestexcept(TRAPS);
  ck_assert_int_eq(trapping, 2);
}

static int check_in_progress(void *calls, int64_t iteration, double residual) {
  (void)iteration, (void)residual;
  check_traps_are_on();
  ++*(int *)calls;
  return 0;
}

static int check_in_preconditioner(void *bytes, const void *r, void *z) {
  check_traps_are_on();
  memcpy(z, r, *(size_t *)bytes);
  return 0;
}

/* The last rows overflow, so the fault is on the second thread. It is started before the solver in
 * half of the cases, and by the solver in the others. */
START_TEST(overflow_in_a_solver_raises_no_signal) {
  static const char *const methods[] = {"cg", "bicgstab", "d4-bicgstab", "d4-direct"};
  enum { ROWS = 100000 };
  static double b[ROWS], x[ROWS];
  spmv_matrix *A = matrix_generate(text("laplace2d:%dx10", ROWS / 10));
  for (struct walk w = walk_start(A); walk_next(&w);) {
    ((double *)A->values)[w.entry] *= w.row > ROWS - 50 && w.row != w.column ? 1e300 : 1;
    b[w.row] = 1;
  }
  if (turn_traps_on()) {
    if (_i % 2)
      check_traps_are_on();
    spmv_solver *solver = spmv_solver_create(
        A, text(PLAINLY "method=%s threads=2 jit=off iterations=5", methods[_i / 2]));
    assert_made(solver);
    ck_assert_int_eq(spmv_solve(solver, b, x), SPMV_ERROR_NO_CONVERGENCE);
    check_traps_are_on();
    spmv_solver_free(solver);
  }
  spmv_matrix_free(A);
}
END_TEST

START_TEST(callbacks_run_with_the_callers_traps) {
  static double b[100] = {1}, x[100];
  spmv_matrix *A = matrix_generate("laplace2d:10"), *graph = matrix_generate("rmat:4");
  int calls = 0;
  if (turn_traps_on()) {
    spmv_solver *solver = spmv_solver_create(A, PLAINLY "threads=2 jit=off"),
                *walk = spmv_solver_create(graph, "method=walk restart=1 threads=2 jit=off");
    assert_ok(spmv_solver_set_progress(solver, check_in_progress, &calls));
    assert_ok(spmv_solver_set_preconditioner(solver, check_in_preconditioner, &(size_t){sizeof b}));
    assert_ok(spmv_solve(solver, b, x));
    ck_assert_int_eq(calls, spmv_solver_iterations(solver) + 1);
    assert_ok(spmv_solver_set_progress(walk, check_in_progress, &calls));
    assert_ok(spmv_rank(walk, 1, &(int64_t){0}, x));
    check_traps_are_on();
    spmv_solver_free(solver);
    spmv_solver_free(walk);
  }
  spmv_matrix_free(A);
  spmv_matrix_free(graph);
}
END_TEST

START_TEST(with_traps_on_the_built_in_loops_factor_on_two_threads) {
  if (turn_traps_on())
    check_direct_solve("threads=2", "traps are on");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, a_wide_band_is_factored_by_lapack);
  tcase_add_test(tests, the_direct_method_works_when_no_thread_can_start);
  tcase_add_test(tests, the_direct_method_works_or_is_refused_under_a_limit_on_memory);
  tcase_add_loop_test(tests, a_long_factorisation_can_be_stopped, 0, 2);
  tcase_add_loop_test(tests, overflow_in_a_solver_raises_no_signal, 0, 8);
  tcase_add_test(tests, callbacks_run_with_the_callers_traps);
  tcase_add_test(tests, with_traps_on_the_built_in_loops_factor_on_two_threads);
  return NULL;
}
