/* The Plan type. Python's threads may do anything at once, so a lock keeps the library's rules:
 * products may overlap, but an update or a product on a GPU must be the only call that uses the
 * plan. */
#include "core.h"

#include <pthread.h>

struct plan {
  PyObject base;
  struct buffer_view view;
  spmv_plan *plan;
  int64_t rows, cols;
  unsigned type;
  bool on_gpu;
  pthread_rwlock_t lock;
};

/* A thread holds the lock only while it does not hold the GIL, so the two cannot deadlock. */
static PyThreadState *enter(struct plan *self, bool alone) {
  PyThreadState *thread = PyEval_SaveThread();
  (alone ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&self->lock);
  return thread;
}

static void leave(struct plan *self, PyThreadState *thread) {
  pthread_rwlock_unlock(&self->lock);
  PyEval_RestoreThread(thread);
}

static bool compile(struct plan *self, const char *options) {
  PyThreadState *thread = PyEval_SaveThread();
  self->plan = spmv_jit_compile_with(self->view.matrix, options);
  const char *target = self->plan ? spmv_plan_info(self->plan, "target") : NULL;
  PyEval_RestoreThread(thread);
  if (!target)
    return raise_last_error();
  self->rows = spmv_plan_rows(self->plan);
  self->cols = spmv_plan_cols(self->plan);
  self->type = spmv_matrix_flags(self->view.matrix) & (SPMV_FLOAT | SPMV_COMPLEX);
  self->on_gpu = strncmp(target, "sm_", 3) == 0;
  return true;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  PyObject *description = NULL;
  const char *options = NULL;
  if (!PyArg_ParseTuple(arguments, "O!s", &PyTuple_Type, &description, &options))
    return NULL;
  struct plan *self = (struct plan *)type->tp_alloc(type, 0);
  if (!self)
    return NULL;
  self->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  if (!buffer_view_open(&self->view, description) || !compile(self, options))
    Py_CLEAR(self);
  return (PyObject *)self;
}

static void destroy(PyObject *object) {
  struct plan *self = (struct plan *)object;
  spmv_plan_free(self->plan);
  buffer_view_close(&self->view);
  Py_TYPE(self)->tp_free(self);
}

static spmv_status multiply(const struct plan *self, bool by_rows, int64_t vectors,
                            const double a[2], const void *X, const double b[2], void *Y) {
  const spmv_order order = by_rows ? SPMV_ROW_MAJOR : SPMV_COLUMN_MAJOR;
  const int64_t ldx = by_rows ? vectors : self->cols, ldy = by_rows ? vectors : self->rows;
  const float af[] = {(float)a[0], (float)a[1]}, bf[] = {(float)b[0], (float)b[1]};
  switch (self->type) {
  case 0: return spmv_apply_many(self->plan, order, vectors, *a, X, ldx, *b, Y, ldy);
  case SPMV_FLOAT: return spmv_apply_many_s(self->plan, order, vectors, *af, X, ldx, *bf, Y, ldy);
  case SPMV_COMPLEX: return spmv_apply_many_z(self->plan, order, vectors, a, X, ldx, b, Y, ldy);
  default: return spmv_apply_many_c(self->plan, order, vectors, af, X, ldx, bf, Y, ldy);
  }
}

/* apply(x, y, vectors=1, by_rows=False, alpha=1, beta=0) */
static PyObject *apply(PyObject *object, PyObject *arguments) {
  struct plan *self = (struct plan *)object;
  Py_buffer x, y;
  Py_complex alpha = {1, 0}, beta = {0, 0};
  int vectors = 1, by_rows = false;
  if (!PyArg_ParseTuple(arguments, "y*w*|ipDD", &x, &y, &vectors, &by_rows, &alpha, &beta))
    return NULL;
  PyObject *result = NULL;
  if (holds(&x, self->cols * vectors, value_bytes(self->type)) &&
      holds(&y, self->rows * vectors, value_bytes(self->type))) {
    PyThreadState *thread = enter(self, self->on_gpu);
    spmv_status status = multiply(self, by_rows, vectors, (double[]){alpha.real, alpha.imag}, x.buf,
                                  (double[]){beta.real, beta.imag}, y.buf);
    leave(self, thread);
    result = status ? raise_last_error() : Py_NewRef(Py_None);
  }
  PyBuffer_Release(&x);
  PyBuffer_Release(&y);
  return result;
}

/* update(values), from one thread at a time. After a failure the plan may point at the old array or
 * at the new, so both are kept. */
static PyObject *update(PyObject *object, PyObject *array) {
  struct plan *self = (struct plan *)object;
  PyObject *arrays = self->view.arrays, *result = NULL;
  Py_buffer values;
  if (PyObject_GetBuffer(array, &values, PyBUF_SIMPLE))
    return NULL;
  if (holds(&values, spmv_matrix_entries(self->view.matrix), value_bytes(self->type)) &&
      !PyList_Append(arrays, array)) {
    PyThreadState *thread = enter(self, true);
    spmv_status status = spmv_update_values(self->plan, values.buf);
    leave(self, thread);
    if (status)
      raise_last_error();
    else if (!PyList_SetSlice(arrays, 2, PyList_GET_SIZE(arrays) - 1, NULL))
      result = Py_NewRef(Py_None);
  }
  PyBuffer_Release(&values);
  return result;
}

static PyObject *info(PyObject *object, PyObject *arguments) {
  struct plan *self = (struct plan *)object;
  const char *key = NULL;
  if (!PyArg_ParseTuple(arguments, "s", &key))
    return NULL;
  PyThreadState *thread = enter(self, false);
  const char *answer = spmv_plan_info(self->plan, key);
  leave(self, thread);
  return answer ? text_or_none(answer) : raise_last_error();
}

/* Called in a forked child. A plan that another thread was using will never be unlocked, and is not
 * safe to free, so it is leaked. */
static PyObject *abandon_if_busy(PyObject *object, PyObject *Py_UNUSED(nothing)) {
  struct plan *self = (struct plan *)object;
  const bool busy = pthread_rwlock_trywrlock(&self->lock) != 0;
  if (busy)
    Py_INCREF(object);
  else
    pthread_rwlock_unlock(&self->lock);
  return PyBool_FromLong(busy);
}

static PyMethodDef methods[] = {{"apply", apply, METH_VARARGS},
                                {"update", update, METH_O},
                                {"info", info, METH_VARARGS},
                                {"abandon_if_busy", abandon_if_busy, METH_NOARGS},
                                {0}};

PyTypeObject plan_type = {PyVarObject_HEAD_INIT(NULL, 0) "spmv_jit._core.Plan",
                          sizeof(struct plan),
                          .tp_flags = Py_TPFLAGS_DEFAULT,
                          .tp_new = create,
                          .tp_dealloc = destroy,
                          .tp_methods = methods};
