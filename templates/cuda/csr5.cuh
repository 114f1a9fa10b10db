/* ---- Traversal: CSR5 (Liu and Vinter, 2015) ----
 * A warp takes a tile of entries, stored transposed, so that each lane walks consecutive entries
 * while the warp reads consecutive words. In STEPS a tile is a descriptor for each lane, and then
 * the columns. A descriptor flags the entries that end a row, and counts in its upper half the rows
 * that earlier lanes end. Only rows with entries are counted. If there are empty rows, ORDER lists
 * the rows with entries and then the empty ones, and the blocks after the last tile write y for the
 * empty ones. */

enum { TILE_ENTRIES = WARP * CSR5_DEPTH, BATCH = 8 };

#if EMPTY_ROWS
DEVICE int64_t row_of(const layout &A, int64_t rank) {
  return load_kept(array_of<int32_t>(A, ORDER) + rank);
}
#else
DEVICE int64_t row_of(const layout &, int64_t rank) { return rank; }
#endif

KERNEL multiply(const layout A, const call on) {
  const int64_t tile = this_thread() / WARP, tiles = A.fragments / 2;

  if (tile >= tiles) {
#if EMPTY_ROWS
    const int64_t empty = first_row_of_tile(A, tiles) + this_thread() - tiles * WARP;
    if (empty < A.rows)
      finish_row(on, row_of(A, empty), scalar_of(0));
#endif
    return;
  }
  const int32_t *words = array_of<int32_t>(A, STEPS) + tile * (WARP + TILE_ENTRIES) + this_lane();
  const uint32_t descriptor = load_once(words);
  int64_t rank = first_row_of_tile(A, tile) + (descriptor >> CSR5_DEPTH);
  stretch own;
  for (int first = 0; first < CSR5_DEPTH; first += BATCH) {
    /* All the loads of a batch are in flight together. */
    scalar terms[BATCH];
    UNROLLED_FOR (int i = 0; i < BATCH; i++) {
      const int32_t column = load_once(words + (1 + first + i) * WARP);
      terms[i] = load_value(A, tile * TILE_ENTRIES + (first + i) * WARP + this_lane()) *
                 load_x(on, column, column >= 0);
    }
    UNROLLED_FOR (int i = 0; i < BATCH; i++) {
#if BY_ROW
      terms[i] = load_value_in(A, row_of(A, rank), 0) * terms[i];
#endif
      own.tail = own.tail + terms[i];
      if (descriptor >> (first + i) & 1) {
        end_row(on, own, row_of(A, rank));
        rank++;
      }
    }
  }
  join_stretches(A, on, tile, own);
}
