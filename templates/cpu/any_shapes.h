/* ---- The slices of one group, on any constant or symmetric stencil ---- */

/* The position within a part. It is passed and returned by value, so that the caller can keep its
 * own copy in registers. */
struct walk {
  const uint8_t *step;
  struct progress done;
};

INLINE void multiply_points(const struct operands *on, struct walk *at,
                            const struct coefficients *given, enum source source, int masked,
                            int count) {
  vector sums[TOGETHER];
  sum_points(on, at->step + 1, given, source, at->done.row, masked, count, sums);
  at->step += count + (masked ? given->points : 0);
  FOR_EACH_SLICE (t)
    finish_slice(on, &at->done, sums[t]);
}

INLINE void multiply_shifted(const struct operands *on, struct walk *at,
                             const struct coefficients *given, struct shifted_sums *shifted,
                             int count) {
  vector sums[TOGETHER][ACCUMULATORS];
  start_shifting(on, given, shifted, at->done.row, 0);
  sum_accumulators(on, given, at->done.row, count, sums);
  FOR_EACH_SLICE (t) {
    const int masking = *at->step++;
    finish_slice(on, &at->done, add_shifted(sums[t], shifted, &at->step, masking));
  }
}

INLINE struct walk multiply_slices(struct operands on, struct walk at,
                                   const struct coefficients *given, enum source source, int shifts,
                                   int slices) {
  struct shifted_sums shifted = {0};
  for (; slices > 0 && *at.step == CLIPPED; slices--) {
    at.step++;
    finish_slice(&on, &at.done, sum_clipped(&on, &at.step, given, source, at.done.row));
  }
  while (slices > 0) {
    const int masking = *at.step;
    /* Complex sums leave too few registers for two slices. */
    const int together = !COMPLEX && (!shifts || given->even) && slices > 1 &&
                         masking != MASK_EACH_POINT &&
                         at.step[masking == UNMASKED ? 1 : 1 + ACCUMULATORS] != MASK_EACH_POINT;
    if (together && shifts)
      multiply_shifted(&on, &at, given, &shifted, TOGETHER);
    else if (together)
      multiply_points(&on, &at, given, source, 0, TOGETHER);
    else if (masking == MASK_EACH_POINT)
      multiply_points(&on, &at, given, source, 1, 1);
    else if (shifts)
      multiply_shifted(&on, &at, given, &shifted, 1);
    else
      multiply_points(&on, &at, given, source, 0, 1);
    shifted.running = masking != MASK_EACH_POINT;
    slices -= together ? TOGETHER : 1;
  }
  return at;
}

INLINE void list_by_accumulator(struct coefficients *given, const struct stencil_point *point) {
  given->shared_count = given->unshared_count = 0;
  given->even = 1;
  for (int j = 0; j < given->points; j++) {
    const scalar *value = given->constant + j;
    if (point[j].accumulator == UNSHARED)
      given->unshared[given->unshared_count++] = (struct listed_point){point[j].offset, {*value}};
    if (point[j].accumulator == 0) {
      given->shared[given->shared_count++] =
          (struct listed_point){point[j].offset, {value[0], value[-1], value[-2]}};
      given->even &= point[j].source == point[j - 2].source;
    }
  }
}

APART struct walk multiply_any_shape(const struct layout *layout, struct operands on,
                                     struct walk walk, int slices, int shape) {
  const struct stencil_table *table = layout->array[LENGTHS].data;
  const struct array *array = &layout->array[COEFFICIENTS];
  const scalar *values = array->data;
  const int first = table->first_point[shape];
  const struct stencil_point *point = table->point + first;
  struct coefficients given;
  given.points = table->first_point[shape + 1] - first;
  for (int j = 0; j < given.points; j++)
    given.offset[j] = point[j].offset;
  if (table->planes) {
    const int64_t plane_size = array->bytes / (int64_t)sizeof(scalar) / table->planes;
    for (int j = 0; j < given.points; j++)
      given.plane[j] =
          values + point[j].source * plane_size + (point[j].offset < 0 ? point[j].offset : 0);
    return multiply_slices(on, walk, &given, FROM_PLANES, 0, slices);
  }
  for (int j = 0; j < given.points; j++)
    given.constant[j] = values[first + j];
  if (!(table->shifted_shapes >> shape & 1))
    return multiply_slices(on, walk, &given, FROM_CONSTANTS, 0, slices);
  list_by_accumulator(&given, point);
  return multiply_slices(on, walk, &given, FROM_CONSTANTS, 1, slices);
}
