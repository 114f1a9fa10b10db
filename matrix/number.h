/* One value of any type as a complex double, for code that is not worth writing for each type. */
#ifndef SPMV_MATRIX_NUMBER_H
#define SPMV_MATRIX_NUMBER_H

#include "matrix/matrix.h"

#include <complex.h>

static inline double complex number_at(const void *array, unsigned type, int64_t i) {
  if (!(type & SPMV_COMPLEX))
    return real_at(array, type, i);
  return __builtin_complex(real_at(array, type, 2 * i), real_at(array, type, 2 * i + 1));
}

static inline void set_number(void *array, unsigned type, int64_t i, double complex number) {
  set_real(array, type, i * components(type), creal(number));
  if (type & SPMV_COMPLEX)
    set_real(array, type, 2 * i + 1, cimag(number));
}

/* These two spare a real number the slow steps that a complex one needs. */
static inline double complex reciprocal(double complex number) {
  return cimag(number) == 0 ? 1 / creal(number) : 1 / number;
}
static inline double magnitude_of(double complex number) {
  return cimag(number) == 0 ? __builtin_fabs(creal(number)) : cabs(number);
}

#endif
