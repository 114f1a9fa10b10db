/* ---- Traversal: a stencil, whose offsets are constants ----
 * LENGTHS has a bit for each point that a row uses, or the bit after those if the row is odd, which
 * means that it does not fit the stencil. Odd rows are parts of their own, after the others, with
 * their columns in STEPS. For all other rows, no address depends on an earlier load. */

enum { PART_ROWS = THREAD_ROWS * BLOCK_THREADS };

DEVICE void multiply_odd_row(const layout &A, const call &on, const part *odd) {
  const int32_t *columns = array_of<int32_t>(A, STEPS) + odd->steps_at / 4;
  const int length = (int)(odd->end_entry - odd->first_entry);
  const int64_t row = odd->first_row, slot = odd->values_at;
  scalar sum = scalar_of(0);
  ROLLED_FOR (int k = 0; k < length; k += BATCH) {
    int32_t column[BATCH];
    scalar value[BATCH], x[BATCH];
    UNROLLED_FOR (int i = 0; i < BATCH; i++) {
      column[i] = k + i < length ? load_kept(columns + k + i) : -1;
      value[i] = k + i < length ? load_value(A, row, slot + k + i) : scalar_of(0);
    }
    UNROLLED_FOR (int i = 0; i < BATCH; i++)
      x[i] = load_x(on, column[i], column[i] >= 0);
    UNROLLED_FOR (int i = 0; i < BATCH; i++)
      sum = sum + times(value[i], x[i]);
  }
  finish_row(on, row, sum);
}

DEVICE void traverse(const layout &A, const call &on, int64_t block) {
  const int64_t regular = (A.rows + PART_ROWS - 1) / PART_ROWS,
                first_row = block * PART_ROWS + threadIdx.x;
  if (block >= regular) {
    const int64_t index = regular + thread_in(block) - regular * BLOCK_THREADS;
    if (index < A.parts)
      multiply_odd_row(A, on, array_of<part>(A, PARTS) + index);
    return;
  }
#if !CONSTANT_COEFFICIENTS
  /* This is the distance from one point's values to the next, which is less in the last part. */
  const int stride =
      (int)min((int64_t)PART_ROWS, (A.rows - block * PART_ROWS + WARP - 1) / WARP * WARP);
#endif
  const mask_type odd = (mask_type)1 << POINTS;
  mask_type mask[THREAD_ROWS];
  scalar sum[THREAD_ROWS];
  UNROLLED_FOR (int r = 0; r < THREAD_ROWS; r++) {
    const int64_t row = first_row + r * BLOCK_THREADS;
    mask[r] = row < A.rows ? load_once(array_of<mask_type>(A, LENGTHS) + row) : odd;
    sum[r] = scalar_of(0);
  }
  /* ptxas would sooner wait for each load than hold them all, so they are asked for in batches.
   * These are as large as fits in 64 registers, or 128 if complex, and three of them cover 27
   * points. */
  enum { POINTS_AT_ONCE = 10 / THREAD_ROWS };
  UNROLLED_FOR (int first = 0; first < POINTS; first += POINTS_AT_ONCE) {
#if !CONSTANT_COEFFICIENTS
    fetched held[POINTS_AT_ONCE][THREAD_ROWS];
#endif
    scalar x[POINTS_AT_ONCE][THREAD_ROWS];
    UNROLLED_FOR (int j = first; j < first + POINTS_AT_ONCE && j < POINTS; j++)
      UNROLLED_FOR (int r = 0; r < THREAD_ROWS; r++) {
        const bool used = mask[r] >> j & 1;
#if !CONSTANT_COEFFICIENTS
        /* Any slot will do for a thread with no row. Under a condition, each load would be waited
         * for. */
        const unsigned place = j * stride + min(r * BLOCK_THREADS + (int)threadIdx.x, stride - 1);
        held[j - first][r] = fetch_slot(A, block * POINTS * PART_ROWS + place);
#endif
        x[j - first][r] = load_x(on, first_row + r * BLOCK_THREADS + offset_of[j], used);
      }
    UNROLLED_FOR (int j = first; j < first + POINTS_AT_ONCE && j < POINTS; j++)
      UNROLLED_FOR (int r = 0; r < THREAD_ROWS; r++) {
#if CONSTANT_COEFFICIENTS
        const scalar value = load_kept(array_of<scalar>(A, COEFFICIENTS) + j);
#else
        const scalar decoded = decode(A, min(first_row + r * BLOCK_THREADS, A.rows - 1),
                                      held[j - first][r]),
                     value = HAS_SLOTS || mask[r] >> j & 1 ? decoded : scalar_of(0);
#endif
        sum[r] = sum[r] + times(value, x[j - first][r]);
      }
  }
  int32_t row[THREAD_ROWS];
  UNROLLED_FOR (int r = 0; r < THREAD_ROWS; r++)
    row[r] = mask[r] != odd ? (int32_t)(first_row + r * BLOCK_THREADS) : -1;
  finish_rows<THREAD_ROWS>(on, row, sum);
}
