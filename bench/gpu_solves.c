/* On a GPU: CG with each preconditioner that runs there, and one multigrid cycle, beside the CPU.
 */
#include "base/clock.h"
#include "base/memory.h"
#include "bench/mode.h"
#include "solvers/solver.h"

struct timing {
  double iterations, setup_seconds, solve_seconds, inverse_seconds;
};

/* The default tolerance is 1e-8, and this sum has rounding errors of its own. */
static void check_solution(const struct task *task, const double *b, const double *x) {
  double left = 0, whole = 0;
  for (int32_t i = 0; i < task->rows; i++) {
    double r = b[i];
    for (int32_t k = task->offsets[i]; k < task->offsets[i + 1]; k++)
      r -= ((const double *)task->values)[k] * x[task->columns[k]];
    left += r * r;
    whole += b[i] * b[i];
  }
  require(sqrt(left / whole) < 2e-8 ||
          !FAIL(SPMV_ERROR_ARGUMENT, "a solution has the residual %g", sqrt(left / whole)));
}

static double time_inverse(struct linop *M, const struct task *task) {
  enum { REPEATS = 10 };
  const struct place place = M->place;
  const bool on_host = place.backend->shares_memory;
  const struct request request = {{1},
                                  .x = on_host ? task->host_x : task->x,
                                  .y = on_host ? task->host_y : task->y,
                                  .on_device = !on_host};
  const double start = clock_seconds();
  for (int i = 0; i < REPEATS; i++)
    require(!operator_apply(M, &request));
  require(!place.backend->wait(place.device));
  return (clock_seconds() - start) / REPEATS;
}

/* The solve includes the copies of b and x, and the host's check of the answer. */
static struct timing time_cg(const struct task *task, const char *words, const char *options) {
  struct buffer all = {0};
  double *x = memset(task->host_y, 0, (size_t)task->rows * sizeof *x);
  buffer_print(&all, "method=cg threads=%d %s %s", task->threads, words, options);
  const double start = clock_seconds();
  spmv_solver *solver = spmv_solver_create(task->matrix, buffer_text(&all));
  const double ready = clock_seconds();
  require(solver && !spmv_solve(solver, task->host_x, x));
  struct timing timing = {(double)spmv_solver_iterations(solver), ready - start,
                          clock_seconds() - ready};
  check_solution(task, task->host_x, x);
  timing.inverse_seconds =
      solver->preconditioner.own ? time_inverse(solver->preconditioner.own, task) : NAN;
  spmv_solver_free(solver);
  buffer_free(&all);
  return timing;
}

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  require(!task->type || !FAIL(SPMV_ERROR_ARGUMENT, "this mode is for doubles"));
  const struct timing jacobi = time_cg(task, "device=cuda preconditioner=jacobi", options),
                      chebyshev = time_cg(task, "device=cuda preconditioner=chebyshev", options),
                      amg = time_cg(task, "device=cuda preconditioner=amg", options),
                      cpu = time_cg(task, "preconditioner=amg", options);
  const double row[] = {1e6 * jacobi.solve_seconds / jacobi.iterations,
                        1e3 * jacobi.solve_seconds,
                        1e3 * chebyshev.solve_seconds,
                        1e3 * amg.solve_seconds,
                        1e3 * amg.setup_seconds,
                        1e6 * amg.inverse_seconds,
                        cpu.inverse_seconds / amg.inverse_seconds,
                        cpu.solve_seconds / amg.solve_seconds};
  memcpy(cells, row, sizeof row);
  buffer_print(note, "%.0f, %.0f and %.0f iterations; %.0f on the CPU", jacobi.iterations,
               chebyshev.iterations, amg.iterations, cpu.iterations);
}

const struct mode gpu_solves_mode = {
    "solves",
    "CG with jacobi, chebyshev and amg, and one cycle, for a definite matrix",
    measure,
    {{"jacobi_us/it", 1},
     {"jacobi_ms", 1},
     {"chebyshev_ms", 1},
     {"amg_ms", 1},
     {"amg_setup_ms"},
     {"cycle_us", 1},
     {"cycle_x_cpu", 2, GEOMETRIC_MEAN},
     {"amg_x_cpu", 2, GEOMETRIC_MEAN}}};
