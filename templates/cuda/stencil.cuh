/* ---- Traversal: a stencil, whose offsets are constants ----
 * LENGTHS has a bit for each point that a row uses, or the bit after those if the row is odd, which
 * means that it does not fit the stencil. Odd rows are parts of their own, after the others, with
 * their columns in STEPS. For all other rows, no address depends on an earlier load. */

enum { PART_ROWS = THREAD_ROWS * BLOCK_THREADS };

DEVICE void multiply_odd_row(const layout &A, const call &on, const part *odd) {
  const int32_t *columns = array_of<int32_t>(A, STEPS) + odd->steps_at / 4;
  scalar sum = scalar_of(0);
  for (int64_t k = 0; k < odd->end_entry - odd->first_entry; k++)
    sum = sum +
          load_value_in(A, odd->first_row, odd->values_at + k) * load_x(on, load_kept(columns + k));
  finish_row(on, odd->first_row, sum);
}

KERNEL multiply(const layout A, const call on) {
  const int64_t regular = (A.rows + PART_ROWS - 1) / PART_ROWS,
                first_row = (int64_t)blockIdx.x * PART_ROWS + threadIdx.x;
  if (blockIdx.x >= regular) {
    const int64_t index = regular + this_thread() - regular * BLOCK_THREADS;
    if (index < A.parts)
      multiply_odd_row(A, on, array_of<part>(A, PARTS) + index);
    return;
  }
#if !CONSTANT_COEFFICIENTS
  /* This is the distance from one point's values to the next, which is less in the last part. */
  const int stride = (int)min((int64_t)PART_ROWS,
                              (A.rows - (int64_t)blockIdx.x * PART_ROWS + WARP - 1) / WARP * WARP);
#endif
  const mask_type odd = (mask_type)1 << POINTS;
  mask_type mask[THREAD_ROWS];
  scalar sum[THREAD_ROWS];
  UNROLLED_FOR (int r = 0; r < THREAD_ROWS; r++) {
    const int64_t row = first_row + r * BLOCK_THREADS;
    mask[r] = row < A.rows ? load_once(array_of<mask_type>(A, LENGTHS) + row) : odd;
    sum[r] = scalar_of(0);
  }
  UNROLLED_FOR (int j = 0; j < POINTS; j++)
    UNROLLED_FOR (int r = 0; r < THREAD_ROWS; r++) {
      const bool used = mask[r] >> j & 1;
#if CONSTANT_COEFFICIENTS
      const scalar value = load_kept(array_of<scalar>(A, COEFFICIENTS) + j);
#else
      const int64_t slot =
          (int64_t)blockIdx.x * POINTS * PART_ROWS + j * stride + r * BLOCK_THREADS + threadIdx.x;
      const scalar value =
          used ? load_value_in(A, first_row + r * BLOCK_THREADS, slot) : scalar_of(0);
#endif
      sum[r] = sum[r] + value * load_x(on, first_row + r * BLOCK_THREADS + offset_of[j], used);
    }
  UNROLLED_FOR (int r = 0; r < THREAD_ROWS; r++)
    if (mask[r] != odd)
      finish_row(on, first_row + r * BLOCK_THREADS, sum[r]);
}
