/* ---- The kernels around a traversal's `multiply` ---- */

/* This runs before `multiply`, and copies x if that has a stride or must be scaled. */
KERNEL prepare(const layout A, const call on) {
  const int64_t j = this_thread();
  if (j >= A.cols)
    return;
  const scalar element = load_x(on, j * on.ldx);
#if BY_COLUMN
  ((scalar *)on.prepared)[j] = load_once(array_of<scalar>(A, TABLE) + j) * element;
#else
  ((scalar *)on.prepared)[j] = element;
#endif
}

/* This runs after `multiply`, and adds up the fragments of the rows that were split. Each such row
 * has a thread, or that thread's whole warp if it has many fragments. The order is fixed, so the
 * bits are the same at every call. */
KERNEL join(const layout A, const call on) {
  const scalar *fragments = (const scalar *)on.fragments;
  const int vector = this_thread() % VECTORS;
  const bool active =
      this_thread() / VECTORS < A.array[SPLIT_ROWS].bytes / (int64_t)sizeof(split_row);
  const split_row split =
      active ? array_of<split_row>(A, SPLIT_ROWS)[this_thread() / VECTORS] : split_row{};
  const bool is_long = split.end_fragment - split.first_fragment > WARP;
  scalar sum = scalar_of(0);
  for (int64_t f = split.first_fragment; !is_long && f < split.end_fragment; f++)
    sum = sum + fragments[f * VECTORS + vector];
  for (unsigned waiting = __ballot_sync(ALL_LANES, is_long); waiting; waiting &= waiting - 1) {
    const int owner = __ffs(waiting) - 1, theirs = __shfl_sync(ALL_LANES, vector, owner);
    const int64_t first = __shfl_sync(ALL_LANES, split.first_fragment, owner),
                  end = __shfl_sync(ALL_LANES, split.end_fragment, owner);
    scalar share = scalar_of(0);
    for (int64_t f = first + this_lane(); f < end; f += WARP)
      share = share + fragments[f * VECTORS + theirs];
    share = add_lanes<WARP>(share);
    if (this_lane() == owner)
      sum = share;
  }
  if (active)
    finish_row(on, split.row, sum, vector);
}

/* This runs instead of `multiply` if alpha is zero. */
KERNEL scale(const layout A, const call on) {
  scalar *y = (scalar *)on.y + this_thread() * on.ldy;
  if (this_thread() < A.rows)
    *y = reads_y(on) ? scalar_of(on.beta[0], on.beta[1]) * *y : scalar_of(0);
}

/* Updates the layout's values. The call's x holds the new ones, its y is VALUES, and its `vectors`
 * is the number of slots. SOURCES, if there is one, gives each slot's position in x. A position is
 * bitwise complemented if the value must be conjugated, and is NO_SOURCE for padding. */
KERNEL refill(const layout A, const call on) {
  const int64_t slot = this_thread(), *sources = array_of<int64_t>(A, SOURCES);
  if (slot >= on.vectors)
    return;
  const int64_t source = sources ? load_once(sources + slot) : slot;
  ((scalar *)on.y)[slot] =
      source >= 0 ? load_x(on, source) : conjugate(load_x(on, ~source, source != NO_SOURCE));
}
