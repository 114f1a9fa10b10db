/* ---- The slices of one group, on any stencil whose values are in slots ---- */

INLINE vector sum_stored_points(const struct operands *on, struct cursor *at,
                                const struct stencil_point *point, int points, int64_t row,
                                int masked, int star) {
  vector sum[RUNNING_SUMS];
  UNROLLED_FOR (int s = 0; s < RUNNING_SUMS; s++)
    sum[s] = broadcast(zero);
  DO_EACH_POINT(points, star,
                sum[s] = add_point(sum[s], next_values(on, &at->value),
                                   on->x + row + point[j].offset, at->step, j, masked));
  at->step += masked ? points : 0;
  return add_running_sums(sum);
}

INLINE vector sum_stored_clipped(const struct operands *on, struct cursor *at,
                                 const struct stencil_point *point, int points, int64_t row) {
  vector sum = broadcast(zero);
  for (int j = 0; j < points; j++) {
    const vector values = next_values(on, &at->value);
    if (at->step[j])
      sum = add_point(sum, values, on->x + row + point[j].offset, at->step, j, 1);
  }
  at->step += points;
  return sum;
}

/* It is passed and returned by value, as `struct walk` is. */
struct stored_walk {
  struct cursor at;
  struct progress done;
};

APART struct stored_walk multiply_stored_shape(const struct stencil_table *table,
                                               struct operands given, struct stored_walk walk,
                                               int slices, int shape) {
  const struct stencil_point *point = table->point + table->first_point[shape];
  const int points = table->first_point[shape + 1] - table->first_point[shape];
  const struct operands on = given;
  struct cursor at = walk.at;
  struct progress done = walk.done;
#if PLAIN && !ANY_STREAMS
  struct stencil_point own[LARGEST_STAR + 1]; /* No store to y can alter this copy. */
  UNROLLED_FOR (int j = 0; j < LARGEST_STAR; j++)
    own[j].offset = point[j < points ? j : 0].offset;
#endif
  for (; slices > 0; slices--) {
#if PLAIN && !ANY_STREAMS
    FOR_EACH_STAR (star)
      if (points == star)
        for (; slices > 0 && *at.step == UNMASKED; slices--, at.step++)
          finish_slice(&on, &done, sum_stored_points(&on, &at, own, points, done.row, 0, star));
    if (slices == 0)
      break;
#elif BY_ROW
    at.value.of_rows = load(on.table + done.row);
#endif
    const int masking = *at.step++;
    finish_slice(&on, &done,
                 masking == UNMASKED  ? sum_stored_points(&on, &at, point, points, done.row, 0, 0)
                 : masking == CLIPPED ? sum_stored_clipped(&on, &at, point, points, done.row)
                                      : sum_stored_points(&on, &at, point, points, done.row, 1, 0));
  }
  return (struct stored_walk){at, done};
}
