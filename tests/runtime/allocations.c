/* Each of the library's allocations fails in turn. The call then says so, or else finds a way to
 * the right answer; and either way it keeps nothing. The linker sends the allocations here. */
#include "cli/tables/read.h"
#include "files/generate.h"
#include "runtime/calls/plan.h"
#include "spmv_jit_formula.h"
#include "spmv_jit_solve.h"
#include "tests/support/combinations.h"

#include <pthread.h>

static struct {
  pthread_mutex_t lock;
  bool armed;
  long until_failure; /* negative once it has happened */
  void *live[4096];
  int count;
} heap = {PTHREAD_MUTEX_INITIALIZER};

static bool fails(void) {
  pthread_mutex_lock(&heap.lock);
  bool now = heap.armed && heap.until_failure-- == 0;
  pthread_mutex_unlock(&heap.lock);
  return now;
}

static void *remember(void *memory) {
  pthread_mutex_lock(&heap.lock);
  if (heap.count == COUNT_OF(heap.live))
    abort();
  if (memory && heap.armed)
    heap.live[heap.count++] = memory;
  pthread_mutex_unlock(&heap.lock);
  return memory;
}

static void forget(const void *memory) {
  pthread_mutex_lock(&heap.lock);
  for (int i = heap.count - 1; i >= 0; i--)
    if (heap.live[i] == memory)
      heap.live[i] = heap.live[--heap.count];
  pthread_mutex_unlock(&heap.lock);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the linker's names */
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
int __real_posix_memalign(void **, size_t, size_t);
void __real_free(void *);

void *__wrap_malloc(size_t size) { return fails() ? NULL : remember(__real_malloc(size)); }
void *__wrap_calloc(size_t count, size_t size) {
  return fails() ? NULL : remember(__real_calloc(count, size));
}
void *__wrap_realloc(void *memory, size_t size) {
  if (fails())
    return NULL;
  forget(memory);
  return remember(__real_realloc(memory, size));
}
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
  return fails() || __real_posix_memalign(memory, alignment, size) || !remember(*memory);
}
void __wrap_free(void *memory) {
  forget(memory);
  __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void arm(bool armed) {
  pthread_mutex_lock(&heap.lock);
  heap.armed = armed;
  pthread_mutex_unlock(&heap.lock);
}

/* Check's own assertions allocate, even when they hold. */
#define insist(condition)                                                                          \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      arm(false);                                                                                  \
      ck_abort_msg("%s is false, %ld allocations after the failure", #condition,                   \
                   -1 - heap.until_failure);                                                       \
    }                                                                                              \
  } while (0)

/* A job says whether it succeeded, and if so has checked its own result. */
static void fail_each_allocation(bool (*job)(const char *), const char *argument) {
  char kept[256];
  snprintf(kept, sizeof kept, "%s", argument);
  ck_assert_msg(job(kept), "%s: %s", kept, spmv_last_error());
  long refusals = 0;
  for (long n = 0;; n++) {
    spmv_set_last_error(SPMV_OK, "nothing was recorded");
    heap.until_failure = n;
    arm(true);
    bool succeeded = job(kept);
    arm(false);
    if (heap.count || (!succeeded && spmv_last_status() != SPMV_ERROR_MEMORY))
      ck_abort_msg("%s, failing allocation %ld: %d blocks leaked; status %d: %s", kept, n,
                   heap.count, spmv_last_status(), spmv_last_error());
    refusals += !succeeded;
    if (heap.until_failure >= 0)
      break;
  }
  ck_assert_int_gt(refusals, 0);
}

/* ---- Jobs ---- */

enum { SIDE = 12, POINTS = SIDE * SIDE, VECTORS = 2 };
static const spmv_matrix *grid; /* symmetric, so it is its own transpose */
static double x[POINTS * VECTORS], y[POINTS * VECTORS];

static void prepare(void) {
  grid = matrix_generate(text("laplace2d:%d:symmetric", SIDE));
  for (int i = 0; i < COUNT_OF(x); i++)
    x[i] = 1 + i % 7;
}

static bool is_right(int64_t stride) {
  struct claim claim = {.alpha = {1}, .x = x, .y = y, .x_stride = stride, .y_stride = stride};
  insist(worst_error(grid, &claim, &(int64_t){0}) <= 1);
  return true;
}

static bool square(const char *options) {
  spmv_matrix *C = spmv_matrix_multiply(grid, grid, options);
  const bool done = C && !spmv_matrix_multiply_again(grid, grid, C) &&
                    !spmv_matrix_set_near_null_space(C, VECTORS, x);
  spmv_matrix_free(C);
  return done;
}

static bool multiply(const char *options) {
  spmv_matrix *A =
      spmv_matrix_csr(POINTS, POINTS, grid->offsets, grid->columns, grid->values, SPMV_COPY);
  spmv_plan *plan = A ? spmv_jit_compile_with(A, options) : NULL;
  bool done = plan && !spmv_apply_dot(plan, x, y, &(double){0}) && is_right(1) &&
              !spmv_apply_many(plan, SPMV_ROW_MAJOR, VECTORS, 1, x, VECTORS, 0, y, VECTORS) &&
              is_right(VECTORS) && !spmv_update_values(plan, grid->values) &&
              spmv_plan_info(plan, "source") && spmv_plan_info(plan, "fingerprint") &&
              spmv_plan_info(plan, "reason");
  do
    done = done && !spmv_apply(plan, 1, x, 0, y) && spmv_plan_info(plan, "tuning");
  while (done && operator_number(plan->root, FACT_TUNERS) > 0);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  return done && is_right(1);
}

/* A series that comes to A x, and blocks whose width the plan was not told. */
static bool sum_and_widen(const char *options) {
  spmv_plan *plan = spmv_jit_compile_with(grid, options);
  const bool done =
      plan && !spmv_apply_chebyshev(plan, 2, (double[]){0, 1}, -1, 1, x, y) && is_right(1) &&
      !spmv_apply_many(plan, SPMV_COLUMN_MAJOR, VECTORS, 1, x, POINTS, 0, y, POINTS) &&
      is_right(1) &&
      !spmv_apply_many(plan, SPMV_ROW_MAJOR, VECTORS, 1, x, VECTORS, 0, y, VECTORS) &&
      is_right(VECTORS);
  spmv_plan_free(plan);
  return done;
}

static bool solve_many(const char *options) {
  enum { SIDES = 6 };
  static double B[SIDES * POINTS], X[SIDES * POINTS];
  for (int i = 0; i < SIDES * POINTS; i++)
    B[i] = i % 7, X[i] = i % 2;
  spmv_solver *solver = spmv_solver_create(grid, options);
  const bool done = solver && !spmv_solve_many(solver, SPMV_ROW_MAJOR, SIDES, B, SIDES, X, SIDES);
  /* A solver that has run out of memory can be used again. */
  insist(done || !solver || !spmv_solve_many(solver, SPMV_ROW_MAJOR, SIDES, B, SIDES, X, SIDES));
  for (int v = 0; solver && v < SIDES; v++)
    insist(spmv_solver_outcome_of(solver, v) == SPMV_CONVERGED);
  spmv_solver_free(solver);
  return done;
}

static bool solve(const char *options) {
  spmv_solver *solver = spmv_solver_create(grid, options);
  memset(y, 0, sizeof y);
  bool done =
      solver && !spmv_solver_update_values(solver, grid->values) && !spmv_solve(solver, x, y);
  insist(!done || spmv_solver_residual(solver) <= 1e-8);
  spmv_solver_free(solver);
  return done;
}

/* The multigrid cycle has the grid for both levels, so it is exact. */
static bool precondition(const char *options) {
  static int32_t counting[POINTS + 1];
  static double ones[POINTS];
  for (int32_t i = 0; i < POINTS; i++) {
    counting[i + 1] = i + 1;
    ones[i] = 1;
  }
  spmv_matrix *P = spmv_matrix_csr(POINTS, POINTS, counting, counting, ones, 0);
  spmv_plan *plan = !P ? NULL
                    : strstr(options, "inverse")
                        ? spmv_jit_compile_with(grid, options)
                        : spmv_multigrid(2, (const spmv_matrix *[]){grid, grid},
                                         (const spmv_matrix *[]){P}, NULL, options);
  spmv_solver *solver = plan ? spmv_solver_create(grid, "method=gmres") : NULL;
  memset(y, 0, sizeof y);
  bool done = solver && !spmv_solver_set_preconditioner_plan(solver, plan) &&
              (!strstr(options, "inverse") || !spmv_update_values(plan, grid->values)) &&
              !spmv_solve(solver, x, y) && !spmv_apply_chebyshev(plan, 3, x, 0, 1, x, y);
  spmv_solver_free(solver);
  spmv_plan_free(plan);
  spmv_matrix_free(P);
  return done;
}

/* The formula comes to y = A x. */
static bool run_formula(const char *options) {
  spmv_formula *formula =
      spmv_formula_create("t = sum(A[i,j] * x[j] for j in A); y = 2 * t - A.T @ x; s = sum(y)", 1,
                          (const char *[]){"A"}, &grid, options);
  const bool done =
      formula && !spmv_formula_update_values(formula, "A", grid->values) &&
      !spmv_formula_update_matrix(formula, "A", grid) &&
      !spmv_formula_run(formula, 2, 2, (spmv_argument[]){{"x", x, POINTS}, {"y", y, POINTS}}) &&
      is_right(1) && spmv_formula_info(formula, "source") && spmv_formula_info(formula, "matrices");
  spmv_formula_free(formula);
  return done;
}

static bool rank(const char *path) {
  struct graph graph;
  spmv_solver *solver = read_graph(&graph, path, &(struct table_format){.header = -1})
                            ? NULL
                            : spmv_solver_create(graph.matrix, "method=walk");
  bool done = solver && !spmv_rank_personalized(solver, 1, (double[]){1, 2, 3}, y) &&
              !spmv_rank(solver, 2, (int64_t[]){0, -1}, y);
  insist(!done || (graph.matrix->rows == 3 && fabs(y[3] - 1.0 / 3) < 1e-6));
  spmv_solver_free(solver);
  graph_free(&graph);
  return done;
}

static bool load(const char *name) {
  static int64_t entries; /* when nothing fails */
  spmv_matrix *A = matrix_load(name);
  if (!heap.armed)
    entries = spmv_matrix_entries(A);
  insist(!A || A->entries == entries);
  spmv_matrix_free(A);
  return A;
}

START_TEST(in_each_strategy) {
  prepare();
  fail_each_allocation(multiply,
                       on_tested_device(text("strategy=%s values=%s", nth_strategy(_i)->name,
                                             _i % 2 ? "changing" : "fixed")));
}
END_TEST

static const char *const requests[] = {"",
                                       "jit=required calls=1000 op=transpose vectors=2",
                                       "reproducible=yes op=transpose values=changing",
                                       "reorder=on values=changing symmetry=assume storage=float",
                                       "strategy=bsr mirror=on",
                                       "memory=in-place jit=required",
                                       "strategy=sliced columns=hot-first pairs=on encoding=plain",
                                       "strategy=stencil coefficients=symmetric",
                                       "strategy=duff-csr tune=measure",
                                       "strategy=duff-csr tune=online"};

START_TEST(under_each_option) {
  prepare();
  fail_each_allocation(multiply, requests[_i]);
}
END_TEST

START_TEST(in_tiles) {
  prepare();
  if (host_target().simd != SIMD_SSE2)
    fail_each_allocation(multiply, "strategy=tiled op=transpose");
}
END_TEST

START_TEST(in_series_and_blocks) {
  prepare();
  fail_each_allocation(sum_and_widen, on_tested_device(_i ? "reorder=on values=changing" : ""));
}
END_TEST

START_TEST(in_formulas) {
  prepare();
  fail_each_allocation(run_formula, on_tested_device(_i ? "jit=required" : "reorder=on"));
}
END_TEST

START_TEST(in_solvers) {
  prepare();
  fail_each_allocation(solve, "method=cg preconditioner=jacobi");
  fail_each_allocation(solve, "method=cg preconditioner=jacobi reorder=on");
  fail_each_allocation(solve, "method=bicgstab preconditioner=none");
  fail_each_allocation(solve, "method=minres preconditioner=amg reorder=on storage=float");
  fail_each_allocation(solve, "method=direct");
  fail_each_allocation(solve, "");
  fail_each_allocation(solve_many, "method=cg preconditioner=jacobi");
  fail_each_allocation(square, "op=transpose");
  fail_each_allocation(solve, "method=d4-bicgstab");
  fail_each_allocation(solve, "method=d4-direct");
}
END_TEST

START_TEST(in_inverses) {
  static const char *const inverses[] = {"inverse=ic0",
                                         "inverse=ilu0 strategy=sliced op=transpose",
                                         "inverse=jacobi jit=off",
                                         "inverse=chebyshev reorder=on",
                                         "inverse=lower",
                                         "inverse=upper op=adjoint",
                                         "inverse=sgs storage=float",
                                         "reorder=on"};
  static const char *const solvers[] = {"method=cg preconditioner=ic0 reorder=on",
                                        "method=gmres preconditioner=ilu0",
                                        "method=cg preconditioner=chebyshev"};
  prepare();
  if (_i < COUNT_OF(inverses))
    fail_each_allocation(precondition, inverses[_i]);
  else
    fail_each_allocation(solve, solvers[_i - COUNT_OF(inverses)]);
}
END_TEST

START_TEST(in_readers_and_generators) {
  start_afresh();
  save_text("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 3\n1 1 4\n");
  save_text("a.csv", "source,target,weight\na,b,1\nb,c,2\nc,a,3\n");
  shell(0, "mkdir a && cp a.mtx a && tar czf a.tar.gz a");
  static const char *const names[] = {"a.mtx", "a.tar.gz", "gen:laplace3d:4",
                                      "gen:mesh:50:unknowns=2", "gen:rmat:5"};
  for (int i = 0; i < COUNT_OF(names); i++)
    fail_each_allocation(load, names[i]);
  fail_each_allocation(rank, "a.csv");
}
END_TEST

const char *add_tests(TCase *tests) {
  add_loop_sampling_every(tests, 5, in_each_strategy, count_strategies());
  add_loop_sampling_every(tests, 2, in_series_and_blocks, 2);
  add_loop_sampling_every(tests, 2, in_formulas, testing_gpu() ? 1 : 2);
  if (testing_gpu())
    return NULL;
  add_loop_sampling_every(tests, 4, under_each_option, COUNT_OF(requests));
  tcase_add_test(tests, in_tiles);
  tcase_add_test(tests, in_solvers);
  add_loop_sampling_every(tests, 11, in_inverses, 11);
  tcase_add_test(tests, in_readers_and_generators);
  return NULL;
}
