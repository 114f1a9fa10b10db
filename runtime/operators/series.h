/* A series of Chebyshev polynomials of an operator. */
#ifndef SPMV_RUNTIME_OPERATORS_SERIES_H
#define SPMV_RUNTIME_OPERATORS_SERIES_H

#include "runtime/operators/operator.h"

/* The sum over k < terms of coefficients[k] T_k(B), where B is the operator with [low, high] mapped
 * to [-1, 1]. The coefficients have the operator's type. */
struct series {
  int64_t terms;
  const void *coefficients;
  double low, high;
};

/* y = the series times x, both on the host, for a square operator from operator_for_host. There
 * must be a term. The workspace is on the operator's device, and may be NULL if that is the host.
 * `terms` is kept by the caller from call to call. */
spmv_status apply_series(struct linop *A, const struct series *series, struct workspace *workspace,
                         struct scratch *terms, const void *x, void *y);

#endif
