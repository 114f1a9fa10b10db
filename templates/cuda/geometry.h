/* ---- How a GPU's work is cut up ---- */
#pragma once

enum {
  WARP = 32,
  BLOCK_WARPS = 8,
  BLOCK_THREADS = BLOCK_WARPS * WARP,
  /* The steps that each lane takes through a tile. For merge-path, an odd number spreads the lanes
   * over the banks of shared memory. For csr5, one flag for each step fills half a descriptor. */
  MERGE_DEPTH = 7,
  CSR5_DEPTH = 16,
  /* In csr-vector, a row that would take its lanes more steps than this gets whole blocks. */
  MOST_ROW_STEPS = 128
};

/* Where a slice's columns and values start, counted from the start of its part. Its columns are
 * 16-bit distances from `base`, or have 32 bits if that is negative. */
struct __attribute__((aligned(16))) slice_header {
  int32_t steps_at, values_at, length, base;
};
