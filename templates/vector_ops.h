/* ---- What each vector operation does to one element. This compiles as both C and CUDA ---- */

INLINE struct sums dot_of(scalar a, scalar b) {
  const real *u = (const real *)&a, *v = (const real *)&b;
  struct sums dot = {(double)u[0] * v[0], 0, 0};
  if (COMPLEX) {
    dot.re += (double)u[COMPLEX] * v[COMPLEX];
    dot.im = (double)u[0] * v[COMPLEX] - (double)u[COMPLEX] * v[0];
  }
  return dot;
}

INLINE struct sums dot_and_size(scalar a, scalar b, scalar measured) {
  struct sums sums = dot_of(a, b);
  sums.size = dot_of(measured, measured).re;
  return sums;
}

/* Row i has `width` walks. The row after the last holds what each lost at nodes with no way out.
 * That and alpha go to the node that d names, or to all nodes if it is negative: equally, or by
 * the chances in p if that is set. */
INLINE double restart_row(const struct vector_op *on, int64_t i) {
  real *now = (real *)on->r;
  double change = 0;
#if CUDA
#pragma unroll 1
#endif
  for (int64_t walk = 0, at = i * on->width; walk < on->width; walk++, at++) {
    const int64_t node = ((const int64_t *)on->d)[walk];
    if (node < 0 || node == i)
      now[at] +=
          (on->alpha[0] + now[on->length * on->width + walk]) * (on->p ? ((const real *)on->p)[at]
                                                                 : node < 0 ? on->beta[0]
                                                                            : 1);
    const double difference = now[at] - ((const real *)on->q)[at];
    change += difference < 0 ? -difference : difference;
  }
  return change;
}

INLINE void swap_in_column(const struct vector_op *on, int64_t i) {
  scalar *column = (scalar *)on->x + i * on->stride;
#if CUDA
#pragma unroll 1
#endif
  for (int64_t row = 0; row < on->width; row++) {
    const int32_t pivot = ((const int32_t *)on->d)[row];
    const scalar held = column[row];
    column[row] = column[pivot];
    column[pivot] = held;
  }
}

INLINE struct sums vector_op_element(const struct vector_op *on, int kind, int has_d, int has_z,
                                     int64_t i) {
  const double nothing[2] = {0, 0}, minus[2] = {-1, 0};
  const scalar alpha = to_scalar(on->alpha), beta = to_scalar(on->beta),
               minus_one = to_scalar(minus);
  scalar *x = (scalar *)on->x, *r = (scalar *)on->r, *p = (scalar *)on->p, *z = (scalar *)on->z;
  const scalar *q = (const scalar *)on->q, *d = (const scalar *)on->d;
  struct sums sums = {0, 0, 0};
  if (kind == VECTOR_ZERO) {
    x[i] = to_scalar(nothing);
  } else if (kind == VECTOR_DOT) {
    sums = dot_and_size(p[i], q[i], p[i]);
  } else if (kind == VECTOR_WEIGH) {
    const double weight = *(const real *)&d[i];
    sums.size = weight * dot_of(q[i], q[i]).re * weight;
  } else if (kind == VECTOR_RESIDUAL) {
    const scalar left = r[i] = multiply_add(q[i], minus_one, r[i]);
    sums.size = dot_of(left, left).re;
  } else if (kind == VECTOR_DESCEND) {
    const scalar left = r[i] = multiply_add(r[i], multiply(minus_one, alpha), q[i]),
                 scaled = has_d ? multiply(d[i], left) : left;
    if (has_z)
      z[i] = scaled;
    sums = dot_and_size(left, scaled, left);
  } else if (kind == VECTOR_CONJUGATE) {
    x[i] = multiply_add(x[i], alpha, p[i]);
    p[i] = multiply_add(has_d ? multiply(d[i], r[i]) : r[i], beta, p[i]);
  } else if (kind == VECTOR_DIRECTION) {
    const scalar next = p[i] =
        multiply_add(r[i], beta, multiply_add(p[i], multiply(minus_one, alpha), q[i]));
    if (has_z)
      z[i] = has_d ? multiply(d[i], next) : next;
  } else if (kind == VECTOR_STABILISE) {
    x[i] = multiply_add(multiply_add(x[i], alpha, p[i]), beta, z[i]);
    const scalar left = r[i] = multiply_add(r[i], multiply(minus_one, beta), q[i]);
    sums = dot_and_size(d[i], left, left);
  } else if (kind == VECTOR_PROJECT) {
    const scalar left = r[i] = multiply_add(r[i], multiply(minus_one, alpha), q[i]);
    sums = dot_and_size(p[i], left, left);
  } else if (kind == VECTOR_SCALE) {
    r[i] = multiply(alpha, has_d ? multiply(d[i], q[i]) : q[i]);
  } else if (kind == VECTOR_SMOOTH) {
    const scalar left = multiply_add(q[i], minus_one, r[i]),
                 change = has_z ? multiply_add(p[i], minus_one, z[i]) : p[i];
    r[i] =
        multiply_add(multiply_add(p[i], beta, change), alpha, has_d ? multiply(d[i], left) : left);
  } else if (kind == VECTOR_RECUR) {
    const scalar next = r[i] =
        multiply_add(has_z ? multiply_add(r[i], minus_one, z[i]) : r[i], alpha, p[i]);
    x[i] = multiply_add(x[i], beta, next);
  } else if (kind == VECTOR_RESTART) {
    sums.size = restart_row(on, i);
  } else {
    swap_in_column(on, i);
  }
  return sums;
}
