/* ---- Traversal: the slices of one part ---- */

INLINE struct cursor cursor_at(const struct layout *layout, int64_t step, int64_t slot) {
  return (struct cursor){(const uint8_t *)layout->array[STEPS].data + step,
                         (const stored *)layout->array[VALUES].data + slot * SLOT_SIZE};
}

/* Sums the second section into window[row - part->first_row]. Each row appears at most once. */
static __attribute__((noinline)) void fill_window(const struct layout *layout,
                                                  const struct call *call, const struct part *part,
                                                  scalar *window) {
  const struct operands on = operands_of(layout, call);
  struct cursor at =
      cursor_at(layout, part->steps_at + part->second_steps, part->values_at + part->second_values);
  for (struct group group; (group = next_group(&at)).kind != GROUP_END;) {
    for (int slices = group.slices; group.kind == GROUP_ALONG && slices > 0; slices--) {
      int row = *(const loose_uint16 *)at.step;
      at.step += 2;
      window[row] = add_lanes(
          add_gathers(sum_runs(&on, &at, &group, part->first_row + row), &on, &at, &group));
    }
    for (int slices = group.slices; group.kind == GROUP_SCATTERED && slices > 0; slices--) {
      const loose_uint16 *rows = (const loose_uint16 *)at.step;
      at.step += 2 * LANES;
      vector sum = add_gathers(broadcast(zero), &on, &at, &group);
      UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
        window[rows[lane]] = lane_of(sum, lane);
    }
  }
}

static void multiply_part(const struct layout *layout, const struct call *call,
                          const struct part *part) {
  _Alignas(64) scalar window[WINDOW_ROWS + 1]; /* idle lanes write to the last element */
  struct progress done = {part->first_row, part->end_row, part->second_steps ? window : 0};
  if (done.window) {
    for (int64_t i = 0; i < done.end_row - done.row; i += LANES)
      store(window + i, broadcast(zero));
    fill_window(layout, call, part, window);
  }
  if (part->fragment >= 0) {
    ((scalar *)call->fragments)[part->fragment] = window[0];
    return;
  }
  const struct operands on = operands_of(layout, call);
  struct cursor at = cursor_at(layout, part->steps_at, part->values_at);
  for (struct group group; (group = next_group(&at)).kind != GROUP_END;) {
    if (group.kind != GROUP_CONSECUTIVE) {
      multiply_shapes(layout, &on, &at, &done, &group);
    } else if (group.full | group.masked | group.wide) {
      for (int slices = group.slices; slices > 0; slices--)
        finish_slice(&on, &done,
                     add_gathers(sum_runs(&on, &at, &group, done.row), &on, &at, &group));
    } else {
      for (int slices = group.slices; slices > 0; slices--)
        finish_slice(&on, &done, sum_runs(&on, &at, &group, done.row));
    }
  }
}
