/* ---- The kernels of a product ----
 * A kernel for one vector can take several in one launch. Successive blocks then do the same work
 * for successive vectors, so they run at nearly the same time, and share the matrix through the L2
 * cache. */

DEVICE int64_t this_block(const call &on) {
  return VECTORS > 1 || on.vectors == 1 ? blockIdx.x : blockIdx.x / (unsigned)on.vectors;
}

DEVICE call for_this_vector(const layout &A, call on) {
  const int64_t vector = VECTORS > 1 ? 0 : blockIdx.x - this_block(on) * on.vectors;
  on.x = (const real *)on.x + vector * on.next_x * COMPONENTS;
  on.y = (real *)on.y + vector * on.next_y * COMPONENTS;
  on.prepared = (scalar *)on.prepared + vector * A.cols;
  on.fragments = (scalar *)on.fragments + vector * A.fragments;
  return on;
}

/* This runs first, and copies x if that has a stride, is not aligned, or must be scaled. */
KERNEL prepare(const layout A, const call all) {
  const call on = for_this_vector(A, all);
  const int64_t j = thread_in(this_block(on));
  if (j >= A.cols)
    return;
  const scalar element = load_loose(on.x, j * on.ldx);
#if BY_COLUMN
  ((scalar *)on.prepared)[j] = times(load_once(array_of<scalar>(A, TABLE) + j), element);
#else
  ((scalar *)on.prepared)[j] = element;
#endif
}

KERNEL multiply(const layout A, const call all) {
  traverse(A, for_this_vector(A, all), this_block(all));
}

/* This runs last, and adds up the fragments of the rows that were split. Each has a thread for each
 * vector. Rows of many fragments come first in SPLIT_ROWS, and each is listed WARP times, which
 * gives it a warp for each vector. The order is fixed, so the bits are the same at every call. */
KERNEL join(const layout A, const call all) {
  const call on = for_this_vector(A, all);
  const int64_t thread = thread_in(this_block(on));
  if (thread / VECTORS >= A.array[SPLIT_ROWS].bytes / (int64_t)sizeof(split_row))
    return;
  const split_row split = array_of<split_row>(A, SPLIT_ROWS)[thread / VECTORS];
  const bool has_warp = split.end_fragment - split.first_fragment > MOST_THREAD_FRAGMENTS;
  const int vector = (has_warp ? thread / WARP : thread) % VECTORS, stride = has_warp ? WARP : 1;
  const scalar *fragments = (const scalar *)on.fragments + vector;
  scalar sum = scalar_of(0), share[MOST_THREAD_FRAGMENTS];
  ROLLED_FOR (int64_t f = split.first_fragment + has_warp * this_lane(); f < split.end_fragment;
              f += MOST_THREAD_FRAGMENTS * stride) {
    UNROLLED_FOR (int i = 0; i < MOST_THREAD_FRAGMENTS; i++)
      share[i] = f + i * stride < split.end_fragment ? fragments[(f + i * stride) * VECTORS]
                                                     : scalar_of(0);
    UNROLLED_FOR (int i = 0; i < MOST_THREAD_FRAGMENTS; i++)
      sum = sum + share[i];
  }
  if (has_warp)
    sum = add_lanes<WARP>(sum);
  if (!has_warp || this_lane() == 0)
    finish_row(on, split.row, sum, vector);
}

/* This runs instead of the others if alpha is zero. */
KERNEL scale(const layout A, const call all) {
  const call on = for_this_vector(A, all);
  const int64_t row = thread_in(this_block(on));
  if (row < A.rows)
    store_loose(on.y, row * on.ldy,
                reads_y(on)
                    ? times(scalar_of(on.beta[0], on.beta[1]), load_loose(on.y, row * on.ldy))
                    : scalar_of(0));
}

/* For a reordered layout, this runs before and after the others. It sets y[i] to x[ORDERING[i]]
 * plus beta y[i]. */
KERNEL renumber(const layout A, const call all) {
  const call on = for_this_vector(A, all);
  const int64_t i = thread_in(this_block(on));
  if (i >= A.rows)
    return;
  const scalar before = reads_y(on) ? load_loose(on.y, i * on.ldy) : scalar_of(0),
               moved = load_loose(on.x, load_once(array_of<int32_t>(A, ORDERING) + i) * on.ldx);
  store_loose(on.y, i * on.ldy,
              reads_y(on) ? moved + times(scalar_of(on.beta[0], on.beta[1]), before) : moved);
}

/* Updates the layout's values. The call's x holds the new ones, its y is VALUES, and its ldy
 * is the number of slots. SOURCES, if there is one, gives each slot's position in x. A position is
 * bitwise complemented if the value must be conjugated, and is NO_SOURCE for padding. */
KERNEL refill(const layout A, const call on) {
  const int64_t slot = thread_in(blockIdx.x), *sources = array_of<int64_t>(A, SOURCES);
  if (slot >= on.ldy)
    return;
  const int64_t source = sources ? load_once(sources + slot) : slot;
  const scalar value =
      source == NO_SOURCE ? scalar_of(0) : load_loose(on.x, source < 0 ? ~source : source);
  ((scalar *)on.y)[slot] = source < 0 ? conjugate(value) : value;
}
