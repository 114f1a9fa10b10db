/* ---- Arithmetic on one value at a time ---- */

#if FLOAT
typedef float real;
#else
typedef double real;
#endif
#if FUSED && FLOAT
INLINE real fuse(real sum, real a, real b) { return __builtin_fmaf(a, b, sum); }
#elif FUSED
INLINE real fuse(real sum, real a, real b) { return __builtin_fma(a, b, sum); }
#else
INLINE real fuse(real sum, real a, real b) { return sum + a * b; }
#endif
#if COMPLEX

/* Complex numbers are multiplied by components, since C's own product is a library call. */
typedef struct {
  real re, im;
} scalar;
INLINE scalar to_scalar(const double parts[2]) { return (scalar){(real)parts[0], (real)parts[1]}; }
INLINE int is_zero(scalar a) { return a.re == 0 && a.im == 0; }
INLINE scalar add(scalar a, scalar b) { return (scalar){a.re + b.re, a.im + b.im}; }
INLINE scalar multiply(scalar a, scalar b) {
  return (scalar){fuse(-(a.im * b.im), a.re, b.re), fuse(a.im * b.re, a.re, b.im)};
}
INLINE scalar multiply_add(scalar sum, scalar a, scalar b) { return add(sum, multiply(a, b)); }
#else
typedef real scalar;
INLINE scalar to_scalar(const double parts[2]) { return (real)parts[0]; }
INLINE int is_zero(scalar a) { return a == 0; }
INLINE scalar add(scalar a, scalar b) { return a + b; }
INLINE scalar multiply(scalar a, scalar b) { return a * b; }
INLINE scalar multiply_add(scalar sum, scalar a, scalar b) { return fuse(sum, a, b); }
#endif
static const scalar zero = {0};

/* A call's arguments are copied, so that the compiler need not reload them after each store. */
struct operands {
  const scalar *x;
  scalar *y;
  scalar alpha, beta;
  int reads_y;
#if STREAMED_STORES
  int streams_y;
#endif
  const scalar *table; /* the values that an encoding refers to, if it has any */
};

INLINE struct operands operands_of(const struct layout *layout, const struct call *call) {
  struct operands on = {.x = call->x, .y = call->y, .reads_y = !is_zero(to_scalar(call->beta))};
  on.alpha = to_scalar(call->alpha);
  on.beta = to_scalar(call->beta);
#if HAS_TABLE
  on.table = layout->array[TABLE].data;
#else
  (void)layout;
#endif
  return on;
}

INLINE void finish_row(const struct operands *on, int64_t row, scalar sum) {
  sum = multiply(on->alpha, sum);
  on->y[row] = on->reads_y ? multiply_add(sum, on->beta, on->y[row]) : sum;
}
