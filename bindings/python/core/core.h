/* spmv_jit._core: plans and solvers as Python objects. Converting operands is the package's job.
 * This layer checks only what could crash, and lets go of the GIL while the library works. */
#ifndef SPMV_PYTHON_CORE_H
#define SPMV_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <spmv_jit_solve.h>
#include <stdbool.h>

extern PyTypeObject plan_type, solver_type, formula_type, product_array_type;

PyObject *multiply_matrices(PyObject *module, PyObject *arguments);

/* Raises this thread's last failure, and returns NULL. */
PyObject *raise_last_error(void);

/* Returns a str, or None for NULL. The library's text may quote paths, which need not be UTF-8. */
PyObject *text_or_none(const char *text);

static inline size_t value_bytes(unsigned flags) {
  return (size_t)(flags & SPMV_FLOAT ? 4 : 8) * (flags & SPMV_COMPLEX ? 2 : 1);
}

/* Raises ValueError unless the buffer is exactly `count` aligned elements. */
bool holds(const Py_buffer *buffer, int64_t count, size_t size);

/* A buffer view is a matrix that points into Python's arrays. It owns the matrix, and a list of the
 * arrays that the matrix borrows, with the values last. The list keeps them alive. */
struct buffer_view {
  spmv_matrix *matrix;
  PyObject *arrays;
};

/* The description is (format, rows, cols, offsets or row indices, indices, values, flags, near null
 * space, null space). Each space is None or has a vector in each row. The caller closes the view
 * even if this fails. */
bool buffer_view_open(struct buffer_view *view, PyObject *description);
void buffer_view_close(struct buffer_view *view);

/* What an update gives the library: bare values if the description has the view's own index arrays,
 * and otherwise a matrix, whose pattern the library compares. */
struct offer {
  const void *values;
  struct buffer_view other;
};

/* These go before and after an update. The first checks a description, and keeps its values. The
 * second closes the offer, lets the old values go, and returns None; or raises the failure. The
 * library may then point at either array, so both are kept. */
bool buffer_view_offer(struct buffer_view *view, PyObject *description, struct offer *offer);
PyObject *buffer_view_settle(struct buffer_view *view, struct offer *offer, spmv_status status);

/* Keeps a Plan from being updated while a solver uses it. Both need the GIL. The first returns
 * NULL, with an exception, if the plan is being updated or is not for the CPU. */
spmv_plan *plan_lend(PyObject *plan);
void plan_take_back(PyObject *plan);

#endif
