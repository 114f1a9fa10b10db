/* ---- The phases of a product that come before and after its parts ---- */

enum { PREPARE_CHUNK = 4096 };

/* Copies a chunk of x into the order, and to the scale, that the kernel wants. Either of `ordering`
 * and `scales` may be null. */
INLINE void prepare_chunk(const struct layout *layout, const struct call *call,
                          const int32_t *ordering, const scalar *scales, int64_t chunk) {
  const scalar *x = call->x;
  scalar *prepared = call->prepared;
  int64_t begin = chunk * PREPARE_CHUNK;
  int64_t end = begin + PREPARE_CHUNK < layout->prepared ? begin + PREPARE_CHUNK : layout->prepared;
  for (int64_t j = begin; j < end; j++) {
    scalar element = x[ordering ? ordering[j] : j];
    prepared[j] = scales ? multiply(scales[j], element) : element;
  }
}

/* Finishes the rows that were split, by adding up their fragments in a fixed order. */
INLINE void join_fragments(const struct layout *layout, const struct call *call) {
  const struct operands on = operands_of(layout, call);
  const scalar *fragments = call->fragments;
  int64_t next = 0;
  for (const struct split_row *split = layout->array[SPLIT_ROWS].data; next < layout->fragments;
       split++) {
    scalar sum = zero;
    for (next = split->first_fragment; next < split->end_fragment; next++)
      sum = add(sum, fragments[next]);
    finish_row(&on, split->row, sum);
  }
}
