/* ---- The kernel: the slices of one part ---- */

#if LISTED_REMAINDER
/* The second section lists the few entries that lie on no shape. A negative row ends it. */
struct __attribute__((packed, may_alias)) listed_entry {
  int32_t row, column;
  scalar value;
};

APART void fill_window(const struct listed_entry *entry, const scalar *x, scalar *window) {
  for (; entry->row >= 0; entry++)
    window[entry->row] = multiply_add(window[entry->row], entry->value, x[entry->column]);
}
#else
/* Sums the second section into window[row - part->first_row]. Each row appears at most once. */
APART void fill_window(const struct layout *layout, const struct call *call,
                       const struct part *part, scalar *window) {
  const struct operands on = operands_of(layout, call);
  const uint8_t *steps = (const uint8_t *)layout->array[STEPS].data + part->steps_at;
  struct cursor at = {steps + part->second_steps,
                      values_from(layout, part->values_at + part->second_values, LANES)};
  for (struct counts group; (group = next_group(&at)).kind != GROUP_END;) {
    for (int slices = group.slices; group.kind == GROUP_ALONG && slices > 0; slices--) {
      int row = *(const loose_uint16 *)at.step;
      at.step += 2;
#if BY_ROW
      at.value.of_rows = broadcast(on.table[part->first_row + row]);
#endif
#if RUNS
      const vector sum = sum_runs(&on, &at, &group, part->first_row + row);
#else
      const vector sum = broadcast(zero);
#endif
      window[row] = add_lanes(add_gathers(sum, &on, &at, &group));
    }
    for (int slices = group.slices; group.kind == GROUP_SCATTERED && slices > 0; slices--) {
      const loose_uint16 *rows = (const loose_uint16 *)at.step;
      at.step += 2 * LANES;
#if BY_ROW
      at.value.of_rows = gather(on.table + part->first_row, (const uint8_t *)rows, 0);
#endif
      vector sum = add_gathers(broadcast(zero), &on, &at, &group);
      UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
        window[rows[lane]] = lane_of(sum, lane);
    }
  }
}
#endif

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  _Alignas(64) scalar window[WINDOW_ROWS + 1], tail[LANES]; /* Idle lanes write past the rows. */
  const uint8_t *steps = (const uint8_t *)layout->array[STEPS].data + part->steps_at;
  const int64_t rows = part->end_row - part->first_row;
  struct progress done = {part->first_row, part->end_row - rows % LANES, 0, tail};
  if (part->second_steps) {
    for (int64_t i = 0; i < rows; i += LANES)
      store(window + i, broadcast(zero));
#if LISTED_REMAINDER
    fill_window((const struct listed_entry *)(steps + part->second_steps), call->x, window);
#else
    fill_window(layout, call, part, window);
#endif
    done.window = window;
  }
  if (part->fragment >= 0) {
    ((scalar *)call->fragments)[part->fragment] = window[0];
    return;
  }
#if STREAMED_STORES
  struct operands on = operands_of(layout, call);
  on.streams_y = !on.reads_y && !call->rereads_y && (__UINTPTR_TYPE__)(on.y + done.row) % 16 == 0;
#else
  const struct operands on = operands_of(layout, call);
#endif
#if LISTED_REMAINDER
  struct cursor at = {steps};
#else
  struct cursor at = {steps, values_from(layout, part->values_at, LANES)};
#endif
  for (struct counts group; (group = next_group(&at)).kind != GROUP_END;) {
#if ANY_STENCIL
    if (group.kind >= GROUP_SHAPE && layout->array[COEFFICIENTS].bytes) {
      const struct walk walk = multiply_any_shape(layout, on, (struct walk){at.step, done},
                                                  group.slices, group.kind - GROUP_SHAPE);
      at.step = walk.step;
      done = walk.done;
#if !LISTED_REMAINDER
    } else if (group.kind >= GROUP_SHAPE) {
      const struct stored_walk walk =
          multiply_stored_shape(layout->array[LENGTHS].data, on, (struct stored_walk){at, done},
                                group.slices, group.kind - GROUP_SHAPE);
      at = walk.at;
      done = walk.done;
#endif
    }
#elif SHAPES > 0
    if (group.kind == GROUP_SHAPE)
      multiply_shape(layout, &on, &at, &done, group.slices, 0);
#endif
#if SHAPES > 1
    if (group.kind > GROUP_SHAPE)
      multiply_other_shapes(layout, &on, &at, &done, &group);
#endif
#if ANY_STENCIL && !LISTED_REMAINDER && PLAIN && !ANY_STREAMS
    /* The loop for any slice has more than there are registers for, so this common one is apart. */
    if (group.kind == GROUP_CONSECUTIVE &&
        !(group.broadcasts | group.pairs | group.full | group.masked | group.wide)) {
      const struct counts diagonals = {.diagonals = group.diagonals};
      for (int slices = group.slices; slices > 0; slices--)
        finish_slice(&on, &done, sum_runs(&on, &at, &diagonals, done.row));
      continue;
    }
#endif
    for (int slices = group.slices; group.kind == GROUP_CONSECUTIVE && slices > 0; slices--)
#if LISTED_REMAINDER
      finish_slice(&on, &done, broadcast(zero));
#else
    {
#if BY_ROW
      at.value.of_rows = load(on.table + done.row);
#endif
#if ANY_STENCIL
      vector sum = broadcast(zero);
      if (group.diagonals | group.broadcasts)
        sum = sum_runs(&on, &at, &group, done.row);
#elif RUNS
      vector sum = sum_runs(&on, &at, &group, done.row);
#else
      vector sum = broadcast(zero);
#endif
      if (group.pairs | group.full | group.masked | group.wide)
        sum = add_gathers(sum, &on, &at, &group);
      finish_slice(&on, &done, sum);
    }
#endif
  }
  for (int64_t row = done.whole_end; row < part->end_row; row++)
    finish_row(&on, row, tail[row - done.whole_end]);
#if STREAMED_STORES
  end_streaming();
#endif
}
