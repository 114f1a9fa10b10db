/* ---- The kernel: CSR in place, with the terms of each row spread over the lanes ---- */

struct terms {
  const scalar *values;
  const column_type *columns;
  const scalar *x; /* moved back by the index base, so that columns index it as they are */
};

INLINE vector elements_at(const struct terms *terms, int64_t k) {
#if INDICES_64
  return pick(terms->x, terms->columns + k);
#else
  return gather(terms->x, (const uint8_t *)(terms->columns + k), 1);
#endif
}

/* Sets all but the first `count` lanes to zero, whatever they held. */
INLINE vector keep_first(vector v, int64_t count) {
  static const int32_t words[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
  const vector mask = load((const scalar *)(words + 8) - count);
  FOR_EACH_PACKET (p)
    v.packet[p] = (packet)((packet_words)v.packet[p] & (packet_words)mask.packet[p]);
  return v;
}

/* The last load runs on into the next rows, so LANES entries must follow `end`. It is their
 * products that are dropped, so an Inf or NaN among them stays in its own row. */
INLINE vector sum_in_lanes(const struct terms *terms, int64_t k, int64_t end) {
  vector sum = broadcast(zero);
  for (const int64_t last = end - LANES; k < last; k += LANES)
    sum = accumulate(sum, load(terms->values + k), elements_at(terms, k));
  const vector products = multiply_vectors(load(terms->values + k), elements_at(terms, k));
  return add_vectors(sum, keep_first(products, end - k));
}

/* Returns the sums of LANES rows, one in each lane. */
INLINE vector add_lanes_of_each(const vector rows[LANES]) {
#if COMPLEX || PACKETS > 1
  scalar sums[LANES];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    sums[lane] = add_lanes(rows[lane]);
  return load(sums);
#else
  const packet a = fold_pairs(rows[0], rows[1]).packet[0],
               b = fold_pairs(rows[2], rows[3]).packet[0];
  return (vector){{(packet){a[0], a[1], b[2], b[3]} + (packet){a[2], a[3], b[0], b[1]}}};
#endif
}

/* This is for the few rows that are left over, and may end with the arrays. */
APART scalar sum_to_end(struct terms terms, int64_t k, int64_t end) {
  scalar sum = zero;
  if (end - k > LANES) {
    sum = add_lanes(sum_in_lanes(&terms, k, end - LANES));
    k = end - LANES;
  }
  for (; k < end; k++)
    sum = multiply_add(sum, terms.values[k], terms.x[terms.columns[k]]);
  return sum;
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  const struct operands on = operands_of(layout, call);
  const int64_t base = layout->index_base, last = layout->entries + base - LANES;
  /* The arrays are moved back by the index base, so that offsets index them as they are. */
  const struct terms terms = {(const scalar *)layout->array[VALUES].data - base,
                              (const column_type *)layout->array[COLUMNS].data - base, on.x - base};
  const offset_type *offsets = layout->array[OFFSETS].data;
  if (part->fragment >= 0) {
    ((scalar *)call->fragments)[part->fragment] =
        sum_to_end(terms, part->first_entry + base, part->end_entry + base);
    return;
  }
  int64_t row = part->first_row;
  for (const int64_t end = part->end_row - LANES; row <= end && offsets[row + LANES] <= last;
       row += LANES) {
    vector sums[LANES];
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
      sums[lane] = sum_in_lanes(&terms, offsets[row + lane], offsets[row + lane + 1]);
    finish_rows(&on, row, add_lanes_of_each(sums));
  }
  for (; row < part->end_row; row++)
    finish_row(&on, row, sum_to_end(terms, offsets[row], offsets[row + 1]));
}
