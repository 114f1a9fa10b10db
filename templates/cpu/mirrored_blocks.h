/* ---- The kernel: square blocks of a symmetric matrix, most of which stand for two ----
 * For each row of blocks, STEPS holds two lists, each a count and then the blocks' first columns.
 * The blocks of the second list lie left of the diagonal and inside the part, and each also stands
 * for its mirror image. That adds to rows of y which the part has finished, and which no other part
 * touches. A block's slots go row by row, and lanes past its side are computed but never used. */

enum { SIDE = BLOCK_ROWS, BLOCK_SLOTS = SIDE * SIDE };

/* These touch only one node's elements, since the next may be another thread's or past the end. */
INLINE vector load_node(const scalar *from) {
  vector v;
  FOR_EACH_PACKET (p) {
    real r[WIDTH];
    UNROLLED_FOR (int i = 0; i < WIDTH; i++)
      r[i] = p * WIDTH + i < SIDE ? from[p * WIDTH + i] : 0;
    v.packet[p] = packet_of(r);
  }
  return v;
}

INLINE void store_node(scalar *to, vector v) {
  typedef real pair __attribute__((vector_size(2 * sizeof(real)), aligned(1), may_alias));
  UNROLLED_FOR (int i = 0; i + 1 < SIDE; i += 2)
    *(pair *)(to + i) = (pair){lane_of(v, i), lane_of(v, i + 1)};
#if BLOCK_ROWS == 3 || BLOCK_ROWS == 5
  to[SIDE - 1] = lane_of(v, SIDE - 1);
#endif
}

struct block_list {
  const int32_t *columns;
  int64_t count;
  struct value_cursor values;
  const uint8_t *masks; /* one for each row of each block */
};

/* Adds each row of the blocks, times x, to its own vector of `sums`. If `own` is given, it holds
 * the elements of x for these rows, and the mirror images are added to y. */
INLINE void add_blocks(const struct operands *on, struct block_list *list, vector sums[SIDE],
                       const vector *own, int careful) {
  for (int64_t block = 0; block < list->count; block++) {
    const int64_t column = list->columns[block];
    const stored *values = next_unit(&list->values, BLOCK_SLOTS);
    /* A whole register of x may be read from left of the diagonal. */
    const vector x = own ? load(on->x + column) : load_node(on->x + column);
    vector image = broadcast(zero);
    UNROLLED_FOR (int i = 0; i < SIDE; i++) {
      const vector row = load_values(on, values + i * SIDE);
      const unsigned mask = careful ? list->masks[block * SIDE + i] : 0;
      sums[i] = careful ? accumulate_where(mask, sums[i], row, x) : accumulate(sums[i], row, x);
      if (own)
        image =
            careful ? accumulate_where(mask, image, row, own[i]) : accumulate(image, row, own[i]);
    }
    if (own)
      store_node(on->y + column,
                 accumulate(load_node(on->y + column), broadcast(on->alpha), image));
  }
  list->masks += list->count * SIDE;
  list->columns += list->count;
}

/* Takes one row of blocks from `list`, and returns the sum of its rows' totals. */
INLINE scalar sum_row(const struct operands *on, struct block_list *list, int64_t row,
                      scalar totals[SIDE], int mirrors, int careful) {
  vector sums[SIDE], own[SIDE];
  UNROLLED_FOR (int i = 0; i < SIDE; i++) {
    sums[i] = broadcast(zero);
    own[i] = broadcast(on->x[row + i]);
  }
  list->count = *list->columns++;
  add_blocks(on, list, sums, 0, careful);
  list->count = *list->columns++;
  add_blocks(on, list, sums, mirrors ? own : 0, careful);
  scalar all = zero;
  UNROLLED_FOR (int i = 0; i < SIDE; i++) {
    totals[i] = lane_of(sums[i], 0);
    UNROLLED_FOR (int j = 1; j < SIDE; j++)
      totals[i] += lane_of(sums[i], j);
    all += totals[i];
  }
  return all;
}

/* Padding holds zero, so the masks are needed only if it would be multiplied by an Inf or NaN. */
APART void sum_row_carefully(struct operands on, struct block_list *list, int64_t row,
                             scalar totals[SIDE], int mirrors) {
  sum_row(&on, list, row, totals, mirrors, 1);
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  const struct operands on = operands_of(layout, call);
  struct block_list list = {(const int32_t *)layout->array[STEPS].data + part->steps_at / 4, 0,
                            values_from(layout, part->values_at, BLOCK_SLOTS),
                            (const uint8_t *)layout->array[MASKS].data + part->values_at / SIDE};
  for (int64_t row = part->first_row, end_row = part->end_row; row < end_row; row += SIDE) {
    scalar totals[SIDE], own = zero;
    UNROLLED_FOR (int i = 0; i < SIDE; i++)
      own += on.x[row + i];
#if PREFETCH
    __builtin_prefetch(list.columns + 128);
#endif
    const int is_finite = own - own == 0;
    const struct block_list start = list;
    if (__builtin_expect(!is_finite || __builtin_isnan(sum_row(&on, &list, row, totals, 1, 0)),
                         0)) {
      struct block_list again = start;
      scalar careful[SIDE];
      sum_row_carefully(on, &again, row, careful, !is_finite);
      list = again;
      UNROLLED_FOR (int i = 0; i < SIDE; i++)
        totals[i] = careful[i];
    }
    /* The next rows soon load these, which is quick only if they were stored in the same pieces. */
    const vector sum = multiply_vectors(broadcast(on.alpha), load_node(totals));
    store_node(on.y + row,
               on.reads_y ? accumulate(sum, broadcast(on.beta), load_node(on.y + row)) : sum);
  }
}
