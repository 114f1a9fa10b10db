/* ---- For the compiler ---- */

#if AOT
#if COMPLEX
#include <complex.h>
#include <math.h>
#else
#include <tgmath.h>
#endif
#include <stdint.h>
#endif
#if CUDA
#define INLINE [[maybe_unused]] static __device__ __forceinline__
#else
/* Every routine has the same parameters, and wide vectors are passed only to inlined functions. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wpsabi"
#ifndef INLINE
#define INLINE static inline __attribute__((always_inline, unused))
#endif
#endif
