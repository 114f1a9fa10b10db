/* Makes a matrix that views Python's arrays. The library takes bare pointers, so the arrays'
 * lengths are checked here. */
#include "core.h"

bool holds(const Py_buffer *buffer, int64_t count, size_t size) {
  if ((size_t)buffer->len % size || (int64_t)((size_t)buffer->len / size) != count)
    PyErr_Format(PyExc_ValueError, "an array has %zd elements where %lld are needed",
                 buffer->len / (Py_ssize_t)size, (long long)count);
  else if (count && (uintptr_t)buffer->buf % Py_MIN(size, (size_t)4))
    PyErr_SetString(PyExc_ValueError, "an array is not aligned");
  else
    return true;
  return false;
}

static bool ends_at(const Py_buffer *offsets, int64_t lines, size_t size, int64_t entries) {
  int64_t last =
      size == 8 ? ((const int64_t *)offsets->buf)[lines] : ((const int32_t *)offsets->buf)[lines];
  if (last != entries)
    PyErr_Format(PyExc_ValueError, "the last offset is %lld, but there are %lld entries",
                 (long long)last, (long long)entries);
  return last == entries;
}

static spmv_matrix *make_matrix(const char *format, int64_t rows, int64_t cols,
                                const Py_buffer arrays[3], unsigned flags) {
  const bool coo = strcmp(format, "coo") == 0, csr = strcmp(format, "csr") == 0;
  const size_t index = flags & SPMV_INDICES_64 ? 8 : 4, offset = flags & SPMV_OFFSETS_64 ? 8 : 4;
  const int64_t entries = arrays[1].len / (Py_ssize_t)index,
                lines = Py_MIN(Py_MAX(csr ? rows : cols, 0), INT64_MAX - 1);
  if (!holds(&arrays[1], entries, index) || !holds(&arrays[2], entries, value_bytes(flags)) ||
      !(coo ? holds(arrays, entries, index)
            : holds(arrays, lines + 1, offset) && ends_at(arrays, lines, offset, entries)))
    return NULL;
  const void *first = arrays[0].buf, *second = arrays[1].buf, *values = arrays[2].buf;
  PyThreadState *thread = PyEval_SaveThread();
  spmv_matrix *matrix = coo   ? spmv_matrix_coo(rows, cols, entries, first, second, values, flags)
                        : csr ? spmv_matrix_csr(rows, cols, first, second, values, flags)
                              : spmv_matrix_csc(rows, cols, first, second, values, flags);
  PyEval_RestoreThread(thread);
  if (!matrix)
    raise_last_error();
  return matrix;
}

static bool give_space(spmv_matrix *matrix, PyObject *space,
                       spmv_status (*set)(spmv_matrix *, int64_t, const void *)) {
  Py_buffer buffer;
  if (space == Py_None)
    return true;
  const Py_ssize_t vectors = PyObject_Length(space);
  if (vectors < 0 || PyObject_GetBuffer(space, &buffer, PyBUF_SIMPLE))
    return false;
  const bool given =
      holds(&buffer, vectors * spmv_matrix_rows(matrix), value_bytes(spmv_matrix_flags(matrix))) &&
      (!set(matrix, vectors, buffer.buf) || raise_last_error());
  PyBuffer_Release(&buffer);
  return given;
}

bool buffer_view_open(struct buffer_view *view, PyObject *description) {
  const char *format = NULL;
  long long rows = 0, cols = 0;
  unsigned flags = 0;
  Py_buffer arrays[3];
  PyObject *spaces[2];
  if (!PyArg_ParseTuple(description, "sLLy*y*y*IOO", &format, &rows, &cols, &arrays[0], &arrays[1],
                        &arrays[2], &flags, &spaces[0], &spaces[1]))
    return false;
  view->arrays = Py_BuildValue("[OOO]", arrays[0].obj, arrays[1].obj, arrays[2].obj);
  view->matrix = view->arrays ? make_matrix(format, rows, cols, arrays, flags) : NULL;
  for (int i = 0; i < 3; i++)
    PyBuffer_Release(&arrays[i]);
  return view->matrix && give_space(view->matrix, spaces[0], spmv_matrix_set_near_null_space) &&
         give_space(view->matrix, spaces[1], spmv_matrix_set_null_space);
}

void buffer_view_close(struct buffer_view *view) {
  spmv_matrix_free(view->matrix);
  Py_XDECREF(view->arrays);
}

static bool has_same_indices(const struct buffer_view *view, long long rows, long long cols,
                             PyObject *const arrays[3], unsigned flags) {
  return arrays[0] == PyList_GET_ITEM(view->arrays, 0) &&
         arrays[1] == PyList_GET_ITEM(view->arrays, 1) && rows == spmv_matrix_rows(view->matrix) &&
         cols == spmv_matrix_cols(view->matrix) && flags == spmv_matrix_flags(view->matrix);
}

static bool find_values(const struct buffer_view *view, PyObject *array, const void **values) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array, &buffer, PyBUF_SIMPLE))
    return false;
  const bool fits = holds(&buffer, spmv_matrix_entries(view->matrix),
                          value_bytes(spmv_matrix_flags(view->matrix)));
  *values = buffer.buf;
  PyBuffer_Release(&buffer);
  return fits;
}

bool buffer_view_offer(struct buffer_view *view, PyObject *description, struct offer *offer) {
  const char *format = NULL;
  long long rows = 0, cols = 0;
  unsigned flags = 0;
  PyObject *arrays[3], *spaces[2];
  *offer = (struct offer){0};
  const bool kept = PyArg_ParseTuple(description, "sLLOOOIOO", &format, &rows, &cols, &arrays[0],
                                     &arrays[1], &arrays[2], &flags, &spaces[0], &spaces[1]) &&
                    (has_same_indices(view, rows, cols, arrays, flags)
                         ? find_values(view, arrays[2], &offer->values)
                         : buffer_view_open(&offer->other, description)) &&
                    !PyList_Append(view->arrays, arrays[2]);
  if (!kept)
    buffer_view_close(&offer->other);
  return kept;
}

PyObject *buffer_view_settle(struct buffer_view *view, struct offer *offer, spmv_status status) {
  buffer_view_close(&offer->other);
  if (PyErr_Occurred())
    return NULL;
  if (status)
    return raise_last_error();
  return PyList_SetSlice(view->arrays, 2, PyList_GET_SIZE(view->arrays) - 1, NULL)
             ? NULL
             : Py_NewRef(Py_None);
}
