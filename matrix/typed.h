/* C's own arithmetic for the type of value whose flags are FLAGS, for a file that the build
 * includes once for each type. */
#ifndef SPMV_MATRIX_TYPED_H
#define SPMV_MATRIX_TYPED_H

#include "base/common.h"

#include <complex.h>
#include <float.h>
#include <math.h>

#if FLAGS & 1
typedef float real;
#define REAL_EPSILON FLT_EPSILON
#else
typedef double real;
#define REAL_EPSILON DBL_EPSILON
#endif

#if FLAGS == 3
typedef float complex number;
static inline number conjugated(number a) { return conjf(a); }
#elif FLAGS == 2
typedef double complex number;
static inline number conjugated(number a) { return conj(a); }
#else
typedef real number;
static inline number conjugated(number a) { return a; }
#endif

static inline real real_part(number a) { return (real)a; }
static inline real squared_size(number a) { return real_part(a * conjugated(a)); }

#endif
