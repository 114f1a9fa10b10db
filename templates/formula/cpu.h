/* ---- Loops and memory on a CPU, where each lane has a row ---- */

#ifndef KERNEL_NAME
#define KERNEL_NAME spmv_formula_kernel
#endif
#define FOR_EACH_ROW(i) for (int64_t i = begin; i < end; i += LANES)
#define FOR_EACH_SLICE(slice)                                                                      \
  for (const struct row_slice *slice = A.slices + begin; slice < A.slices + end; slice++)
#define EACH_LANE(f)                                                                               \
  (lanes) { f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7) }

/* These need only be aligned as their elements are. */
typedef real loose_lanes __attribute__((vector_size(sizeof(lanes)), aligned(sizeof(real))));
typedef int32_t loose_integers __attribute__((vector_size(4 * LANES), aligned(4)));

#if COMPLEX
INLINE number scalar(struct operands on, int cell) {
  const real *parts = (const real *)on.scalars + 2 * cell;
  return pair_of(broadcast(parts[0]), broadcast(parts[1]));
}

INLINE number load(const real *x, int64_t i) {
  const lanes low = *(const loose_lanes *)(x + 2 * i),
              high = *(const loose_lanes *)(x + 2 * i + LANES);
  return pair_of(__builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14),
                 __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15));
}

INLINE void store(real *x, int64_t i, number a) {
  loose_lanes *halves = (loose_lanes *)(x + 2 * i);
  halves[0] = __builtin_shufflevector(a.re, a.im, 0, 8, 1, 9, 2, 10, 3, 11);
  halves[1] = __builtin_shufflevector(a.re, a.im, 4, 12, 5, 13, 6, 14, 7, 15);
}

#define REAL_PART(lane) x[2 * (int64_t)index[lane]]
#define IMAGINARY_PART(lane) x[2 * (int64_t)index[lane] + 1]
INLINE number gather(const real *x, const int32_t *index) {
  return pair_of(EACH_LANE(REAL_PART), EACH_LANE(IMAGINARY_PART));
}

INLINE void store_lane(real *x, int64_t i, number a, int lane) {
  x[2 * i] = a.re[lane];
  x[2 * i + 1] = a.im[lane];
}
#else
INLINE number scalar(struct operands on, int cell) {
  return broadcast(((const real *)on.scalars)[cell]);
}
INLINE number load(const real *x, int64_t i) { return *(const loose_lanes *)(x + i); }
INLINE void store(real *x, int64_t i, number a) { *(loose_lanes *)(x + i) = a; }

#define ELEMENT(lane) x[index[lane]]
INLINE number gather(const real *x, const int32_t *index) { return EACH_LANE(ELEMENT); }
INLINE void store_lane(real *x, int64_t i, number a, int lane) { x[i] = a[lane]; }
#endif

/* The interpreter calls the same functions, so the two agree in every bit. */
INLINE number from_library(struct operands on, int code, number a, number b) {
  real first[LANES * COMPONENTS], second[LANES * COMPONENTS];
  store(first, 0, a);
  store(second, 0, b);
  on.library(code, first, first, second, LANES);
  return load(first, 0);
}

#define STORE_TOTAL(which, total, reduce) store(totals, (which) * LANES, total)

INLINE number at_row(const real *x, const struct row_slice *slice) {
  return gather(x, slice->rows);
}
INLINE number at_column(const real *x, struct entries A, int64_t slot) {
  return gather(x, A.columns + slot);
}
INLINE number entry(struct entries A, int64_t slot) { return load(A.values, slot); }

/* Which lanes still have an entry at a step. */
INLINE truth has_entry(const struct row_slice *slice, int64_t step) {
  return __builtin_convertvector(*(const loose_integers *)slice->lengths, truth) > (integer)step;
}

/* Each lane takes the value of the one that is `distance` further on. */
INLINE number rotated(number a, int distance) {
  real twice[2 * LANES * COMPONENTS];
  store(twice, 0, a);
  store(twice, LANES, a);
  return load(twice, distance);
}

INLINE void store_rows(real *y, const struct row_slice *slice, number total,
                       number reduce(number, number)) {
  if (slice->spread) {
    for (int distance = LANES / 2; distance > 0; distance /= 2)
      total = reduce(total, rotated(total, distance));
    store_lane(y, slice->rows[0], total, 0);
    return;
  }
#pragma GCC unroll 8
  for (int lane = 0; lane < LANES; lane++)
    store_lane(y, slice->rows[lane], total, lane);
}
