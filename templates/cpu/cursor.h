/* ---- The kernel's position in a part: in its steps, its values and its rows ---- */

struct cursor {
  const uint8_t *step;
#if !LISTED_REMAINDER
  struct value_cursor value;
#endif
};

#if !LISTED_REMAINDER
/* A group's header is copied into plain numbers, which GCC can keep in registers. */
struct counts {
  int kind, slices, diagonals, broadcasts, pairs, full, masked, wide, base;
};

INLINE struct counts next_group(struct cursor *at) {
  const struct group *g = (const struct group *)at->step;
  at->step += sizeof *g;
  return (struct counts){g->kind, g->slices, g->diagonals, g->broadcasts, g->pairs,
                         g->full, g->masked, g->wide,      g->base};
}
#else
struct counts {
  int kind, slices;
};

INLINE struct counts next_group(struct cursor *at) {
  const struct group *g = (const struct group *)at->step;
  at->step += sizeof *g;
  return (struct counts){g->kind, g->slices};
}
#endif

struct progress {
  int64_t row, whole_end; /* the next slice's first row, and the end of the part's whole slices */
  const scalar *window;   /* sums to add to the next slice, if the part has a second section */
  scalar *tail;           /* room for the sums of a last slice of fewer than 8 rows */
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
