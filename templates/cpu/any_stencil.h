/* ---- Any constant or symmetric stencil, whose offsets are read as data ----
 * This adds the same terms in the same order as the code that has the offsets compiled in. It reads
 * no slots, so the kernels for all encodings share it. */

/* Loading a point's offset and value takes as long as using them for a slice that fills one or two
 * registers. So the stars of two and three dimensions then have unrolled code, which keeps those in
 * registers. */
enum { LARGEST_STAR = PACKETS <= 2 && !COMPLEX ? 7 : 0 };
#define FOR_EACH_STAR(star) UNROLLED_FOR (int star = 5; star <= LARGEST_STAR; star += 2)

/* For the same reason, such slices are summed two at a time by shifted accumulators. The loops over
 * them have a constant bound, so that any compiler keeps the sums in registers. */
enum { TOGETHER = PACKETS <= 2 && !COMPLEX ? 2 : 1 };
#define FOR_EACH_SLICE(t)                                                                          \
  UNROLLED_FOR (int t = 0; t < TOGETHER; t++)                                                      \
    if (t < count)

struct listed_point {
  int64_t offset;
  scalar value[SHARING_POINTS]; /* for each accumulator that uses the load at that offset */
};

/* The points of one shape, which are looked up once for a group of slices. The arrays lie
 * outside, so that the rest can be kept in registers. */
struct coefficients {
  int64_t points;
  const int64_t *offset;
  const scalar *constant;
  const scalar *const *plane; /* the values of each point from row 0 on, if there are planes */

  /* If the shape uses shifted accumulators, these list the last of each three points that share a
   * load, and the points that share none. */
  struct listed_point *shared, *shared_end, *unshared, *unshared_end;
  int even; /* The first and last of each three have the same value. */
};

enum source { FROM_CONSTANTS, FROM_PLANES };

INLINE vector point_values(const struct coefficients *given, enum source source, int64_t j,
                           int64_t row) {
  return source == FROM_PLANES ? load(given->plane[j] + row) : broadcast(given->constant[j]);
}

/* Adds point j of the slice. `masks` is read only if `masked` is set. */
INLINE vector add_point(vector sum, vector values, const scalar *x, const uint8_t *masks, int64_t j,
                        int masked) {
  return masked ? accumulate_where(masks[j], sum, values, load(x))
                : accumulate(sum, values, load(x));
}

/* Does the statement for each point j, whose running sum is s. `star` is the number of points as a
 * constant, or else 0. A test of j inside the main loop would cost as much as the point. */
#define DO_EACH_POINT(points, star, ...)                                                           \
  do {                                                                                             \
    int64_t first = 0;                                                                             \
    for (; !(star) && first + RUNNING_SUMS <= (points); first += RUNNING_SUMS)                     \
      UNROLLED_FOR (int s = 0; s < RUNNING_SUMS; s++) {                                            \
        const int64_t j = first + s;                                                               \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    UNROLLED_FOR (int i = 0; i < LARGEST_STAR + RUNNING_SUMS; i++) {                               \
      const int64_t j = first + i, s = i % RUNNING_SUMS;                                           \
      if ((star) ? i < (star) : i < RUNNING_SUMS - 1 && j < (points))                              \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
  } while (0)

INLINE vector add_running_sums(vector sum[RUNNING_SUMS]) {
  UNROLLED_FOR (int s = 1; s < RUNNING_SUMS; s++)
    sum[0] = add_vectors(sum[0], sum[s]);
  return sum[0];
}

INLINE vector sum_points(const struct operands *on, const uint8_t *masks,
                         const struct coefficients *given, enum source source, int64_t row,
                         int masked, int star) {
  vector sum[RUNNING_SUMS];
  UNROLLED_FOR (int s = 0; s < RUNNING_SUMS; s++)
    sum[s] = broadcast(zero);
  DO_EACH_POINT(given->points, star,
                sum[s] = add_point(sum[s], point_values(given, source, j, row),
                                   on->x + row + given->offset[j], masks, j, masked));
  return add_running_sums(sum);
}

INLINE vector sum_clipped(const struct operands *on, const uint8_t **step,
                          const struct coefficients *given, enum source source, int64_t row) {
  vector sum = broadcast(zero);
  for (int j = 0; j < given->points; j++)
    if ((*step)[j])
      sum = add_point(sum, point_values(given, source, j, row), on->x + row + given->offset[j],
                      *step, j, 1);
  *step += given->points;
  return sum;
}

/* One shared accumulator's sums for the rows from `row` on. */
INLINE vector sum_accumulator(const struct operands *on, const struct coefficients *given,
                              int64_t row, int shape, int accumulator) {
  vector sum = broadcast(zero);
  (void)shape;
  for (const struct listed_point *p = given->shared; p < given->shared_end; p++)
    sum = accumulate(sum, broadcast(p->value[accumulator]),
                     load(on->x + row + p->offset - accumulator));
  return sum;
}

/* The sums of every accumulator in `count` slices, each for the rows that it works on.
 * Slices go together only if the shape is even. Its outer accumulators then have the same sums, and
 * computing those once leaves enough registers. */
INLINE void sum_accumulators(const struct operands *on, const struct coefficients *given,
                             int64_t row, int count, vector sums[TOGETHER][ACCUMULATORS]) {
  UNROLLED_FOR (int i = 0; i < TOGETHER * ACCUMULATORS; i++)
    sums[i / ACCUMULATORS][i % ACCUMULATORS] = broadcast(zero);
  for (const struct listed_point *p = given->shared; p < given->shared_end; p++)
    FOR_EACH_SLICE (t)
      UNROLLED_FOR (int s = 0; s < SHARING_POINTS; s++)
        sums[t][s] = count > 1 && s == SHARING_POINTS - 1
                         ? sums[t][0]
                         : accumulate(sums[t][s], broadcast(p->value[s]),
                                      load(on->x + row + t * LANES + p->offset));
  for (const struct listed_point *p = given->unshared; p < given->unshared_end; p++)
    FOR_EACH_SLICE (t)
      sums[t][UNSHARED] = accumulate(sums[t][UNSHARED], broadcast(*p->value),
                                     load(on->x + row + t * LANES + p->offset));
}
