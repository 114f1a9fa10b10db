/* ---- The passes that many files use ---- */
#pragma once

/* x = 0 */
struct zeroing {
  void *x;
};

/* Gives p . q. */
struct dot {
  const void *p, *q;
};

/* to = alpha D from, for a diagonal D that may be NULL. */
struct scaling {
  double alpha[2];
  void *to;
  const void *from, *diagonal;
};

/* to = alpha from + beta to, where the elements of each are so far apart, and need only be aligned
 * for a real. A zero beta leaves `to` unread, and a `from` of NULL is zero. */
struct blending {
  double alpha[2], beta[2];
  int64_t to_stride, from_stride;
  void *to;
  const void *from;
};

/* x += alpha p */
struct addition {
  double alpha[2];
  void *x;
  const void *p;
};

/* r = b - r, which turns a product into a residual. Gives |r|^2. */
struct subtraction {
  void *r;
  const void *b;
};
#if PASS_BODIES

INLINE struct sums zeroing_at(const struct zeroing *on, int64_t i) {
  const double nothing[2] = {0, 0};
  AT(on->x) = to_scalar(nothing);
  return no_sums();
}

INLINE struct sums dot_at(const struct dot *on, int64_t i) { return dot_of(AT(on->p), AT(on->q)); }

INLINE struct sums scaling_at(const struct scaling *on, int64_t i) {
  AT(on->to) = multiply(to_scalar(on->alpha), scaled(on->diagonal, i, AT(on->from)));
  return no_sums();
}

INLINE scalar loose_element(const void *vector, int64_t i) {
  const real *at = (const real *)vector + (1 + COMPLEX) * i;
  const double parts[2] = {at[0], COMPLEX ? at[COMPLEX] : 0};
  return to_scalar(parts);
}

INLINE struct sums blending_at(const struct blending *on, int64_t i) {
  const double nothing[2] = {0, 0};
  scalar sum = on->from
                   ? multiply(to_scalar(on->alpha), loose_element(on->from, i * on->from_stride))
                   : to_scalar(nothing);
  if (on->beta[0] != 0 || on->beta[1] != 0)
    sum = plus(sum, on->beta, loose_element(on->to, i * on->to_stride));
  for (int part = 0; part <= COMPLEX; part++)
    ((real *)on->to)[(1 + COMPLEX) * i * on->to_stride + part] = ((const real *)&sum)[part];
  return no_sums();
}

INLINE struct sums addition_at(const struct addition *on, int64_t i) {
  AT(on->x) = plus(AT(on->x), on->alpha, AT(on->p));
  return no_sums();
}

INLINE struct sums subtraction_at(const struct subtraction *on, int64_t i) {
  return with_size(no_sums(), AT(on->r) = subtract(AT(on->b), AT(on->r)));
}
#endif
