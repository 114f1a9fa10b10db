/* ---- The kernel: dense blocks of BLOCK_ROWS x BLOCK_COLS, by columns within a stripe of rows ----
 * For each column of blocks, STEPS holds a count, the first column, and then each block's row of
 * blocks in the stripe, in 32 bits. A count of zero ends the part. A block's slots go column by
 * column; if a column is shorter than a vector, the extra lanes are computed but never written to
 * y. */

enum { BLOCK_SLOTS = BLOCK_ROWS * BLOCK_COLS };

/* Returns whether any sum may hold a NaN. */
INLINE int sum_stripe(const struct layout *layout, const struct operands *on,
                      const struct part *part, vector sums[STRIPE], const uint8_t *masks) {
  const int64_t stripe = (part->end_row - part->first_row + BLOCK_ROWS - 1) / BLOCK_ROWS;
  const int32_t *step = (const int32_t *)layout->array[STEPS].data + part->steps_at / 4;
  struct value_cursor at = values_from(layout, part->values_at, BLOCK_SLOTS);
  for (int64_t i = 0; i < stripe; i++)
    sums[i] = broadcast(zero);
  for (int32_t count; (count = *step++) > 0;) {
    vector x[BLOCK_COLS];
    UNROLLED_FOR (int j = 0; j < BLOCK_COLS; j++)
      x[j] = broadcast(on->x[*step + j]);
    for (step++; count > 0; count--, step++) {
      const stored *values = next_unit(&at, BLOCK_SLOTS);
      vector sum = sums[*step];
      UNROLLED_FOR (int j = 0; j < BLOCK_COLS; j++) {
        vector column = load_values(on, values + j * BLOCK_ROWS * SLOT_SIZE);
        sum = masks ? accumulate_where(*masks++, sum, column, x[j]) : accumulate(sum, column, x[j]);
      }
      sums[*step] = sum;
    }
  }
  int suspect = 0;
  for (int64_t i = 0; i < stripe; i++)
    suspect |= may_hold_nan(sums[i]);
  return suspect;
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  const struct operands on = operands_of(layout, call);
  vector sums[STRIPE];
  /* Padding holds zero, so the masks are needed only if it was multiplied by an Inf or NaN. */
  if (__builtin_expect(sum_stripe(layout, &on, part, sums, 0), 0))
    sum_stripe(layout, &on, part, sums,
               (const uint8_t *)layout->array[MASKS].data + part->values_at / BLOCK_ROWS);
  const vector *sum = sums;
  for (int64_t row = part->first_row, end_row = part->end_row; row < end_row;
       row += BLOCK_ROWS, sum++)
    UNROLLED_FOR (int lane = 0; lane < BLOCK_ROWS; lane++)
      if (row + lane < end_row)
        finish_row(&on, row + lane, lane_of(*sum, lane));
}
