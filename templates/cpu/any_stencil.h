/* ---- Slices that lie on any stencil, whose offsets are read as data ----
 * These add the same terms in the same order as the code that has the offsets compiled in. */

/* The points and values of one shape, which are loaded once for a group of slices. */
struct coefficients {
  int points;
  const struct stencil_point *point;
  const scalar *constants, *planes; /* One of these is set, unless the values are in slots. */
  int64_t plane_size;

  /* These list the points by their shifted accumulator, if the shape uses those. */
  int first[ACCUMULATORS + 1];
  int32_t offset[64];
  scalar value[64];
};

enum source { FROM_SLOTS, FROM_CONSTANTS, FROM_PLANES };

INLINE vector point_values(const struct operands *on, struct cursor *at,
                           const struct coefficients *given, enum source source, int j,
                           int64_t row) {
#if LISTED_REMAINDER
  (void)on, (void)at;
#else
  if (source == FROM_SLOTS)
    return next_values(on, &at->value);
#endif
  if (source == FROM_CONSTANTS)
    return broadcast(given->constants[j]);
  const int offset = given->point[j].offset;
  return load(given->planes + given->point[j].source * given->plane_size + row +
              (offset < 0 ? offset : 0));
}

INLINE vector sum_points(const struct operands *on, struct cursor *at,
                         const struct coefficients *given, enum source source, int64_t row,
                         int masked) {
  vector sum[RUNNING_SUMS];
  UNROLLED_FOR (int s = 0; s < RUNNING_SUMS; s++)
    sum[s] = broadcast(zero);
  for (int first = 0; first < given->points; first += RUNNING_SUMS)
    UNROLLED_FOR (int s = 0; s < RUNNING_SUMS; s++) {
      const int j = first + s;
      if (s > 0 && j >= given->points)
        continue;
      const vector values = point_values(on, at, given, source, j, row),
                   elements = load(on->x + row + given->point[j].offset);
      sum[s] = masked ? accumulate_where(at->step[j], sum[s], values, elements)
                      : accumulate(sum[s], values, elements);
    }
  at->step += masked ? given->points : 0;
  UNROLLED_FOR (int s = 1; s < RUNNING_SUMS; s++)
    sum[0] = add_vectors(sum[0], sum[s]);
  return sum[0];
}

INLINE vector sum_clipped(const struct operands *on, struct cursor *at,
                          const struct coefficients *given, enum source source, int64_t row) {
  vector sum = broadcast(zero);
  for (int j = 0; j < given->points; j++, at->step++) {
    const vector values =
        *at->step || source == FROM_SLOTS ? point_values(on, at, given, source, j, row) : sum;
    if (*at->step)
      sum = accumulate_where(*at->step, sum, values, load(on->x + row + given->point[j].offset));
  }
  return sum;
}

INLINE vector sum_accumulator(const struct operands *on, const struct coefficients *given,
                              int64_t row, int shape, int accumulator) {
  vector sum = broadcast(zero);
  (void)shape;
  for (int i = given->first[accumulator]; i < given->first[accumulator + 1]; i++)
    sum = accumulate(sum, broadcast(given->value[i]), load(on->x + row + given->offset[i]));
  return sum;
}

INLINE void list_by_accumulator(struct coefficients *given) {
  int count = given->first[0] = 0;
  for (int accumulator = 0; accumulator < ACCUMULATORS; accumulator++) {
    for (int j = 0; j < given->points; j++)
      if (given->point[j].accumulator == accumulator) {
        given->offset[count] = given->point[j].offset;
        given->value[count++] = given->constants[j];
      }
    given->first[accumulator + 1] = count;
  }
}
