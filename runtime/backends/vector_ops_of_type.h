/* The CPU's vector operations for the type FLAGS, under the name NAME. */
#define FLOAT (FLAGS & 1)
#define COMPLEX (FLAGS >> 1 & 1)
#define INLINE static inline __attribute__((always_inline, unused))

#include "templates/abi.h"
#include "templates/vector_op.h"

#include "templates/cpu/scalar.h"
#include "templates/vector_ops.h"

INLINE struct sums run_stretch(const struct vector_op *given, int kind, int has_d, int has_z,
                               int64_t begin, int64_t end) {
  const struct vector_op on = *given;
  double re = 0, im = 0, size = 0;
#pragma omp simd reduction(+ : re, im, size)
  for (int64_t i = begin; i < end; i++) {
    const struct sums one = vector_op_element(&on, kind, has_d, has_z, i);
    re += one.re;
    im += one.im;
    size += one.size;
  }
  return (struct sums){re, im, size};
}

/* Constant arguments give each case a loop without branches. */
#define CASE(kind)                                                                                 \
  case kind: return run_stretch(on, kind, 0, 0, begin, end)
#define CASES(kind)                                                                                \
  case kind:                                                                                       \
    return !on->d   ? run_stretch(on, kind, 0, 0, begin, end)                                      \
           : !on->z ? run_stretch(on, kind, 1, 0, begin, end)                                      \
                    : run_stretch(on, kind, 1, 1, begin, end)

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx2", "default")))
#endif
static struct sums
run_any(const struct vector_op *on, int64_t begin, int64_t end) {
  switch (on->kind) {
    CASE(VECTOR_ZERO);
    CASE(VECTOR_DOT);
    CASE(VECTOR_WEIGH);
    CASE(VECTOR_RESIDUAL);
    CASES(VECTOR_DESCEND);
    CASES(VECTOR_CONJUGATE);
    CASES(VECTOR_DIRECTION);
    CASE(VECTOR_STABILISE);
    CASE(VECTOR_PROJECT);
    CASES(VECTOR_SCALE);
    CASES(VECTOR_SMOOTH);
    CASE(VECTOR_RESTART);
  case VECTOR_RECUR:
    return on->z ? run_stretch(on, VECTOR_RECUR, 0, 1, begin, end)
                 : run_stretch(on, VECTOR_RECUR, 0, 0, begin, end);
  default: return run_stretch(on, VECTOR_SWAP, 0, 0, begin, end);
  }
}

struct sums NAME(const struct vector_op *on, int64_t begin, int64_t end) {
  return run_any(on, begin, end);
}
