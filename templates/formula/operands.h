/* ---- What a formula's routines and their caller agree on ---- */
#pragma once

/* A routine takes this many rows together, and a reduction keeps as many separate totals. */
enum { SLICE_ROWS = 8 };

/* Each lane has one row. Or else the slice is `spread`, and all its lanes share one long row. */
struct row_slice {
  int32_t rows[SLICE_ROWS], lengths[SLICE_ROWS];
  int64_t first_slot;
  int32_t steps, spread;
};

/* A matrix, for reductions over its entries. Step k of a slice has SLICE_ROWS slots, which begin at
 * first_slot + k SLICE_ROWS. */
struct entries {
  const struct row_slice *slices;
  const int32_t *columns;
  const void *values;
};

#define FOR_EACH_STEP                                                                              \
  for (int64_t step = 0, slot = slice->first_slot; step < slice->steps; step++, slot += SLICE_ROWS)

#if CUDA
struct operands {
  void *vectors[VECTORS];
  number scalars[SCALARS];
};
#else
/* Applies one of the C library's functions to `count` values. */
typedef void library_function(int code, void *result, const void *a, const void *b, int count);

struct operands {
  void **vectors;
  void *scalars;
  library_function *library;
};

/* Runs a routine on a range of rows, or of A's slices. It writes SLICE_ROWS values to `totals` for
 * each of its reductions. The number of rows must be a multiple of SLICE_ROWS. */
typedef void formula_kernel(int routine, const struct operands *on, const struct entries *A,
                            int64_t begin, int64_t end, void *totals);
#endif
