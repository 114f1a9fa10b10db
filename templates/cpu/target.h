/* ---- The instruction set and the rounding, for a compiler that was not told ---- */

#if X86_LEVEL == 4 && !defined(__AVX512VL__)
#define TARGET "avx2,fma,bmi,bmi2,popcnt,avx512f,avx512vl,avx512bw,avx512dq"
#elif X86_LEVEL == 3 && !(defined(__AVX2__) && defined(__FMA__))
#define TARGET "avx2,fma,bmi,bmi2,popcnt"
#endif
#define PRAGMA(text) _Pragma(#text)
#define GCC_TARGET(features) PRAGMA(GCC target(features))

#if defined(TARGET) && defined(__clang__)
#pragma clang attribute push(__attribute__((target(TARGET))), apply_to = function)
#elif defined(TARGET)
GCC_TARGET(TARGET)
#endif

#if REPRODUCIBLE && defined(__clang__)
#pragma clang fp contract(off)
#elif REPRODUCIBLE
#pragma GCC optimize("fp-contract=off", "no-tree-vectorize")
#elif defined(__clang__)
#pragma clang fp contract(fast)
#else
#pragma GCC optimize("fp-contract=fast", "no-tree-vectorize")
#endif

/* Or GCC moves the loads that two branches share above both, and runs out of registers. */
#ifndef __clang__
#pragma GCC optimize("no-code-hoisting", "no-tree-pre")
#endif
