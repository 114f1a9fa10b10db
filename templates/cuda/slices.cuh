/* ---- Traversal: a block for each part, a warp for each slice and a thread for each row ----
 * In STEPS a part is its slices' headers, a byte that names each thread's row, and the columns. A
 * column of all ones is a gap. */

template <typename Column>
DEVICE scalar sum_slice(const layout &A, const call &on, const Column *columns, int64_t slot,
                        int length, int64_t base, int64_t row) {
  const Column gap = (Column)-1;
  scalar sum = scalar_of(0);
  ROLLED_FOR (int step = 0; step < length;
              step += BATCH, columns += BATCH * WARP, slot += BATCH * WARP) {
    Column column[BATCH];
    scalar value[BATCH], x[BATCH];
    UNROLLED_FOR (int i = 0; i < BATCH; i++) {
      column[i] = step + i < length ? load_once(columns + i * WARP) : gap;
      value[i] = step + i < length ? load_value(A, row, slot + i * WARP) : scalar_of(0);
    }
    UNROLLED_FOR (int i = 0; i < BATCH; i++)
      x[i] = load_x(on, base + column[i], column[i] != gap);
    UNROLLED_FOR (int i = 0; i < BATCH; i++)
      sum = sum + times(value[i], x[i]);
  }
  return sum;
}

DEVICE void traverse(const layout &A, const call &on, int64_t block) {
  const part *own = array_of<part>(A, PARTS) + block;
  const uint8_t *steps = array_of<uint8_t>(A, STEPS) + own->steps_at;
  const slice_header slice = ((const slice_header *)steps)[threadIdx.x / WARP];
  const int64_t row =
      (int64_t)own->first_row + load_once(steps + BLOCK_WARPS * sizeof slice + threadIdx.x);
  const int64_t slot = own->values_at + slice.values_at + this_lane();
  const uint8_t *columns = steps + slice.steps_at;
  const scalar sum = slice.base < 0 ? sum_slice(A, on, (const uint32_t *)columns + this_lane(),
                                                slot, slice.length, 0, row)
                                    : sum_slice(A, on, (const uint16_t *)columns + this_lane(),
                                                slot, slice.length, slice.base, row);
  if (row < own->end_row)
    finish_row(on, row, sum);
}
