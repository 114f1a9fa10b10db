/* ---- The kernel for all vector operations. The host adds up the warps' sums, in order ---- */

KERNEL run_vector_op(const vector_op on, sums *of_warps) {
  sums own = {0, 0, 0};
  for (int64_t i = this_thread(); i < on.length; i += (int64_t)gridDim.x * BLOCK_THREADS) {
    const sums one = vector_op_element(&on, on.kind, on.d != nullptr, on.z != nullptr, i);
    own = {own.re + one.re, own.im + one.im, own.size + one.size};
  }
  UNROLLED_FOR (int distance = WARP / 2; distance > 0; distance /= 2) {
    const int other = this_lane() ^ distance;
    own = {own.re + __shfl_sync(ALL_LANES, own.re, other),
           own.im + __shfl_sync(ALL_LANES, own.im, other),
           own.size + __shfl_sync(ALL_LANES, own.size, other)};
  }
  if (this_lane() == 0)
    of_warps[this_thread() / WARP] = own;
}
