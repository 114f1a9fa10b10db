/* The module itself, and the library's errors as exceptions. */
#include "array.h"

#include <xxhash.h>

/* Where xxHash was built with this header, it redirects each call to the CPU's widest registers. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

static PyObject *error_type, *count_weak_references;

PyObject *text_or_none(const char *text) {
  return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
              : Py_NewRef(Py_None);
}

PyObject *raise_last_error(void) {
  const spmv_status status = spmv_last_status();
  PyObject *type = status == SPMV_ERROR_ARGUMENT || status == SPMV_ERROR_MATRIX ? PyExc_ValueError
                   : status == SPMV_ERROR_MEMORY                                ? PyExc_MemoryError
                                                                                : error_type;
  PyObject *message = text_or_none(spmv_last_error());
  if (message)
    PyErr_SetObject(type, message);
  Py_XDECREF(message);
  return NULL;
}

/* digest(array): a hash of its bytes, many times quicker than any in Python's own library. */
static PyObject *digest(PyObject *Py_UNUSED(module), PyObject *array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array, &buffer, PyBUF_SIMPLE))
    return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  const XXH128_hash_t hash = XXH3_128bits(buffer.buf, (size_t)buffer.len);
  PyEval_RestoreThread(thread);
  PyBuffer_Release(&buffer);
  return PyBytes_FromStringAndSize((const char *)&hash, sizeof hash);
}

/* count_references(target): the strong and the weak together. No other thread runs between the two
 * counts, so none can hide by trading one kind for the other. */
static PyObject *count_references(PyObject *Py_UNUSED(module), PyObject *target) {
  PyObject *weak = PyObject_CallOneArg(count_weak_references, target);
  PyObject *all = weak ? PyLong_FromSsize_t(Py_REFCNT(target) + PyLong_AsSsize_t(weak)) : NULL;
  Py_XDECREF(weak);
  return all;
}

PyMODINIT_FUNC PyInit__core(void) {
  static PyMethodDef functions[] = {{"digest", digest, METH_O},
                                    {"count_references", count_references, METH_O},
                                    {"multiply", multiply_matrices, METH_VARARGS},
                                    {0}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "spmv_jit._core", .m_size = -1,
                                   functions};
  PyObject *weakref = PyImport_ImportModule("weakref");
  count_weak_references = weakref ? PyObject_GetAttrString(weakref, "getweakrefcount") : NULL;
  Py_XDECREF(weakref);
  if (!count_weak_references || !import_numpy())
    return NULL;
  error_type = PyErr_NewExceptionWithDoc(
      "spmv_jit.Error", "A request that cannot be met, or a failure of the compiler or the GPU.",
      PyExc_RuntimeError, NULL);
  PyObject *module = error_type ? PyModule_Create(&definition) : NULL;
  if (module &&
      (PyModule_AddObjectRef(module, "Error", error_type) || PyModule_AddType(module, &plan_type) ||
       PyModule_AddType(module, &solver_type) || PyModule_AddType(module, &formula_type) ||
       PyModule_AddType(module, &product_array_type) ||
       PyModule_AddStringConstant(module, "version", spmv_version())))
    Py_CLEAR(module);
  return module;
}
