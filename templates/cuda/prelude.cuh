/* ---- Values, loads and sums across threads ---- */

#define DEVICE [[maybe_unused]] static __device__ __forceinline__
/* Complex kernels ask for only one resident block. Otherwise ptxas would spill their sums from
 * registers, to fit more blocks on a multiprocessor. */
#define BOUNDED __launch_bounds__(BLOCK_THREADS, COMPLEX)
#if AOT
#define KERNEL [[maybe_unused]] static __global__ void BOUNDED
#else
#define KERNEL extern "C" __global__ void BOUNDED
#endif
#define UNROLLED_FOR(...) _Pragma("unroll") for (__VA_ARGS__)
#define ALL_LANES 0xffffffffU

#if FLOAT
typedef float real;
#else
typedef double real;
#endif

/* load_kept is for data that is worth caching, such as x. load_once is for the matrix, which is
 * read only once. */
template <typename T> DEVICE T load_kept(const T *at) { return __ldg(at); }
template <typename T> DEVICE T load_once(const T *at) { return __ldcs(at); }

DEVICE real from_lane(real value, int lane) { return __shfl_sync(ALL_LANES, value, lane); }

#if COMPLEX
struct scalar {
  real re, im;
};
DEVICE scalar scalar_of(real re, real im = 0) { return {re, im}; }
DEVICE scalar conjugate(scalar a) { return {a.re, -a.im}; }
DEVICE scalar operator+(scalar a, scalar b) { return {a.re + b.re, a.im + b.im}; }
DEVICE scalar operator*(scalar a, scalar b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
DEVICE scalar load_kept(const scalar *at) { return {load_kept(&at->re), load_kept(&at->im)}; }
DEVICE scalar load_once(const scalar *at) { return {load_once(&at->re), load_once(&at->im)}; }
DEVICE scalar from_lane(scalar value, int lane) {
  return {from_lane(value.re, lane), from_lane(value.im, lane)};
}
#else
typedef real scalar;
DEVICE scalar scalar_of(real re, real = 0) { return re; }
DEVICE scalar conjugate(scalar a) { return a; }
#endif

DEVICE int this_lane() { return threadIdx.x % WARP; }
DEVICE int64_t this_thread() { return (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x; }

/* The sum over each group of WIDTH lanes. All of the warp must call it. */
template <int WIDTH> DEVICE scalar add_lanes(scalar sum) {
  UNROLLED_FOR (int distance = WIDTH / 2; distance > 0; distance /= 2)
    sum = sum + from_lane(sum, this_lane() ^ distance);
  return sum;
}

/* The sum over a block, in its first thread. All of the block must call it, once. */
DEVICE scalar add_block(scalar sum) {
  __shared__ scalar sums[BLOCK_WARPS];
  sum = add_lanes<WARP>(sum);
  if (this_lane() == 0)
    sums[threadIdx.x / WARP] = sum;
  __syncthreads();
  for (int warp = 1; threadIdx.x == 0 && warp < BLOCK_WARPS; warp++)
    sum = sum + sums[warp];
  return sum;
}
