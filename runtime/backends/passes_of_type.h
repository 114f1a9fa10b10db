/* What the passes need in order to be compiled for the CPU, for the type whose flags are FLAGS. */
#define FLOAT (FLAGS & 1)
#define COMPLEX (FLAGS >> 1 & 1)
#define PASS_BODIES 1

#include "base/common.h"
#include "templates/abi.h"

#include "templates/cpu/scalar.h"

#include "templates/sums.h"

#include "runtime/backends/passes.h"

#include <math.h>

#define JOINED(name, flags) name##flags
#define OF_TYPE(name, flags) JOINED(name, flags)

/* Each sum is kept in 8 lanes, so that the loop does not wait for one addition after another. */
#define ELEMENTS(name)                                                                             \
  _Pragma("omp simd simdlen(8) reduction(+ : re, im, size)") for (int64_t i = begin; i < end;      \
                                                                  i++) {                           \
    const struct sums one = name##_at(&on, i);                                                     \
    re += one.re;                                                                                  \
    im += one.im;                                                                                  \
    size += one.size;                                                                              \
  }

/* The loop is written twice, so that each copy knows whether the last operand is NULL. */
#define PASS_LOOP(name, hooks)                                                                     \
  VECTORISED static void name##_clones(const void *operands, int64_t begin, int64_t end,           \
                                       double *sums) {                                             \
    struct name given = *(const struct name *)operands;                                            \
    end = hooks##_begin(&given) ? end : begin;                                                     \
    const struct name on = given;                                                                  \
    const void *last;                                                                              \
    double re = 0, im = 0, size = 0;                                                               \
    __builtin_memcpy(&last, (const char *)(&on + 1) - sizeof last, sizeof last);                   \
    if (last) {                                                                                    \
      ELEMENTS(name)                                                                               \
    } else {                                                                                       \
      ELEMENTS(name)                                                                               \
    }                                                                                              \
    sums[0] = re, sums[1] = im, sums[2] = size;                                                    \
  }                                                                                                \
  void OF_TYPE(name##_loop, FLAGS)(const void *operands, int64_t begin, int64_t end,               \
                                   double *sums) {                                                 \
    name##_clones(operands, begin, end, sums);                                                     \
  }                                                                                                \
  void OF_TYPE(name##_end, FLAGS)(const void *operands, const double *sums) {                      \
    struct name on = *(const struct name *)operands;                                               \
    if (hooks##_begin(&on))                                                                        \
      hooks##_end(&on, (struct sums){sums[0], sums[1], sums[2]});                                  \
  }
