/* ---- The kernel: substitution by slices of independent rows, and by dense blocks ---- */

struct cursor {
  const uint8_t *step;
  const stored *value;
  const int32_t *row;
  const scalar *pivot; /* It is null for a unit diagonal. */
  const scalar *near;  /* y, from the base of the part's columns */
  int looks_ahead;
};

INLINE int64_t column_at(const uint8_t *step, int64_t i, int wide) {
  return wide ? ((const loose_int32 *)step)[i] : ((const loose_uint16 *)step)[i];
}

INLINE void pass_columns(struct cursor *at, int columns, int slots, int wide) {
  at->step += columns * (wide ? 4 : 2);
  at->value += slots * SLOT_SIZE;
}

INLINE void pass_rows(struct cursor *at, int rows) {
  at->row += rows;
  at->pivot = at->pivot ? at->pivot + rows : 0;
}

INLINE vector deduct_steps(vector sum, const struct operands *on, struct cursor *at, int steps,
                           int wide) {
  for (; steps > 0; steps--) {
    fetch_ahead(at->value);
    sum = deduct(sum, load_values(on, at->value), gather(at->near, at->step, wide));
    pass_columns(at, LANES, LANES, wide);
  }
  return sum;
}

INLINE void solve_slice(const struct operands *on, struct cursor *at, int steps, int wide) {
  const int64_t row[LANES] = {at->row[0], at->row[1], at->row[2], at->row[3]};
  if (at->looks_ahead)
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
      __builtin_prefetch(on->x + at->row[SWEEP_LOOK_AHEAD + lane]);
      __builtin_prefetch(on->y + at->row[SWEEP_LOOK_AHEAD + lane], 1);
    }
  vector sum = multiply_vectors(broadcast(on->alpha), pick(on->x, row));
  sum = deduct_steps(sum, on, at, steps, wide);
  if (at->pivot)
    sum = multiply_vectors(sum, load(at->pivot));
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    on->y[row[lane]] = lane_of(sum, lane);
  pass_rows(at, LANES);
}

/* The last column is often the row that was just solved. So everything else is done first, the
 * pivot's part too, and only one multiply-add has to wait for it. */
INLINE void end_row(const struct operands *on, struct cursor *at, scalar sum, int wide) {
  const scalar pivot = pivot_at(at->pivot, 0);
  on->y[*at->row] =
      multiply_subtract(multiply(sum, pivot), multiply(load_value(on, at->value), pivot),
                        at->near[column_at(at->step, 0, wide)]);
  pass_columns(at, 1, 1, wide);
  pass_rows(at, 1);
}

INLINE void solve_lone_row(const struct operands *on, struct cursor *at, int steps, int wide) {
  const scalar others = add_lanes(deduct_steps(broadcast(zero), on, at, steps, wide));
  end_row(on, at, multiply_add(others, on->alpha, on->x[*at->row]), wide);
}

INLINE void solve_short_row(const struct operands *on, struct cursor *at, int steps, int wide) {
  scalar sum = multiply(on->alpha, on->x[*at->row]);
  if (steps == 0) {
    on->y[*at->row] = multiply(sum, pivot_at(at->pivot, 0));
    pass_rows(at, 1);
    return;
  }
  for (; steps > 1; steps--, pass_columns(at, 1, 1, wide))
    sum = multiply_subtract(sum, load_value(on, at->value), at->near[column_at(at->step, 0, wide)]);
  end_row(on, at, sum, wide);
}

APART void solve_block_again(struct operands on, struct cursor at, int64_t columns, int height,
                             int wide) {
  const stored *inside = at.value + columns * height * SLOT_SIZE;
  for (int i = 0; i < height; i++) {
    scalar sum = multiply(on.alpha, on.x[at.row[i]]);
    for (int64_t j = 0; j < columns; j++)
      sum = subtract_if_stored(sum, load_value(&on, at.value + (j * height + i) * SLOT_SIZE),
                               at.near + column_at(at.step, j, wide));
    for (int j = 0; j < i; j++, inside += SLOT_SIZE)
      sum = subtract_if_stored(sum, load_value(&on, inside), on.y + at.row[j]);
    on.y[at.row[i]] = multiply(sum, pivot_at(at.pivot, i));
  }
}

/* A column of the block is one vector, whose lanes beyond the block's height are ignored. Padding
 * holds zero, which does harm only if it meets an Inf or NaN. The last row is then NaN, and the
 * block is solved again with care. */
INLINE void solve_block(const struct operands *on, struct cursor *at, int steps, int height,
                        int wide) {
  const struct cursor start = *at;
  vector sum[LANES];
  UNROLLED_FOR (int j = 0; j < LANES; j++)
    sum[j] = broadcast(zero);
  for (int step = 0; step < steps; step++) {
    fetch_ahead(at->value);
    fetch_ahead((const char *)at->value + 64);
    UNROLLED_FOR (int j = 0; j < LANES; j++)
      sum[j] = deduct(sum[j], load_values(on, at->value + j * height * SLOT_SIZE),
                      broadcast(at->near[column_at(at->step, j, wide)]));
    pass_columns(at, LANES, LANES * height, wide);
  }
  const vector total = add_vectors(add_vectors(sum[0], sum[1]), add_vectors(sum[2], sum[3]));
  scalar y[LANES];
  UNROLLED_FOR (int i = 0; i < height; i++) {
    const scalar pivot = pivot_at(at->pivot, i);
    y[i] = multiply_add(multiply(multiply(on->alpha, on->x[at->row[i]]), pivot), lane_of(total, i),
                        pivot);
    UNROLLED_FOR (int j = 0; j < i; j++, at->value += SLOT_SIZE)
      y[i] = multiply_subtract(y[i], multiply(load_value(on, at->value), pivot), y[j]);
  }
  if (__builtin_expect(is_nan(y[height - 1]), 0))
    solve_block_again(*on, start, (int64_t)steps * LANES, height, wide);
  else
    UNROLLED_FOR (int i = 0; i < height; i++)
      on->y[at->row[i]] = y[i];
  pass_rows(at, height);
}

INLINE void solve_groups(const struct operands *on, struct cursor at, int wide) {
  for (;;) {
    const struct sweep_group *group = (const struct sweep_group *)at.step;
    const int kind = group->kind, steps = group->steps;
    int count = group->count;
    at.step += sizeof *group;
    if (kind == SWEEP_SLICES)
      do
        solve_slice(on, &at, steps, wide);
      while (--count);
    else if (kind == SWEEP_SHORT_ROWS)
      do
        solve_short_row(on, &at, steps, wide);
      while (--count);
    else if (kind == SWEEP_LONE_ROWS)
      do
        solve_lone_row(on, &at, steps, wide);
      while (--count);
    else if (kind == SWEEP_BLOCKS + 1)
      do
        solve_block(on, &at, steps, 3, wide);
      while (--count);
    else if (kind == SWEEP_BLOCKS + 2)
      do
        solve_block(on, &at, steps, 4, wide);
      while (--count);
    else if (kind == SWEEP_BLOCKS)
      do
        solve_block(on, &at, steps, 2, wide);
      while (--count);
    else
      return;
  }
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  const struct operands on = operands_of(layout, call);
  const uint8_t *steps = (const uint8_t *)layout->array[STEPS].data + part->steps_at;
  const struct sweep_frame *frame = (const struct sweep_frame *)steps;
  const scalar *pivots = pivots_of(layout);
  const struct cursor at = {steps + sizeof *frame,
                            (const stored *)layout->array[VALUES].data +
                                part->values_at * SLOT_SIZE,
                            (const int32_t *)layout->array[ORDERING].data + part->first_row,
                            pivots ? pivots + part->first_row : 0,
                            on.y + frame->base,
                            layout->rows * (int64_t)sizeof(scalar) > SWEEP_CACHED_BYTES};
  if (frame->wide)
    solve_groups(&on, at, 1);
  else
    solve_groups(&on, at, 0);
}
