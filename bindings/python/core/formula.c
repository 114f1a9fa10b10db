/* The Formula type. It serves one call at a time. */
#include "core.h"

#include <spmv_jit_formula.h>

struct formula {
  PyObject base;
  spmv_formula *formula;
  PyObject *matrices; /* their descriptions, which keep alive the arrays that it borrows */
  size_t value_size;
  bool busy;             /* The GIL guards this. */
  PyThreadState *thread; /* of the call that has let go of the GIL */
  bool interrupted;
};

/* A signal handler or a forked child may meet a formula in the middle of a run. */
static bool is_free(const struct formula *self) {
  if (self->busy)
    PyErr_SetString(PyExc_RuntimeError, "the formula is in the middle of a run");
  return !self->busy;
}

static void enter(struct formula *self) {
  self->busy = true;
  self->interrupted = false;
  self->thread = PyEval_SaveThread();
}

static PyObject *leave(struct formula *self, spmv_status status) {
  PyEval_RestoreThread(self->thread);
  self->busy = false;
  return self->interrupted ? NULL : status ? raise_last_error() : Py_NewRef(Py_None);
}

static int check_signals(void *context, int64_t Py_UNUSED(repeats)) {
  struct formula *self = context;
  PyEval_RestoreThread(self->thread);
  self->interrupted = PyErr_CheckSignals() != 0;
  self->thread = PyEval_SaveThread();
  return self->interrupted;
}

static bool compile(struct formula *self, const char *text, PyObject *named, const char *options) {
  self->matrices = Py_NewRef(named);
  struct buffer_view views[SPMV_FORMULA_MOST_MATRICES] = {0};
  const spmv_matrix *matrices[SPMV_FORMULA_MOST_MATRICES] = {0};
  const char *names[SPMV_FORMULA_MOST_MATRICES] = {0};
  const Py_ssize_t count = PyTuple_GET_SIZE(named),
                   opened = Py_MIN(count, SPMV_FORMULA_MOST_MATRICES);
  bool ready = true;
  for (Py_ssize_t m = 0; ready && m < opened; m++) {
    PyObject *description = NULL;
    ready = PyArg_ParseTuple(PyTuple_GET_ITEM(named, m), "sO!", &names[m], &PyTuple_Type,
                             &description) &&
            buffer_view_open(&views[m], description);
    matrices[m] = views[m].matrix;
  }
  if (ready) {
    self->value_size = value_bytes(count ? spmv_matrix_flags(matrices[0]) : 0);
    enter(self);
    self->formula = spmv_formula_create(text, (int)count, names, matrices, options);
    Py_XDECREF(leave(self, self->formula
                               ? spmv_formula_set_progress(self->formula, check_signals, self)
                               : spmv_last_status()));
  }
  for (Py_ssize_t m = 0; m < opened; m++)
    buffer_view_close(&views[m]);
  return self->formula;
}

/* Formula(text, ((name, description), ...), options). */
static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  const char *text = NULL, *options = NULL;
  PyObject *named = NULL;
  if (!PyArg_ParseTuple(arguments, "sO!s", &text, &PyTuple_Type, &named, &options))
    return NULL;
  struct formula *self = (struct formula *)type->tp_alloc(type, 0);
  if (self && !compile(self, text, named, options))
    Py_CLEAR(self);
  return (PyObject *)self;
}

static void destroy(PyObject *object) {
  spmv_formula_free(((struct formula *)object)->formula);
  Py_XDECREF(((struct formula *)object)->matrices);
  Py_TYPE(object)->tp_free(object);
}

/* The item is (name, array, is_assigned). An array with no dimensions is a scalar. The caller
 * releases the buffer even if this fails. */
static bool take_argument(const struct formula *self, PyObject *item, spmv_argument *argument,
                          Py_buffer *buffer) {
  PyObject *array = NULL;
  int is_assigned = false;
  if (!PyArg_ParseTuple(item, "sOp", &argument->name, &array, &is_assigned) ||
      PyObject_GetBuffer(array, buffer, is_assigned ? PyBUF_CONTIG : PyBUF_CONTIG_RO))
    return false;
  argument->data = buffer->buf;
  argument->length = buffer->ndim ? buffer->shape[0] : SPMV_SCALAR;
  return holds(buffer, buffer->ndim ? argument->length : 1, self->value_size);
}

/* run(repeats, items) */
static PyObject *run(PyObject *object, PyObject *arguments) {
  struct formula *self = (struct formula *)object;
  PyObject *items = NULL, *result = NULL;
  long long repeats = 0;
  if (!PyArg_ParseTuple(arguments, "LO!", &repeats, &PyTuple_Type, &items))
    return NULL;
  const Py_ssize_t count = PyTuple_GET_SIZE(items);
  spmv_argument *given = PyMem_Calloc((size_t)count, sizeof *given);
  Py_buffer *buffers = PyMem_Calloc((size_t)count, sizeof *buffers);
  bool ready = given && buffers;
  if (!ready)
    PyErr_NoMemory();
  for (Py_ssize_t a = 0; ready && a < count; a++)
    ready = take_argument(self, PyTuple_GET_ITEM(items, a), &given[a], &buffers[a]);
  if (ready && is_free(self)) {
    enter(self);
    result = leave(self, spmv_formula_run(self->formula, repeats, (int)count, given));
  }
  for (Py_ssize_t a = 0; buffers && a < count; a++)
    PyBuffer_Release(&buffers[a]);
  PyMem_Free(given);
  PyMem_Free(buffers);
  return result;
}

/* scalar(name): the bytes of its value. */
static PyObject *scalar(PyObject *object, PyObject *arguments) {
  const struct formula *self = (struct formula *)object;
  const char *name = NULL;
  double value[2];
  if (!PyArg_ParseTuple(arguments, "s", &name) || !is_free(self))
    return NULL;
  return spmv_formula_scalar(self->formula, name, value)
             ? raise_last_error()
             : PyBytes_FromStringAndSize((const char *)value, (Py_ssize_t)self->value_size);
}

/* update(name, description) */
static PyObject *update(PyObject *object, PyObject *arguments) {
  struct formula *self = (struct formula *)object;
  PyObject *description = NULL, *result = NULL;
  const char *name = NULL;
  struct buffer_view view = {0};
  if (PyArg_ParseTuple(arguments, "sO!", &name, &PyTuple_Type, &description) &&
      buffer_view_open(&view, description) && is_free(self)) {
    enter(self);
    result = leave(self, spmv_formula_update_matrix(self->formula, name, view.matrix));
  }
  buffer_view_close(&view);
  return result;
}

static PyObject *info(PyObject *object, PyObject *arguments) {
  const struct formula *self = (struct formula *)object;
  const char *key = NULL;
  if (!PyArg_ParseTuple(arguments, "s", &key) || !is_free(self))
    return NULL;
  const char *answer = spmv_formula_info(self->formula, key);
  return answer ? text_or_none(answer) : raise_last_error();
}

static PyMethodDef methods[] = {{"run", run, METH_VARARGS},
                                {"scalar", scalar, METH_VARARGS},
                                {"update", update, METH_VARARGS},
                                {"info", info, METH_VARARGS},
                                {0}};

PyTypeObject formula_type = {PyVarObject_HEAD_INIT(NULL, 0) "spmv_jit._core.Formula",
                             sizeof(struct formula),
                             .tp_flags = Py_TPFLAGS_DEFAULT,
                             .tp_new = create,
                             .tp_dealloc = destroy,
                             .tp_methods = methods};
