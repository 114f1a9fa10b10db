/* The C library's functions on several reals at a time, from glibc's libmvec. They are accurate to
 * four units in the last place. */
#ifndef SPMV_FORMULAS_VECTOR_MATH_H
#define SPMV_FORMULAS_VECTOR_MATH_H

#include "formulas/operations.h"

/* Looks for the functions, once. Whoever applies them must have called this first, so that the same
 * ones serve from the start. */
void find_vector_functions(void);

/* Sets result[k] to f(a[k]) or f(a[k], b[k]), for the operation with this code. The result may be
 * an operand. It returns false, having done nothing, if this machine has no such function. */
bool apply_vector_function(int code, bool is_float, void *result, const void *a, const void *b,
                           int count);

/* The part of that which needs AVX2. */
void call_vector_function(void *function, char *result, const char *a, const char *b, size_t bytes);

#endif
