/* ---- The kernel: the slices of one part, times a narrow block of row-major vectors ----
 * Each row of a slice has its sums in one register, whose lanes run across the vectors. The rows
 * share their loops, so neither a short row nor an odd length costs anything. */

struct block {
  struct operands on;
  int64_t ldx, ldy, vectors;
  lane_numbers in_block; /* Its lanes are set as far as there are vectors. */
};

/* An idle lane reads these instead of X, which may hold an Inf or NaN. */
static const scalar zeros[WIDTH];

/* A row of X or Y that fills half of a register needs no mask. */
INLINE packet load_row(const struct block *b, const scalar *from, int is_half) {
  typedef real half __attribute__((vector_size(sizeof(packet) / 2), aligned(1), may_alias));
  if (is_half) {
    const half row = *(const half *)from;
    packet padded = {0};
    UNROLLED_FOR (int i = 0; i < WIDTH / 2; i++)
      padded[i] = row[i];
    return padded;
  }
#if FLOAT
  return __builtin_ia32_maskloadps256((const packet *)from, (packet_words)b->in_block);
#else
  typedef long long words __attribute__((vector_size(sizeof(packet))));
  return __builtin_ia32_maskloadpd256((const packet *)from, (words)b->in_block);
#endif
}

/* A masked store is slow on AMD's cores, so part of a register is stored lane by lane. */
INLINE void store_row(scalar *to, packet sum, int64_t vectors) {
  if (vectors == WIDTH) {
    *(loose_packet *)to = sum;
    return;
  }
  UNROLLED_FOR (int lane = 0; lane < WIDTH - 1; lane++)
    if (lane < 2 || lane < vectors)
      to[lane] = sum[lane];
}

/* Without the barrier, Clang would put all of a step's loads before its multiply-adds, and run out
 * of registers. */
INLINE packet add_term(const struct block *b, packet sum, scalar value, const scalar *x,
                       int is_half) {
  sum = fuse_packets(sum, value - (packet){0}, load_row(b, x, is_half));
  __asm__ volatile("" : "+x"(sum));
  return sum;
}

/* This is arithmetic, since a branch on the mask could not be predicted. */
INLINE const scalar *row_if(unsigned mask, int lane, const scalar *x) {
  const __INTPTR_TYPE__ idle = (__INTPTR_TYPE__)zeros;
  return (const scalar *)(idle + (((__INTPTR_TYPE__)x - idle) & -(int64_t)(mask >> lane & 1)));
}

/* The values of the next step. They are decoded into `room` if need be. */
INLINE const scalar *next_factors(const struct block *b, struct cursor *at, scalar room[LANES]) {
#if PLAIN
  (void)b, (void)room;
  const scalar *values = next_unit(&at->value, LANES);
#if PREFETCH
  fetch_ahead(values);
#endif
  return values;
#elif CONSTANT
  (void)at, (void)room;
  return b->on.table;
#else
  store(room, next_values(&b->on, &at->value));
  return room;
#endif
}

INLINE scalar factor(const scalar *values, int lane) { return values[CONSTANT ? 0 : lane]; }

/* Sums the steps of a slice, and moves the cursor past them. */
INLINE void sum_steps(const struct block *b, struct cursor *at, const struct counts *group,
                      int is_half, packet sums[LANES]) {
  const int64_t ldx = b->ldx;
  const scalar *near = b->on.x + group->base * ldx;
  scalar room[2][LANES];
  packet sum[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    sum[lane] = (packet){0};
  for (const uint8_t *end = at->step + 16 * group->pairs; at->step != end; at->step += 16) {
    const scalar *even = next_factors(b, at, room[0]), *odd = next_factors(b, at, room[1]);
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
      const scalar *x = near + narrow_column(at->step, lane) * ldx, *values = lane % 2 ? odd : even;
      sum[lane] = add_term(b, sum[lane], factor(values, lane & ~1), x, is_half);
      sum[lane] = add_term(b, sum[lane], factor(values, lane | 1), x + ldx, is_half);
    }
  }
  for (const uint8_t *end = at->step + 16 * group->full; at->step != end; at->step += 16) {
    const scalar *values = next_factors(b, at, room[0]);
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
      const scalar *x = near + narrow_column(at->step, lane) * ldx;
      sum[lane] = add_term(b, sum[lane], factor(values, lane), x, is_half);
    }
  }
  for (const uint8_t *end = at->step + 17 * group->masked; at->step != end; at->step += 17) {
    const scalar *values = next_factors(b, at, room[0]);
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
      const scalar *x = row_if(*at->step, lane, near + narrow_column(at->step + 1, lane) * ldx);
      sum[lane] = add_term(b, sum[lane], factor(values, lane), x, is_half);
    }
  }
  for (const uint8_t *end = at->step + 33 * group->wide; at->step != end; at->step += 33) {
    const scalar *values = next_factors(b, at, room[0]);
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
      const scalar *x = row_if(*at->step, lane, b->on.x + wide_column(at->step + 1, lane) * ldx);
      sum[lane] = add_term(b, sum[lane], factor(values, lane), x, is_half);
    }
  }
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    sums[lane] = sum[lane];
}

INLINE void finish_block_row(const struct block *b, int64_t row, int is_half, packet sum) {
  scalar *y = b->on.y + row * b->ldy;
  sum *= b->on.alpha;
  if (b->on.reads_y)
    sum = fuse_packets(sum, b->on.beta - (packet){0}, load_row(b, y, is_half));
  store_row(y, sum, is_half ? WIDTH / 2 : b->vectors);
}

/* Rows that have all their entries in the second section are usually just cleared, as one array. */
INLINE int clear_rows(const struct block *b, int64_t row, int64_t rows) {
  const int64_t count = rows * b->vectors;
  scalar *y = b->on.y + row * b->ldy;
  if (b->on.reads_y || b->ldy != b->vectors || count < WIDTH)
    return 0;
  for (int64_t i = 0; i < count; i += WIDTH)
    *(volatile loose_packet *)(y + (i < count - WIDTH ? i : count - WIDTH)) = (packet){0};
  return 1;
}

INLINE void multiply_section(const struct block *b, const struct part *part, struct cursor at,
                             int is_half) {
  packet sums[LANES];
  const int64_t first_row = part->first_row, rows = part->end_row - first_row;
  int64_t next = 0; /* the first row of the next slice of consecutive ones */
  for (struct counts group; (group = next_group(&at)).kind != GROUP_END;) {
    const int64_t spanned = LANES * group.slices < rows - next ? LANES * group.slices : rows - next;
    if (group.kind == GROUP_CONSECUTIVE &&
        !(group.pairs | group.full | group.masked | group.wide) &&
        clear_rows(b, first_row + next, spanned)) {
      next += spanned;
      continue;
    }
    for (int slices = group.slices; slices > 0; slices--) {
      const loose_uint16 *named = (const loose_uint16 *)at.step;
      const int64_t row = group.kind == GROUP_CONSECUTIVE ? next : *named;
      at.step += group.kind == GROUP_SCATTERED ? 2 * LANES : group.kind == GROUP_ALONG ? 2 : 0;
      sum_steps(b, &at, &group, is_half, sums);
      for (int lane = 1; group.kind == GROUP_ALONG && lane < LANES; lane++)
        sums[0] += sums[lane];
      for (int lane = 0; lane < (group.kind == GROUP_ALONG ? 1 : LANES); lane++) {
        const int64_t own = group.kind == GROUP_SCATTERED ? named[lane] : row + lane;
        if (own < rows)
          finish_block_row(b, first_row + own, is_half, sums[lane]);
      }
      next += group.kind == GROUP_CONSECUTIVE ? LANES : 0;
    }
  }
}

/* The first section writes every row of Y, and the second then adds to some. */
void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  struct block b = {operands_of(layout, call), call->ldx, call->ldy, call->vectors};
  const uint8_t *steps = (const uint8_t *)layout->array[STEPS].data + part->steps_at;
  UNROLLED_FOR (int lane = 0; lane < WIDTH; lane++)
    b.in_block[lane] = -(lane < b.vectors);
  for (int second = 0; second <= (part->second_steps != 0); second++) {
    const struct cursor at = {
        steps + second * part->second_steps,
        values_from(layout, part->values_at + second * part->second_values, LANES)};
    if (b.vectors == WIDTH / 2)
      multiply_section(&b, part, at, 1);
    else
      multiply_section(&b, part, at, 0);
    b.on.beta = 1;
    b.on.reads_y = 1;
  }
}
