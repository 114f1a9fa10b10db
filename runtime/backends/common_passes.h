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

INLINE struct sums addition_at(const struct addition *on, int64_t i) {
  AT(on->x) = plus(AT(on->x), on->alpha, AT(on->p));
  return no_sums();
}

INLINE struct sums subtraction_at(const struct subtraction *on, int64_t i) {
  return with_size(no_sums(), AT(on->r) = subtract(AT(on->b), AT(on->r)));
}
#endif
