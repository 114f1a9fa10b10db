/* ---- How a GPU's work is cut up ---- */
#pragma once

enum {
  WARP = 32,
  BLOCK_WARPS = 8,
  BLOCK_THREADS = BLOCK_WARPS * WARP,
  /* A thread has the loads of this many steps in flight together. */
  BATCH = 4,
  /* A split row with more fragments than this is joined by a whole warp. */
  MOST_THREAD_FRAGMENTS = 8,
  /* A descriptor of csr5 has a flag for each step below this bit, and a count from it up. */
  COUNT_BIT = 16,
  /* These are enough for a vector operation to fill the largest GPU. */
  MOST_VECTOR_BLOCKS = 1024,
  /* In csr-vector, a row that would take its lanes more steps than this gets whole blocks. */
  MOST_ROW_STEPS = 128
};

/* Where a slice's columns and values start, counted from the start of its part. Its columns are
 * 16-bit distances from `base`, or have 32 bits if that is negative. */
struct __attribute__((aligned(16))) slice_header {
  int32_t steps_at, values_at, length, base;
};
