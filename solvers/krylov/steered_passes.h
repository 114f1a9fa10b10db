/* ---- The passes of CG and BiCGSTAB, and the arithmetic on their scalars ----
 * The scalars stay in the device's memory, as stint.h explains. A `diagonal` is Jacobi's M^-1, or
 * NULL. */
#pragma once
#if !CUDA
#include <stdint.h>
#endif

enum { LONGEST_STINT = 16 };

/* Why the rest of a stint is skipped. After AT_GOAL, the iteration can go on. */
enum halt { NO_HALT, AT_GOAL, NOT_DEFINITE, NO_OVERLAP, LOOKS_SKEW, STALLED };

struct step_sizes {
  double alpha[2], beta[2], omega[2];
};

/* The squared norms of a residual. The second is that of W r if CG needs that, and otherwise the
 * same. */
struct squares {
  double own, weighed;
};

struct krylov_scalars {
  struct step_sizes factors;
  double rho[2];
  double goal; /* The stint halts when the weighed square is this small. */

  /* For CG: p . A p and p . M p for the latest p, and the greatest such quotient in magnitude. */
  double curvature, length, greatest, epsilon;

  /* For BiCGSTAB: rho must exceed `least_rho` times |r|; and whether the shadow was just tilted. */
  double least_rho;
  int64_t tilted;

  int64_t iterations;
  struct squares latest;
};

/* What lies in the device's memory. */
struct logbook {
  struct krylov_scalars scalars;
  int64_t halt, halted_stint;
  struct squares squares[LONGEST_STINT]; /* of the last iterations, in a ring */
};

/* What a pass's sums are for. It may have several of these. */
enum {
  GIVES_CURVATURE = 1,
  GIVES_RHO = 2, /* for CG */
  GIVES_ALPHA = 4,
  GIVES_OMEGA = 8,
  GIVES_BETA = 16, /* for BiCGSTAB */
  GIVES_SQUARE = 32,
  GIVES_WEIGHED = 64,
  ENDS_ITERATION = 128
};

/* Each pass's operands begin with this. The factors are filled in on the device. */
struct steering {
  struct logbook *book; /* NULL for a pass that only gives its sums to the host */
  int64_t stint, gives;
  struct step_sizes factors;
};

/* Gives p . q. */
struct overlap {
  struct steering by;
  const void *p, *q;
};

/* Gives p . q and |p|^2. */
struct overlap_and_norm {
  struct steering by;
  const void *p, *q;
};

/* Gives |W r|^2, for real weights. */
struct weighing {
  struct steering by;
  const void *r, *weights;
};

/* For CG: r -= alpha q. Gives r . M^-1 r and |r|^2. */
struct descent {
  struct steering by;
  void *r;
  const void *q, *diagonal;
};

/* For CG: x += alpha p, and then p = M^-1 r + beta p. */
struct conjugation {
  struct steering by;
  void *x, *p;
  const void *r, *diagonal;
};

/* For BiCGSTAB: p = r + beta (p - omega q), and y = M^-1 p if there is a diagonal. */
struct redirection {
  struct steering by;
  void *p, *y;
  const void *r, *q, *diagonal;
};

/* For BiCGSTAB: r -= alpha q, and z = M^-1 r if there is a diagonal. */
struct halfway {
  struct steering by;
  void *r, *z;
  const void *q, *diagonal;
};

/* For BiCGSTAB: x += alpha y + omega z, and then r -= omega t. Gives shadow . r and |r|^2. */
struct stabilisation {
  struct steering by;
  void *x, *r;
  const void *y, *z, *t, *shadow;
};
#if PASS_BODIES

/* to = a / b, by Smith's method, which squares neither part of b. `to` may be a. */
INLINE void divide_parts(double to[2], const double a[2], const double b[2]) {
  const int swaps = COMPLEX && fabs(b[0]) < fabs(b[1]);
  const double large = swaps ? b[1] : b[0], small = swaps ? b[0] : b[1], u = swaps ? a[1] : a[0],
               v = swaps ? a[0] : a[1];
  const double ratio = COMPLEX ? small / large : 0,
               divisor = COMPLEX ? small * ratio + large : large;
  to[0] = (COMPLEX ? v * ratio + u : u) / divisor;
  to[1] = COMPLEX ? (swaps ? u * ratio - v : v - u * ratio) / divisor : 0;
}

/* CG's alpha. The newest Rayleigh quotient must have the sign of the others, and be more than their
 * rounding error. */
INLINE enum halt take_curvature(struct krylov_scalars *s, double curvature) {
  const double rho = s->rho[0], beta = s->factors.beta[0];
  s->curvature = curvature;
  s->length = rho + beta * beta * s->length;
  const double quotient = curvature / s->length;
  if (s->greatest == 0 || quotient / s->greatest > 1)
    s->greatest = quotient;
  const int definite = rho != 0 && curvature != 0 && !(quotient / s->greatest < s->epsilon / 2);
  s->factors.alpha[0] = definite ? rho / curvature : 0;
  return definite ? NO_HALT : NOT_DEFINITE;
}

/* CG's beta, which is zero at the start. */
INLINE void take_rho(struct krylov_scalars *s, double rho) {
  s->factors.beta[0] = s->rho[0] == 0 ? 0 : rho / s->rho[0];
  s->rho[0] = rho;
}

/* BiCGSTAB's alpha = rho / shadow . q */
INLINE enum halt take_alpha(struct krylov_scalars *s, struct sums sums) {
  const double across[2] = {sums.re, sums.im};
  if (sums.re == 0 && sums.im == 0)
    return NO_OVERLAP;
  divide_parts(s->factors.alpha, s->rho, across);
  return NO_HALT;
}

/* BiCGSTAB's omega = t . r / |t|^2 */
INLINE enum halt take_omega(struct krylov_scalars *s, struct sums sums) {
  double *omega = s->factors.omega;
  omega[0] = sums.size == 0 ? 0 : sums.re / sums.size;
  omega[1] = sums.size == 0 || !COMPLEX ? 0 : sums.im / sums.size;
  const int skew = s->tilted && omega[0] == 0 && omega[1] == 0 && sums.size != 0;
  s->tilted = 0;
  return skew ? LOOKS_SKEW : NO_HALT;
}

/* BiCGSTAB's beta = (the new rho / rho) alpha / omega, unless a later step would divide by nearly
 * zero. */
INLINE enum halt take_beta(struct krylov_scalars *s, struct sums sums) {
  const double rho[2] = {sums.re, sums.im}, *alpha = s->factors.alpha, *omega = s->factors.omega;
  if ((omega[0] == 0 && omega[1] == 0) ||
      fabs(rho[0]) + fabs(rho[1]) <= s->least_rho * sqrt(sums.size))
    return STALLED;
  double ratio[2];
  divide_parts(ratio, rho, s->rho);
  const double product[2] = {ratio[0] * alpha[0] - ratio[1] * alpha[1],
                             ratio[0] * alpha[1] + ratio[1] * alpha[0]};
  divide_parts(s->factors.beta, product, omega);
  s->rho[0] = rho[0];
  s->rho[1] = rho[1];
  return NO_HALT;
}

INLINE int steered_begin(void *operands) {
  struct steering *by = (struct steering *)operands;
  if (!by->book)
    return 1;
  by->factors = by->book->scalars.factors;
  return by->book->halted_stint != by->stint;
}

/* It works on a copy of the scalars, so that a GPU waits for its memory only once. */
INLINE void steered_end(const void *operands, struct sums sums) {
  const struct steering *by = (const struct steering *)operands;
  struct krylov_scalars s = by->book->scalars;
  enum halt halt = by->gives & GIVES_CURVATURE ? take_curvature(&s, sums.re)
                   : by->gives & GIVES_ALPHA   ? take_alpha(&s, sums)
                   : by->gives & GIVES_OMEGA   ? take_omega(&s, sums)
                   : by->gives & GIVES_BETA    ? take_beta(&s, sums)
                                               : NO_HALT;
  if (by->gives & GIVES_RHO)
    take_rho(&s, sums.re);
  if (by->gives & GIVES_SQUARE)
    s.latest.own = s.latest.weighed = sums.size;
  if (by->gives & GIVES_WEIGHED)
    s.latest.weighed = sums.size;
  if (by->gives & ENDS_ITERATION) {
    by->book->squares[s.iterations++ % LONGEST_STINT] = s.latest;
    /* An Inf or NaN halts it too. */
    if (!halt && !(s.latest.weighed > s.goal && 0 * s.latest.weighed == 0))
      halt = AT_GOAL;
  }
  if (halt) {
    by->book->halt = halt;
    by->book->halted_stint = by->stint;
  }
  by->book->scalars = s;
}

INLINE struct sums overlap_at(const struct overlap *on, int64_t i) {
  return dot_of(AT(on->p), AT(on->q));
}

INLINE struct sums overlap_and_norm_at(const struct overlap_and_norm *on, int64_t i) {
  return with_size(dot_of(AT(on->p), AT(on->q)), AT(on->p));
}

INLINE struct sums weighing_at(const struct weighing *on, int64_t i) {
  const double weight = *(const real *)&AT(on->weights);
  struct sums sums = with_size(no_sums(), AT(on->r));
  sums.size = weight * sums.size * weight;
  return sums;
}

INLINE struct sums descent_at(const struct descent *on, int64_t i) {
  const scalar r = AT(on->r) = minus(AT(on->r), on->by.factors.alpha, AT(on->q));
  return with_size(dot_of(r, scaled(on->diagonal, i, r)), r);
}

INLINE struct sums conjugation_at(const struct conjugation *on, int64_t i) {
  AT(on->x) = plus(AT(on->x), on->by.factors.alpha, AT(on->p));
  AT(on->p) = plus(scaled(on->diagonal, i, AT(on->r)), on->by.factors.beta, AT(on->p));
  return no_sums();
}

INLINE struct sums redirection_at(const struct redirection *on, int64_t i) {
  const scalar p = AT(on->p) =
      plus(AT(on->r), on->by.factors.beta, minus(AT(on->p), on->by.factors.omega, AT(on->q)));
  if (on->diagonal)
    AT(on->y) = scaled(on->diagonal, i, p);
  return no_sums();
}

INLINE struct sums halfway_at(const struct halfway *on, int64_t i) {
  const scalar r = AT(on->r) = minus(AT(on->r), on->by.factors.alpha, AT(on->q));
  if (on->diagonal)
    AT(on->z) = scaled(on->diagonal, i, r);
  return no_sums();
}

INLINE struct sums stabilisation_at(const struct stabilisation *on, int64_t i) {
  const struct step_sizes *factors = &on->by.factors;
  const scalar r = minus(AT(on->r), factors->omega, AT(on->t)), shadow = AT(on->shadow);
  AT(on->x) = plus(plus(AT(on->x), factors->alpha, AT(on->y)), factors->omega, AT(on->z));
  AT(on->r) = r;
  return with_size(dot_of(shadow, r), r);
}
#endif
