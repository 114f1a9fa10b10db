/* ---- Loops and memory in plain C, one row at a time ---- */

/* A matrix in CSR, with no repeats. A slice is one of its rows, and has no padding. */
struct entries {
  const int32_t *offsets, *columns;
  const real *values;
};

struct operands {
  real *vectors[VECTORS];
  number scalars[SCALARS];
};

#define FOR_EACH_ROW(i) for (int64_t i = begin; i < end; i++)
#define FOR_EACH_SLICE(slice) FOR_EACH_ROW (slice)
#define FOR_EACH_STEP for (int64_t slot = A.offsets[slice]; slot < A.offsets[slice + 1]; slot++)

#if COMPLEX
INLINE number load(const real *x, int64_t i) { return pair_of(x[2 * i], x[2 * i + 1]); }
INLINE void store(real *x, int64_t i, number a) {
  x[2 * i] = a.re;
  x[2 * i + 1] = a.im;
}

INLINE double _Complex to_c(number a) { return __builtin_complex((double)a.re, (double)a.im); }
INLINE number from_c(double _Complex a) { return pair_of((real)creal(a), (real)cimag(a)); }
INLINE double _Complex cfabs(double _Complex a) { return cabs(a); }
#else
INLINE number load(const real *x, int64_t i) { return x[i]; }
INLINE void store(real *x, int64_t i, number a) { x[i] = a; }
#endif

#define scalar(on, cell) (on).scalars[cell]
#define at_row(x, slice) load(x, slice)
#define at_column(x, A, slot) load(x, (A).columns[slot])
#define entry(A, slot) load((A).values, slot)
#define has_entry(slice, step) 1
#define store_rows(y, slice, total, reduce) store(y, slice, total)

/* A pass is run a stretch of rows at a time, which keeps the rounding of its totals small. */
#define STORE_TOTAL(which, total, reduce)                                                          \
  store(totals, which, begin ? reduce(total, load(totals, which)) : (total))
#define FOR_EACH_STRETCH(rows)                                                                     \
  for (int64_t begin = 0, end = 0;                                                                 \
       (begin == 0 || begin < (rows)) && (end = begin + 1024 < (rows) ? begin + 1024 : (rows), 1); \
       begin += 1024)

INLINE void trade(struct operands *on, int cell, int other) {
  real *const kept = on->vectors[cell];
  on->vectors[cell] = on->vectors[other];
  on->vectors[other] = kept;
}

/* Moves a cell's values into the caller's array, and gives their place to whatever that held. */
INLINE void bring_home(struct operands *on, int cell, real *array, int64_t length) {
  int other = 0;
  while (length && on->vectors[other] != array)
    other++;
  if (!length || other == cell)
    return;
  for (int64_t i = 0; i < length; i++) {
    const number kept = load(array, i);
    store(array, i, load(on->vectors[cell], i));
    store(on->vectors[cell], i, kept);
  }
  trade(on, cell, other);
}
