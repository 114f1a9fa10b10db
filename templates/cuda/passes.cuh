/* ---- What the passes need in order to be compiled for a GPU ---- */

DEVICE sums add_sums(sums a, sums b) { return {a.re + b.re, a.im + b.im, a.size + b.size}; }

/* The total over a block, in its first thread. It is added up in a fixed order. A barrier must come
 * between two calls. */
DEVICE sums block_total(sums own) {
  __shared__ double re[BLOCK_THREADS], im[COMPLEX ? BLOCK_THREADS : 1], size[BLOCK_THREADS];
  re[threadIdx.x] = own.re;
  size[threadIdx.x] = own.size;
  if (COMPLEX)
    im[threadIdx.x] = own.im;
  __syncthreads();
  if (threadIdx.x >= WARP)
    return own;
  ROLLED_FOR (int other = threadIdx.x + WARP; other < BLOCK_THREADS; other += WARP)
    own = add_sums(own, {re[other], COMPLEX ? im[other] : 0, size[other]});
  ROLLED_FOR (int distance = WARP / 2; distance > 0; distance /= 2) {
    const int other = this_lane() ^ distance;
    own = add_sums(own, {__shfl_sync(ALL_LANES, own.re, other),
                         COMPLEX ? __shfl_sync(ALL_LANES, own.im, other) : 0,
                         __shfl_sync(ALL_LANES, own.size, other)});
  }
  return own;
}

/* Returns true in one thread of the grid, where `own` is then the total over all. The block that
 * finishes last adds up the blocks' sums in their order, so the bits do not depend on which it is.
 */
DEVICE bool grid_total(sums &own, block_sums *blocks) {
  __shared__ bool is_last;
  own = block_total(own);
  if (gridDim.x == 1)
    return threadIdx.x == 0;
  if (threadIdx.x == 0) {
    blocks->of_block[blockIdx.x] = own;
    __threadfence();
    is_last = atomicInc(&blocks->arrived, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last)
    return false;
  own = no_sums();
  UNROLLED_FOR (int first = 0; first < MOST_VECTOR_BLOCKS; first += BLOCK_THREADS) {
    const sums *other = blocks->of_block + min(first + threadIdx.x, gridDim.x - 1);
    const sums loaded = {__ldcg(&other->re), __ldcg(&other->im), __ldcg(&other->size)};
    own = add_sums(own, first + threadIdx.x < gridDim.x ? loaded : no_sums());
  }
  own = block_total(own);
  return threadIdx.x == 0;
}

/* The body of each pass's kernel. Every thread has called `begin` before one calls `end`. */
template <typename Operands, sums (*at)(const Operands *, int64_t), int (*begin)(void *),
          void (*end)(const void *, sums)>
DEVICE void run_pass(Operands on, const pass_frame &frame) {
  sums own = no_sums();
  if (!begin(&on))
    return;
  ROLLED_FOR (int64_t i = thread_in(blockIdx.x); i < frame.length;
              i += (int64_t)gridDim.x * BLOCK_THREADS)
    own = add_sums(own, at(&on, i));
  if (!frame.blocks || !grid_total(own, frame.blocks))
    return;
  if (frame.mailbox)
    *(sums *)frame.mailbox = own;
  else
    end(&on, own);
}
