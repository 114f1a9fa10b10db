#include "array.h"

enum { TYPES = 4 };
static const char *const formats[TYPES] = {"d", "f", "Zd", "Zf"}, *const codes[TYPES] = {"d", "f",
                                                                                         "D", "F"};

static PyObject *ndarray, *empty, *dtypes[TYPES], *fortran_order;

bool import_numpy(void) {
  PyObject *numpy = PyImport_ImportModule("numpy");
  ndarray = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
  empty = ndarray ? PyObject_GetAttrString(numpy, "empty") : NULL;
  fortran_order = empty ? PyUnicode_FromString("F") : NULL;
  bool ready = fortran_order != NULL;
  for (int type = 0; ready && type < TYPES; type++) {
    dtypes[type] = PyObject_CallMethod(numpy, "dtype", "s", codes[type]);
    ready = dtypes[type] != NULL;
  }
  Py_XDECREF(numpy);
  return ready;
}

static void measure(struct array *array) {
  const Py_buffer *buffer = &array->buffer;
  array->rows = buffer->shape[0];
  array->vectors = buffer->ndim == 2 ? buffer->shape[1] : 1;
  array->by_rows = PyBuffer_IsContiguous(buffer, 'C');
  array->by_columns = PyBuffer_IsContiguous(buffer, 'F');
}

/* NumPy gives an array that is not aligned, or not in the machine's byte order, another format. */
bool array_open(struct array *array, PyObject *object, unsigned type) {
  Py_buffer *buffer = &array->buffer;
  if (!Py_IS_TYPE(object, (PyTypeObject *)ndarray))
    return false;
  if (PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO)) {
    PyErr_Clear();
    return false;
  }
  if (buffer->ndim < 1 || buffer->ndim > 2 || strcmp(buffer->format, formats[type]) != 0) {
    array_close(array);
    return false;
  }
  measure(array);
  return true;
}

bool array_create(struct array *array, Py_ssize_t rows, const struct array *like, bool by_rows,
                  unsigned type) {
  PyObject *shape =
      like->buffer.ndim == 2 ? Py_BuildValue("nn", rows, like->vectors) : PyLong_FromSsize_t(rows);
  PyObject *const arguments[] = {shape, dtypes[type], fortran_order};
  PyObject *object = shape ? PyObject_Vectorcall(empty, arguments, by_rows ? 2 : 3, NULL) : NULL;
  const bool made = object && !PyObject_GetBuffer(object, &array->buffer, PyBUF_STRIDED);
  Py_XDECREF(shape);
  Py_XDECREF(object);
  if (made)
    measure(array);
  return made;
}

/* NumPy's own copy starts a loop for each row, and reads from every column in it. This reads a few
 * columns at a time, since more streams than that evict each other from the cache. */
__attribute__((always_inline)) static inline void
copy_tiles(const struct array *to, const struct array *from, size_t size) {
  enum { TILE_ROWS = 256, TILE_VECTORS = 4 };
  const Py_ssize_t rows = from->rows, vectors = from->vectors, down = from->buffer.strides[0],
                   across = from->buffer.strides[from->buffer.ndim - 1];
  const char *source = from->buffer.buf;
  char *target = to->buffer.buf;
  for (Py_ssize_t top = 0; top < rows; top += TILE_ROWS) {
    const Py_ssize_t bottom = Py_MIN(top + TILE_ROWS, rows);
    Py_ssize_t v = 0;
    for (; v + TILE_VECTORS <= vectors; v += TILE_VECTORS)
      for (Py_ssize_t i = top; i < bottom; i++)
#pragma GCC unroll 4
        for (int lane = 0; lane < TILE_VECTORS; lane++)
          memcpy(target + (size_t)(i * vectors + v + lane) * size,
                 source + i * down + (v + lane) * across, size);
    for (; v < vectors; v++)
      for (Py_ssize_t i = top; i < bottom; i++)
        memcpy(target + (size_t)(i * vectors + v) * size, source + i * down + v * across, size);
  }
}

void array_copy(const struct array *to, const struct array *from) {
  switch (from->buffer.itemsize) {
  case 4: copy_tiles(to, from, 4); break;
  case 8: copy_tiles(to, from, 8); break;
  default: copy_tiles(to, from, 16); break;
  }
}
