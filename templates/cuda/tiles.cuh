/* ---- Prelude: tiles, which hold equal work and take no notice of where rows end ----
 * TILES holds twice the number of each tile's first row, plus one if that row began earlier. The
 * tile's share of such a row goes to fragment 2 * tile. The terms after the last row that ends in
 * the tile go to fragment 2 * tile + 1. */

DEVICE int64_t first_row_of_tile(const layout &A, int64_t tile) {
  return load_kept(array_of<uint32_t>(A, TILES) + tile) / 2;
}
DEVICE bool continues_row(const layout &A, int64_t tile) {
  return load_kept(array_of<uint32_t>(A, TILES) + tile) % 2;
}

/* The partial sums that a lane cannot write to y by itself. `row` is the first row that ended in
 * the lane's stretch of the tile, or -1, and `head` is the lane's share of it. `tail` is the sum of
 * the terms after the last row that ended. */
struct stretch {
  int64_t row = -1;
  scalar head = scalar_of(0), tail = scalar_of(0);
};

DEVICE void end_row(const call &on, stretch &own, int64_t row) {
  if (own.row >= 0) {
    finish_row(on, row, own.tail);
  } else {
    own.row = row;
    own.head = own.tail;
  }
  own.tail = scalar_of(0);
}

/* A segmented sum: each head receives the tails before it, back to the last lane that ended a row.
 */
DEVICE void join_stretches(const layout &A, const call &on, int64_t tile, stretch own) {
  const int lane = this_lane();
  const unsigned enders = __ballot_sync(ALL_LANES, own.row >= 0),
                 before = enders & ((1U << lane) - 1);
  const int first = own.row >= 0 ? lane : 31 - __clz(before | 1);
  UNROLLED_FOR (int distance = 1; distance < WARP; distance *= 2) {
    scalar earlier = from_lane(own.tail, (lane - distance) & (WARP - 1));
    if (lane - distance >= first)
      own.tail = earlier + own.tail;
  }
  const scalar carried = from_lane(own.tail, (lane - 1) & (WARP - 1)),
               sum = lane ? carried + own.head : own.head;
  scalar *fragments = (scalar *)on.fragments + 2 * tile;
  if (own.row >= 0 && !before && continues_row(A, tile))
    fragments[0] = sum;
  else if (own.row >= 0)
    finish_row(on, own.row, sum);
  if (lane == WARP - 1)
    fragments[1] = own.tail;
  if (lane == WARP - 1 && !enders)
    fragments[0] = scalar_of(0);
}
