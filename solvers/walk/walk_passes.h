/* ---- The pass of a random walk, whose scores are real ---- */
#pragma once

/* Adds the restarts to `now`, and gives the 1-norm of now - before. Row i has `width` walks. The
 * row after the last holds what each lost at nodes with no way out. That and `restart` go to the
 * walk's node, or to all nodes if that is negative: by the `chances` if they are set, or else
 * `evenly`. */
struct restarting {
  double restart, evenly;
  int64_t rows, width;
  void *now;
  const int64_t *nodes;
  const void *before, *chances;
};
#if PASS_BODIES

INLINE struct sums restarting_at(const struct restarting *on, int64_t i) {
  real *now = (real *)on->now;
  struct sums change = no_sums();
#if CUDA
#pragma unroll 1
#endif
  for (int64_t walk = 0, at = i * on->width; walk < on->width; walk++, at++) {
    const int64_t node = on->nodes[walk];
    if (node < 0 || node == i)
      now[at] += (on->restart + now[on->rows * on->width + walk]) *
                 (on->chances ? ((const real *)on->chances)[at]
                  : node < 0  ? on->evenly
                              : 1);
    const double difference = now[at] - ((const real *)on->before)[at];
    change.size += difference < 0 ? -difference : difference;
  }
  return change;
}
#endif
