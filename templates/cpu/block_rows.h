/* ---- The kernel: dense blocks of BLOCK_ROWS x BLOCK_COLS ----
 * For each row of blocks, STEPS holds a count and then the first column of each block, in 32 bits.
 * A block's slots go column by column. Each column is one vector times one element of x; if it is
 * shorter than a vector, the extra lanes are computed but never written to y. */

enum { BLOCK_SLOTS = BLOCK_ROWS * BLOCK_COLS };

INLINE vector sum_blocks(const struct operands *on, const int32_t *columns, int64_t count,
                         struct value_cursor *at) {
  vector sum[BLOCK_COLS];
  UNROLLED_FOR (int j = 0; j < BLOCK_COLS; j++)
    sum[j] = broadcast(zero);
  for (int64_t block = 0; block < count; block++) {
    const scalar *x = on->x + columns[block];
    const stored *values = next_unit(at, BLOCK_SLOTS);
    UNROLLED_FOR (int j = 0; j < BLOCK_COLS; j++)
      sum[j] =
          accumulate(sum[j], load_values(on, values + j * BLOCK_ROWS * SLOT_SIZE), broadcast(x[j]));
  }
  UNROLLED_FOR (int j = 1; j < BLOCK_COLS; j++)
    sum[0] = add_vectors(sum[0], sum[j]);
  return sum[0];
}

/* The same sums with masks. This is seldom needed, so it takes a column at a time, in less code. */
INLINE vector sum_masked_blocks(const struct operands *on, const int32_t *columns, int64_t count,
                                struct value_cursor start, const uint8_t *masks) {
  vector total = broadcast(zero);
  for (int j = 0; j < BLOCK_COLS; j++) {
    struct value_cursor at = start;
    vector sum = broadcast(zero);
    for (int64_t block = 0; block < count; block++)
      sum = accumulate_where(
          masks[block * BLOCK_COLS + j], sum,
          load_values(on, next_unit(&at, BLOCK_SLOTS) + j * BLOCK_ROWS * SLOT_SIZE),
          broadcast(on->x[columns[block] + j]));
    total = j ? add_vectors(total, sum) : sum;
  }
  return total;
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  const struct operands on = operands_of(layout, call);
  const int32_t *step = (const int32_t *)layout->array[STEPS].data + part->steps_at / 4;
  /* One mask for each column of each block. */
  const uint8_t *masks = (const uint8_t *)layout->array[MASKS].data + part->values_at / BLOCK_ROWS;
  struct value_cursor at = values_from(layout, part->values_at, BLOCK_SLOTS);
  for (int64_t row = part->first_row, end_row = part->end_row; row < end_row; row += BLOCK_ROWS) {
    int64_t count = *step++;
#if PREFETCH
    __builtin_prefetch(step + 128);
#endif
    const struct value_cursor start = at;
    /* Padding holds zero, so the masks are needed only if it was multiplied by an Inf or NaN. */
    vector sum = sum_blocks(&on, step, count, &at);
    if (__builtin_expect(may_hold_nan(sum), 0))
      sum = sum_masked_blocks(&on, step, count, start, masks);
    UNROLLED_FOR (int lane = 0; lane < BLOCK_ROWS; lane++)
      if (row + lane < end_row)
        finish_row(&on, row + lane, lane_of(sum, lane));
    step += count;
    masks += count * BLOCK_COLS;
  }
}
