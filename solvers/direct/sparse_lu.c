#include "solvers/direct/sparse_lu.h"

#include "base/memory.h"
#include "base/threads/background.h"
#include "jit/plugin.h"
#include "matrix/number.h"
#include "multigrid/blocks.h"
#include "solvers/solver.h"

#include <poll.h>

/* About so much work is done in a millisecond, and so many of those pass between two reports. */
enum { WORK_PER_MILLISECOND = 8000000, REPORT_MILLISECONDS = 50 };

struct sparse_lu {
  const struct lu_plugin *plugin;
  struct lu lu;
  double *vector;
  struct background errand;
  spmv_status factored; /* as the plug-in returned it */
};

/* Sums the repeats, and widens the values. `place` is one more than where each column last went. */
static void copy_rows(struct lu *lu, const spmv_matrix *A, int64_t *place) {
  const unsigned wide = A->flags & SPMV_COMPLEX;
  int64_t count = lu->offsets[0] = 0, weak = 0;
  for (int64_t i = 0; i < A->rows; lu->offsets[++i] = count) {
    double largest = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++) {
      const int64_t j = column_of(A, k);
      const bool is_new = place[j] <= lu->offsets[i];
      const double complex value = number_at(A->values, A->flags, k);
      place[j] = is_new ? ++count : place[j];
      lu->columns[place[j] - 1] = j;
      lu->reach = larger(lu->reach, larger(i - j, j - i));
      set_number(lu->values, wide, place[j] - 1,
                 is_new ? value : value + number_at(lu->values, wide, place[j] - 1));
      largest = magnitude_of(value) > largest ? magnitude_of(value) : largest;
    }
    weak += place[i] <= lu->offsets[i] ||
            magnitude_of(number_at(lu->values, wide, place[i] - 1)) < 1e-3 * largest;
  }
  lu->pivots_freely = weak > A->rows / 20;
}

static spmv_status analyse(struct sparse_lu *self, const spmv_matrix *A) {
  struct lu *lu = &self->lu;
  if (!(self->plugin = plugin_open("klu.so", SPMV_ERROR_UNSUPPORTED)))
    return FAIL(spmv_last_status(), "method=direct needs SuiteSparse's KLU, but %s",
                spmv_last_error());
  const size_t size = value_size(A->flags & SPMV_COMPLEX);
  *lu = (struct lu){A->rows, allocate(A->rows + 1, sizeof(int64_t)),
                    allocate(A->entries, sizeof(int64_t)), allocate(A->entries, size),
                    A->flags & SPMV_COMPLEX};
  if (!lu->offsets || !lu->columns || !lu->values ||
      !(self->vector = allocate_zeroed(A->rows, size)))
    return SPMV_ERROR_MEMORY;
  copy_rows(lu, A, (int64_t *)self->vector);
  if (A->rows && self->plugin->analyse(lu))
    return FAIL(SPMV_ERROR_MEMORY, "there is not enough memory to order the matrix for LU");
  /* KLU asks for a fifth more than is predicted, and may copy that to grow it. */
  const double bytes = 2 * lu->entries * (double)(sizeof(int64_t) + size);
  return bytes < 1e8 || bytes < memory_limit()
             ? SPMV_OK
             : FAIL(SPMV_ERROR_MEMORY,
                    "the LU factors need about %.0f MB, and there are only %.0f MB of memory",
                    bytes / 1e6, memory_limit() / 1e6);
}

spmv_status sparse_lu_analyse(spmv_solver *solver, struct lu_work *work) {
  if (!solver->lu) {
    solver->lu = allocate_zeroed(1, sizeof *solver->lu);
    const spmv_status status = solver->lu ? analyse(solver->lu, solver->matrix) : SPMV_ERROR_MEMORY;
    if (status)
      return sparse_lu_free(solver), status;
  }
  /* KLU has one thread and no SIMD, which it misses less with complex numbers. Its solve is
   * followed by an accurate residual. */
  const struct lu *lu = &solver->lu->lu;
  *work = (struct lu_work){(lu->is_complex ? 0.7 : 1) * (4.5 * lu->operations + 110 * lu->entries),
                           12 * lu->entries + 40 * (double)solver->matrix->entries + 1};
  return SPMV_OK;
}

static void factor(void *argument) {
  struct sparse_lu *self = argument;
  self->factored = self->plugin->factor(&self->lu);
}

/* A long factorisation has a thread of its own, so that this one can ask the caller whether to go
 * on. The fraction done is only guessed, from the predicted work. */
static spmv_status factor_watched(spmv_solver *solver, double work) {
  struct sparse_lu *self = solver->lu;
  const double expected = work / WORK_PER_MILLISECOND;
  if (!solver->progress || expected < REPORT_MILLISECONDS ||
      background_start(&self->errand, factor, self)) {
    factor(self);
    return SPMV_OK;
  }
  spmv_status status = note_set_up(solver, 0);
  for (int64_t waits = 1; !status && !self->errand.cancelled && !background_is_over(&self->errand);
       waits++) {
    poll(NULL, 0, 1);
    if (waits % REPORT_MILLISECONDS == 0)
      status = note_set_up(solver, (double)waits / hypot((double)waits, expected));
  }
  const bool is_cut_short = status || self->errand.cancelled;
  if (is_cut_short)
    self->plugin->interrupt(&self->lu);
  if (!background_wait(&self->errand, false))
    self->lu.symbolic = self->lu.numeric = NULL; /* They may be half made. */
  else if (status || !is_cut_short)
    return status;
  return FAIL(SPMV_ERROR_UNSUPPORTED, "the program forked or exited while the matrix was factored");
}

static spmv_status check_factors(const spmv_solver *solver, bool is_wary) {
  const spmv_status status = solver->lu->factored;
  if (status == SPMV_ERROR_MEMORY)
    return FAIL(status, "there is not enough memory for the LU factors");
  return status || (is_wary && !(solver->lu->lu.pivot_ratio > 1000 * epsilon_of(solver)))
             ? FAIL(SPMV_ERROR_MATRIX, "the matrix is singular%s",
                    status ? "" : " to working precision")
             : SPMV_OK;
}

spmv_status sparse_lu_factor(spmv_solver *solver, bool is_wary) {
  struct lu_work work;
  TRY(sparse_lu_analyse(solver, &work));
  if (solver->lu->lu.numeric || !solver->lu->lu.rows)
    return SPMV_OK;
  spmv_status status = factor_watched(solver, work.factoring);
  if (status || (status = check_factors(solver, is_wary)))
    sparse_lu_free(solver);
  return status;
}

void sparse_lu_drop_factors(spmv_solver *solver) {
  if (solver->lu && solver->lu->lu.numeric)
    sparse_lu_free(solver);
}

void sparse_lu_free(spmv_solver *solver) {
  struct sparse_lu *self = solver->lu;
  if (!self)
    return;
  if (self->plugin)
    self->plugin->release(&self->lu);
  free(self->lu.offsets);
  free(self->lu.columns);
  free(self->lu.values);
  free(self->vector);
  free(self);
  solver->lu = NULL;
}

static spmv_status set_up(spmv_solver *solver) {
  return backend_of(&solver->options)->shares_memory
             ? sparse_lu_factor(solver, false)
             : FAIL(SPMV_ERROR_UNSUPPORTED, "method=direct has no kernels for device=cuda");
}

/* A batch is never of floats. */
static spmv_status solve(spmv_solver *solver, void *b, void *x) {
  const struct sparse_lu *self = solver->lu;
  const unsigned type = solver->workspace.type, wide = type & SPMV_COMPLEX;
  if (!solver->history.size)
    TRY(note_residual(solver, 1, false));
  double *vector = type == wide ? x : self->vector;
  convert_values(vector, wide, b, type, self->lu.rows * solver->width, 1, 1);
  self->plugin->solve(&self->lu, solver->width, vector);
  if (type != wide)
    convert_values(x, type, vector, wide, self->lu.rows, 1, 1);
  solver->residual = (struct norms){NAN, NAN};
  return SPMV_OK;
}

const struct solver_method direct_method = {"direct", set_up, solve, .is_direct = true};
