/* ---- Values, loads and sums across threads ---- */

#define DEVICE [[maybe_unused]] static __device__ __forceinline__
/* Told how few blocks need fit on a multiprocessor, ptxas spends registers on keeping many loads in
 * flight. Otherwise it saves registers, and makes each load wait for the one before. */
#define BOUNDED __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)
#if AOT
#define KERNEL [[maybe_unused]] static __global__ void BOUNDED
#else
#define KERNEL extern "C" __global__ void BOUNDED
#endif
#define UNROLLED_FOR(...) _Pragma("unroll") for (__VA_ARGS__)
#define ROLLED_FOR(...) _Pragma("unroll 1") for (__VA_ARGS__)
#define ALL_LANES 0xffffffffU

#if FLOAT
typedef float real;
typedef float2 real_pair;
#else
typedef double real;
typedef double2 real_pair;
#endif

/* load_kept is for data that is worth caching, such as x. load_once is for the matrix, which is
 * read only once. */
template <typename T> DEVICE T load_kept(const T *at) { return __ldg(at); }
template <typename T> DEVICE T load_once(const T *at) { return __ldcs(at); }

DEVICE real from_lane(real value, int lane) { return __shfl_sync(ALL_LANES, value, lane); }

/* Every product of two reals is this one. These intrinsics are never fused with an addition,
 * whatever flags the compiler is given. */
#if REPRODUCIBLE && FLOAT
DEVICE real times(real a, real b) { return __fmul_rn(a, b); }
#elif REPRODUCIBLE
DEVICE real times(real a, real b) { return __dmul_rn(a, b); }
#else
DEVICE real times(real a, real b) { return a * b; }
#endif

#if COMPLEX
/* It is aligned so that one instruction moves it. The caller's own arrays need only be aligned for
 * a real, so they are reached through load_loose and store_loose. */
struct scalar {
  alignas(real_pair) real re;
  real im;
};
DEVICE scalar scalar_of(real re, real im = 0) { return {re, im}; }
DEVICE scalar conjugate(scalar a) { return {a.re, -a.im}; }
DEVICE scalar operator+(scalar a, scalar b) { return {a.re + b.re, a.im + b.im}; }
DEVICE scalar times(scalar a, scalar b) {
  return {times(a.re, b.re) - times(a.im, b.im), times(a.re, b.im) + times(a.im, b.re)};
}
template <typename Pair> DEVICE scalar from_pair(Pair pair) { return scalar_of(pair.x, pair.y); }
DEVICE scalar load_kept(const scalar *at) { return from_pair(load_kept((const real_pair *)at)); }
DEVICE scalar load_once(const scalar *at) { return from_pair(load_once((const real_pair *)at)); }
DEVICE scalar load_loose(const void *array, int64_t i) {
  return {((const real *)array)[2 * i], ((const real *)array)[2 * i + 1]};
}
DEVICE void store_loose(void *array, int64_t i, scalar value) {
  ((real *)array)[2 * i] = value.re;
  ((real *)array)[2 * i + 1] = value.im;
}
DEVICE scalar from_lane(scalar value, int lane) {
  return {from_lane(value.re, lane), from_lane(value.im, lane)};
}
#else
typedef real scalar;
DEVICE scalar scalar_of(real re, real = 0) { return re; }
DEVICE scalar conjugate(scalar a) { return a; }
DEVICE scalar load_loose(const void *array, int64_t i) { return ((const real *)array)[i]; }
DEVICE void store_loose(void *array, int64_t i, scalar value) { ((real *)array)[i] = value; }
#endif

DEVICE int this_lane() { return threadIdx.x % WARP; }
DEVICE int64_t thread_in(int64_t block) { return block * BLOCK_THREADS + threadIdx.x; }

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
