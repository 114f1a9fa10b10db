/* ---- The passes of the Krylov methods. A `diagonal` is Jacobi's M^-1, or NULL ---- */
#pragma once

/* Gives |W r|^2, for real weights. */
struct weighing {
  const void *r, *weights;
};

/* For CG: r -= alpha q. Gives r . M^-1 r and |r|^2. */
struct descent {
  double alpha[2];
  void *r;
  const void *q, *diagonal;
};

/* For CG: x += alpha p, and then p = M^-1 r + beta p. */
struct conjugation {
  double alpha[2], beta[2];
  void *x, *p;
  const void *r, *diagonal;
};

/* For BiCGSTAB: p = r + beta (p - omega q), and y = M^-1 p if there is a diagonal. */
struct redirection {
  double beta[2], omega[2];
  void *p, *y;
  const void *r, *q, *diagonal;
};

/* For BiCGSTAB: r -= alpha q, and z = M^-1 r if there is a diagonal. */
struct halfway {
  double alpha[2];
  void *r, *z;
  const void *q, *diagonal;
};

/* For BiCGSTAB: x += alpha y + omega z, and then r -= omega t. Gives shadow . r and |r|^2. */
struct stabilisation {
  double alpha[2], omega[2];
  void *x, *r;
  const void *y, *z, *t, *shadow;
};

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

INLINE struct sums weighing_at(const struct weighing *on, int64_t i) {
  const double weight = *(const real *)&AT(on->weights);
  struct sums sums = with_size(no_sums(), AT(on->r));
  sums.size = weight * sums.size * weight;
  return sums;
}

INLINE struct sums descent_at(const struct descent *on, int64_t i) {
  const scalar r = AT(on->r) = minus(AT(on->r), on->alpha, AT(on->q));
  return with_size(dot_of(r, scaled(on->diagonal, i, r)), r);
}

INLINE struct sums conjugation_at(const struct conjugation *on, int64_t i) {
  AT(on->x) = plus(AT(on->x), on->alpha, AT(on->p));
  AT(on->p) = plus(scaled(on->diagonal, i, AT(on->r)), on->beta, AT(on->p));
  return no_sums();
}

INLINE struct sums redirection_at(const struct redirection *on, int64_t i) {
  const scalar p = AT(on->p) = plus(AT(on->r), on->beta, minus(AT(on->p), on->omega, AT(on->q)));
  if (on->diagonal)
    AT(on->y) = scaled(on->diagonal, i, p);
  return no_sums();
}

INLINE struct sums halfway_at(const struct halfway *on, int64_t i) {
  const scalar r = AT(on->r) = minus(AT(on->r), on->alpha, AT(on->q));
  if (on->diagonal)
    AT(on->z) = scaled(on->diagonal, i, r);
  return no_sums();
}

INLINE struct sums stabilisation_at(const struct stabilisation *on, int64_t i) {
  AT(on->x) = plus(plus(AT(on->x), on->alpha, AT(on->y)), on->omega, AT(on->z));
  const scalar r = AT(on->r) = minus(AT(on->r), on->omega, AT(on->t));
  return with_size(dot_of(AT(on->shadow), r), r);
}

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
