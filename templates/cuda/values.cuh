/* ---- A layout's values, in each encoding, and the end of a row ---- */

template <typename T> DEVICE const T *array_of(const layout &A, array_name name) {
  return (const T *)A.array[name].data;
}

#if COMPLEX
/* Only the types of these are used. */
DEVICE char2 pair_of(int8_t) { return {}; }
DEVICE float2 pair_of(float) { return {}; }
DEVICE double2 pair_of(double) { return {}; }
#endif

/* A value is fetched from its slot, and then decoded. A traversal that fetches a batch before it
 * decodes any has all those loads in flight together. */
#if INDIRECT
typedef int32_t fetched;
#elif COMPLEX && HAS_SLOTS
using fetched = decltype(pair_of(stored()));
#elif HAS_SLOTS
typedef stored fetched;
#else
typedef bool fetched;
#endif

DEVICE fetched fetch_slot([[maybe_unused]] const layout &A, [[maybe_unused]] int64_t slot) {
#if HAS_SLOTS
  return load_once(array_of<fetched>(A, VALUES) + slot);
#else
  return false;
#endif
}

/* A slot without an entry gives a finite value, if the encoding has slots. */
DEVICE scalar decode([[maybe_unused]] const layout &A, [[maybe_unused]] int64_t row,
                     [[maybe_unused]] fetched held) {
#if BY_COLUMN
  return scalar_of(1); /* The prepared copy of x has been scaled by the columns' values. */
#elif BY_ROW
  return load_kept(array_of<scalar>(A, TABLE) + row);
#elif CONSTANT
  return load_kept(array_of<scalar>(A, TABLE));
#elif FROM_TABLE
  return load_kept(array_of<scalar>(A, TABLE) + (int)held);
#elif INDIRECT
  return held < 0 ? scalar_of(0) : load_loose(A.array[TABLE].data, held);
#elif COMPLEX
  return from_pair(held);
#else
  return scalar_of(held);
#endif
}

DEVICE scalar load_value(const layout &A, int64_t row, int64_t slot) {
  return decode(A, row, fetch_slot(A, slot));
}

/* An idle lane gets zero without a load, so an Inf or NaN reaches only the rows that use it. For
 * one vector, the host sees to it that x is aligned. */
DEVICE scalar load_x(const call &on, int64_t index, bool active) {
#if COMPLEX && VECTORS > 1
  return active ? load_loose(on.x, index) : scalar_of(0);
#else
  return active ? load_kept((const scalar *)on.x + index) : scalar_of(0);
#endif
}

DEVICE bool reads_y(const call &on) { return on.beta[0] != 0 || on.beta[1] != 0; }

/* Writes y for those of N rows that are not negative. All are read before any is written, since a
 * load may not pass a store that could be to the same place. */
template <int N, typename Row>
DEVICE void finish_rows(const call &on, const Row *row, const scalar *sum, int vector = 0) {
  scalar before[N];
  UNROLLED_FOR (int i = 0; i < N; i++)
    before[i] =
        row[i] >= 0 && reads_y(on) ? load_loose(on.y, row[i] * on.ldy + vector) : scalar_of(0);
  UNROLLED_FOR (int i = 0; i < N; i++) {
    const scalar scaled = times(scalar_of(on.alpha[0], on.alpha[1]), sum[i]),
                 kept = times(scalar_of(on.beta[0], on.beta[1]), before[i]);
    if (row[i] >= 0)
      store_loose(on.y, row[i] * on.ldy + vector, reads_y(on) ? scaled + kept : scaled);
  }
}

DEVICE void finish_row(const call &on, int64_t row, scalar sum, int vector = 0) {
  finish_rows<1>(on, &row, &sum, vector);
}
