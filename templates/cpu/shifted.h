/* ---- Shifted accumulators ---- */

/* The last s lanes of ahead[s] are the first sums of accumulator s in the next slice. */
struct shifted_sums {
  int running;
  vector ahead[SHARING_POINTS];
};

/* Accumulator s works s rows ahead, where it needs the same elements of x as accumulator 0. Its
 * sums are then shifted back by s lanes. Two such shifts cost less than two more loads for every
 * three points, since most of those loads would cross a cache line. */
INLINE void start_shifting(const struct operands *on, const struct coefficients *given,
                           struct shifted_sums *shifted, int64_t row, int shape) {
  if (!shifted->running)
    UNROLLED_FOR (int s = 1; s < SHARING_POINTS; s++) {
      vector start = sum_accumulator(on, given, row, shape, s);
      shifted->ahead[s] = splice(start, start, LANES - s);
    }
}

/* Shifts the sums of one slice's accumulators back, and adds them up. */
INLINE vector add_shifted(vector sums[ACCUMULATORS], struct shifted_sums *shifted,
                          const uint8_t **step, int masked) {
  UNROLLED_FOR (int s = 1; s < SHARING_POINTS; s++) {
    vector ahead = sums[s];
    sums[s] = splice(shifted->ahead[s], ahead, s);
    shifted->ahead[s] = ahead;
  }
  if (!masked)
    return add_vectors(add_vectors(sums[0], sums[UNSHARED]), add_vectors(sums[1], sums[2]));
  vector sum = broadcast(zero);
  UNROLLED_FOR (int s = 0; s < ACCUMULATORS; s++)
    sum = accumulate_where(*(*step)++, sum, broadcast(to_scalar((double[2]){1})), sums[s]);
  return sum;
}

INLINE vector sum_shifted(const struct operands *on, struct cursor *at,
                          const struct coefficients *given, struct shifted_sums *shifted,
                          int64_t row, int shape, int masked) {
  vector sums[ACCUMULATORS];
  start_shifting(on, given, shifted, row, shape);
  UNROLLED_FOR (int s = 0; s < ACCUMULATORS; s++)
    sums[s] = sum_accumulator(on, given, row + s % SHARING_POINTS, shape, s);
  return add_shifted(sums, shifted, &at->step, masked);
}
