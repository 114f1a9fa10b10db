/* Defines the spmv_steps for one type of value. The file that includes this defines FLAGS as the
 * type's flags, and NAME as the name to give the result. */
#define FLOAT (FLAGS & 1)
#define COMPLEX (FLAGS >> 1 & 1)
#define INLINE static inline __attribute__((always_inline, unused))

#include "codegen/operations/spmv_steps.h"

#include "templates/cpu/scalar.h"
#include "templates/cpu/spmv_steps.h"

/* Constant arguments give each case a loop without branches. */
static void prepare(const struct layout *layout, const struct call *call, const int32_t *order,
                    const void *scales, int64_t chunk) {
  if (!order)
    prepare_chunk(layout, call, 0, scales, chunk);
  else if (!scales)
    prepare_chunk(layout, call, order, 0, chunk);
  else
    prepare_chunk(layout, call, order, scales, chunk);
}

static void join(const struct layout *layout, const struct call *call) {
  join_fragments(layout, call);
}

/* Each element always goes to the same one of 16 partial sums, so the bits do not depend on the
 * instruction set. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx2", "default")))
#endif
static void
add_dot(const void *left, const void *right, int64_t first, int64_t end, double dot[2]) {
  enum { SUMS = 16 };
  const real *x = left, *y = right;
  double straight[SUMS] = {0}, across[SUMS] = {0};
  int64_t i = first << COMPLEX;
  for (; i + SUMS <= end << COMPLEX; i += SUMS)
    for (int s = 0; s < SUMS; s++) {
      straight[s] += (double)x[i + s] * y[i + s];
      across[s] += COMPLEX ? (double)x[i + s] * y[i + (s ^ 1)] : 0;
    }
  double re = 0, im = 0;
  for (; i < end << COMPLEX; i++) {
    re += (double)x[i] * y[i];
    im += COMPLEX ? (i % 2 ? -1.0 : 1.0) * x[i] * y[i ^ 1] : 0;
  }
  for (int s = 0; s < SUMS; s += 2) {
    re += straight[s] + straight[s + 1];
    im += across[s] - across[s + 1];
  }
  dot[0] += re;
  dot[1] += im;
}

const struct spmv_steps NAME = {PREPARE_CHUNK, prepare, join, add_dot};
