/* ---- Traversal: merge path (Merrill and Garland, 2016) ----
 * Entries and the ends of rows, merged in order, are one list of items. A warp takes a tile of them
 * into shared memory, and each lane searches for the start of its own equal stretch. */

enum { TILE_ITEMS = WARP * TILE_DEPTH };

DEVICE void traverse(const layout &A, const call &on, int64_t block) {
  __shared__ scalar block_terms[BLOCK_WARPS][TILE_ITEMS];
  __shared__ int32_t block_ends[BLOCK_WARPS][TILE_ITEMS];
  scalar *terms = block_terms[threadIdx.x / WARP];
  int32_t *ends =
      block_ends[threadIdx.x / WARP]; /* the entries of the tile before each row's end */
  const int64_t index = thread_in(block) / WARP;
  if (2 * index >= A.fragments)
    return; /* The whole warp returns together. */

  const tile in = tile_at(A, index);
  const int64_t first_row = in.first_row, first_entry = index * TILE_ITEMS - first_row;
  const int items = (int)min((int64_t)TILE_ITEMS, A.rows + A.entries - index * TILE_ITEMS);
  const int rows = in.rows, entries = items - rows;
  offset_type own_ends[TILE_DEPTH];
  scalar own_terms[TILE_DEPTH];
  UNROLLED_FOR (int step = 0; step < TILE_DEPTH; step++) {
    const int i = step * WARP + this_lane();
    own_ends[step] =
        i < rows ? load_kept(array_of<offset_type>(A, OFFSETS) + first_row + i + 1) : 0;
  }
  load_terms<TILE_DEPTH, WARP>(own_terms, A, on, first_entry + this_lane(), first_entry + entries);
  UNROLLED_FOR (int step = 0; step < TILE_DEPTH; step++) {
    terms[step * WARP + this_lane()] = own_terms[step];
    ends[step * WARP + this_lane()] = (int32_t)(own_ends[step] - A.index_base - first_entry);
  }
  __syncwarp();

  const int start = this_lane() * TILE_DEPTH;
  int row = 0;
  for (int high = rows; row < high;) {
    int middle = (row + high) / 2;
    if (ends[middle] + middle < start)
      row = middle + 1;
    else
      high = middle;
  }
  scalar *sums = terms + entries; /* Each item that is not an entry is a row. */
  stretch own;
  for (int item = start; item < min(start + TILE_DEPTH, items); item++)
    if (row < rows && ends[row] + row == item)
      end_row(sums, own, row++);
    else
      own.tail = own.tail + terms[item - row];
  finish_tile<TILE_DEPTH>(A, on, in, sums, own);
}
