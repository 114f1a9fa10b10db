/* ---- A layout's values, in each encoding, and the end of a row ---- */

template <typename T> DEVICE const T *array_of(const layout &A, array_name name) {
  return (const T *)A.array[name].data;
}

/* A slot without an entry gives a finite value. */
DEVICE scalar load_value([[maybe_unused]] const layout &A, [[maybe_unused]] int64_t slot) {
#if BY_COLUMN
  return scalar_of(1); /* The prepared copy of x has been scaled by the columns' values. */
#elif BY_ROW
  return scalar_of(1); /* The traversal multiplies by the row's value. */
#elif CONSTANT
  return load_kept(array_of<scalar>(A, TABLE));
#elif FROM_TABLE
  return load_kept(array_of<scalar>(A, TABLE) + (int)load_once(array_of<stored>(A, VALUES) + slot));
#elif INDIRECT
  const int32_t position = load_once(array_of<int32_t>(A, VALUES) + slot);
  return position < 0 ? scalar_of(0) : load_kept(array_of<scalar>(A, TABLE) + position);
#elif COMPLEX
  const stored *at = array_of<stored>(A, VALUES) + 2 * slot;
  return scalar_of(load_once(at), load_once(at + 1));
#else
  return scalar_of(load_once(array_of<stored>(A, VALUES) + slot));
#endif
}

/* Returns a slot's value when its row is known, which the encoding by row needs. */
DEVICE scalar load_value_in(const layout &A, [[maybe_unused]] int64_t row,
                            [[maybe_unused]] int64_t slot) {
#if BY_ROW
  return load_kept(array_of<scalar>(A, TABLE) + row);
#else
  return load_value(A, slot);
#endif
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
