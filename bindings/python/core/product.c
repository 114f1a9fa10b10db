/* The product of two sparse matrices. Python takes over its arrays, and does not copy them. */
#include "core.h"

/* One of the three arrays, as a writable buffer. The capsule frees the matrix after the last. */
struct product_array {
  PyObject base;
  PyObject *capsule;
  void *start;
  Py_ssize_t bytes;
};

static int get_buffer(PyObject *object, Py_buffer *buffer, int flags) {
  const struct product_array *self = (struct product_array *)object;
  return PyBuffer_FillInfo(buffer, object, self->start, self->bytes, false, flags);
}

static void destroy(PyObject *object) {
  Py_DECREF(((struct product_array *)object)->capsule);
  Py_TYPE(object)->tp_free(object);
}

static PyBufferProcs buffer_functions = {get_buffer};

PyTypeObject product_array_type = {PyVarObject_HEAD_INIT(NULL, 0) "spmv_jit._core.ProductArray",
                                   sizeof(struct product_array), .tp_flags = Py_TPFLAGS_DEFAULT,
                                   .tp_dealloc = destroy, .tp_as_buffer = &buffer_functions};

static PyObject *new_array(PyObject *capsule, const void *start, int64_t count, size_t size) {
  struct product_array *self = PyObject_New(struct product_array, &product_array_type);
  if (self) {
    self->capsule = Py_NewRef(capsule);
    self->start = (void *)start;
    self->bytes = count * (Py_ssize_t)size;
  }
  return (PyObject *)self;
}

static void free_matrix(PyObject *capsule) {
  spmv_matrix_free(PyCapsule_GetPointer(capsule, NULL));
}

static PyObject *take_over(spmv_matrix *C) {
  PyObject *capsule = PyCapsule_New(C, NULL, free_matrix);
  if (!capsule) {
    spmv_matrix_free(C);
    return NULL;
  }
  const unsigned flags = spmv_matrix_flags(C);
  const int offset = flags & SPMV_OFFSETS_64 ? 8 : 4, index = flags & SPMV_INDICES_64 ? 8 : 4;
  const int64_t entries = spmv_matrix_entries(C);
  const void *offsets = NULL, *columns = NULL, *values = NULL;
  PyObject *result =
      spmv_matrix_arrays(C, &offsets, &columns, &values)
          ? raise_last_error()
          : Py_BuildValue("NiNiN", new_array(capsule, offsets, spmv_matrix_rows(C) + 1, offset),
                          offset, new_array(capsule, columns, entries, index), index,
                          new_array(capsule, values, entries, value_bytes(flags)));
  Py_DECREF(capsule);
  return result;
}

/* multiply(description, description, options) returns the offsets, the bytes in each, the columns,
 * the bytes in each, and the values. */
PyObject *multiply_matrices(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *left = NULL, *right = NULL, *result = NULL;
  const char *options = NULL;
  struct buffer_view A = {0}, B = {0};
  if (PyArg_ParseTuple(arguments, "O!O!s", &PyTuple_Type, &left, &PyTuple_Type, &right, &options) &&
      buffer_view_open(&A, left) && (left == right || buffer_view_open(&B, right))) {
    PyThreadState *thread = PyEval_SaveThread();
    spmv_matrix *C = spmv_matrix_multiply(A.matrix, left == right ? A.matrix : B.matrix, options);
    PyEval_RestoreThread(thread);
    result = C ? take_over(C) : raise_last_error();
  }
  buffer_view_close(&A);
  buffer_view_close(&B);
  return result;
}
