/* ---- Traversal: merge path (Merrill and Garland, 2016) ----
 * Entries and the ends of rows, merged in order, are one list of items. A warp takes a tile of them
 * into shared memory, and each lane searches for the start of its own equal stretch. */

enum { TILE_ITEMS = WARP * MERGE_DEPTH };

KERNEL multiply(const layout A, const call on) {
  __shared__ scalar block_terms[BLOCK_WARPS][TILE_ITEMS];
  __shared__ int32_t block_ends[BLOCK_WARPS][TILE_ITEMS];
  scalar *terms = block_terms[threadIdx.x / WARP];
  int32_t *ends =
      block_ends[threadIdx.x / WARP]; /* the entries of the tile before each row's end */
  const int64_t tile = this_thread() / WARP;
  if (2 * tile >= A.fragments)
    return; /* The whole warp returns together. */

  const int64_t first_row = first_row_of_tile(A, tile), first_entry = tile * TILE_ITEMS - first_row;
  const int items = (int)min((int64_t)TILE_ITEMS, A.rows + A.entries - tile * TILE_ITEMS);
  const int rows = (int)(first_row_of_tile(A, tile + 1) - first_row), entries = items - rows;
  UNROLLED_FOR (int step = 0; step < MERGE_DEPTH; step++) {
    int i = step * WARP + this_lane();
    if (i < entries)
      terms[i] = term<false>(A, on, first_entry + i);
    if (i < rows)
      ends[i] = (int32_t)(row_begin(A, first_row + i + 1) - first_entry);
  }
  __syncwarp();

  const int start = this_lane() * MERGE_DEPTH;
  int row = 0;
  for (int high = rows; row < high;) {
    int middle = (row + high) / 2;
    if (ends[middle] + middle < start)
      row = middle + 1;
    else
      high = middle;
  }
  stretch own;
  for (int item = start; item < min(start + MERGE_DEPTH, items); item++)
    if (row < rows && ends[row] + row == item)
      end_row(on, own, first_row + row++);
    else
      own.tail = own.tail + terms[item - row];
  join_stretches(A, on, tile, own);
}
