/* ---- Traversal: CSR5 (Liu and Vinter, 2015) ----
 * A warp takes a tile of entries, stored transposed, so that each lane walks consecutive entries
 * while the warp reads consecutive words. In STEPS a tile is a descriptor for each lane, and then
 * the columns. A descriptor flags the entries that end a row, and counts in its upper half the rows
 * that earlier lanes end. Only rows with entries are counted. If there are empty rows, ORDERING
 * lists the rows with entries and then the empty ones, and the blocks after the last tile write y
 * for the empty ones. */

enum { TILE_ENTRIES = WARP * TILE_DEPTH };

DEVICE void traverse(const layout &A, const call &on, int64_t block) {
  __shared__ scalar block_sums[BLOCK_WARPS][TILE_ENTRIES];
  const int64_t index = thread_in(block) / WARP, tiles = A.fragments / 2;

  if (index >= tiles) {
#if EMPTY_ROWS
    const int64_t empty = first_row_of_tile(A, tiles) + thread_in(block) - tiles * WARP;
    if (empty < A.rows)
      finish_row(on, row_of(A, empty), scalar_of(0));
#endif
    return;
  }
  const tile in = tile_at(A, index);
  const int32_t *words = array_of<int32_t>(A, STEPS) + index * (WARP + TILE_ENTRIES) + this_lane();
  const uint32_t descriptor = load_once(words);
  int row = descriptor >> COUNT_BIT;
  int32_t column[TILE_DEPTH];
  scalar value[TILE_DEPTH], x[TILE_DEPTH];
  UNROLLED_FOR (int i = 0; i < TILE_DEPTH; i++)
    column[i] = load_once(words + (1 + i) * WARP);
  UNROLLED_FOR (int i = 0; i < TILE_DEPTH; i++) {
#if BY_ROW
    const int64_t rank = in.first_row + row + __popc(descriptor & ((1U << i) - 1));
    value[i] = column[i] >= 0 ? load_value(A, row_of(A, rank), 0) : scalar_of(0);
#else
    value[i] = load_value(A, 0, index * TILE_ENTRIES + i * WARP + this_lane());
#endif
  }
  UNROLLED_FOR (int i = 0; i < TILE_DEPTH; i++)
    x[i] = load_x(on, column[i], column[i] >= 0);
  scalar *sums = block_sums[threadIdx.x / WARP];
  stretch own;
  UNROLLED_FOR (int i = 0; i < TILE_DEPTH; i++) {
    own.tail = own.tail + times(value[i], x[i]);
    if (descriptor >> i & 1)
      end_row(sums, own, row++);
  }
  finish_tile<TILE_DEPTH>(A, on, in, sums, own);
}
