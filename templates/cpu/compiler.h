/* ---- The instruction set and the rounding, so that no compiler flags are needed ---- */

#ifdef __clang__
#if X86_VERSION == 4
#pragma clang attribute push(                                                                      \
    __attribute__((target("avx2,fma,bmi,bmi2,popcnt,avx512f,avx512vl,avx512bw,avx512dq"))),        \
    apply_to = function)
#elif X86_VERSION == 3
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi,bmi2,popcnt"))),                  \
                             apply_to = function)
#endif
#if !FUSED
#pragma clang fp contract(off)
#else
#pragma clang fp contract(on)
#endif
#define UNROLLED_FOR(...) _Pragma("unroll") for (__VA_ARGS__)
#else
#if X86_VERSION == 4
#pragma GCC target("avx2,fma,bmi,bmi2,popcnt,avx512f,avx512vl,avx512bw,avx512dq")
#elif X86_VERSION == 3
#pragma GCC target("avx2,fma,bmi,bmi2,popcnt")
#endif
/* GCC would hoist the loads that two branches share, and then run out of registers. */
#pragma GCC optimize("fp-contract=off", "no-tree-vectorize", "no-code-hoisting", "no-tree-pre")
#define UNROLLED_FOR(...) _Pragma("GCC unroll 64") for (__VA_ARGS__)
#endif

/* Clang compiles twice as fast without the attribute, so the JIT forces inlining by a flag. */
#ifndef INLINE
#define INLINE static inline __attribute__((always_inline, unused))
#endif
#define APART static __attribute__((noinline, unused))
#if AOT
static kernel_function KERNEL_NAME;
#else
#ifndef KERNEL_NAME
#define KERNEL_NAME spmv_kernel
#endif
#endif
