/* ---- The kernel: CSR in place, one row at a time ---- */

struct terms {
  const scalar *values;
  const column_type *columns;
  const scalar *x; /* moved back by the index base, so that columns index it as they are */
};

INLINE scalar add_term(scalar sum, const struct terms *terms, int64_t k) {
  return multiply_add(sum, terms->values[k], terms->x[terms->columns[k]]);
}

INLINE scalar sum_plainly(const struct terms *terms, int64_t begin, int64_t end) {
  scalar sum = zero;
  for (int64_t k = begin; k < end; k++)
    sum = add_term(sum, terms, k);
  return sum;
}

/* Duff's device (Aktemur, 2020). A row of UNROLL * trips + entry terms jumps into the unrolled body
 * for its first `entry` terms, and then makes `trips` whole passes. An empty row lands at the
 * end. */
INLINE scalar sum_by_duff(const struct terms *terms, int64_t begin, int64_t trips, unsigned entry) {
  scalar sum = zero;
  int64_t end = begin + entry;
#define TERM(n)                                                                                    \
  __attribute__((fallthrough));                                                                    \
  case n: sum = add_term(sum, terms, end - (n))
  switch (entry) {
  default:
    __builtin_unreachable();
    do {
      end += UNROLL;
      /* clang-format off */
#if UNROLL > 8
      TERM(16); TERM(15); TERM(14); TERM(13); TERM(12); TERM(11); TERM(10); TERM(9);
#endif
#if UNROLL > 4
      TERM(8); TERM(7); TERM(6); TERM(5);
#endif
      TERM(4); TERM(3); TERM(2); TERM(1);
      __attribute__((fallthrough));
    case 0:;
      /* clang-format on */
    } while (--trips >= 0);
  }
#undef TERM
  return sum;
}

void KERNEL_NAME(const struct layout *layout, const struct call *call, const struct part *part) {
  const struct operands on = operands_of(layout, call);
  const int64_t base = layout->index_base;
  const struct terms terms = {layout->array[VALUES].data, layout->array[COLUMNS].data, on.x - base};
  if (part->fragment >= 0) {
    ((scalar *)call->fragments)[part->fragment] =
        sum_plainly(&terms, part->first_entry, part->end_entry);
    return;
  }
#if COORDINATES
  /* This is COO, sorted by row, so a sum ends where the row changes. */
  const length_type *rows = layout->array[LENGTHS].data;
  for (int64_t row = part->first_row, end_row = part->end_row, k = part->first_entry,
               end = part->end_entry;
       row < end_row; row++) {
    scalar sum = zero;
    for (; k < end && (int64_t)rows[k] == row; k++)
      sum = add_term(sum, &terms, k);
    finish_row(&on, row, sum);
  }
#else
#if ROW_NUMBERS
  const length_type *lengths = layout->array[LENGTHS].data;
#else
  const offset_type *offsets = layout->array[OFFSETS].data;
#endif
  int64_t begin = part->first_entry;
  for (int64_t row = part->first_row, end_row = part->end_row; row < end_row; row++) {
#if ROW_NUMBERS == 2
    const int64_t trips = lengths[2 * row], entry = lengths[2 * row + 1];
    const int64_t length = UNROLL * trips + entry;
#else
#if ROW_NUMBERS == 1
    const int64_t length = (int64_t)lengths[row];
#else
    const int64_t length = offsets[row + 1] - base - begin;
#endif
#if UNROLL > 1
    const int64_t trips = length >> __builtin_ctz(UNROLL), entry = length & (UNROLL - 1);
#endif
#endif
#if UNROLL > 1
    finish_row(&on, row, sum_by_duff(&terms, begin, trips, (unsigned)entry));
#else
    finish_row(&on, row, sum_plainly(&terms, begin, begin + length));
#endif
    begin += length;
  }
#endif
}
