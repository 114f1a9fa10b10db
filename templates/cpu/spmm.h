/* ---- The kernel: CSR in place, times a block of row-major vectors (SpMM) ----
 * The lanes run across the vectors, so each entry is one broadcast and some whole loads of X. A
 * pass computes up to MOST_SUMS vectors of each row of Y. */
#if ALIKE || SHIFTED || REPEATED
/* LENGTHS has a byte for each row, which says whether it is linked to the row before. */
#endif
#if ALIKE
/* Linked rows have the same columns, so a bundle of them shares each load of X. */
#elif SHIFTED
/* A linked row's columns are each one greater, so a bundle of them shares each column's index. */
#elif REPEATED
/* A linked row's columns are each one greater, and its values are the same. If X and Y have no
 * gaps, a run of such rows is computed as if it were one very wide row. */
#endif

/* Each pass goes over this many rows before the next does, while they are still in the cache. */
enum { STRETCH_ROWS = 48 };

/* If X is too large for the caches, each row of it is prefetched this many entries before its
 * use. */
enum { AHEAD = 48 };

struct block {
  struct operands on;
  int64_t ldx, ldy, base;
  const offset_type *offsets;
  const column_type *columns;
  const scalar *values;
#if PREFETCH
  int64_t last_ahead; /* the last entry that has another AHEAD after it */
#endif
#if ALIKE || SHIFTED || REPEATED
  const uint8_t *linked;
#endif
};

/* With few vectors there are few sums, and each multiply-add would wait for the one before. So the
 * terms of a row then go to two sums in turn. The rule depends only on the number of vectors, so
 * that every kernel gives the same bits. */
INLINE int takes_turns(int64_t vectors) { return TAKES_TURNS && vectors <= 8; }

/* One pass over a bundle of rows. The last vector of sums begins at element `last`, and so may
 * overlap the one before. Both then compute the same for the elements that they share. */
INLINE void multiply_bundle(const struct block *b, int64_t row, int rows, int sums, int64_t last,
                            int in_turn) {
  const int64_t begin = b->offsets[row] - b->base, length = b->offsets[row + 1] - b->offsets[row];
  vector sum[BUNDLE][MOST_SUMS], resting[MOST_SUMS];
  UNROLLED_FOR (int i = 0; i < rows * sums; i++)
    sum[i / sums][i % sums] = resting[i % sums] = broadcast(zero);
  for (int64_t k = begin; k < begin + length; k++) {
    const scalar *x = b->on.x + b->columns[k] * b->ldx;
#if PREFETCH
    if (k <= b->last_ahead) {
      const scalar *soon = b->on.x + b->columns[k + AHEAD] * b->ldx;
      UNROLLED_FOR (int byte = 0; byte < sums * (int)sizeof(vector); byte += 64)
        __builtin_prefetch((const char *)soon + byte);
      __builtin_prefetch(soon + last + LANES - 1);
    }
#endif
    UNROLLED_FOR (int r = 0; r < rows; r++) {
      const vector value = broadcast(b->values[k + r * length]);
      UNROLLED_FOR (int s = 0; s < sums; s++) {
        const vector latest = accumulate(
            sum[r][s], value, load(x + SHIFTED * r * b->ldx + (s < sums - 1 ? s * LANES : last)));
        sum[r][s] = in_turn ? resting[s] : latest;
        resting[s] = latest;
      }
    }
  }
  UNROLLED_FOR (int r = 0; r < rows; r++) {
    scalar *y = b->on.y + (row + r) * b->ldy;
    UNROLLED_FOR (int s = 0; s < sums; s++)
      sum[r][s] = multiply_vectors(broadcast(b->on.alpha),
                                   in_turn ? add_vectors(sum[r][s], resting[s]) : sum[r][s]);
    if (b->on.reads_y)
      UNROLLED_FOR (int s = 0; s < sums; s++)
        sum[r][s] = accumulate(sum[r][s], broadcast(b->on.beta),
                               load(y + (s < sums - 1 ? s * LANES : last)));
    UNROLLED_FOR (int s = 0; s < sums; s++)
      store(y + (s < sums - 1 ? s * LANES : last), sum[r][s]);
  }
}

INLINE void multiply_pass(const struct block *b, int64_t row, int64_t end, int sums, int64_t last,
                          int in_turn) {
  while (row < end) {
#if ALIKE || SHIFTED
    /* The sums of a bundle must fit in the registers. */
    const int rows = BUNDLE * sums > 12 ? 2 : BUNDLE;
    int whole = row + rows <= end;
    UNROLLED_FOR (int r = 1; r < rows; r++)
      whole = whole && b->linked[row + r];
    if (whole) {
      multiply_bundle(b, row, rows, sums, last, 0);
      row += rows;
      continue;
    }
#endif
    multiply_bundle(b, row++, 1, sums, last, in_turn);
  }
}

/* This is for a block that is narrower than a vector. */
INLINE void multiply_narrow(const struct block *b, int64_t row, int64_t end, int64_t width) {
  const int in_turn = takes_turns(width);
  for (; row < end; row++)
    for (int64_t v = 0; v < width; v++) {
      scalar sum = zero, resting = zero;
      for (int64_t k = b->offsets[row] - b->base; k < b->offsets[row + 1] - b->base; k++) {
        const scalar latest = multiply_add(sum, b->values[k], b->on.x[b->columns[k] * b->ldx + v]);
        sum = in_turn ? resting : latest;
        resting = latest;
      }
      finish_row(&b->on, row * b->ldy + v, in_turn ? add(sum, resting) : sum);
    }
}

/* Only the last pass can overlap itself, so it is never left with less than a whole vector. Bit s
 * of SUMS_USED is set if some pass has s sums. */
INLINE void multiply_rows(struct block b, int64_t row, int64_t end, int64_t width) {
  const int in_turn = takes_turns(width);
  if (width < LANES)
    multiply_narrow(&b, row, end, width);
  while (width >= LANES) {
    const int64_t needed = (width + LANES - 1) / LANES,
                  sums = needed <= MOST_SUMS ? needed : MOST_SUMS - (needed == MOST_SUMS + 1),
                  last = (needed == sums ? width : sums * LANES) - LANES;
    UNROLLED_FOR (int s = 1; s <= MOST_SUMS; s++) {
      if (!(SUMS_USED >> s & 1) || s != sums)
        continue;
      if (TAKES_TURNS && (s - 1) * LANES < 8 && in_turn)
        multiply_pass(&b, row, end, s, s == 1 ? 0 : last, 1);
      else
        multiply_pass(&b, row, end, s, s == 1 ? 0 : last, 0);
    }
    b.on.x += last + LANES;
    b.on.y += last + LANES;
    width -= last + LANES;
  }
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  struct block b = {operands_of(layout, call),
                    call->ldx,
                    call->ldy,
                    layout->index_base,
                    layout->array[OFFSETS].data,
                    layout->array[COLUMNS].data,
                    layout->array[VALUES].data};
#if PREFETCH
  b.last_ahead = layout->entries - 1 - AHEAD;
#endif
#if ALIKE || SHIFTED || REPEATED
  b.linked = layout->array[LENGTHS].data;
#endif
  const int64_t vectors = VECTORS ? VECTORS : call->vectors;
  b.on.x -= b.base * b.ldx;
  for (int64_t row = part->first_row, end, end_row = part->end_row; row < end_row; row = end) {
#if REPEATED
    for (end = row + 1; end < end_row && b.linked[end] && b.ldx == vectors && b.ldy == vectors;)
      end++;
    multiply_rows(b, row, row + 1, (end - row) * vectors);
#else
    end = row + STRETCH_ROWS < end_row ? row + STRETCH_ROWS : end_row;
    multiply_rows(b, row, end, vectors);
#endif
  }
}
