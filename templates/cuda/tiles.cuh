/* ---- Tiles, which hold equal work and take no notice of where rows end ----
 * TILES holds twice the number of each tile's first row, plus one if that row began earlier. The
 * tile's share of such a row goes to fragment 2 * tile. The terms after the last row that ends in
 * the tile go to fragment 2 * tile + 1. */

struct tile {
  int64_t index, first_row;
  int rows; /* that end in it */
  bool continues;
};

DEVICE int64_t first_row_of_tile(const layout &A, int64_t index) {
  return load_kept(array_of<uint32_t>(A, TILES) + index) / 2;
}

DEVICE tile tile_at(const layout &A, int64_t index) {
  const uint32_t *words = array_of<uint32_t>(A, TILES) + index;
  const uint32_t own = load_kept(words), next = load_kept(words + 1);
  return {index, own / 2, (int)(next / 2 - own / 2), own % 2 != 0};
}

#if EMPTY_ROWS
/* csr5 counts only the rows that have entries. */
DEVICE int32_t row_of(const layout &A, int64_t rank) {
  return load_kept(array_of<int32_t>(A, ORDERING) + rank);
}
#else
DEVICE int32_t row_of(const layout &, int64_t rank) { return (int32_t)rank; }
#endif

/* What a lane keeps as it walks its stretch of a tile. `row` is the first row that ended in the
 * stretch, counted from the tile's first, or -1; and `head` is the lane's share of it. `tail` is
 * the sum of the terms after the last row that ended. */
struct stretch {
  int row = -1;
  scalar head = scalar_of(0), tail = scalar_of(0);
};

/* `sums` is shared memory, with an element for each row that ends in the tile. */
DEVICE void end_row(scalar *sums, stretch &own, int row) {
  if (own.row >= 0) {
    sums[row] = own.tail;
  } else {
    own.row = row;
    own.head = own.tail;
  }
  own.tail = scalar_of(0);
}

/* A segmented sum: each head receives the tails before it, back to the last lane that ended a row.
 * The last lane returns the sum of the terms after the tile's last row. */
DEVICE scalar join_stretches(scalar *sums, stretch own) {
  const int lane = this_lane();
  const unsigned before = __ballot_sync(ALL_LANES, own.row >= 0) & ((1U << lane) - 1);
  const int first = own.row >= 0 ? lane : 31 - __clz(before | 1);
  UNROLLED_FOR (int distance = 1; distance < WARP; distance *= 2) {
    scalar earlier = from_lane(own.tail, (lane - distance) & (WARP - 1));
    if (lane - distance >= first)
      own.tail = earlier + own.tail;
  }
  const scalar carried = from_lane(own.tail, (lane - 1) & (WARP - 1));
  if (own.row >= 0)
    sums[own.row] = lane ? carried + own.head : own.head;
  return own.tail;
}

/* Joins the stretches, and then writes the tile's rows of y with consecutive lanes at consecutive
 * rows. No lane ends more than DEPTH rows. */
template <int DEPTH>
DEVICE void finish_tile(const layout &A, const call &on, tile in, scalar *sums, stretch own) {
  int32_t row[DEPTH];
  UNROLLED_FOR (int step = 0; step < DEPTH; step++) {
    const int i = step * WARP + this_lane();
    row[step] = i >= in.continues && i < in.rows ? row_of(A, in.first_row + i) : -1;
  }
  const scalar rest = join_stretches(sums, own);
  __syncwarp();
  scalar sum[DEPTH];
  UNROLLED_FOR (int step = 0; step < DEPTH; step++)
    sum[step] = row[step] >= 0 ? sums[step * WARP + this_lane()] : scalar_of(0);
  finish_rows<DEPTH>(on, row, sum);
  if (this_lane() == WARP - 1) {
    ((scalar *)on.fragments)[2 * in.index] = in.rows ? sums[0] : scalar_of(0);
    ((scalar *)on.fragments)[2 * in.index + 1] = rest;
  }
}
