/* ---- For the compiler ---- */

#if CUDA
#define INLINE [[maybe_unused]] static __device__ __forceinline__
#else
#ifndef INLINE
#define INLINE static inline __attribute__((always_inline, unused))
#endif
#endif
