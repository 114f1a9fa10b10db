/* ---- The operations on dense vectors that a solver can ask of either device ---- */
#pragma once

/* Each names the vectors of struct vector_op that it uses. If d is set it is a diagonal M^-1, and
 * else M is the identity. A dot product conjugates its left side. */
enum vector_op_kind {
  VECTOR_ZERO,      /* x = 0 */
  VECTOR_DOT,       /* gives p . q and |p|^2 */
  VECTOR_WEIGH,     /* gives |d q|^2, for a real d */
  VECTOR_RESIDUAL,  /* r = q - r; gives |r|^2 */
  VECTOR_DESCEND,   /* r -= alpha q, then z = M^-1 r if z is set; gives r . M^-1 r and |r|^2 */
  VECTOR_CONJUGATE, /* x += alpha p, then p = M^-1 r + beta p */
  VECTOR_DIRECTION, /* p = r + beta (p - alpha q), then z = M^-1 p if z is set */
  VECTOR_STABILISE, /* x += alpha p + beta z, then r -= beta q; gives d . r and |r|^2, for any d */
  VECTOR_PROJECT,   /* r -= alpha q; gives p . r and |r|^2 */
  VECTOR_SCALE,     /* r = alpha M^-1 q */
  VECTOR_SMOOTH,  /* r = p + beta (p - z) + alpha M^-1 (q - r), where z is zero unless it is set */
  VECTOR_RECUR,   /* r += alpha p - z, where z is zero unless it is set; then x += beta r */
  VECTOR_RESTART, /* adds a random walk's restarts to r; gives the 1-norm of r - q */
  VECTOR_SWAP     /* exchanges rows in each column of x, by `width` pivots at d */
};
enum { VECTOR_OP_KINDS = VECTOR_SWAP + 1 };

/* One operation and its operands. The vectors are the caller's, and lie on the device that runs
 * it. */
struct vector_op {
  int64_t kind, length;
  double alpha[2], beta[2];
  void *x, *r, *p, *z;
  const void *q, *d;
  int64_t width, stride;
};

/* What an operation gives back: a complex dot product, and a squared norm or a 1-norm. */
struct sums {
  double re, im, size;
};

/* On the CPU, a function runs an operation on a stretch of elements. */
typedef struct sums vector_op_function(const struct vector_op *op, int64_t begin, int64_t end);
