/* ---- The slices of one group, on any constant or symmetric stencil ---- */

/* The position within a part. It is passed and returned by value, so that the caller can keep its
 * own copy in registers. */
struct walk {
  const uint8_t *step;
  struct progress done;
};

INLINE void multiply_points(const struct operands *on, struct walk *at,
                            const struct coefficients *given, enum source source, int masked,
                            int star) {
  finish_slice(on, &at->done,
               sum_points(on, at->step + 1, given, source, at->done.row, masked, star));
  at->step += 1 + (masked ? given->points : 0);
}

/* The copies have only constant indices, so they stay in registers. */
INLINE struct walk multiply_star(struct operands on, struct walk at,
                                 const struct coefficients *given, enum source source, int slices,
                                 int star) {
  int64_t offset[LARGEST_STAR + 1];
  scalar constant[LARGEST_STAR + 1];
  const scalar *plane[LARGEST_STAR + 1];
  UNROLLED_FOR (int j = 0; j < LARGEST_STAR; j++) {
    offset[j] = given->offset[j % star];
    constant[j] = source == FROM_CONSTANTS ? given->constant[j % star] : zero;
    plane[j] = source == FROM_PLANES ? given->plane[j % star] : 0;
  }
  const struct coefficients own = {star, offset, constant, plane};
  while (slices > 0) {
    for (; slices > 0 && *at.step == UNMASKED; slices--)
      multiply_points(&on, &at, &own, source, 0, star);
    if (slices-- > 0)
      multiply_points(&on, &at, &own, source, 1, star);
  }
  return at;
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
  shifted->running = 1;
}

/* Whether neither of the next two slices has a mask for each point. */
INLINE int can_go_together(const uint8_t *step) {
  return *step != MASK_EACH_POINT &&
         step[*step == MASK_EACH_SHIFT ? 1 + ACCUMULATORS : 1] != MASK_EACH_POINT;
}

INLINE struct walk multiply_slices(struct operands on, struct walk at,
                                   const struct coefficients *given, enum source source, int shifts,
                                   int slices) {
  struct shifted_sums shifted = {0};
  for (; slices > 0 && *at.step == CLIPPED; slices--) {
    at.step++;
    finish_slice(&on, &at.done, sum_clipped(&on, &at.step, given, source, at.done.row));
  }
  FOR_EACH_STAR (star)
    if (!shifts && given->points == star)
      return multiply_star(on, at, given, source, slices, star);
  while (slices > 0) {
    for (; TOGETHER > 1 && shifts && given->even && slices > 1 && can_go_together(at.step);
         slices -= TOGETHER)
      multiply_shifted(&on, &at, given, &shifted, TOGETHER);
    if (slices-- == 0)
      break;
    if (*at.step == MASK_EACH_POINT) {
      multiply_points(&on, &at, given, source, 1, 0);
      shifted.running = 0;
    } else if (shifts) {
      multiply_shifted(&on, &at, given, &shifted, 1);
    } else {
      multiply_points(&on, &at, given, source, 0, 0);
    }
  }
  return at;
}

INLINE void list_by_accumulator(struct coefficients *given, const struct stencil_point *point) {
  given->shared_end = given->shared;
  given->unshared_end = given->unshared;
  given->even = 1;
  for (int j = 0; j < given->points; j++) {
    const scalar *value = given->constant + j;
    if (point[j].accumulator == UNSHARED)
      *given->unshared_end++ = (struct listed_point){point[j].offset, {*value}};
    if (point[j].accumulator == 0) {
      *given->shared_end++ =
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
  /* Copies on the stack are quicker to index than the table, and take no register. */
  int64_t offset[MOST_POINTS];
  scalar constant[MOST_POINTS];
  for (int j = 0; j < given.points; j++)
    offset[j] = point[j].offset;
  given.offset = offset;
  if (table->planes) {
    const scalar *plane[MOST_POINTS];
    const int64_t plane_size = array->bytes / (int64_t)sizeof(scalar) / table->planes;
    for (int j = 0; j < given.points; j++)
      plane[j] =
          values + point[j].source * plane_size + (point[j].offset < 0 ? point[j].offset : 0);
    given.plane = plane;
    return multiply_slices(on, walk, &given, FROM_PLANES, 0, slices);
  }
  for (int j = 0; j < given.points; j++)
    constant[j] = values[first + j];
  given.constant = constant;
  if (!(table->shifted_shapes >> shape & 1))
    return multiply_slices(on, walk, &given, FROM_CONSTANTS, 0, slices);
  struct listed_point shared[MOST_POINTS / SHARING_POINTS], unshared[MOST_POINTS];
  given.shared = shared;
  given.unshared = unshared;
  list_by_accumulator(&given, point);
  return multiply_slices(on, walk, &given, FROM_CONSTANTS, 1, slices);
}
