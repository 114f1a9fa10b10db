/* ---- One pass over some vectors: what a solver asks, and what either device does ---- */
#pragma once

/* Each names the vectors of struct pass that it uses. If d is set it is a diagonal M^-1, and else
 * M is the identity. A dot product conjugates its left side. */
enum pass_kind {
  PASS_ZERO,      /* x = 0 */
  PASS_DOT,       /* gives p . q and |p|^2 */
  PASS_RESIDUAL,  /* r = q - r; gives |r|^2 */
  PASS_DESCEND,   /* r -= alpha q, then z = M^-1 r if z is set; gives r . M^-1 r and |r|^2 */
  PASS_CONJUGATE, /* x += alpha p, then p = M^-1 r + beta p */
  PASS_DIRECTION, /* p = r + beta (p - alpha q), then z = M^-1 p if z is set */
  PASS_STABILISE, /* x += alpha p + beta z, then r -= beta q; gives d . r and |r|^2, for any d */
  PASS_RESTART,   /* adds the restarts to a walk's r, and gives its distance from q */
  PASS_SWAP       /* exchanges rows in each column of x, by `width` pivots at d */
};

struct pass {
  int64_t kind, length;
  double alpha[2], beta[2];
  void *x, *r, *p, *z;
  const void *q, *d;
  int64_t width, stride;
};

/* A complex dot product, and a sum of magnitudes. */
struct sums {
  double re, im, size;
};
