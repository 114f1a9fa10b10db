/* ---- Traversal: slices that lie on a stencil, whose offsets are constants ---- */

/* Several running sums hide the latency of a multiply-add, at the price of the order of terms. */
enum { RUNNING_SUMS = REPRODUCIBLE || PACKETS > 2 ? 1 : 3 - PACKETS + 1 };

/* A symmetric stencil stores a plane of values for each diagonal on or above the main one. The
 * entry (i, i - d) is (i - d, i), so the diagonals below read the same planes again, at a shift. */
INLINE vector load_plane(const scalar *planes, int64_t plane_size, int point, int64_t row) {
  const scalar *from = planes + source_of[point] * plane_size + row;
  if (offset_of[point] < 0)
    return load(from + offset_of[point]);
  if (PREFETCH)
    __builtin_prefetch((const char *)from + 512);
  return load(from);
}

struct coefficients {
  vector constant[MOST_POINTS];
  const scalar *planes;
  int64_t plane_size;
};

INLINE vector sum_shape(const struct operands *on, struct cursor *at,
                        const struct coefficients *given, int64_t row, int shape, int masked) {
  const int first = first_point[shape], points = first_point[shape + 1] - first;
  vector sum[RUNNING_SUMS];
  UNROLLED_FOR (int s = 0; s < RUNNING_SUMS; s++)
    sum[s] = broadcast(zero);
  UNROLLED_FOR (int j = 0; j < MOST_POINTS; j++) {
    if (j >= points)
      continue;
    vector values, elements = load(on->x + row + offset_of[first + j]),
                   *to = &sum[j % RUNNING_SUMS];
    if (CONSTANT_COEFFICIENTS)
      values = given->constant[source_of[first + j]];
    else if (PLANES)
      values = load_plane(given->planes, given->plane_size, first + j, row);
    else
      values = next_values(on, &at->value);
    *to = masked ? accumulate_where(at->step[j], *to, values, elements)
                 : accumulate(*to, values, elements);
  }
  if (masked)
    at->step += points;
  UNROLLED_FOR (int s = 1; s < RUNNING_SUMS; s++)
    sum[0] = add_vectors(sum[0], sum[s]);
  return sum[0];
}

/* One track's sums for the rows from `row` on. */
INLINE vector sum_track(const struct operands *on, const struct coefficients *given, int64_t row,
                        int shape, int track) {
  const int first = first_point[shape], points = first_point[shape + 1] - first;
  vector sum = broadcast(zero);
  UNROLLED_FOR (int j = 0; j < MOST_POINTS; j++)
    if (j < points && track_of[first + j] == track)
      sum = accumulate(sum, given->constant[source_of[first + j]],
                       load(on->x + row + offset_of[first + j]));
  return sum;
}

/* The last t lanes of ahead[t] are the first sums of track t in the next slice. */
struct tracks {
  int running;
  vector ahead[SHARING_POINTS];
};

/* Track t is summed t rows ahead, where its loads are those of track 0. Moving two sums back is
 * cheaper than two more loads for every three points, most of them across cache lines. */
INLINE vector sum_tracks(const struct operands *on, struct cursor *at,
                         const struct coefficients *given, struct tracks *tracks, int64_t row,
                         int shape, int masked) {
  vector sums[TRACKS];
  if (!tracks->running)
    UNROLLED_FOR (int t = 1; t < SHARING_POINTS; t++) {
      vector start = sum_track(on, given, row, shape, t);
      tracks->ahead[t] = splice(start, start, LANES - t);
    }
  UNROLLED_FOR (int t = 0; t < TRACKS; t++)
    sums[t] = sum_track(on, given, row + t % SHARING_POINTS, shape, t);
  UNROLLED_FOR (int t = 1; t < SHARING_POINTS; t++) {
    vector ahead = sums[t];
    sums[t] = splice(tracks->ahead[t], ahead, t);
    tracks->ahead[t] = ahead;
  }
  if (!masked)
    return add_vectors(add_vectors(sums[0], sums[LONE_TRACK]), add_vectors(sums[1], sums[2]));
  vector sum = broadcast(zero);
  UNROLLED_FOR (int t = 0; t < TRACKS; t++)
    sum = accumulate_where(*at->step++, sum, broadcast(to_scalar((double[2]){1})), sums[t]);
  return sum;
}

INLINE void multiply_shape(const struct layout *layout, const struct operands *on,
                           struct cursor *at, struct progress *done, int slices, int shape) {
  const int first = first_point[shape], points = first_point[shape + 1] - first;
  const scalar *array = layout->array[COEFFICIENTS].data;
  struct coefficients given;
  given.planes = array;
  given.plane_size =
      layout->array[COEFFICIENTS].bytes / (int64_t)sizeof(scalar) / (PLANES ? PLANES : 1);
  UNROLLED_FOR (int j = 0; j < MOST_POINTS; j++)
    if (CONSTANT_COEFFICIENTS && j < points)
      given.constant[j] = broadcast(array[first + j]);
  struct tracks tracks = {0};
  for (; slices > 0; slices--) {
    fetch_ahead(on->x + done->row + offset_of[first + points - 1]);
    if (!STREAMED_STORES)
      fetch_ahead(on->y + done->row);
#if ENCODING == BY_ROW
    at->value.of_rows = load(on->table + done->row);
#endif
    const int masking = *at->step++;
    finish_slice(on, done,
                 masking == MASK_EACH_POINT ? sum_shape(on, at, &given, done->row, shape, 1)
                 : TRACKED_SHAPES >> shape & 1
                     ? sum_tracks(on, at, &given, &tracks, done->row, shape, masking)
                     : sum_shape(on, at, &given, done->row, shape, 0));
    tracks.running = masking != MASK_EACH_POINT;
  }
}

INLINE void multiply_shapes(const struct layout *layout, const struct operands *on,
                            struct cursor *at, struct progress *done, const struct counts *group) {
#define SHAPE(n)                                                                                   \
  if (SHAPES > (n) && group->kind == GROUP_SHAPE + (n))                                            \
  multiply_shape(layout, on, at, done, group->slices, (n) % SHAPES)
  SHAPE(0);
  SHAPE(1);
  SHAPE(2);
  SHAPE(3);
  SHAPE(4);
  SHAPE(5);
  SHAPE(6);
  SHAPE(7);
#undef SHAPE
}
