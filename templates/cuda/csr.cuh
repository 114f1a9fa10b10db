/* ---- CSR as the caller stores it ---- */

DEVICE int64_t row_begin(const layout &A, int64_t row) {
  return load_kept(array_of<offset_type>(A, OFFSETS) + row) - A.index_base;
}

/* Finds N terms, which are the entries from k on, STRIDE apart, times their elements of x. Those
 * from `end` on are zero. Threads that each walk a row nearly alone come back to the same cache
 * lines, so for them the matrix is kept in the caches. */
template <int N, int STRIDE>
DEVICE void load_terms(scalar *terms, const layout &A, const call &on, int64_t k, int64_t end,
                       int vector = 0) {
  column_type column[N];
  UNROLLED_FOR (int i = 0; i < N; i++) {
    const column_type *at = array_of<column_type>(A, COLUMNS) + k + i * STRIDE;
    column[i] = k + i * STRIDE >= end ? 0 : STRIDE < 8 ? load_kept(at) : load_once(at);
  }
  UNROLLED_FOR (int i = 0; i < N; i++) {
    const int64_t entry = k + i * STRIDE;
#if COMPLEX && IN_PLACE || COMPLEX && AOT
    terms[i] = entry >= end ? scalar_of(0) : load_loose(A.array[VALUES].data, entry);
#else
    const scalar *at = array_of<scalar>(A, VALUES) + entry;
    terms[i] = entry >= end ? scalar_of(0) : STRIDE < 8 ? load_kept(at) : load_once(at);
#endif
  }
  scalar x[N];
  UNROLLED_FOR (int i = 0; i < N; i++)
    x[i] = load_x(on, (column[i] - A.index_base) * (VECTORS > 1 ? on.ldx : 1) + vector,
                  k + i * STRIDE < end);
  UNROLLED_FOR (int i = 0; i < N; i++)
    terms[i] = times(terms[i], x[i]);
}

template <int STRIDE>
DEVICE scalar sum_terms(const layout &A, const call &on, int64_t begin, int64_t end,
                        int vector = 0) {
  scalar sum = scalar_of(0), terms[BATCH];
  ROLLED_FOR (int64_t k = begin; k < end; k += BATCH * STRIDE) {
    load_terms<BATCH, STRIDE>(terms, A, on, k, end, vector);
    UNROLLED_FOR (int i = 0; i < BATCH; i++)
      sum = sum + terms[i];
  }
  return sum;
}
