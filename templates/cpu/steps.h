/* ---- The steps of one slice ---- */

/* Adds diagonal or broadcast steps. Masks are applied only if `careful` is set. Otherwise a lane
 * with no entry adds its stored zero times x, which is right if x is finite there. */
INLINE void add_runs(vector sums[2], const struct operands *on, struct cursor *at, int64_t row,
                     int count, int broadcasts, int careful) {
  const scalar *x = on->x + row;
  for (const uint8_t *end = at->step + 4 * count; at->step != end; at->step += 4) {
    const scalar *from = x + ((int64_t)*(const loose_int32 *)at->step >> 8);
#if SKIP_PADDING
    vector values = next_packed_values(&at->value, *at->step);
#else
    vector values = next_values(on, &at->value);
#endif
    vector elements = broadcasts ? broadcast(*from) : load(from);
    vector sum = careful ? accumulate_where(*at->step, sums[0], values, elements)
                         : accumulate(sums[0], values, elements);
#if HAS_SLOTS && PACKETS <= 2 && !COMPLEX
    /* Two sums take turns, since a step is quicker than the latency of its multiply-add. */
    sums[0] = sums[1];
    sums[1] = sum;
#else
    sums[0] = sum;
#endif
  }
}

INLINE vector sum_runs_with(const struct operands *on, struct cursor *at, int diagonals,
                            int broadcasts, int64_t row, int careful) {
  vector sums[2] = {broadcast(zero), broadcast(zero)};
  add_runs(sums, on, at, row, diagonals, 0, careful);
  add_runs(sums, on, at, row, broadcasts, 1, careful);
#if HAS_SLOTS && PACKETS <= 2 && !COMPLEX
  return add_vectors(sums[0], sums[1]);
#else
  return sums[0];
#endif
}

APART void sum_runs_again(struct operands on, struct cursor at, int diagonals, int broadcasts,
                          int64_t row, scalar *sums) {
  store(sums, sum_runs_with(&on, &at, diagonals, broadcasts, row, 1));
}

INLINE vector sum_runs(const struct operands *on, struct cursor *at, const struct counts *group,
                       int64_t row) {
#if MASK_REGISTERS || !HAS_SLOTS
  return sum_runs_with(on, at, group->diagonals, group->broadcasts, row, 1);
#else
  /* Masking would cost more than the step itself. So the slice is summed without masks, and summed
   * again with them in the rare case that a stored zero was multiplied by an Inf or NaN. */
  const struct cursor start = *at;
  vector sum = sum_runs_with(on, at, group->diagonals, group->broadcasts, row, 0);
  if (__builtin_expect(may_hold_nan(sum), 0)) {
#if HAS_TABLE
    const struct operands few = {.x = on->x, .table = on->table};
#else
    const struct operands few = {.x = on->x};
#endif
    scalar sums[LANES];
    sum_runs_again(few, start, group->diagonals, group->broadcasts, row, sums);
    FOR_EACH_PACKET (p)
      sum.packet[p] = ((const volatile loose_packet *)sums)[p]; /* Else both paths go by memory. */
  }
  return sum;
#endif
}

INLINE vector add_gathers(vector sum, const struct operands *on, struct cursor *at,
                          const struct counts *group) {
#if WIDE
  const scalar *near = on->x + group->base;
#else
  const scalar *near = on->x;
#endif
#if PREFETCH
  /* The steps are a stream too, and a slice's usually take a few lines. */
  UNROLLED_FOR (int line = 0; line < 4; line++)
    __builtin_prefetch(at->step + 1024 + 64 * line);
#endif
#if PAIRS
  if (group->pairs) {
    vector even = broadcast(zero), odd = even;
    for (const uint8_t *end = at->step + 16 * group->pairs; at->step != end; at->step += 16) {
#if BY_ROW
      even = accumulate(even, twice(at->value.of_rows, 0), gather_pairs(near, at->step, 0));
      odd = accumulate(odd, twice(at->value.of_rows, 1), gather_pairs(near, at->step, 1));
#else
      even = accumulate(even, next_values(on, &at->value), gather_pairs(near, at->step, 0));
      odd = accumulate(odd, next_values(on, &at->value), gather_pairs(near, at->step, 1));
#endif
    }
    sum = add_vectors(sum, fold_pairs(even, odd));
  }
#endif
  for (const uint8_t *end = at->step + 16 * group->full; at->step != end; at->step += 16)
    sum = accumulate(sum, next_values(on, &at->value), gather(near, at->step, 0));
  for (const uint8_t *end = at->step + 17 * group->masked; at->step != end; at->step += 17)
    sum = accumulate_where(*at->step, sum, next_values(on, &at->value),
                           gather(near, at->step + 1, 0));
#if WIDE
  for (const uint8_t *end = at->step + 33 * group->wide; at->step != end; at->step += 33) {
    const vector values = next_values(on, &at->value), elements = gather(on->x, at->step + 1, 1);
#if MASK_REGISTERS
    sum = accumulate_where(*at->step, sum, values, elements);
#else
    /* These loads miss the cache, and with fewer instructions more of them are in flight. */
    if (__builtin_expect(*at->step == (1 << LANES) - 1, 1))
      sum = accumulate(sum, values, elements);
    else
      sum = accumulate_where(*at->step, sum, values, elements);
#endif
  }
#endif
  return sum;
}
