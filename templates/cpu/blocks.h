/* ---- Traversal: dense blocks of BLOCK_ROWS x BLOCK_COLS ----
 * For each row of blocks, STEPS holds a count and then the first column of each block, in 32 bits.
 * A block's slots go column by column. Each column is one vector times one element of x; if it is
 * shorter than a vector, the lanes that overrun into the next column are never finished. */

INLINE vector sum_blocks(const struct operands *on, const int32_t *columns, int64_t count,
                         const stored *value, const uint8_t *masks) {
  vector sum[BLOCK_COLS];
  UNROLLED_FOR (int j = 0; j < BLOCK_COLS; j++)
    sum[j] = broadcast(zero);
  for (int64_t block = 0; block < count; block++) {
    const scalar *x = on->x + columns[block];
    UNROLLED_FOR (int j = 0; j < BLOCK_COLS; j++, value += BLOCK_ROWS * SLOT_SIZE) {
      if (masks)
        sum[j] = accumulate_where(*masks++, sum[j], load_values(on, value), broadcast(x[j]));
      else
        sum[j] = accumulate(sum[j], load_values(on, value), broadcast(x[j]));
    }
  }
  UNROLLED_FOR (int j = 1; j < BLOCK_COLS; j++)
    sum[0] = add_vectors(sum[0], sum[j]);
  return sum[0];
}

static void multiply_part(const struct layout *layout, const struct call *call,
                          const struct part *part) {
  const struct operands on = operands_of(layout, call);
  const int32_t *step = (const int32_t *)layout->array[STEPS].data + part->steps_at / 4;
  const stored *values = layout->array[VALUES].data;
  const uint8_t *masks = layout->array[MASKS].data; /* one for each column of each block */
  int64_t slot = part->values_at;
  for (int64_t row = part->first_row, end_row = part->end_row; row < end_row; row += BLOCK_ROWS) {
    int64_t count = *step++;
    /* A gap holds zero, so the masks matter only if it met an Inf or NaN. */
    vector sum = sum_blocks(&on, step, count, values + slot * SLOT_SIZE, 0);
    if (__builtin_expect(may_hold_nan(sum), 0))
      sum = sum_blocks(&on, step, count, values + slot * SLOT_SIZE, masks + slot / BLOCK_ROWS);
    UNROLLED_FOR (int lane = 0; lane < BLOCK_ROWS; lane++)
      if (row + lane < end_row)
        finish_row(&on, row + lane, lane_of(sum, lane));
    step += count;
    slot += count * BLOCK_ROWS * BLOCK_COLS;
  }
}
