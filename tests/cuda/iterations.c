/* Solvers, polynomials and cycles on a GPU, beside the same on the CPU. These run on the doubles
 * and on a real GPU alike, but only the doubles count the calls. */
#include "codegen/option_words.h"
#include "runtime/backends/workspace.h"
#include "tests/cuda/doubles/driver.h"
#include "tests/support/combinations.h"
#include "tests/support/dense.h"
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

/* One kernel serves every matrix, which saves compiling others. */
#define ON_GPU "device=cuda strategy=csr-scalar"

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

static void assert_same_maps(spmv_plan *gpu, spmv_plan *cpu, unsigned type) {
  assert_made(gpu);
  assert_made(cpu);
  const struct dense found = dense_of_plan(gpu, type), wanted = dense_of_plan(cpu, type);
  assert_dense_near(&found, &wanted, type & SPMV_FLOAT ? 1e-4 : 1e-10);
}

/* Two levels, of which the second has a point for each four of the first. */
static spmv_plan *two_levels(const spmv_matrix *A, unsigned type, const char *options) {
  struct dense P = {(int)A->rows, (int)A->rows / 4};
  for (int i = 0; i < P.rows; i++)
    P.at[i][i / 4] = type & SPMV_COMPLEX ? 1 + 0.25 * I * (i % 4) : 1;
  spmv_plan *product = spmv_jit_compile(A);
  const struct dense R = dense_op(&P, OP_ADJOINT), fine = dense_of_plan(product, type),
                     half = dense_product(&fine, &P), coarse = dense_product(&R, &half);
  spmv_matrix *below = dense_to_sparse(&coarse, FORMAT_CSR, type),
              *up = dense_to_sparse(&P, FORMAT_CSR, type);
  spmv_plan *plan = spmv_multigrid(2, (const spmv_matrix *[]){A, below},
                                   (const spmv_matrix *[]){up}, NULL, options);
  spmv_plan_free(product);
  spmv_matrix_free(below);
  spmv_matrix_free(up);
  return plan;
}

/* The CPU's are checked against their definitions in tests/runtime. */
START_TEST(a_polynomial_and_a_cycle_are_those_of_the_cpu) {
  const unsigned type = _i ? SPMV_COMPLEX | SPMV_FLOAT : 0;
  spmv_matrix *A = grid_matrix((struct grid_system){6, .scaling = 1}, type),
              *B = grid_matrix((struct grid_system){6, .shift = 1}, type);
  const char *options = _i ? "degree=3 op=adjoint" : "storage=exact";
  spmv_plan *plans[2][2];
  for (int n = 0; n < 2; n++) {
    const char *words = text("%s %s", n ? "" : ON_GPU, options);
    plans[0][n] = spmv_jit_compile_with(A, text("inverse=chebyshev values=changing %s", words));
    plans[1][n] = two_levels(A, type, words);
  }
  for (int kind = 0; kind < 2; kind++)
    assert_same_maps(plans[kind][0], plans[kind][1], type);
  for (int n = 0; n < 2; n++)
    assert_ok(spmv_update_values(plans[0][n], B->values));
  assert_same_maps(plans[0][0], plans[0][1], type);
  for (int n = 0; n < 4; n++)
    spmv_plan_free(plans[n / 2][n % 2]);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

#define assert_cuda(call) ck_assert_int_eq(call, CUDA_SUCCESS)

/* Y = 2 M X - Y for a row-major block, then Y = 3 Y, and then one plain vector. */
START_TEST(an_inverse_can_be_captured_with_any_operands) {
  enum { SIDE = 9, N = SIDE * SIDE, BYTES = 8 * 3 * N };
  static double X[3 * N], Y[3 * N], found[3 * N], one[3][N];
  CUcontext context = NULL;
  CUstream stream = NULL;
  CUdeviceptr x = 0, y = 0;
  CUgraph graph = NULL;
  CUgraphExec executable = NULL;
  for (int i = 0; i < 3 * N; i++)
    X[i] = sin(i), Y[i] = cos(i);
  ck_assert(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxPushCurrent(context) &&
            !cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) && !cuMemAlloc(&x, BYTES) &&
            !cuMemAlloc(&y, BYTES));
  spmv_matrix *A = grid_matrix((struct grid_system){SIDE}, 0);
  spmv_plan *plan =
      spmv_jit_compile_with(A, _i ? ON_GPU " inverse=amg" : ON_GPU " inverse=chebyshev");
  assert_made(plan);
  assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  assert_ok(spmv_apply_many_device(plan, SPMV_ROW_MAJOR, 2, 2, (double *)x, 2, -1, (double *)y, 2,
                                   stream));
  assert_ok(spmv_apply_many_device(plan, SPMV_ROW_MAJOR, 2, 0, NULL, 2, 3, (double *)y, 2, stream));
  assert_ok(spmv_apply_device(plan, -1, (double *)x + 2 * N, 0, (double *)y + 2 * N, stream));
  assert_cuda(cuStreamEndCapture(stream, &graph));
  ck_assert(!cuGraphInstantiateWithFlags(&executable, graph, 0) &&
            !cuMemcpyHtoDAsync(x, X, BYTES, stream) && !cuMemcpyHtoDAsync(y, Y, BYTES, stream) &&
            !cuGraphLaunch(executable, stream) && !cuMemcpyDtoHAsync(found, y, BYTES, stream) &&
            !cuStreamSynchronize(stream));
  for (int v = 0; v < 3; v++) {
    double own[N];
    for (int i = 0; i < N; i++)
      own[i] = X[v < 2 ? 2 * i + v : 2 * N + i];
    assert_ok(spmv_apply(plan, 1, own, 0, one[v]));
  }
  for (int i = 0; i < 3 * N; i++)
    ck_assert_double_eq_tol(
        found[i], i < 2 * N ? 3 * (2 * one[i % 2][i / 2] - Y[i]) : -one[2][i - 2 * N], 1e-12);
  ck_assert(!cuGraphExecDestroy(executable) && !cuGraphDestroy(graph) && !cuStreamDestroy(stream));
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* With Jacobi's preconditioner, each but the last takes over twice its limit. The last is so
 * dominant that it is not coarsened. */
static const struct {
  const char *options;
  struct grid_system system;
  int most_iterations;
} preconditioned[] = {{"method=cg preconditioner=chebyshev", {24}, 30},
                      {"method=cg preconditioner=amg", {24, .contrast = 1e4}, 20},
                      {"method=cg preconditioner=amg", {24, .floats = true, .cliques = 40}, 20},
                      {"method=bicgstab preconditioner=amg", {24, .wind = 2}, 16},
                      {"method=cg preconditioner=amg", {24, .shift = 1000}, 20}};

START_TEST(a_solver_is_preconditioned_on_the_device_and_follows_new_values) {
  struct grid_system system = preconditioned[_i].system;
  spmv_matrix *A = grid_matrix(system, 0);
  system.anisotropy = 2;
  spmv_matrix *B = grid_matrix(system, 0);
  spmv_solver *solver = solver_on("cuda", A, preconditioned[_i].options);
  for (int turn = 0; turn < 2; turn++) {
    if (turn)
      assert_ok(spmv_solver_update_values(solver, B->values));
    take_counts();
    const int64_t iterations = check_solver(solver, turn ? B : A);
    const struct double_counts counts = take_counts();
    ck_assert_int_le(iterations, preconditioned[_i].most_iterations);
    ck_assert_int_le(counts.waits, 24);
  }
  spmv_solver_free(solver);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

START_TEST(too_little_device_memory_for_a_cycle_is_an_error_and_leaks_nothing) {
  const int *live = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "double_live_objects");
  spmv_matrix *A = grid_matrix((struct grid_system){9}, 0);
  spmv_plan *plan = NULL;
  for (int bytes = 1; live && !plan; bytes += 256 + bytes / 64) {
    setenv("DOUBLE_MEMORY", text("%d", bytes), 1);
    if (!(plan = spmv_jit_compile_with(A, ON_GPU " inverse=amg")))
      assert_refused(!plan, SPMV_ERROR_MEMORY, "the GPU has too little memory");
    spmv_plan_free(plan);
    ck_assert_msg(*live == 0, "%d objects are left, under %d bytes", *live, bytes);
  }
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_method_waits_only_every_few_iterations, 0, COUNT_OF(methods));
  tcase_add_loop_test(tests, a_method_takes_no_iteration_beyond_its_limit, 0, COUNT_OF(methods));
  tcase_add_test(tests, a_dot_for_the_host_takes_one_launch_and_no_copy);
  tcase_add_loop_test(tests, a_polynomial_and_a_cycle_are_those_of_the_cpu, 0, 2);
  tcase_add_loop_test(tests, an_inverse_can_be_captured_with_any_operands, 0, 2);
  tcase_add_loop_test(tests, a_solver_is_preconditioned_on_the_device_and_follows_new_values, 0,
                      COUNT_OF(preconditioned));
  tcase_add_test(tests, too_little_device_memory_for_a_cycle_is_an_error_and_leaks_nothing);
  return NULL;
}
