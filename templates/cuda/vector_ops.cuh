/* ---- The kernels for all vector operations ---- */

DEVICE sums add_sums(sums a, sums b) { return {a.re + b.re, a.im + b.im, a.size + b.size}; }

/* Writes the total over a block, which is added up in a fixed order. */
DEVICE void store_block_total(sums *total, sums own) {
  __shared__ sums of_warps[BLOCK_WARPS];
  UNROLLED_FOR (int distance = WARP / 2; distance > 0; distance /= 2) {
    const int other = this_lane() ^ distance;
    own =
        add_sums(own, {__shfl_sync(ALL_LANES, own.re, other), __shfl_sync(ALL_LANES, own.im, other),
                       __shfl_sync(ALL_LANES, own.size, other)});
  }
  if (this_lane() == 0)
    of_warps[threadIdx.x / WARP] = own;
  __syncthreads();
  if (threadIdx.x > 0)
    return;
  for (int warp = 1; warp < BLOCK_WARPS; warp++)
    own = add_sums(own, of_warps[warp]);
  *total = own;
}

/* Each kind gets a loop of its own. */
template <int KIND> DEVICE sums run_kind(const vector_op &on) {
  sums own = {0, 0, 0};
  if constexpr (KIND + 1 < VECTOR_OP_KINDS)
    if (on.kind != KIND)
      return run_kind<KIND + 1>(on);
  ROLLED_FOR (int64_t i = thread_in(blockIdx.x); i < on.length;
              i += (int64_t)gridDim.x * BLOCK_THREADS)
    own = add_sums(own, vector_op_element(&on, KIND, on.d != nullptr, on.z != nullptr, i));
  return own;
}

/* `of_blocks` is null if no sums are wanted. */
KERNEL run_vector_op(const vector_op on, sums *of_blocks) {
  const sums own = run_kind<0>(on);
  if (of_blocks)
    store_block_total(of_blocks + blockIdx.x, own);
}

/* One block adds up the sums of all the blocks, and leaves the total in the place of the first. */
KERNEL add_blocks(sums *of_blocks, const int64_t blocks) {
  sums own = {0, 0, 0};
  UNROLLED_FOR (int first = 0; first < MOST_VECTOR_BLOCKS; first += BLOCK_THREADS)
    own = add_sums(own, first + threadIdx.x < blocks ? of_blocks[first + threadIdx.x] : sums{});
  store_block_total(of_blocks, own);
}
