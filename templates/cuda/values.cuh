/* ---- Prelude: a layout's values, in each encoding, and the end of a row ---- */

#if ENCODING == AS_FLOAT
typedef float stored;
#elif ENCODING == AS_BYTE
typedef int8_t stored;
#elif ENCODING == FROM_TABLE
typedef uint8_t stored;
#else
typedef real stored;
#endif

template <typename T> DEVICE const T *array_of(const layout &A, array_name name) {
  return (const T *)A.array[name].data;
}

/* A slot without an entry gives a finite value. BY_COLUMN and BY_ROW give 1: the first has
 * scaled x, and the second needs scale_by_row. */
DEVICE scalar load_value(const layout &A, int64_t slot) {
  const stored *at = array_of<stored>(A, VALUES) + slot * (1 + COMPLEX);
  if (ENCODING == BY_COLUMN || ENCODING == BY_ROW)
    return scalar_of(1);
  if (ENCODING == CONSTANT)
    return load_kept(array_of<scalar>(A, TABLE));
  if (ENCODING == FROM_TABLE)
    return load_kept(array_of<scalar>(A, TABLE) + (int)load_once(at));
  if (ENCODING == INDIRECT) {
    const int32_t position = load_once(array_of<int32_t>(A, VALUES) + slot);
    return position < 0 ? scalar_of(0) : load_kept(array_of<scalar>(A, TABLE) + position);
  }
  return scalar_of(load_once(at), COMPLEX ? load_once(at + 1) : 0);
}

/* Each term is scaled by itself, since the sum of the elements of x alone might overflow. */
DEVICE scalar scale_by_row(const layout &A, int64_t row, scalar term) {
  return ENCODING == BY_ROW ? load_kept(array_of<scalar>(A, TABLE) + row) * term : term;
}

/* An idle lane gets zero without a load, so an Inf or NaN reaches only the rows that use it. */
DEVICE scalar load_x(const call &on, int64_t index, bool active = true) {
  return active ? load_kept((const scalar *)on.x + index) : scalar_of(0);
}

DEVICE bool reads_y(const call &on) { return on.beta[0] != 0 || on.beta[1] != 0; }

DEVICE void finish_row(const call &on, int64_t row, scalar sum, int vector = 0) {
  scalar *y = (scalar *)on.y + row * on.ldy + vector;

  sum = scalar_of(on.alpha[0], on.alpha[1]) * sum;
  *y = reads_y(on) ? sum + scalar_of(on.beta[0], on.beta[1]) * *y : sum;
}
