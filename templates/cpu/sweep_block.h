/* ---- The kernel: substitution, row by row, for a block of row-major vectors ----
 * The lanes run across the vectors. An upper triangle's rows and columns are numbered from the end,
 * so its steps through X and Y are negative. */

/* The loop has a constant bound, so that it is unrolled and the sums stay in registers. */
#define FOR_EACH_SUM(s)                                                                            \
  UNROLLED_FOR (int s = 0; s < MOST_SUMS; s++)                                                     \
    if (s < sums)

struct row {
  const scalar *values, *pivot; /* The second is null if the pivot is one. */
  const column_type *columns;
  int64_t length;
  const scalar *x, *first_y; /* this row of X, and the first row of Y */
  scalar *y, alpha;
  int64_t y_step;
};

/* Solves for `sums` vectors of the row, from element `at` on. */
INLINE void solve_vectors(const struct row *row, int64_t at, int sums) {
  vector sum[MOST_SUMS];
  FOR_EACH_SUM (s)
    sum[s] = multiply_vectors(broadcast(row->alpha), load(row->x + at + s * LANES));
  for (int64_t k = 0; k < row->length; k++) {
    const scalar *known = row->first_y + row->columns[k] * row->y_step + at;
    const vector value = broadcast(row->values[k]);
    FOR_EACH_SUM (s)
      sum[s] = deduct(sum[s], value, load(known + s * LANES));
  }
  if (row->pivot) {
    const vector pivot = broadcast(*row->pivot);
    FOR_EACH_SUM (s)
      sum[s] = multiply_vectors(sum[s], pivot);
  }
  FOR_EACH_SUM (s)
    store(row->y + at + s * LANES, sum[s]);
}

/* The same for the `count` elements, fewer than a vector, that are left. */
INLINE void solve_elements(const struct row *row, int64_t at, int64_t count) {
  scalar sum[LANES - 1];
  UNROLLED_FOR (int e = 0; e < LANES - 1; e++)
    sum[e] = e < count ? multiply(row->alpha, row->x[at + e]) : zero;
  for (int64_t k = 0; k < row->length; k++) {
    const scalar *known = row->first_y + row->columns[k] * row->y_step + at;
    UNROLLED_FOR (int e = 0; e < LANES - 1; e++)
      if (e < count)
        sum[e] = multiply_subtract(sum[e], row->values[k], known[e]);
  }
  UNROLLED_FOR (int e = 0; e < LANES - 1; e++)
    if (e < count)
      row->y[at + e] = row->pivot ? multiply(sum[e], *row->pivot) : sum[e];
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  const struct operands on = operands_of(layout, call);
  const offset_type *offsets = layout->array[OFFSETS].data;
  const column_type *columns = layout->array[COLUMNS].data;
  const scalar *values = layout->array[VALUES].data, *pivots = pivots_of(layout);
  const int64_t rows = part->end_row, width = call->vectors, ldx = call->ldx, ldy = call->ldy,
                first = layout->backward ? rows - 1 : 0, step = layout->backward ? -1 : 1;
  for (int64_t n = 0, i = first; n < rows; n++, i += step) {
    const struct row row = {values + offsets[n],
                            pivots ? pivots + i : 0,
                            columns + offsets[n],
                            offsets[n + 1] - offsets[n],
                            on.x + i * ldx,
                            on.y + first * ldy,
                            on.y + i * ldy,
                            on.alpha,
                            step * ldy};
    int64_t at = 0;
    for (; at + MOST_SUMS * LANES <= width; at += MOST_SUMS * LANES)
      solve_vectors(&row, at, MOST_SUMS);
    if (at + 2 * LANES <= width) {
      solve_vectors(&row, at, 2);
      at += 2 * LANES;
    }
    if (at + LANES <= width) {
      solve_vectors(&row, at, 1);
      at += LANES;
    }
    if (at < width)
      solve_elements(&row, at, width - at);
  }
}
