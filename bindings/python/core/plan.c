/* The Plan type. Python's threads may do anything at once, so a lock keeps the library's rules:
 * products may overlap, but an update or a product on a GPU must be the only call that uses the
 * plan. */
#include "array.h"

#include <pthread.h>

struct plan {
  PyObject base;
  struct buffer_view view;
  spmv_plan *plan;
  int64_t rows, cols;
  unsigned type;
  bool on_gpu;
  pthread_rwlock_t lock;
  bool paused; /* The lock guards it. */

  /* The GIL guards these. A solver cannot hold the lock, since its callbacks may use the plan. */
  int loans;
  bool updating;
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

static bool describe(struct plan *self) {
  const char *target = self->plan ? spmv_plan_info(self->plan, "target") : NULL;
  if (!target)
    return raise_last_error();
  self->rows = spmv_plan_rows(self->plan);
  self->cols = spmv_plan_cols(self->plan);
  self->type = spmv_matrix_flags(self->view.matrix) & (SPMV_FLOAT | SPMV_COMPLEX);
  self->on_gpu = strncmp(target, "sm_", 3) == 0;
  return true;
}

static struct plan *new_plan(PyTypeObject *type) {
  struct plan *self = (struct plan *)type->tp_alloc(type, 0);
  if (self)
    self->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  return self;
}

static bool compile(struct plan *self, const char *options) {
  PyThreadState *thread = PyEval_SaveThread();
  self->plan = spmv_jit_compile_with(self->view.matrix, options);
  PyEval_RestoreThread(thread);
  return describe(self);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  PyObject *description = NULL;
  const char *options = NULL;
  if (!PyArg_ParseTuple(arguments, "O!s", &PyTuple_Type, &description, &options))
    return NULL;
  struct plan *self = new_plan(type);
  if (self && (!buffer_view_open(&self->view, description) || !compile(self, options)))
    Py_CLEAR(self);
  return (PyObject *)self;
}

/* The plan's own view is that of the first matrix, and keeps the arrays of all the others alive. */
static bool compile_cycle(struct plan *self, int levels, PyObject *descriptions,
                          const spmv_matrix **matrices, const char *options) {
  const Py_ssize_t count = PyTuple_GET_SIZE(descriptions);
  bool ready = buffer_view_open(&self->view, PyTuple_GET_ITEM(descriptions, 0));
  matrices[0] = self->view.matrix;
  for (Py_ssize_t i = 1; ready && i < count; i++) {
    struct buffer_view view = {0};
    ready = buffer_view_open(&view, PyTuple_GET_ITEM(descriptions, i)) &&
            !PyList_Append(self->view.arrays, view.arrays);
    matrices[i] = view.matrix;
    Py_XDECREF(view.arrays);
  }
  if (ready) {
    const spmv_matrix *const *P = matrices + levels, *const *R = P + levels - 1;
    PyThreadState *thread = PyEval_SaveThread();
    self->plan = spmv_multigrid(levels, matrices, P, R < matrices + count ? R : NULL, options);
    PyEval_RestoreThread(thread);
  }
  for (Py_ssize_t i = 1; i < count; i++)
    spmv_matrix_free((spmv_matrix *)matrices[i]);
  return ready && describe(self);
}

/* Plan.multigrid(levels, descriptions, options), with all the A, then the P, and then any R. */
static PyObject *multigrid(PyObject *type, PyObject *arguments) {
  PyObject *descriptions = NULL;
  const char *options = NULL;
  int levels = 0;
  if (!PyArg_ParseTuple(arguments, "iO!s", &levels, &PyTuple_Type, &descriptions, &options))
    return NULL;
  const Py_ssize_t count = PyTuple_GET_SIZE(descriptions), transfers = (Py_ssize_t)levels - 1;
  if (levels < 1 || (count != levels + transfers && count != levels + 2 * transfers))
    return PyErr_Format(PyExc_ValueError, "%zd matrices are not %d levels", count, levels);
  const spmv_matrix **matrices = (const spmv_matrix **)PyMem_Calloc((size_t)count, sizeof(void *));
  if (!matrices)
    return PyErr_NoMemory();
  struct plan *self = new_plan((PyTypeObject *)type);
  if (self && !compile_cycle(self, levels, descriptions, matrices, options))
    Py_CLEAR(self);
  PyMem_Free((void *)matrices);
  return (PyObject *)self;
}

spmv_plan *plan_lend(PyObject *object) {
  struct plan *self = (struct plan *)object;
  if (self->updating || self->on_gpu) {
    PyErr_SetString(PyExc_RuntimeError, "the preconditioner is being updated, or is on a GPU");
    return NULL;
  }
  self->loans++;
  return self->plan;
}

void plan_take_back(PyObject *object) { ((struct plan *)object)->loans--; }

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

/* apply(x, y, vectors, by_rows, alpha, beta) */
static PyObject *apply(PyObject *object, PyObject *arguments) {
  struct plan *self = (struct plan *)object;
  Py_buffer x, y;
  Py_complex alpha = {1, 0}, beta = {0, 0};
  int vectors = 1, by_rows = false;
  if (!PyArg_ParseTuple(arguments, "y*w*ipDD", &x, &y, &vectors, &by_rows, &alpha, &beta))
    return NULL;
  PyObject *result = NULL;
  if (holds(&x, self->cols * vectors, value_bytes(self->type)) &&
      holds(&y, self->rows * vectors, value_bytes(self->type))) {
    PyThreadState *thread = enter(self, self->on_gpu);
    const spmv_status status = multiply(self, by_rows, vectors, (double[]){alpha.real, alpha.imag},
                                        x.buf, (double[]){beta.real, beta.imag}, y.buf);
    leave(self, thread);
    result = status ? raise_last_error() : Py_NewRef(Py_None);
  }
  PyBuffer_Release(&x);
  PyBuffer_Release(&y);
  return result;
}

/* The arrays of one call of `times`. The library takes x and y in one order and with no gaps, so
 * either may need a copy. */
struct operands {
  struct array x, y, copy;
  enum { NEITHER, INPUT, OUTPUT } copied;
};

/* If x is by columns and y is to be by rows, then either could be copied. A product by rows is the
 * quicker, so it is y only if that is much the shorter. */
static bool create_result(const struct plan *self, struct operands *of, bool by_rows) {
  enum { MUCH_SHORTER = 4 };
  const struct array *x = &of->x;
  if (!x->by_rows && (by_rows || !x->by_columns))
    of->copied = x->by_columns && MUCH_SHORTER * self->rows <= self->cols ? OUTPUT : INPUT;
  return array_create(&of->y, self->rows, x, x->by_rows || of->copied, self->type) &&
         (!of->copied || array_create(&of->copy, of->copied == INPUT ? self->cols : self->rows, x,
                                      of->copied == INPUT, self->type));
}

static bool open_result(const struct plan *self, struct operands *of, PyObject *out) {
  const struct array *x = &of->x, *y = &of->y;
  return array_open(&of->y, out, self->type) && !y->buffer.readonly && y->rows == self->rows &&
         y->vectors == x->vectors && y->buffer.ndim == x->buffer.ndim &&
         ((x->by_rows && y->by_rows) || (x->by_columns && y->by_columns));
}

static PyObject *multiply_arrays(struct plan *self, const struct operands *of) {
  const struct array *x = of->copied == INPUT ? &of->copy : &of->x,
                     *y = of->copied == OUTPUT ? &of->copy : &of->y;
  spmv_status status = SPMV_OK;
  PyThreadState *thread = enter(self, self->on_gpu);
  const bool paused = self->paused;
  if (!paused) {
    if (of->copied == INPUT)
      array_copy(x, &of->x);
    status = multiply(self, !x->by_columns || !y->by_columns, x->vectors, (double[]){1, 0},
                      x->buffer.buf, (double[]){0, 0}, y->buffer.buf);
    if (of->copied == OUTPUT && !status)
      array_copy(&of->y, y);
  }
  leave(self, thread);
  return status ? raise_last_error() : Py_NewRef(paused ? Py_None : of->y.buffer.obj);
}

/* times(x, out, by_rows) returns A x, for a vector or a block. If `out` is None the result is a new
 * array, which is by columns only if x is and `by_rows` is False. It does nothing and returns None
 * if an array is not of the plan's type and size, or if the plan is paused. */
static PyObject *times(PyObject *object, PyObject *const *arguments, Py_ssize_t count) {
  struct plan *self = (struct plan *)object;
  struct operands of = {0};
  if (count != 3)
    return PyErr_Format(PyExc_TypeError, "times takes 3 arguments, not %zd", count);
  PyObject *result = NULL;
  if (array_open(&of.x, arguments[0], self->type) && of.x.rows == self->cols &&
      (arguments[1] == Py_None ? create_result(self, &of, arguments[2] == Py_True)
                               : open_result(self, &of, arguments[1])))
    result = multiply_arrays(self, &of);
  else if (!PyErr_Occurred())
    result = Py_NewRef(Py_None);
  array_close(&of.x);
  array_close(&of.y);
  array_close(&of.copy);
  return result;
}

static spmv_status sum_series(const struct plan *self, int64_t terms, const void *c, double low,
                              double high, const void *x, void *y) {
  switch (self->type) {
  case 0: return spmv_apply_chebyshev(self->plan, terms, c, low, high, x, y);
  case SPMV_FLOAT:
    return spmv_apply_chebyshev_s(self->plan, terms, c, (float)low, (float)high, x, y);
  case SPMV_COMPLEX: return spmv_apply_chebyshev_z(self->plan, terms, c, low, high, x, y);
  default: return spmv_apply_chebyshev_c(self->plan, terms, c, (float)low, (float)high, x, y);
  }
}

/* chebyshev(coefficients, low, high, x, y) */
static PyObject *chebyshev(PyObject *object, PyObject *arguments) {
  struct plan *self = (struct plan *)object;
  const size_t size = value_bytes(self->type);
  Py_buffer coefficients, x, y;
  double low = 0, high = 0;
  if (!PyArg_ParseTuple(arguments, "y*ddy*w*", &coefficients, &low, &high, &x, &y))
    return NULL;
  const int64_t terms = coefficients.len / (Py_ssize_t)size;
  PyObject *result = NULL;
  if (holds(&coefficients, terms, size) && holds(&x, self->cols, size) &&
      holds(&y, self->rows, size)) {
    PyThreadState *thread = enter(self, self->on_gpu);
    spmv_status status = sum_series(self, terms, coefficients.buf, low, high, x.buf, y.buf);
    leave(self, thread);
    result = status ? raise_last_error() : Py_NewRef(Py_None);
  }
  PyBuffer_Release(&coefficients);
  PyBuffer_Release(&x);
  PyBuffer_Release(&y);
  return result;
}

static spmv_status exponentiate(const struct plan *self, const double t[2], const void *x,
                                void *y) {
  const float tf[] = {(float)t[0], (float)t[1]};
  switch (self->type) {
  case 0: return spmv_apply_exponential(self->plan, *t, x, y);
  case SPMV_FLOAT: return spmv_apply_exponential_s(self->plan, *tf, x, y);
  case SPMV_COMPLEX: return spmv_apply_exponential_z(self->plan, t, x, y);
  default: return spmv_apply_exponential_c(self->plan, tf, x, y);
  }
}

/* exponential(t, x, y) */
static PyObject *exponential(PyObject *object, PyObject *arguments) {
  struct plan *self = (struct plan *)object;
  const size_t size = value_bytes(self->type);
  Py_buffer x, y;
  Py_complex t = {0, 0};
  if (!PyArg_ParseTuple(arguments, "Dy*w*", &t, &x, &y))
    return NULL;
  PyObject *result = NULL;
  if (holds(&x, self->cols, size) && holds(&y, self->rows, size)) {
    PyThreadState *thread = enter(self, self->on_gpu);
    const spmv_status status = exponentiate(self, (double[]){t.real, t.imag}, x.buf, y.buf);
    leave(self, thread);
    result = status ? raise_last_error() : Py_NewRef(Py_None);
  }
  PyBuffer_Release(&x);
  PyBuffer_Release(&y);
  return result;
}

/* sddmm(vectors, U, V, values, options), on the pattern of the matrix that the plan was given. */
static PyObject *sddmm(PyObject *object, PyObject *arguments) {
  const struct plan *self = (struct plan *)object;
  const spmv_matrix *A = self->view.matrix;
  const size_t size = value_bytes(self->type);
  const char *options = NULL;
  Py_buffer U, V, values;
  int vectors = 0;
  if (!PyArg_ParseTuple(arguments, "iy*y*w*s", &vectors, &U, &V, &values, &options))
    return NULL;
  PyObject *result = NULL;
  if (holds(&U, spmv_matrix_rows(A) * vectors, size) &&
      holds(&V, spmv_matrix_cols(A) * vectors, size) &&
      holds(&values, spmv_matrix_entries(A), size)) {
    PyThreadState *thread = PyEval_SaveThread();
    const spmv_status status =
        spmv_sddmm(A, vectors, U.buf, vectors, V.buf, vectors, values.buf, options);
    PyEval_RestoreThread(thread);
    result = status ? raise_last_error() : Py_NewRef(Py_None);
  }
  PyBuffer_Release(&U);
  PyBuffer_Release(&V);
  PyBuffer_Release(&values);
  return result;
}

static PyObject *check_unused(PyObject *object, PyObject *Py_UNUSED(nothing)) {
  if (((struct plan *)object)->loans)
    return PyErr_Format(PyExc_RuntimeError, "a solver is using the operator as its preconditioner");
  Py_RETURN_NONE;
}

/* pause(whether). It waits for the products that have begun. */
static PyObject *set_paused(PyObject *object, PyObject *whether) {
  struct plan *self = (struct plan *)object;
  if (self->paused != (whether == Py_True)) {
    PyThreadState *thread = enter(self, true);
    self->paused = whether == Py_True;
    leave(self, thread);
  }
  Py_RETURN_NONE;
}

/* update(description), from one thread at a time. */
static PyObject *update(PyObject *object, PyObject *description) {
  struct plan *self = (struct plan *)object;
  if (self->loans)
    return check_unused(object, NULL);
  struct offer offer;
  self->updating = true;
  if (!buffer_view_offer(&self->view, description, &offer)) {
    self->updating = false;
    return NULL;
  }
  PyThreadState *thread = enter(self, true);
  const spmv_status status = offer.other.matrix ? spmv_update_matrix(self->plan, offer.other.matrix)
                                                : spmv_update_values(self->plan, offer.values);
  leave(self, thread);
  self->updating = false;
  return buffer_view_settle(&self->view, &offer, status);
}

static PyObject *overwrite_with(struct plan *self, PyObject *own, const Py_buffer *source) {
  Py_buffer target;
  if (PyObject_GetBuffer(own, &target, PyBUF_WRITABLE))
    return NULL;
  self->updating = true;
  PyThreadState *thread = enter(self, true);
  memmove(target.buf, source->buf, (size_t)source->len);
  const spmv_status status = spmv_update_values(self->plan, target.buf);
  leave(self, thread);
  self->updating = false;
  PyBuffer_Release(&target);
  return status ? raise_last_error() : Py_NewRef(Py_True);
}

/* overwrite(indices, values, source) is an update that copies `source` into the values that the
 * plan borrows, while no product can be reading them. It does nothing and returns False unless the
 * first two are the plan's own arrays, and the last is like them. */
static PyObject *overwrite(PyObject *object, PyObject *arguments) {
  struct plan *self = (struct plan *)object;
  PyObject *indices = NULL, *values = NULL, *given = NULL, *own = self->view.arrays;
  struct array source = {0};
  if (!PyArg_ParseTuple(arguments, "OOO", &indices, &values, &given))
    return NULL;
  const bool fits = !self->loans && PyList_GET_SIZE(own) == 3 &&
                    indices == PyList_GET_ITEM(own, 1) && values == PyList_GET_ITEM(own, 2) &&
                    array_open(&source, given, self->type) && source.buffer.ndim == 1 &&
                    source.by_rows && source.rows == spmv_matrix_entries(self->view.matrix);
  PyObject *result = fits ? overwrite_with(self, values, &source.buffer) : Py_NewRef(Py_False);
  array_close(&source);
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
  return PyBool_FromLong(busy || self->loans || self->updating);
}

static PyMethodDef methods[] = {{"apply", apply, METH_VARARGS},
                                {"times", (PyCFunction)(void (*)(void))times, METH_FASTCALL},
                                {"chebyshev", chebyshev, METH_VARARGS},
                                {"exponential", exponential, METH_VARARGS},
                                {"sddmm", sddmm, METH_VARARGS},
                                {"multigrid", multigrid, METH_VARARGS | METH_CLASS},
                                {"check_unused", check_unused, METH_NOARGS},
                                {"pause", set_paused, METH_O},
                                {"update", update, METH_O},
                                {"overwrite", overwrite, METH_VARARGS},
                                {"info", info, METH_VARARGS},
                                {"abandon_if_busy", abandon_if_busy, METH_NOARGS},
                                {0}};

PyTypeObject plan_type = {PyVarObject_HEAD_INIT(NULL, 0) "spmv_jit._core.Plan",
                          sizeof(struct plan),
                          .tp_flags = Py_TPFLAGS_DEFAULT,
                          .tp_new = create,
                          .tp_dealloc = destroy,
                          .tp_methods = methods};
