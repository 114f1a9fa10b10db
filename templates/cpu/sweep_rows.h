/* ---- The kernel: substitution, row by row ----
 * An upper triangle's rows and columns are numbered from the end. */

INLINE void substitute(const struct layout *layout, const struct call *call, int64_t first,
                       int64_t step) {
  const struct operands on = operands_of(layout, call);
  const offset_type *offsets = layout->array[OFFSETS].data;
  const column_type *columns = layout->array[COLUMNS].data;
  const scalar *values = layout->array[VALUES].data, *pivots = pivots_of(layout);
  for (int64_t row = 0, rows = layout->rows, i = first; row < rows; row++, i += step) {
    scalar sum = multiply(on.alpha, on.x[i]);
    for (int64_t k = offsets[row]; k < offsets[row + 1]; k++)
      sum = multiply_subtract(sum, values[k], on.y[first + step * columns[k]]);
    on.y[i] = pivots ? multiply(sum, pivots[i]) : sum;
  }
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  (void)part;
  if (layout->backward)
    substitute(layout, call, layout->rows - 1, -1);
  else
    substitute(layout, call, 0, 1);
}
