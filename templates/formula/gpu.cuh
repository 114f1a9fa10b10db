/* ---- Loops and memory on a GPU, where each thread has a row ---- */

#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
#define THIS_THREAD ((int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x)
#define ALL_THREADS ((int64_t)gridDim.x * BLOCK_THREADS)
#define THIS_LANE (threadIdx.x % SLICE_ROWS)
#define FOR_EACH_ROW(i) for (int64_t i = begin + THIS_THREAD; i < end; i += ALL_THREADS)
#define FOR_EACH_SLICE(slice)                                                                      \
  for (const row_slice *slice = A.slices + begin + THIS_THREAD / SLICE_ROWS;                       \
       slice < A.slices + end; slice += ALL_THREADS / SLICE_ROWS)

INLINE number load(const void *x, int64_t i) { return ((const number *)x)[i]; }
INLINE void store(void *x, int64_t i, number a) { ((number *)x)[i] = a; }
INLINE number scalar(const operands &on, int cell) { return on.scalars[cell]; }

/* Each block reduces its threads' totals by halves, and the host does the rest. */
template <number (*reduce)(number, number)> INLINE void store_total(number *total, number own) {
  __shared__ number of_threads[BLOCK_THREADS];
  for (int half = BLOCK_THREADS / 2; half > 0; half /= 2) {
    of_threads[threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.x < half)
      own = reduce(own, of_threads[threadIdx.x + half]);
    __syncthreads();
  }
  if (threadIdx.x == 0)
    *total = own;
}
#define STORE_TOTAL(which, total, reduce)                                                          \
  store_total<reduce>((number *)totals + (which) * gridDim.x + blockIdx.x, total)

INLINE number at_row(const real *x, const row_slice *slice) {
  return load(x, slice->rows[THIS_LANE]);
}
INLINE number at_column(const real *x, entries A, int64_t slot) {
  return load(x, A.columns[slot + THIS_LANE]);
}
INLINE number entry(entries A, int64_t slot) { return load(A.values, slot + THIS_LANE); }
INLINE truth has_entry(const row_slice *slice, int64_t step) {
  return step < slice->lengths[THIS_LANE];
}

/* No slice is spread on a GPU, so there is nothing to reduce across its lanes. */
#define store_rows(y, slice, total, reduce) store(y, (slice)->rows[THIS_LANE], total)
