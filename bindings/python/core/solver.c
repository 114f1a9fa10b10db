/* The Solver type. It runs without the GIL, and takes it back for callbacks and to notice
 * Ctrl-C. */
#include "core.h"

#include <time.h>

struct solver {
  PyObject base;
  struct buffer_view view;
  spmv_solver *solver;
  int64_t rows;
  size_t size; /* of a value */

  /* During a call. A callback that raises leaves its exception in `thread`, and stops the solver.
   */
  bool busy;
  PyThreadState *thread;
  PyObject *progress, *preconditioner;
  long last_look;
};

/* Taking the GIL can mean a wait of milliseconds, so signals are looked for only as this changes.
 */
static long tenth_of_second(void) {
  struct timespec now = {0};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 10 + now.tv_nsec / 100000000;
}

static int report_progress(void *context, int64_t iteration, double residual) {
  struct solver *self = context;
  if (self->progress == Py_None && tenth_of_second() == self->last_look)
    return 0;
  self->last_look = tenth_of_second();
  PyEval_RestoreThread(self->thread);
  int stop = PyErr_CheckSignals();
  if (!stop && self->progress != Py_None) {
    PyObject *answer = PyObject_CallFunction(self->progress, "Ld", (long long)iteration, residual);
    stop = !answer || PyObject_IsTrue(answer);
    Py_XDECREF(answer);
  }
  self->thread = PyEval_SaveThread();
  return stop;
}

/* The callback gets a copy of r, since it might keep it. */
static int precondition(void *context, const void *r, void *z) {
  struct solver *self = context;
  const Py_ssize_t bytes = self->rows * (Py_ssize_t)self->size;
  Py_buffer result = {0};
  PyEval_RestoreThread(self->thread);
  PyObject *answer =
      PyObject_CallFunction(self->preconditioner, "N", PyByteArray_FromStringAndSize(r, bytes));
  const bool done = answer && !PyObject_GetBuffer(answer, &result, PyBUF_SIMPLE) &&
                    holds(&result, self->rows, self->size);
  if (done)
    memcpy(z, result.buf, (size_t)bytes);
  PyBuffer_Release(&result);
  Py_XDECREF(answer);
  self->thread = PyEval_SaveThread();
  return !done;
}

static bool set_up(struct solver *self, const char *options, bool preconditioned) {
  self->progress = Py_None; /* so the callback only looks for Ctrl-C */
  self->last_look = tenth_of_second();
  self->thread = PyEval_SaveThread();
  self->solver =
      spmv_solver_create_with_progress(self->view.matrix, options, report_progress, self);
  PyEval_RestoreThread(self->thread);
  if (PyErr_Occurred())
    return false;
  if (!self->solver ||
      (preconditioned && spmv_solver_set_preconditioner(self->solver, precondition, self)))
    return raise_last_error();
  self->rows = spmv_matrix_rows(self->view.matrix);
  self->size = value_bytes(spmv_matrix_flags(self->view.matrix));
  return true;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  PyObject *description = NULL;
  const char *options = NULL;
  int preconditioned = false;
  if (!PyArg_ParseTuple(arguments, "O!sp", &PyTuple_Type, &description, &options, &preconditioned))
    return NULL;
  struct solver *self = (struct solver *)type->tp_alloc(type, 0);
  if (self &&
      (!buffer_view_open(&self->view, description) || !set_up(self, options, preconditioned)))
    Py_CLEAR(self);
  return (PyObject *)self;
}

static void destroy(PyObject *object) {
  struct solver *self = (struct solver *)object;
  spmv_solver_free(self->solver);
  buffer_view_close(&self->view);
  Py_TYPE(self)->tp_free(self);
}

static bool is_idle(const struct solver *self) {
  if (self->busy)
    PyErr_SetString(PyExc_RuntimeError, "the solver is already running");
  return !self->busy;
}

static void enter(struct solver *self, PyObject *progress, PyObject *preconditioner) {
  self->busy = true;
  self->progress = progress;
  self->preconditioner = preconditioner;
  self->last_look = tenth_of_second();
  self->thread = PyEval_SaveThread();
}

/* Returns (outcome, residual, history, why it did not converge or None). */
static PyObject *leave(struct solver *self, spmv_status status) {
  PyEval_RestoreThread(self->thread);
  self->busy = false;
  if (PyErr_Occurred())
    return NULL;
  if (status && status != SPMV_ERROR_NO_CONVERGENCE)
    return raise_last_error();
  int64_t count = 0;
  const double *history = spmv_solver_history(self->solver, &count);
  return Py_BuildValue(
      "sdNN", spmv_solver_info(self->solver, "outcome"), spmv_solver_residual(self->solver),
      PyByteArray_FromStringAndSize((const char *)history, count * (Py_ssize_t)sizeof *history),
      text_or_none(status ? spmv_last_error() : NULL));
}

static PyObject *solve_block(struct solver *self, int64_t vectors, const void *B, void *X,
                             PyObject *progress, PyObject *preconditioner) {
  const bool is_plan = PyObject_TypeCheck(preconditioner, &plan_type);
  spmv_plan *plan = is_plan ? plan_lend(preconditioner) : NULL;
  if (is_plan && !plan)
    return NULL;
  enter(self, progress, preconditioner);
  spmv_status status = plan ? spmv_solver_set_preconditioner_plan(self->solver, plan) : SPMV_OK;
  if (!status)
    status = vectors == 1 ? spmv_solve(self->solver, B, X)
                          : spmv_solve_many(self->solver, SPMV_COLUMN_MAJOR, vectors, B, self->rows,
                                            X, self->rows);
  PyObject *result = leave(self, status);
  if (plan)
    plan_take_back(preconditioner);
  return result;
}

/* solve(vectors, B, X, relative tolerance, absolute tolerance, progress, preconditioner), with the
 * vectors one after another. If the preconditioner is a Plan at one call, it must be at all. */
static PyObject *solve(PyObject *object, PyObject *arguments) {
  struct solver *self = (struct solver *)object;
  PyObject *progress = NULL, *preconditioner = NULL, *result = NULL;
  Py_buffer B, X;
  int vectors = 0;
  double relative = 0, absolute = 0;
  if (!PyArg_ParseTuple(arguments, "iy*w*ddOO", &vectors, &B, &X, &relative, &absolute, &progress,
                        &preconditioner))
    return NULL;
  if (is_idle(self) && holds(&B, vectors * self->rows, self->size) &&
      holds(&X, vectors * self->rows, self->size))
    result = spmv_solver_set_tolerance(self->solver, relative, absolute)
                 ? raise_last_error()
                 : solve_block(self, vectors, B.buf, X.buf, progress, preconditioner);
  PyBuffer_Release(&B);
  PyBuffer_Release(&X);
  return result;
}

/* rank(queries, nodes or weights, whether it is weights, scores, progress) */
static PyObject *rank(PyObject *object, PyObject *arguments) {
  struct solver *self = (struct solver *)object;
  PyObject *progress = NULL, *result = NULL;
  Py_buffer nodes, scores;
  int queries = 0, weighted = false;
  if (!PyArg_ParseTuple(arguments, "iy*pw*O", &queries, &nodes, &weighted, &scores, &progress))
    return NULL;
  if (is_idle(self) && holds(&nodes, queries * (weighted ? self->rows : 1), 8) &&
      holds(&scores, queries * self->rows, sizeof(double))) {
    enter(self, progress, Py_None);
    result =
        leave(self, weighted ? spmv_rank_personalized(self->solver, queries, nodes.buf, scores.buf)
                             : spmv_rank(self->solver, queries, nodes.buf, scores.buf));
  }
  PyBuffer_Release(&nodes);
  PyBuffer_Release(&scores);
  return result;
}

/* update(description) */
static PyObject *update(PyObject *object, PyObject *description) {
  struct solver *self = (struct solver *)object;
  struct offer offer;
  if (!is_idle(self))
    return NULL;
  self->busy = true; /* The offer lets other threads run. */
  if (!buffer_view_offer(&self->view, description, &offer)) {
    self->busy = false;
    return NULL;
  }
  enter(self, Py_None, Py_None);
  const spmv_status status = offer.other.matrix
                                 ? spmv_solver_update_matrix(self->solver, offer.other.matrix)
                                 : spmv_solver_update_values(self->solver, offer.values);
  PyEval_RestoreThread(self->thread);
  self->busy = false;
  return buffer_view_settle(&self->view, &offer, status);
}

static PyObject *info(PyObject *object, PyObject *arguments) {
  struct solver *self = (struct solver *)object;
  const char *key = NULL;
  return PyArg_ParseTuple(arguments, "s", &key) && is_idle(self)
             ? text_or_none(spmv_solver_info(self->solver, key))
             : NULL;
}

/* outcome_of(vector) */
static PyObject *outcome_of(PyObject *object, PyObject *arguments) {
  struct solver *self = (struct solver *)object;
  int vector = 0;
  return PyArg_ParseTuple(arguments, "i", &vector) && is_idle(self)
             ? PyLong_FromLong(spmv_solver_outcome_of(self->solver, vector))
             : NULL;
}

static PyMethodDef methods[] = {{"solve", solve, METH_VARARGS},
                                {"rank", rank, METH_VARARGS},
                                {"update", update, METH_O},
                                {"info", info, METH_VARARGS},
                                {"outcome_of", outcome_of, METH_VARARGS},
                                {0}};

PyTypeObject solver_type = {PyVarObject_HEAD_INIT(NULL, 0) "spmv_jit._core.Solver",
                            sizeof(struct solver),
                            .tp_flags = Py_TPFLAGS_DEFAULT,
                            .tp_new = create,
                            .tp_dealloc = destroy,
                            .tp_methods = methods};
