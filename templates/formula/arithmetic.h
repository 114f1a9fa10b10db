/* ---- Arithmetic on LANES values at a time, with NumPy's meaning ---- */
#pragma once

#if FLOAT
typedef float real;
#else
typedef double real;
#endif
#if CUDA
#define INFINITE ((real)__int_as_float(0x7f800000))
#else
#define INFINITE ((real)__builtin_inf())
#endif

#if LANES > 1
typedef real lanes __attribute__((vector_size(LANES * sizeof(real))));
#if FLOAT
typedef int32_t integer;
#else
typedef int64_t integer;
#endif
typedef integer truth __attribute__((vector_size(sizeof(lanes))));
INLINE lanes broadcast(real a) { return a - (lanes){0}; }
INLINE lanes choose(truth first, lanes a, lanes b) {
  return (lanes)((first & (truth)a) | (~first & (truth)b));
}
INLINE lanes magnitude(lanes a) { return (lanes)((truth)a & ~(truth)broadcast(-(real)0)); }
#else
typedef real lanes;
typedef int truth;
INLINE lanes broadcast(real a) { return a; }
INLINE lanes choose(truth first, lanes a, lanes b) { return first ? a : b; }
INLINE lanes magnitude(lanes a) { return fabs(a); }
#endif

#if COMPLEX
struct pair {
  lanes re, im;
};
typedef struct pair number;
INLINE number pair_of(lanes re, lanes im) {
  const number z = {re, im};
  return z;
}
INLINE number from_real(lanes a) { return pair_of(a, broadcast(0)); }
INLINE lanes re(number a) { return a.re; }
INLINE lanes im(number a) { return a.im; }
INLINE truth same(number a, number b) { return (a.re == b.re) & (a.im == b.im); }
INLINE number either(truth first, number a, number b) {
  return pair_of(choose(first, a.re, b.re), choose(first, a.im, b.im));
}

INLINE number conjugate(number a) { return pair_of(a.re, -a.im); }
INLINE number negate(number a) { return pair_of(-a.re, -a.im); }
INLINE number add(number a, number b) { return pair_of(a.re + b.re, a.im + b.im); }
INLINE number subtract(number a, number b) { return pair_of(a.re - b.re, a.im - b.im); }
INLINE number multiply(number a, number b) {
  return pair_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* This is Smith's method, which does not overflow as |b|^2 would. */
INLINE number divide(number a, number b) {
  const truth upright = magnitude(b.im) > magnitude(b.re);
  const number top = either(upright, pair_of(a.im, -a.re), a),
               bottom = either(upright, pair_of(b.im, -b.re), b);
  const lanes ratio = choose(bottom.im == 0, broadcast(0), bottom.im / bottom.re),
              size = bottom.re + bottom.im * ratio;
  return pair_of((top.re + top.im * ratio) / size, (top.im - top.re * ratio) / size);
}
#else
typedef lanes number;
INLINE number from_real(lanes a) { return a; }
INLINE lanes re(number a) { return a; }
INLINE lanes im(number a) { return (void)a, broadcast(0); }
INLINE truth same(number a, number b) { return a == b; }
INLINE number either(truth first, number a, number b) { return choose(first, a, b); }

INLINE number conjugate(number a) { return a; }
INLINE number negate(number a) { return -a; }
INLINE number add(number a, number b) { return a + b; }
INLINE number subtract(number a, number b) { return a - b; }
INLINE number multiply(number a, number b) { return a * b; }
INLINE number divide(number a, number b) { return a / b; }
#endif

INLINE number constant(real a) { return from_real(broadcast(a)); }
INLINE number copy_of(number a) { return a; }
INLINE number real_part(number a) { return from_real(re(a)); }
INLINE number imaginary_part(number a) { return from_real(im(a)); }
INLINE number where(number test, number a, number b) {
  return either(same(test, constant(0)), b, a);
}
INLINE number one_if(truth holds) { return either(holds, constant(1), constant(0)); }
INLINE number equal(number a, number b) { return one_if(same(a, b)); }
INLINE number unequal(number a, number b) { return either(same(a, b), constant(0), constant(1)); }

/* ---- These are given only numbers that are real ---- */

INLINE number absolute(number a) { return from_real(magnitude(re(a))); }
INLINE number less(number a, number b) { return one_if(re(a) < re(b)); }
INLINE number at_most(number a, number b) { return one_if(re(a) <= re(b)); }
INLINE number greater(number a, number b) { return one_if(re(a) > re(b)); }
INLINE number at_least(number a, number b) { return one_if(re(a) >= re(b)); }

INLINE truth is_number(number a) { return same(real_part(a), real_part(a)); }

/* A NaN in either operand gives NaN. */
INLINE number minimum(number a, number b) {
  return either(is_number(a), either(re(a) < re(b), a, b), a);
}
INLINE number maximum(number a, number b) {
  return either(is_number(a), either(re(a) > re(b), a, b), a);
}
