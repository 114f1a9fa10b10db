/* Small pieces of integer arithmetic that most files use. */
#ifndef SPMV_BASE_COMMON_H
#define SPMV_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* The templates define this alike, for kernels that include no header. */
#define INLINE static inline __attribute__((always_inline, unused))

/* Compiles a function for AVX2 too, and has the loader choose. It rounds alike in both forms. A
 * build that will stay on its own machine may leave out the form that would never be chosen. */
#ifdef SPMV_JIT_HAS_AVX2
#define VECTORISED __attribute__((target("avx2")))
#elif defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t clamp(int64_t n, int64_t low, int64_t high) {
  return larger(low, smaller(n, high));
}
static inline int64_t divide_up(int64_t n, int64_t unit) { return (n + unit - 1) / unit; }
static inline int64_t round_up(int64_t n, int64_t unit) { return divide_up(n, unit) * unit; }

/* The number of bits that hold n: 0 for 0, 1 for 1, 2 for 2 and 3, and so on. */
static inline int bit_length(uint64_t n) { return n ? 64 - __builtin_clzll(n) : 0; }

/* Where share `index` begins when `total` things are cut into `shares` equal shares. */
static inline int64_t share_begin(int64_t total, int64_t shares, int64_t index) {
  return total / shares * index + smaller(index, total % shares);
}

#endif
