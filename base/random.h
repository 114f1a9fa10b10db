/* Seeded random numbers that are the same on every machine (SplitMix64). */
#ifndef SPMV_BASE_RANDOM_H
#define SPMV_BASE_RANDOM_H

#include <stdint.h>

/* A one-to-one hash whose every output bit depends on every input bit. */
static inline uint64_t scramble(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31);
}

static inline uint64_t random_bits(uint64_t *state) {
  return scramble(*state += 0x9e3779b97f4a7c15U);
}

/* Returns a number in [0, 1). */
static inline double random_unit(uint64_t *state) {
  return (double)(random_bits(state) >> 11) * 0x1p-53;
}

/* Returns an integer in [0, bound). */
static inline int64_t random_below(uint64_t *state, int64_t bound) {
  return (int64_t)(random_bits(state) % (uint64_t)bound);
}

#endif
