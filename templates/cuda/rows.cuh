/* ---- Traversal: LANES threads for each row and vector ----
 * The first blocks each take a fragment of a row that is too long for that. */

DEVICE void traverse(const layout &A, const call &on, int64_t block) {
#if LANES > 1
  if (block < A.fragments) {
    const part *fragment = array_of<part>(A, PARTS) + block;
    scalar sum = add_block(
        sum_terms<BLOCK_THREADS>(A, on, fragment->first_entry + threadIdx.x, fragment->end_entry));
    if (threadIdx.x == 0)
      ((scalar *)on.fragments)[block] = sum;
    return;
  }
#endif
  const int64_t thread = thread_in(block) - A.fragments * BLOCK_THREADS,
                row = thread / (LANES * VECTORS);
  const int lane = threadIdx.x % LANES, vector = thread / LANES % VECTORS;
  const int64_t begin = row < A.rows ? row_begin(A, row) : 0,
                end = row < A.rows ? row_begin(A, row + 1) : 0;
/* Threads with nothing to do must still reach the shuffles. */
#if LANES > 1
  const bool ours = row < A.rows && end - begin <= LANES * MOST_ROW_STEPS;
#else
  const bool ours = row < A.rows;
#endif
  scalar sum = add_lanes<LANES>(sum_terms<LANES>(A, on, begin + lane, ours ? end : begin, vector));
  if (ours && lane == 0)
    finish_row(on, row, sum, vector);
}
