/* ---- Traversal: the steps of one slice ---- */

struct cursor {
  const uint8_t *step;
  const stored *value;
};

INLINE struct group next_group(struct cursor *at) {
  at->step += sizeof(struct group);
  return ((const struct group *)at->step)[-1];
}

/* Diagonal or broadcast steps. Unless `careful`, gaps rely on their stored zeros, and not on their
 * masks, which is right if x is finite there. */
INLINE vector add_runs(vector sum, const struct operands *on, struct cursor *at, int64_t row,
                       int count, int broadcasts, int careful) {
  const scalar *x = on->x + row;
  for (const uint8_t *end = at->step + 4 * count; at->step != end; at->step += 4) {
    const scalar *from = x + (*(const loose_int32 *)at->step >> 8);
    vector values = next_run_values(on, &at->value, *at->step);
    vector elements = broadcasts ? broadcast(*from) : load(from);
    sum = careful ? accumulate_where(*at->step, sum, values, elements)
                  : accumulate(sum, values, elements);
  }
  return sum;
}

INLINE vector add_gathers(vector sum, const struct operands *on, struct cursor *at,
                          const struct group *group) {
  const scalar *near = WIDE ? on->x + group->base : on->x;
  for (const uint8_t *end = at->step + 16 * group->full; at->step != end; at->step += 16)
    sum = accumulate(sum, next_values(on, &at->value), gather(near, at->step, 0));
  for (const uint8_t *end = at->step + 17 * group->masked; at->step != end; at->step += 17)
    sum = accumulate_where(*at->step, sum, next_values(on, &at->value),
                           gather(near, at->step + 1, 0));
  for (const uint8_t *end = at->step + 33 * group->wide; WIDE && at->step != end; at->step += 33)
    sum = accumulate_where(*at->step, sum, next_values(on, &at->value),
                           gather(on->x, at->step + 1, 1));
  return sum;
}

INLINE vector sum_runs_with(const struct operands *on, struct cursor *at, const struct group *group,
                            int64_t row, int careful) {
  vector sum = add_runs(broadcast(zero), on, at, row, group->diagonals, 0, careful);
  return add_runs(sum, on, at, row, group->broadcasts, 1, careful);
}

/* Without mask registers, masking costs more than the step. It is cheaper to do without, and to do
 * the slice again in the rare case that a zero met an Inf or NaN. */
INLINE vector sum_runs(const struct operands *on, struct cursor *at, const struct group *group,
                       int64_t row) {
  if (!RUNS || !(group->diagonals | group->broadcasts))
    return broadcast(zero);
  if (!MASK_REGISTERS && HAS_SLOTS) {
    struct cursor start = *at;
    vector sum = sum_runs_with(on, at, group, row, 0);
    if (__builtin_expect(!may_hold_nan(sum), 1))
      return sum;
    *at = start;
  }
  return sum_runs_with(on, at, group, row, 1);
}

/* Finishes the next 8 rows, adding their sums from the window if there is one. */
struct progress {
  int64_t row, end_row;
  const scalar *window;
};

INLINE void finish_slice(const struct operands *on, struct progress *done, vector sum) {
  if (done->window) {
    sum = add_vectors(sum, load(done->window));
    done->window += LANES;
  }
  finish_rows(on, done->row, done->end_row - done->row, sum);
  done->row += LANES;
}
