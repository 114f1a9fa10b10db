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

/* If X is too large for the caches, each row of it is prefetched this many entries before its
 * use. */
enum { AHEAD = 48 };

/* How sums get into Y. Short rows gain much if they need not be scaled, and so does a Y that is too
 * large for the caches if its old lines need not be fetched. */
enum ending { SCALED, STORED, STREAMED };

struct block {
  struct operands on;
  int64_t ldx, ldy, base;
  enum ending ending;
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
INLINE int takes_turns(int64_t vectors) { return TAKES_TURNS && vectors * sizeof(scalar) <= 64; }

/* An array of sums is kept in registers only if its loops are unrolled, and a compiler may try that
 * before it inlines. So these loops have constant bounds, and skip what is not in use. */
#define FOR_EACH_ROW(r)                                                                            \
  UNROLLED_FOR (int r = 0; r < BUNDLE; r++)                                                        \
    if (r < rows)
#define FOR_EACH_SUM(s)                                                                            \
  UNROLLED_FOR (int s = 0; s < MOST_SUMS; s++)                                                     \
    if (s < sums)

/* Where vector s of a pass begins. The last begins at element `last`, and so may overlap the one
 * before. Both then compute the same for the elements that they share. */
INLINE int64_t start_of(int s, int sums, int64_t last) { return s < sums - 1 ? s * LANES : last; }

/* Y is read before any of it is written, since the last two vectors may overlap. */
INLINE void finish_sums(const struct block *b, scalar *y, vector sum[MOST_SUMS], int sums,
                        int64_t last) {
  if (__builtin_expect(b->ending == SCALED, 0)) {
    FOR_EACH_SUM (s)
      sum[s] = multiply_vectors(broadcast(b->on.alpha), sum[s]);
    if (b->on.reads_y) {
      FOR_EACH_SUM (s)
        sum[s] = accumulate(sum[s], broadcast(b->on.beta), load(y + start_of(s, sums, last)));
    }
  }
#if STREAMED_STORES
  if (sums > 2 && b->ending == STREAMED) {
    FOR_EACH_SUM (s)
      stream(y + start_of(s, sums, last), sum[s]);
    return;
  }
#endif
  FOR_EACH_SUM (s)
    store(y + start_of(s, sums, last), sum[s]);
}

/* The row of X that entry k multiplies. */
INLINE const scalar *row_of_x(const struct block *b, int64_t k, int sums, int64_t last) {
#if PREFETCH
  if (k <= b->last_ahead) {
    const scalar *soon = b->on.x + b->columns[k + AHEAD] * b->ldx;
    FOR_EACH_SUM (s)
      if (s * sizeof(vector) % 64 == 0)
        __builtin_prefetch(soon + s * LANES);
    __builtin_prefetch(soon + last + LANES - 1);
  }
#else
  (void)sums, (void)last;
#endif
  return b->on.x + b->columns[k] * b->ldx;
}

/* Adds the term of entry k to the sums of its row. */
INLINE void add_term(const struct block *b, int64_t k, vector sum[MOST_SUMS], int sums,
                     int64_t last) {
  const scalar *x = row_of_x(b, k, sums, last);
  const vector value = broadcast(b->values[k]);
  FOR_EACH_SUM (s)
    sum[s] = accumulate(sum[s], value, load(x + start_of(s, sums, last)));
}

/* One pass over one row, which has the entries from k to before `end`. */
INLINE void multiply_row(const struct block *b, int64_t k, int64_t end, scalar *y, int sums,
                         int64_t last) {
  vector sum[MOST_SUMS];
  FOR_EACH_SUM (s)
    sum[s] = broadcast(zero);
  for (; k < end; k++)
    add_term(b, k, sum, sums, last);
  finish_sums(b, y, sum, sums, last);
}

/* The same, with the terms going to two sums in turn. */
INLINE void multiply_row_in_turn(const struct block *b, int64_t k, int64_t end, scalar *y, int sums,
                                 int64_t last) {
  vector even[MOST_SUMS], odd[MOST_SUMS];
  FOR_EACH_SUM (s)
    even[s] = odd[s] = broadcast(zero);
  for (; k < end - 1; k += 2) {
    add_term(b, k, even, sums, last);
    add_term(b, k + 1, odd, sums, last);
  }
  if (k < end)
    add_term(b, k, even, sums, last);
  FOR_EACH_SUM (s)
    even[s] = add_vectors(even[s], odd[s]);
  finish_sums(b, y, even, sums, last);
}

#if ALIKE || SHIFTED
enum { BUNDLES_AHEAD = 4 };

/* One pass over a bundle of linked rows. */
INLINE void multiply_bundle(const struct block *b, int64_t begin, int64_t length, scalar *y,
                            int rows, int sums, int64_t last) {
  vector sum[BUNDLE][MOST_SUMS];
  UNROLLED_FOR (int i = 0; i < BUNDLE * MOST_SUMS; i++)
    sum[i / MOST_SUMS][i % MOST_SUMS] = broadcast(zero);
  for (int64_t k = begin; k < begin + length; k++) {
    const scalar *x = row_of_x(b, k, sums, last);
    /* The core's prefetcher cannot follow several short rows that are read at once. */
    fetch_ahead(b->values + begin + (k - begin + length) * rows);
    __builtin_prefetch(b->columns + k + BUNDLES_AHEAD * rows * length);
    FOR_EACH_SUM (s)
      FOR_EACH_ROW (r)
        sum[r][s] = accumulate(sum[r][s], broadcast(b->values[k + r * length]),
                               load(x + SHIFTED * r * b->ldx + start_of(s, sums, last)));
  }
  FOR_EACH_ROW (r)
    finish_sums(b, y + r * b->ldy, sum[r], sums, last);
}
#endif

INLINE void multiply_pass(const struct block *b, int64_t row, int64_t end, int sums, int64_t last,
                          int64_t vectors) {
  last = sums == 1 ? 0 : last;
  scalar *y = b->on.y + row * b->ldy;
  int64_t k = b->offsets[row] - b->base;
#if TAKES_TURNS
  if (takes_turns(sums * LANES) && takes_turns(vectors))
    for (; row < end; row++, y += b->ldy) {
      const int64_t next = b->offsets[row + 1] - b->base;
      multiply_row_in_turn(b, k, next, y, sums, last);
      k = next;
    }
#else
  (void)vectors;
#endif
  for (; row < end; row++, y += b->ldy) {
    const int64_t next = b->offsets[row + 1] - b->base;
#if ALIKE || SHIFTED
    /* The sums of a bundle must fit in the registers. */
    const int rows = BUNDLE * sums > 12 ? 2 : BUNDLE;
    int whole = row + rows <= end;
    FOR_EACH_ROW (r)
      whole = whole && (r == 0 || b->linked[row + r]);
    if (whole) {
      multiply_bundle(b, k, next - k, y, rows, sums, last);
      k += rows * (next - k);
      row += rows - 1;
      y += (rows - 1) * b->ldy;
      continue;
    }
#endif
    multiply_row(b, k, next, y, sums, last);
    k = next;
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

/* Only the last pass can overlap itself, so it is never left with less than a whole vector. */
INLINE void multiply_rows(struct block b, int64_t row, int64_t end, int64_t vectors) {
  if (vectors < LANES)
    multiply_narrow(&b, row, end, vectors);
  for (int64_t width = vectors; width >= LANES;) {
    const int64_t needed = (width + LANES - 1) / LANES,
                  sums = needed <= MOST_SUMS ? needed : MOST_SUMS - (needed == MOST_SUMS + 1),
                  last = (needed == sums ? width : sums * LANES) - LANES;
    /* Each number of sums gets code of its own, if its bit is set in SUMS_USED. */
#define PASS(n)                                                                                    \
  if (SUMS_USED >> (n) & 1 && sums == (n))                                                         \
  multiply_pass(&b, row, end, n, last, vectors)
    /* clang-format off */
    PASS(1); PASS(2); PASS(3); PASS(4); PASS(5); PASS(6); PASS(7); PASS(8);
    /* clang-format on */
#undef PASS
    b.on.x += last + LANES;
    b.on.y += last + LANES;
    width -= last + LANES;
  }
}

INLINE enum ending ending_of(const struct call *call, int64_t vectors) {
  if (COMPLEX || call->alpha[0] != 1 || call->beta[0] != 0)
    return SCALED;
  const int64_t strides = (call->ldy | vectors) * (int64_t)sizeof(scalar);
  return STREAMED_STORES && !call->rereads_y && ((__INTPTR_TYPE__)call->y | strides) % 16 == 0
             ? STREAMED
             : STORED;
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  const int64_t vectors = VECTORS ? VECTORS : call->vectors;
  struct block b = {operands_of(layout, call),
                    call->ldx,
                    call->ldy,
                    layout->index_base,
                    ending_of(call, vectors),
                    layout->array[OFFSETS].data,
                    layout->array[COLUMNS].data,
                    layout->array[VALUES].data};
#if PREFETCH
  b.last_ahead = layout->entries - 1 - AHEAD;
#endif
#if ALIKE || SHIFTED || REPEATED
  b.linked = layout->array[LENGTHS].data;
#endif
  b.on.x -= b.base * b.ldx;
  for (int64_t row = part->first_row, end, end_row = part->end_row; row < end_row; row = end) {
#if REPEATED
    for (end = row + 1; end < end_row && b.linked[end] && b.ldx == vectors && b.ldy == vectors;)
      end++;
    multiply_rows(b, row, row + 1, (end - row) * vectors);
#else
    /* If there are several passes, each bundle has them all before the next. X and Y are then read
     * in long pieces, which the core's prefetcher can follow. */
    end = vectors > MOST_SUMS * LANES ? row + 1 : end_row;
#if ALIKE || SHIFTED
    while (end < end_row && end < row + BUNDLE && b.linked[end])
      end++;
#endif
    multiply_rows(b, row, end, vectors);
#endif
  }
#if STREAMED_STORES
  if (b.ending == STREAMED)
    end_streaming();
#endif
}
