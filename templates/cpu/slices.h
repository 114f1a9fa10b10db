/* ---- Traversal: the slices of one part ---- */

INLINE struct cursor cursor_at(const struct layout *layout, int64_t step, int64_t slot) {
  return (struct cursor){(const uint8_t *)layout->array[STEPS].data + step,
                         values_from(layout, slot, LANES)};
}

/* Sums the second section into window[row - part->first_row]. Each row appears at most once. */
APART void fill_window(const struct layout *layout, const struct call *call,
                       const struct part *part, scalar *window) {
  const struct operands on = operands_of(layout, call);
  struct cursor at =
      cursor_at(layout, part->steps_at + part->second_steps, part->values_at + part->second_values);
  for (struct counts group; (group = next_group(&at)).kind != GROUP_END;) {
    for (int slices = group.slices; group.kind == GROUP_ALONG && slices > 0; slices--) {
      int row = *(const loose_uint16 *)at.step;
      at.step += 2;
#if ENCODING == BY_ROW
      at.value.of_rows = broadcast(on.table[part->first_row + row]);
#endif
      window[row] = add_lanes(
          add_gathers(sum_runs(&on, &at, &group, part->first_row + row), &on, &at, &group));
    }
    for (int slices = group.slices; group.kind == GROUP_SCATTERED && slices > 0; slices--) {
      const loose_uint16 *rows = (const loose_uint16 *)at.step;
      at.step += 2 * LANES;
#if ENCODING == BY_ROW
      int64_t index[LANES];
      UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
        index[lane] = rows[lane];
      at.value.of_rows = pick(on.table + part->first_row, index);
#endif
      vector sum = add_gathers(broadcast(zero), &on, &at, &group);
      UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
        window[rows[lane]] = lane_of(sum, lane);
    }
  }
}

static void multiply_part(const struct layout *layout, const struct call *call,
                          const struct part *part) {
  _Alignas(64) scalar window[WINDOW_ROWS + 1],
      tail[LANES]; /* idle lanes write to the window's last element */
  const int64_t rows = part->end_row - part->first_row;
  struct progress done = {part->first_row, part->end_row - rows % LANES,
                          part->second_steps ? window : 0, tail};
  if (done.window) {
    for (int64_t i = 0; i < rows; i += LANES)
      store(window + i, broadcast(zero));
    fill_window(layout, call, part, window);
  }
  if (part->fragment >= 0) {
    ((scalar *)call->fragments)[part->fragment] = window[0];
    return;
  }
  struct operands on = operands_of(layout, call);
  on.streams_y = !on.reads_y && !call->dots && (__UINTPTR_TYPE__)(on.y + done.row) % 16 == 0;
  struct cursor at = cursor_at(layout, part->steps_at, part->values_at);
  for (struct counts group; (group = next_group(&at)).kind != GROUP_END;) {
    if (group.kind != GROUP_CONSECUTIVE)
      multiply_shapes(layout, &on, &at, &done, &group);
    for (int slices = group.slices; group.kind == GROUP_CONSECUTIVE && slices > 0; slices--) {
#if ENCODING == BY_ROW
      at.value.of_rows = load(on.table + done.row);
#endif
      vector sum = sum_runs(&on, &at, &group, done.row);
      if (group.pairs | group.full | group.masked | group.wide)
        sum = add_gathers(sum, &on, &at, &group);
      finish_slice(&on, &done, sum);
    }
  }
  for (int64_t row = done.whole_end; row < part->end_row; row++)
    finish_row(&on, row, tail[row - done.whole_end]);
  end_streaming();
}
