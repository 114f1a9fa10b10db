/* ---- The slices of one group, on any stencil ---- */

INLINE void multiply_slices(const struct operands *on, struct cursor *at, struct progress *done,
                            const struct coefficients *given, enum source source, int shifts,
                            int slices) {
  struct shifted_sums shifted = {0};
  for (; slices > 0; slices--) {
#if BY_ROW
    at->value.of_rows = load(on->table + done->row);
#endif
    const int masking = *at->step++;
    finish_slice(on, done,
                 masking == CLIPPED           ? sum_clipped(on, at, given, source, done->row)
                 : masking == MASK_EACH_POINT ? sum_points(on, at, given, source, done->row, 1)
                 : shifts ? sum_shifted(on, at, given, &shifted, done->row, 0, masking)
                          : sum_points(on, at, given, source, done->row, 0));
    shifted.running = masking != MASK_EACH_POINT;
  }
}

/* The position within a part. It is passed and returned by value, so that the caller can keep its
 * own copy in registers. */
struct walk {
  struct cursor at;
  struct progress done;
};

APART struct walk multiply_any_shape(const struct layout *layout, struct operands on,
                                     struct walk walk, int slices, int shape) {
  const struct stencil_table *table = layout->array[LENGTHS].data;
  const struct array *array = &layout->array[COEFFICIENTS];
  const int first = table->first_point[shape], shifts = table->shifted_shapes >> shape & 1;
  struct cursor at = walk.at;
  struct progress done = walk.done;
  struct coefficients given;
  given.points = table->first_point[shape + 1] - first;
  given.point = table->point + first;
  if (table->planes) {
    given.planes = array->data;
    given.plane_size = array->bytes / (int64_t)sizeof(scalar) / table->planes;
    multiply_slices(&on, &at, &done, &given, FROM_PLANES, 0, slices);
  } else if (array->bytes) {
    given.constants = (const scalar *)array->data + first;
    if (shifts)
      list_by_accumulator(&given);
    multiply_slices(&on, &at, &done, &given, FROM_CONSTANTS, shifts, slices);
  } else {
#if !LISTED_REMAINDER
    multiply_slices(&on, &at, &done, &given, FROM_SLOTS, 0, slices);
#endif
  }
  return (struct walk){at, done};
}
