/* NumPy's arrays, as the products take and return them. The buffer protocol tells all that is
 * needed, so the extension is built without NumPy's headers, and suits any release of it. */
#ifndef SPMV_PYTHON_ARRAY_H
#define SPMV_PYTHON_ARRAY_H

#include "core.h"

/* A vector or a block. It holds a reference to its array from when it is opened until it is closed.
 */
struct array {
  Py_buffer buffer;
  Py_ssize_t rows, vectors;
  bool by_rows, by_columns; /* It has no gaps in that order. A vector with no gaps has both. */
};

/* The module calls this once. It returns false with an exception. */
bool import_numpy(void);

/* Returns false, with no exception, unless the object is exactly an `ndarray` of one or two
 * dimensions, and is aligned and of this type. */
bool array_open(struct array *array, PyObject *object, unsigned type);

/* Opens a new array with the vectors and dimensions of `like`. Returns false with an exception. */
bool array_create(struct array *array, Py_ssize_t rows, const struct array *like, bool by_rows,
                  unsigned type);

/* It takes an array that is zeroed, or failed to open, too. */
static inline void array_close(struct array *array) { PyBuffer_Release(&array->buffer); }

/* `to` is by rows, and has the shape and type of `from`. This does not need the GIL. */
void array_copy(const struct array *to, const struct array *from);

#endif
