/* ---- What the passes need in order to be compiled for a GPU ---- */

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

/* The body of each pass's kernel. `of_blocks` is null if no sums are wanted. */
template <typename Operands, sums (*at)(const Operands *, int64_t)>
DEVICE void run_pass(const Operands &on, int64_t length, sums *of_blocks) {
  sums own = no_sums();
  ROLLED_FOR (int64_t i = thread_in(blockIdx.x); i < length;
              i += (int64_t)gridDim.x * BLOCK_THREADS)
    own = add_sums(own, at(&on, i));
  if (of_blocks)
    store_block_total(of_blocks + blockIdx.x, own);
}

/* One block adds up the sums of all the blocks, and leaves the total in the place of the first. */
KERNEL add_blocks(sums *of_blocks, const int64_t blocks) {
  sums own = no_sums();
  UNROLLED_FOR (int first = 0; first < MOST_VECTOR_BLOCKS; first += BLOCK_THREADS)
    own = add_sums(own, first + threadIdx.x < blocks ? of_blocks[first + threadIdx.x] : sums{});
  store_block_total(of_blocks, own);
}
