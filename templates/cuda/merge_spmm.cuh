/* ---- Traversal: merge path, for a block of row-major vectors (SpMM) ----
 * A thread takes one tile of TILE_ITEMS for one vector. Its neighbours have the next vectors, so
 * they read the same entry, and one stretch of a row of X. */

KERNEL multiply(const layout A, const call on) {
  const int64_t tile = this_thread() / VECTORS;
  const int vector = this_thread() % VECTORS;
  if (2 * tile >= A.fragments)
    return;
  const int64_t first_row = first_row_of_tile(A, tile), last_row = first_row_of_tile(A, tile + 1);
  const int64_t end = min((tile + 1) * TILE_ITEMS, A.rows + A.entries) - last_row;
  int64_t begin = tile * TILE_ITEMS - first_row;
  scalar head = scalar_of(0), *fragments = (scalar *)on.fragments + 2 * tile * VECTORS + vector;
  for (int64_t row = first_row; row < last_row; row++) {
    const int64_t next = row_begin(A, row + 1);
    const scalar sum = sum_terms<1>(A, on, begin, next, vector);
    if (row == first_row && continues_row(A, tile))
      head = sum;
    else
      finish_row(on, row, sum, vector);
    begin = next;
  }
  fragments[0] = head;
  fragments[VECTORS] = sum_terms<1>(A, on, begin, end, vector);
}
