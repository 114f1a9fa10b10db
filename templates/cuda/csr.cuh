/* ---- CSR as the caller stores it ---- */

DEVICE int64_t row_begin(const layout &A, int64_t row) {
  return load_kept(array_of<offset_type>(A, OFFSETS) + row) - A.index_base;
}

/* Returns entry k times its element of x. KEPT keeps the matrix in the caches. That suits threads
 * that each walk a row alone, since they come back to the same cache lines. */
template <bool KEPT>
DEVICE scalar term(const layout &A, const call &on, int64_t k, int vector = 0) {
  const column_type *column = array_of<column_type>(A, COLUMNS) + k;
  const scalar *value = array_of<scalar>(A, VALUES) + k;
  int64_t index = (KEPT ? load_kept(column) : load_once(column)) - A.index_base;
#if VECTORS > 1
  index *= on.ldx;
#endif
  return (KEPT ? load_kept(value) : load_once(value)) * load_x(on, index + vector);
}

template <int STRIDE>
DEVICE scalar sum_terms(const layout &A, const call &on, int64_t begin, int64_t end,
                        int vector = 0) {
  scalar sum = scalar_of(0);
#pragma unroll 4
  for (int64_t k = begin; k < end; k += STRIDE)
    sum = sum + term<(STRIDE < 8)>(A, on, k, vector);
  return sum;
}
