/* ---- The kernel: substitution along a few diagonals ----
 * STEPS holds runs of rows, each as its first row and its length. An upper triangle's are numbered
 * from the end. Every LANES rows of a run have a vector of values for each diagonal, the farthest
 * first, with zero where a row has no entry.
 *
 * Such a zero is multiplied by an element of y that may not have been solved yet. That changes
 * nothing unless it is an Inf or NaN, and then the rows are solved again with care. */

struct diagonals {
  const int32_t *distance;
  int far, recurrence;
  int step; /* from one row to the next in memory: 1 or -1 */
  const scalar *pivots;
};

/* Solves `count` rows from row i on, one at a time, and gives the same bits as the vector code. */
APART void solve_rows(struct operands on, struct diagonals stencil, const stored *values, int64_t i,
                      int count) {
  for (int r = 0; r < count; r++, i += stencil.step) {
    const stored *value = values + (stencil.step > 0 ? r : LANES - 1 - r) * SLOT_SIZE;
    const scalar pivot = pivot_at(stencil.pivots, i);
    scalar sum = multiply_add(zero, on.alpha, on.x[i]);
    for (int d = 0; d < stencil.far; d++, value += LANES * SLOT_SIZE)
      sum = subtract_if_stored(sum, load_value(&on, value),
                               on.y + i - stencil.step * stencil.distance[d]);
    sum = multiply_add(zero, sum, pivot);
    on.y[i] = stencil.recurrence ? subtract_if_stored(sum, multiply(load_value(&on, value), pivot),
                                                      on.y + i - stencil.step)
                                 : sum;
  }
}

/* Solves LANES rows from row i on. `latest` is the solution of the row before, and is moved on. The
 * recurrence is scaled by the pivots beforehand, so each row waits for only one multiply-add. */
INLINE void solve_vector(const struct operands *on, const struct diagonals *stencil,
                         const stored *values, int64_t i, scalar *latest) {
  const int64_t low = stencil->step > 0 ? i : i - (LANES - 1);
  const vector pivots = stencil->pivots ? load(stencil->pivots + low) : broadcast(one);
  vector sum = accumulate(broadcast(zero), broadcast(on->alpha), load(on->x + low));
#if ANY_STENCIL
  for (int d = 0; d < stencil->far; d++) {
#else
  UNROLLED_FOR (int d = 0; d < FAR_DIAGONALS; d++) {
#endif
    fetch_ahead(values + d * LANES * SLOT_SIZE);
    sum = deduct(sum, load_values(on, values + d * LANES * SLOT_SIZE),
                 load(on->y + low - stencil->step * stencil->distance[d]));
  }
  sum = accumulate(broadcast(zero), sum, pivots);
  if (!stencil->recurrence) {
    if (__builtin_expect(may_hold_nan(sum), 0))
      solve_rows(*on, *stencil, values, i, LANES);
    else
      store(on->y + low, sum);
    return;
  }
  const vector factors =
      multiply_vectors(load_values(on, values + stencil->far * LANES * SLOT_SIZE), pivots);
  scalar y[LANES];
  UNROLLED_FOR (int r = 0; r < LANES; r++) {
    const int lane = stencil->step > 0 ? r : LANES - 1 - r;
    *latest = y[lane] = multiply_subtract(lane_of(sum, lane), lane_of(factors, lane), *latest);
  }
  if (__builtin_expect(is_nan(*latest), 0)) {
    solve_rows(*on, *stencil, values, i, LANES);
    *latest = on->y[i + stencil->step * (LANES - 1)];
  } else {
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
      on->y[low + lane] = y[lane];
  }
}

INLINE void solve_runs(const struct layout *layout, const struct call *call,
                       const struct part *part, struct diagonals stencil) {
  const struct operands on = operands_of(layout, call);
  const int64_t slots = (stencil.far + stencil.recurrence) * LANES * SLOT_SIZE,
                origin = stencil.step > 0 ? 0 : layout->rows - 1,
                reach = slots ? stencil.distance[0] : 0;
  const stored *values = (const stored *)layout->array[VALUES].data + part->values_at * SLOT_SIZE;
  for (const int32_t *run = (const int32_t *)layout->array[STEPS].data + part->steps_at / 4; run[1];
       run += 2) {
    int64_t row = run[0], end = row + run[1];
    /* The first rows' diagonals would begin before y does. */
    for (; row < reach && row + LANES <= end; row += LANES, values += slots)
      solve_rows(on, stencil, values, origin + stencil.step * row, LANES);
    scalar latest = row ? on.y[origin + stencil.step * (row - 1)] : zero;
    for (; row + LANES <= end; row += LANES, values += slots)
      solve_vector(&on, &stencil, values, origin + stencil.step * row, &latest);
    if (row < end) {
      solve_rows(on, stencil, values, origin + stencil.step * row, (int)(end - row));
      values += slots;
    }
  }
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
#if ANY_STENCIL
  const int32_t *distances = layout->array[LENGTHS].data;
  const int count = (int)(layout->array[LENGTHS].bytes / 4),
            recurrence = count && distances[count - 1] == 1;
  if (layout->backward)
    solve_runs(
        layout, call, part,
        (struct diagonals){distances, count - recurrence, recurrence, -1, pivots_of(layout)});
  else
    solve_runs(layout, call, part,
               (struct diagonals){distances, count - recurrence, recurrence, 1, pivots_of(layout)});
#else
  solve_runs(layout, call, part,
             (struct diagonals){distances, FAR_DIAGONALS, RECURRENCE, BACKWARD ? -1 : 1,
                                pivots_of(layout)});
#endif
}
