/* ---- Prelude: one value at a time ---- */

/* Clang compiles twice as fast if it may simplify a function before inlining it, which the
 * attribute forbids. So the JIT does without, and raises the inliner's threshold instead. */
#ifdef INLINES_EVERYTHING
#define INLINE static inline __attribute__((unused))
#else
#define INLINE static inline __attribute__((always_inline, unused))
#endif
#define APART static __attribute__((noinline, unused))

/* Loops are unrolled where the source says, and nowhere else. */
#ifdef __clang__
#define UNROLLED_FOR(...) _Pragma("unroll") for (__VA_ARGS__)
#else
#define UNROLLED_FOR(...) _Pragma("GCC unroll 64") for (__VA_ARGS__)
#endif

#if FLOAT
typedef float real;
#else
typedef double real;
#endif

#if COMPLEX
/* By components: C's own complex product is a library call. */
typedef struct {
  real re, im;
} scalar;
INLINE scalar to_scalar(const double parts[2]) { return (scalar){(real)parts[0], (real)parts[1]}; }
INLINE int is_zero(scalar a) { return a.re == 0 && a.im == 0; }
INLINE scalar add(scalar a, scalar b) { return (scalar){a.re + b.re, a.im + b.im}; }
INLINE scalar multiply(scalar a, scalar b) {
  return (scalar){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
INLINE scalar multiply_add(scalar sum, scalar a, scalar b) { return add(sum, multiply(a, b)); }
#else
typedef real scalar;
INLINE scalar to_scalar(const double parts[2]) { return (real)parts[0]; }
INLINE int is_zero(scalar a) { return a == 0; }
INLINE scalar add(scalar a, scalar b) { return a + b; }
INLINE scalar multiply(scalar a, scalar b) { return a * b; }
INLINE scalar multiply_add(scalar sum, scalar a, scalar b) { return sum + a * b; }
#endif

enum { COMPONENTS = 1 + COMPLEX };
static const scalar zero = {0};

/* A call's arguments, copied so that the compiler need not fear that stores to y change them. */
struct operands {
  const scalar *x;
  scalar *y;
  scalar alpha, beta;
  int reads_y, streams_y;
  const scalar *table;
};

INLINE struct operands operands_of(const struct layout *layout, const struct call *call) {
  return (struct operands){.x = PREPARED ? call->prepared : call->x,
                           .y = call->y,
                           .alpha = to_scalar(call->alpha),
                           .beta = to_scalar(call->beta),
                           .reads_y = !is_zero(to_scalar(call->beta)),
                           .table = layout->array[TABLE].data};
}

INLINE void finish_row(const struct operands *on, int64_t row, scalar sum) {

  sum = multiply(on->alpha, sum);
  on->y[row] = on->reads_y ? multiply_add(sum, on->beta, on->y[row]) : sum;
}
