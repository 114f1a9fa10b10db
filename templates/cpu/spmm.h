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

/* With few vectors there are few sums, and each multiply-add would wait for the one before. So the
 * terms of a row then go to two sums in turn. The rule depends only on the number of vectors, so
 * that every kernel gives the same bits. */
INLINE int takes_turns(int64_t vectors) { return FUSED && vectors <= 8; }

/* Computes the first `width` elements of one row of Y, where LANES <= width <= sums * LANES. If
 * LANES does not divide the width, the last vector overlaps the one before, and only its new lanes
 * are written. */
INLINE void multiply_across(const struct operands *on, const struct row_of_terms *row, int sums,
                            int width, int in_turn) {
  vector sum[MOST_SUMS], resting[MOST_SUMS];
  UNROLLED_FOR (int s = 0; s < sums; s++)
    sum[s] = resting[s] = broadcast(zero);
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
    UNROLLED_FOR (int s = 0; s < sums; s++) {
      const vector latest =
          accumulate(sum[s], value, load(x + (s < sums - 1 ? s * LANES : width - LANES)));
      sum[s] = in_turn ? resting[s] : latest;
      resting[s] = latest;
    }
  }
  UNROLLED_FOR (int s = 0; s < sums; s++)
    sum[s] = in_turn ? add_vectors(sum[s], resting[s]) : sum[s];
  UNROLLED_FOR (int s = 0; s < width / LANES; s++)
    finish_rows(on, s * LANES, sum[s]);
  UNROLLED_FOR (int v = width / LANES * LANES; v < width; v++)
    finish_row(on, v, lane_of(sum[sums - 1], v + LANES - width));
}

#if !VECTORS || REST && REST < LANES
/* The same for the first element alone. */
INLINE void multiply_one(const struct operands *on, const struct row_of_terms *row, int in_turn) {
  scalar sum = zero, resting = zero;
  for (int64_t k = 0; k < row->length; k++) {
    const scalar latest = multiply_add(sum, row->values[k], on->x[row->columns[k] * row->ldx]);
    sum = in_turn ? resting : latest;
    resting = latest;
  }
  finish_row(on, 0, in_turn ? add(sum, resting) : sum);
}
#endif

INLINE void multiply_row(struct operands on, const struct row_of_terms *row, int64_t vectors,
                         int in_turn) {
  for (; vectors >= PASS && (VECTORS || !in_turn); vectors -= PASS, on.x += PASS, on.y += PASS)
    multiply_across(&on, row, PASS / LANES, PASS, in_turn);
#if REST >= LANES
  multiply_across(&on, row, (REST + LANES - 1) / LANES, REST, in_turn);
#elif REST || !VECTORS
#if !VECTORS
  for (; vectors >= LANES; vectors -= LANES, on.x += LANES, on.y += LANES)
    multiply_across(&on, row, 1, LANES, in_turn);
#endif
  for (; vectors > 0; vectors--, on.x++, on.y++)
    multiply_one(&on, row, in_turn);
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
    multiply_row(on, &terms, VECTORS, takes_turns(VECTORS));
#else
    if (takes_turns(call->vectors))
      multiply_row(on, &terms, call->vectors, 1);
    else
      multiply_row(on, &terms, call->vectors, 0);
#endif
  }
}
