/* ---- Traversal: merge path, for a block of row-major vectors (SpMM) ----
 * A thread takes one tile of TILE_ITEMS for one vector. Its neighbours have the next vectors, so
 * they read the same entry, and one stretch of a row of X. */

DEVICE void traverse(const layout &A, const call &on, int64_t block) {
  const int64_t index = thread_in(block) / VECTORS;
  const int vector = thread_in(block) % VECTORS;
  if (2 * index >= A.fragments)
    return;
  const tile in = tile_at(A, index);
  const int64_t first_row = in.first_row, last_row = first_row + in.rows;
  const int64_t end = min((index + 1) * TILE_ITEMS, A.rows + A.entries) - last_row;
  int64_t begin = index * TILE_ITEMS - first_row;
  scalar head = scalar_of(0), *fragments = (scalar *)on.fragments + 2 * index * VECTORS + vector;
  /* The last turn is for the terms of a row that ends in a later tile. */
  ROLLED_FOR (int64_t row = first_row; row <= last_row; row++) {
    const int64_t next = row < last_row ? row_begin(A, row + 1) : end;
    const scalar sum = sum_terms<1>(A, on, begin, next, vector);
    if (row == last_row)
      fragments[VECTORS] = sum;
    else if (row == first_row && in.continues)
      head = sum;
    else
      finish_row(on, row, sum, vector);
    begin = next;
  }
  fragments[0] = head;
}
