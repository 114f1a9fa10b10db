/* Solvers, polynomials and cycles on a GPU, beside the same on the CPU. These run on the doubles
 * and on a real GPU alike, but only the doubles count the calls. */
#include "codegen/option_words.h"
#include "runtime/backends/workspace.h"
#include "tests/cuda/doubles/driver.h"
#include "tests/support/combinations.h"
#include "tests/support/systems.h"

#include <dlfcn.h>

/* The calls since this was last called; or none, on a real GPU. */
static struct double_counts take_counts(void) {
  struct double_counts counts = {0},
                       *kept = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "double_counts");
  struct device_facts gpu;
  ck_assert(!start_driver() && !driver->describe(-1, &gpu) &&
            (kept || !strstr(gpu.name, "double")));
  if (kept) {
    counts = *kept;
    *kept = (struct double_counts){0};
  }
  return counts;
}

static spmv_solver *solver_on(const char *device, const spmv_matrix *A, const char *options) {
  spmv_solver *solver =
      spmv_solver_create(A, text("device=%s strategy=%s %s", device,
                                 strcmp(device, "cpu") ? "csr-scalar" : "csr", options));
  assert_made(solver);
  return solver;
}

static const struct {
  const char *options;
  struct grid_system system;
  int launches; /* in an iteration */
} methods[] = {{"method=cg preconditioner=none", {24}, 4},
               {"method=cg preconditioner=jacobi", {24, .scaling = 3}, 5},
               {"method=bicgstab preconditioner=jacobi", {24, .wind = 1}, 7}};

/* The first few residuals agree to rounding, after which BiCGSTAB's drift apart. A solve has a few
 * waits of its own, for its vectors and its true residuals. */
START_TEST(a_method_waits_only_every_few_iterations) {
  spmv_matrix *A = grid_matrix(methods[_i].system, 0);
  spmv_solver *cpu = solver_on("cpu", A, methods[_i].options),
              *gpu = solver_on("cuda", A, methods[_i].options);
  const int64_t expected = check_solver(cpu, A);
  take_counts();
  const int64_t iterations = check_solver(gpu, A);
  const struct double_counts counts = take_counts();
  printf("%s: %d iterations (%d on the CPU), %d waits, %d launches\n", methods[_i].options,
         (int)iterations, (int)expected, counts.waits, counts.launches);
  ck_assert_int_gt(iterations, 30);
  ck_assert_int_le(llabs(iterations - expected), 2);
  for (int i = 0; i < 20; i++)
    ck_assert_double_eq_tol(spmv_solver_history(gpu, NULL)[i] / spmv_solver_history(cpu, NULL)[i],
                            1, 1e-6);
  ck_assert_int_le(counts.waits, 20 + iterations / 8);
  ck_assert_int_le(counts.launches, methods[_i].launches * (iterations + 16) + 16);
  spmv_solver_free(cpu);
  spmv_solver_free(gpu);
  spmv_matrix_free(A);
}
END_TEST

/* The limit falls inside what would have been a stint. */
START_TEST(a_method_takes_no_iteration_beyond_its_limit) {
  spmv_matrix *A = grid_matrix(methods[_i].system, 0);
  double *b = consistent_side(A, 1), *x = calloc(2 * (size_t)A->rows, sizeof *x);
  for (int turn = 0; turn < 2; turn++) {
    spmv_solver *solver =
        solver_on(turn ? "cuda" : "cpu", A, text("%s iterations=11", methods[_i].options));
    assert_refused(spmv_solve(solver, b, x + turn * A->rows), SPMV_ERROR_NO_CONVERGENCE,
                   "after 11 iterations");
    spmv_solver_free(solver);
  }
  for (int64_t i = 0; i < A->rows; i++)
    ck_assert_double_eq_tol(x[A->rows + i], x[i], 1e-8 * (1 + fabs(x[i])));
  free(b);
  free(x);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_dot_for_the_host_takes_one_launch_and_no_copy) {
  enum { LENGTH = 5000 };
  static double numbers[LENGTH];
  struct options options;
  struct workspace workspace;
  void *x = NULL;
  for (int i = 0; i < LENGTH; i++)
    numbers[i] = i;
  assert_ok(options_read(&options, "device=cuda"));
  assert_ok(workspace_open(&workspace, &options, 0));
  assert_ok(vector_allocate(&workspace, sizeof numbers, &x));
  assert_ok(vector_copy(&workspace, x, numbers, LENGTH, TO_DEVICE));
  for (int64_t n = 0; n <= LENGTH; n += 1 + 2 * n) {
    struct sums sums = {-1};
    take_counts();
    assert_ok(workspace_run(&workspace, PASS(dot, n, &sums, x, x)));
    const struct double_counts counts = take_counts();
    ck_assert_int_eq((int64_t)sums.re, (n - 1) * n * (2 * n - 1) / 6);
    ck_assert(counts.launches <= 1 && counts.waits <= 1 && counts.copies == 0);
  }
  workspace_close(&workspace);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_method_waits_only_every_few_iterations, 0, COUNT_OF(methods));
  tcase_add_loop_test(tests, a_method_takes_no_iteration_beyond_its_limit, 0, COUNT_OF(methods));
  tcase_add_test(tests, a_dot_for_the_host_takes_one_launch_and_no_copy);
  return NULL;
}
