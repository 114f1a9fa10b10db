/* ---- The points of a stencil, whose offsets are constants ---- */

/* The values of a shape's points, which are loaded once for a group of slices. */
struct coefficients {
  const scalar *array;
#if CONSTANT_COEFFICIENTS
  vector constant[MOST_POINTS];
#elif PLANES
  int64_t plane_size;
#endif
};

INLINE void load_coefficients(struct coefficients *given, const struct layout *layout, int shape) {
  given->array = layout->array[COEFFICIENTS].data;
#if CONSTANT_COEFFICIENTS
  UNROLLED_FOR (int j = 0; j < MOST_POINTS; j++)
    if (first_point[shape] + j < first_point[shape + 1])
      given->constant[j] = broadcast(given->array[first_point[shape] + j]);
#else
#if PLANES
  given->plane_size = layout->array[COEFFICIENTS].bytes / (int64_t)sizeof(scalar) / PLANES;
#endif
  (void)shape;
#endif
}

/* A symmetric stencil stores a plane of values for each diagonal on or above the main one. The
 * entry (i, i - d) is (i - d, i), so the diagonals below read the same planes again, at a shift. */
INLINE vector load_plane(const struct coefficients *given, int point, int64_t row) {
  const scalar *from = given->array + source_of[point] * given->plane_size + row;
  if (offset_of[point] < 0)
    return load(from + offset_of[point]);
#if PREFETCH
  __builtin_prefetch((const char *)from + 512);
#endif
  return load(from);
}

/* Several running sums hide the latency of a multiply-add. */
INLINE vector sum_shape(const struct operands *on, struct cursor *at,
                        const struct coefficients *given, int64_t row, int shape, int masked) {
  const int first = first_point[shape], points = first_point[shape + 1] - first;
  vector sum[RUNNING_SUMS];
  UNROLLED_FOR (int s = 0; s < RUNNING_SUMS; s++)
    sum[s] = broadcast(zero);
  UNROLLED_FOR (int j = 0; j < MOST_POINTS; j++) {
#if SHAPES > 1
    if (j >= points)
      continue;
#endif
#if CONSTANT_COEFFICIENTS
    const vector values = given->constant[source_of[first + j]];
#elif PLANES
    const vector values = load_plane(given, first + j, row);
#else
    const vector values = next_values(on, &at->value);
    (void)given;
#endif
    vector elements = load(on->x + row + offset_of[first + j]), *to = &sum[j % RUNNING_SUMS];
    *to = masked ? accumulate_where(at->step[j], *to, values, elements)
                 : accumulate(*to, values, elements);
  }
  at->step += masked ? points : 0;
  UNROLLED_FOR (int s = 1; s < RUNNING_SUMS; s++)
    sum[0] = add_vectors(sum[0], sum[s]);
  return sum[0];
}

/* One accumulator's sums for the rows from `row` on. */
INLINE vector sum_accumulator(const struct operands *on, const struct coefficients *given,
                              int64_t row, int shape, int accumulator) {
  const int first = first_point[shape], points = first_point[shape + 1] - first;
  vector sum = broadcast(zero);
  UNROLLED_FOR (int j = 0; j < MOST_POINTS; j++)
    if (j < points && accumulator_of[first + j] == accumulator)
      sum = accumulate(sum, given->constant[source_of[first + j]],
                       load(on->x + row + offset_of[first + j]));
  return sum;
}
