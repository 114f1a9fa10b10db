/* ---- Traversal: the steps of one slice ---- */

enum { TURNS = HAS_SLOTS && PACKETS <= 2 && !COMPLEX };

struct cursor {
  const uint8_t *step;
  struct value_cursor value;
};

/* A group's header in plain numbers, which GCC can keep in registers. */
struct counts {
  int kind, slices, diagonals, broadcasts, pairs, full, masked, wide, base;
};

INLINE struct counts next_group(struct cursor *at) {
  const struct group *g = (const struct group *)at->step;
  at->step += sizeof *g;
  return (struct counts){g->kind, g->slices, g->diagonals, g->broadcasts, g->pairs,
                         g->full, g->masked, g->wide,      g->base};
}

/* Diagonal or broadcast steps. Unless `careful`, gaps rely on their stored zeros, and not on their
 * masks, which is right if x is finite there. Two sums take turns, since a step is quicker than the
 * latency of its multiply-add. */
INLINE void add_runs(vector sums[2], const struct operands *on, struct cursor *at, int64_t row,
                     int count, int broadcasts, int careful) {
  const scalar *x = on->x + row;
  for (const uint8_t *end = at->step + 4 * count; at->step != end; at->step += 4) {
    const scalar *from = x + ((int64_t)*(const loose_int32 *)at->step >> 8);
    vector values = next_run_values(on, &at->value, *at->step);
    vector elements = broadcasts ? broadcast(*from) : load(from);
    vector sum = careful ? accumulate_where(*at->step, sums[0], values, elements)
                         : accumulate(sums[0], values, elements);
    if (TURNS)
      sums[0] = sums[1];
    sums[TURNS] = sum;
  }
}

INLINE vector add_gathers(vector sum, const struct operands *on, struct cursor *at,
                          const struct counts *group) {
  const scalar *near = WIDE ? on->x + group->base : on->x;
#if PAIRS
  if (group->pairs) {
    vector even = broadcast(zero), odd = even;
    for (const uint8_t *end = at->step + 16 * group->pairs; at->step != end; at->step += 16) {
      even = accumulate(even, next_pair_values(on, &at->value, 0), gather_pairs(near, at->step, 0));
      odd = accumulate(odd, next_pair_values(on, &at->value, 1), gather_pairs(near, at->step, 1));
    }
    sum = add_vectors(sum, fold_pairs(even, odd));
  }
#endif
  for (const uint8_t *end = at->step + 16 * group->full; at->step != end; at->step += 16)
    sum = accumulate(sum, next_values(on, &at->value), gather(near, at->step, 0));
  for (const uint8_t *end = at->step + 17 * group->masked; at->step != end; at->step += 17)
    sum = accumulate_where(*at->step, sum, next_values(on, &at->value),
                           gather(near, at->step + 1, 0));
  for (const uint8_t *end = at->step + 33 * group->wide; WIDE && at->step != end; at->step += 33) {
    const vector values = next_values(on, &at->value), elements = gather(on->x, at->step + 1, 1);
    /* These loads miss the cache, and the fewer the instructions, the more of them are in flight.
     */
    if (!MASK_REGISTERS && __builtin_expect(*at->step == ALL_LANES, 1))
      sum = accumulate(sum, values, elements);
    else
      sum = accumulate_where(*at->step, sum, values, elements);
  }
  return sum;
}

INLINE vector sum_runs_with(const struct operands *on, struct cursor *at, int diagonals,
                            int broadcasts, int64_t row, int careful) {
  vector sums[2] = {broadcast(zero), broadcast(zero)};
  add_runs(sums, on, at, row, diagonals, 0, careful);
  add_runs(sums, on, at, row, broadcasts, 1, careful);
  return TURNS ? add_vectors(sums[0], sums[1]) : sums[0];
}

APART void sum_runs_again(const scalar *x, const scalar *table, struct cursor at, int diagonals,
                          int broadcasts, scalar *sums) {
  store(sums, sum_runs_with(&(struct operands){.x = x, .table = table}, &at, diagonals, broadcasts,
                            0, 1));
}

/* Without mask registers, masking costs more than the step. It is cheaper to do without, and to do
 * the slice again in the rare case that a zero met an Inf or NaN. */
INLINE vector sum_runs(const struct operands *on, struct cursor *at, const struct counts *group,
                       int64_t row) {
  enum { CAREFUL = MASK_REGISTERS || !HAS_SLOTS };
  if (!RUNS)
    return broadcast(zero);
  const struct cursor start = *at;
  vector sum = sum_runs_with(on, at, group->diagonals, group->broadcasts, row, CAREFUL);
  if (CAREFUL || __builtin_expect(!may_hold_nan(sum), 1))
    return sum;
  scalar sums[LANES];
  sum_runs_again(on->x + row, on->table, start, group->diagonals, group->broadcasts, sums);
  return load(sums);
}

struct progress {
  int64_t row, whole_end; /* the next slice's first row, and the end of the part's whole slices */
  const scalar *window;   /* sums to add to the next slice, if the part has a second section */
  scalar *tail;           /* receives the sums of a last slice of fewer than 8 rows */
};

INLINE void finish_slice(const struct operands *on, struct progress *done, vector sum) {
  if (done->window) {
    sum = add_vectors(sum, load(done->window));
    done->window += LANES;
  }
  if (__builtin_expect(done->row < done->whole_end, 1))
    finish_rows(on, done->row, sum);
  else
    store(done->tail, sum);
  done->row += LANES;
}
