/* ---- The passes of GMRES and MINRES ---- */
#pragma once

/* For GMRES: w -= alpha v. Gives next . w and |w|^2. */
struct projection {
  double alpha[2];
  void *w;
  const void *v, *next;
};

/* For MINRES: to = own to + first u + second v. Gives |to|^2. */
struct combination {
  double own[2], first[2], second[2];
  void *to;
  const void *u, *v;
};
#if PASS_BODIES

INLINE struct sums projection_at(const struct projection *on, int64_t i) {
  const scalar w = AT(on->w) = minus(AT(on->w), on->alpha, AT(on->v));
  return with_size(dot_of(AT(on->next), w), w);
}

INLINE struct sums combination_at(const struct combination *on, int64_t i) {
  return with_size(no_sums(), AT(on->to) = plus(plus(multiply(to_scalar(on->own), AT(on->to)),
                                                     on->first, AT(on->u)),
                                                on->second, AT(on->v)));
}
#endif
