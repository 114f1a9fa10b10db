/* inverse=chebyshev: some steps of Chebyshev iteration from a zero guess. */
#ifndef SPMV_RUNTIME_INVERSES_CHEBYSHEV_H
#define SPMV_RUNTIME_INVERSES_CHEBYSHEV_H

#include "runtime/inverses/method.h"

extern const struct inverse_method chebyshev_method;

#endif
