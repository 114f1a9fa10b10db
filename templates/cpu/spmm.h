/* ---- The kernel: CSR in place, times a block of row-major vectors (SpMM) ----
 * The lanes run across the vectors, so each entry is one broadcast and some whole loads of X. */

/* If X is too large for the caches, each row of it is prefetched this many entries before its
 * use. */
enum { AHEAD = 48 };

struct row_of_terms {
  const scalar *values;
  const column_type *columns;
  int64_t length, ldx;
#if PREFETCH
  const column_type *last_ahead; /* the last column that has another AHEAD after it */
#endif
};

/* Computes the first `width` elements of one row of Y, where LANES <= width <= sums * LANES. If
 * LANES does not divide the width, the last vector overlaps the one before, and only its new lanes
 * are written. */
INLINE void multiply_across(const struct operands *on, const struct row_of_terms *row, int sums,
                            int width) {
  vector sum[MOST_SUMS];
#if PACKETS == 1 && !REPRODUCIBLE
  /* With a single sum, each multiply-add would wait for the one before, so two sums are used in
   * turn. */
  vector resting = broadcast(zero);
#endif
  UNROLLED_FOR (int s = 0; s < sums; s++)
    sum[s] = broadcast(zero);
  for (int64_t k = 0; k < row->length; k++) {
    vector value = broadcast(row->values[k]);
    const scalar *x = on->x + row->columns[k] * row->ldx;
#if PREFETCH
    if (row->columns + k <= row->last_ahead) {
      const char *soon = (const char *)(on->x + row->columns[k + AHEAD] * row->ldx);
      UNROLLED_FOR (int byte = 0; byte < width * (int)sizeof(scalar); byte += 64)
        __builtin_prefetch(soon + byte);
      if (width * sizeof(scalar) % 32)
        __builtin_prefetch(soon + width * sizeof(scalar) - 1);
    }
#endif
    UNROLLED_FOR (int s = 0; s < sums; s++)
      sum[s] = accumulate(sum[s], value, load(x + (s < sums - 1 ? s * LANES : width - LANES)));
#if PACKETS == 1 && !REPRODUCIBLE
    const vector latest = sum[0];
    sum[0] = sums == 1 ? resting : latest;
    resting = latest;
#endif
  }
#if PACKETS == 1 && !REPRODUCIBLE
  if (sums == 1)
    sum[0] = add_vectors(sum[0], resting);
#endif
  UNROLLED_FOR (int s = 0; s < width / LANES; s++)
    finish_rows(on, s * LANES, sum[s]);
  UNROLLED_FOR (int v = width / LANES * LANES; v < width; v++)
    finish_row(on, v, lane_of(sum[sums - 1], v + LANES - width));
}

INLINE void multiply_row(struct operands on, const struct row_of_terms *row, int64_t vectors) {
  for (; vectors >= PASS; vectors -= PASS, on.x += PASS, on.y += PASS)
    multiply_across(&on, row, PASS / LANES, PASS);
#if REST >= LANES
  multiply_across(&on, row, (REST + LANES - 1) / LANES, REST);
#elif REST || !VECTORS
  for (int64_t v = 0; v < vectors; v++) {
    scalar sum = zero;
    for (int64_t k = 0; k < row->length; k++)
      sum = multiply_add(sum, row->values[k], on.x[row->columns[k] * row->ldx + v]);
    finish_row(&on, v, sum);
  }
#endif
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  const offset_type *offsets = layout->array[OFFSETS].data;
  const int64_t base = layout->index_base, ldy = call->ldy;
  const scalar *values = layout->array[VALUES].data;
  const column_type *columns = layout->array[COLUMNS].data;
  struct operands on = operands_of(layout, call);
  struct row_of_terms terms = {.ldx = call->ldx};
#if PREFETCH
  terms.last_ahead = columns + layout->entries - 1 - AHEAD;
#endif
  scalar *y = on.y;
  on.x -= base * terms.ldx;
  for (int64_t row = part->first_row, end_row = part->end_row; row < end_row; row++) {
    terms.values = values + (offsets[row] - base);
    terms.columns = columns + (offsets[row] - base);
    terms.length = offsets[row + 1] - offsets[row];
    on.y = y + row * ldy;
#if VECTORS
    multiply_row(on, &terms, VECTORS);
#else
    multiply_row(on, &terms, call->vectors);
#endif
  }
}
