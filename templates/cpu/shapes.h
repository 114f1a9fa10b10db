/* ---- Slices that lie on a stencil ---- */

/* Near either end of x, a point whose load would be out of bounds has an empty mask, and is
 * skipped. */
INLINE vector sum_clipped(const struct operands *on, struct cursor *at,
                          const struct coefficients *given, int64_t row, int shape) {
  vector sum = broadcast(zero);
  for (int point = first_point[shape]; point < first_point[shape + 1]; point++, at->step++) {
#if CONSTANT_COEFFICIENTS
    const vector values = broadcast(given->array[point]);
#elif PLANES
    const vector values = *at->step ? load_plane(given, point, row) : sum;
#else
    const vector values = next_values(on, &at->value);
    (void)given;
#endif
    if (*at->step)
      sum = accumulate_where(*at->step, sum, values, load(on->x + row + offset_of[point]));
  }
  return sum;
}

INLINE void multiply_shape(const struct layout *layout, const struct operands *on,
                           struct cursor *at, struct progress *done, int slices, int shape) {
  struct coefficients given;
  load_coefficients(&given, layout, shape);
#if SHIFTED_SHAPES
  struct shifted_sums shifted = {0};
#endif
  for (; slices > 0 && *at->step == CLIPPED; slices--) {
    at->step++;
#if BY_ROW
    at->value.of_rows = load(on->table + done->row);
#endif
    finish_slice(on, done, sum_clipped(on, at, &given, done->row, shape));
  }
  for (; slices > 0; slices--) {
#if PREFETCH
    fetch_ahead(on->x + done->row + offset_of[first_point[shape + 1] - 1]);
#if !STREAMED_STORES
    fetch_ahead(on->y + done->row);
#endif
#endif
#if BY_ROW
    at->value.of_rows = load(on->table + done->row);
#endif
    const int masking = *at->step++;
    if (masking == MASK_EACH_POINT)
      finish_slice(on, done, sum_shape(on, at, &given, done->row, shape, 1));
#if SHIFTED_SHAPES && SHAPES > 1
    else if (SHIFTED_SHAPES >> shape & 1)
      finish_slice(on, done, sum_shifted(on, at, &given, &shifted, done->row, shape, masking));
#endif
    else
#if SHIFTED_SHAPES && SHAPES == 1
      finish_slice(on, done, sum_shifted(on, at, &given, &shifted, done->row, shape, masking));
#else
      finish_slice(on, done, sum_shape(on, at, &given, done->row, shape, 0));
#endif
#if SHIFTED_SHAPES
    shifted.running = masking != MASK_EACH_POINT;
#endif
  }
}

/* Each call has a constant shape, so that each gets code of its own. */
INLINE void multiply_other_shapes(const struct layout *layout, const struct operands *on,
                                  struct cursor *at, struct progress *done,
                                  const struct counts *group) {
  switch (group->kind - GROUP_SHAPE) {
  default: multiply_shape(layout, on, at, done, group->slices, 1); break;
#if SHAPES > 2
  case 2: multiply_shape(layout, on, at, done, group->slices, 2); break;
#endif
#if SHAPES > 3
  case 3: multiply_shape(layout, on, at, done, group->slices, 3); break;
#endif
#if SHAPES > 4
  case 4: multiply_shape(layout, on, at, done, group->slices, 4); break;
#endif
#if SHAPES > 5
  case 5: multiply_shape(layout, on, at, done, group->slices, 5); break;
#endif
#if SHAPES > 6
  case 6: multiply_shape(layout, on, at, done, group->slices, 6); break;
#endif
#if SHAPES > 7
  case 7: multiply_shape(layout, on, at, done, group->slices, 7); break;
#endif
  }
}
