/* ---- What the kernels of a triangular solve share ----
 * Row i of T y = alpha x gives y[i] = (alpha x[i] - the sum of its other entries times y) /
 * t[i][i]. COEFFICIENTS holds the inverse of each pivot t[i][i], or is empty if they are all ones.
 * A row reads its x before it writes its y, so the two may be the same vector. */

#if COMPLEX
static const scalar one = {1, 0};
INLINE scalar negative(scalar a) { return (scalar){-a.re, -a.im}; }
INLINE int is_nan(scalar a) { return __builtin_isunordered(a.re, a.im); }
#else
static const scalar one = 1;
INLINE scalar negative(scalar a) { return -a; }
INLINE int is_nan(scalar a) { return __builtin_isnan(a); }
#endif

/* Each returns sum - a b. */
INLINE scalar multiply_subtract(scalar sum, scalar a, scalar b) {
  return multiply_add(sum, negative(a), b);
}
INLINE vector deduct(vector sum, vector a, vector b) {
  FOR_EACH_PACKET (p)
    a.packet[p] = -a.packet[p];
  return accumulate(sum, a, b);
}

/* This is for a slot that may be padding, which must not bring in an Inf or NaN from y. */
INLINE scalar subtract_if_stored(scalar sum, scalar value, const scalar *y) {
  return is_zero(value) ? sum : multiply_subtract(sum, value, *y);
}

INLINE const scalar *pivots_of(const struct layout *layout) {
  return layout->array[COEFFICIENTS].bytes ? layout->array[COEFFICIENTS].data : 0;
}
INLINE scalar pivot_at(const scalar *pivots, int64_t i) { return pivots ? pivots[i] : one; }
