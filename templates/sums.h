/* ---- What the library's own passes add up. This compiles as both C and CUDA ---- */
#pragma once

/* A complex dot product, whose left side is conjugated; and a squared norm or a 1-norm. */
struct sums {
  double re, im, size;
};
#if PASS_BODIES

INLINE struct sums no_sums(void) {
  const struct sums none = {0, 0, 0};
  return none;
}

INLINE struct sums dot_of(scalar a, scalar b) {
  const real *u = (const real *)&a, *v = (const real *)&b;
  struct sums dot = {(double)u[0] * v[0], 0, 0};
  if (COMPLEX) {
    dot.re += (double)u[COMPLEX] * v[COMPLEX];
    dot.im = (double)u[0] * v[COMPLEX] - (double)u[COMPLEX] * v[0];
  }
  return dot;
}

INLINE struct sums with_size(struct sums sums, scalar measured) {
  sums.size = dot_of(measured, measured).re;
  return sums;
}

/* The hooks of a pass whose file has none, as passes.h explains. */
INLINE int plain_begin(void *operands) { return (void)operands, 1; }
INLINE void plain_end(const void *operands, struct sums sums) { (void)operands, (void)sums; }

/* Element i of a vector. */
#define AT(vector) (((scalar *)(vector))[i])

/* sum + factor v, and sum - factor v */
INLINE scalar plus(scalar sum, const double factor[2], scalar v) {
  return multiply_add(sum, to_scalar(factor), v);
}
INLINE scalar minus(scalar sum, const double factor[2], scalar v) {
  const double opposite[2] = {-factor[0], -factor[1]};
  return plus(sum, opposite, v);
}

INLINE scalar subtract(scalar a, scalar b) {
  const double one[2] = {1, 0};
  return minus(a, one, b);
}

/* v times element i of a diagonal matrix, which is the identity if it is NULL. */
INLINE scalar scaled(const void *diagonal, int64_t i, scalar v) {
  return diagonal ? multiply(AT(diagonal), v) : v;
}
#endif
