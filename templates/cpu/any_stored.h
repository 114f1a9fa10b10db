/* ---- The slices of one group, on any stencil whose values are in slots ---- */

INLINE vector sum_stored_points(const struct operands *on, struct cursor *at,
                                const struct stencil_point *point, int points, int64_t row,
                                int masked) {
  vector sum[RUNNING_SUMS];
  UNROLLED_FOR (int s = 0; s < RUNNING_SUMS; s++)
    sum[s] = broadcast(zero);
  DO_EACH_POINT(points, sum[s] = add_point(sum[s], next_values(on, &at->value),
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
  for (; slices > 0; slices--) {
#if BY_ROW
    at.value.of_rows = load(on.table + done.row);
#endif
    const int masking = *at.step++;
    finish_slice(&on, &done,
                 masking == UNMASKED  ? sum_stored_points(&on, &at, point, points, done.row, 0)
                 : masking == CLIPPED ? sum_stored_clipped(&on, &at, point, points, done.row)
                                      : sum_stored_points(&on, &at, point, points, done.row, 1));
  }
  return (struct stored_walk){at, done};
}
