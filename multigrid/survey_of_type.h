/* The first pass over a level, which inverts its diagonal and weighs its links. */
#include "base/threads/parallel.h"
#include "multigrid/level.h"
#include "multigrid/shapes.h"

/* The smoother alone deals with a node whose diagonal is this many times the rest of its row. */
static const double dominance = 5;

/* Gauss-Jordan elimination. An unknown whose pivot is only rounding error gets zeros. */
INLINE void invert_block(number *inverse, number *D, const double *scales, double noise,
                         int64_t b) {
  clear(inverse, b * b);
  for (int64_t u = 0; u < b; u++)
    inverse[u * b + u] = 1;
  for (int64_t u = 0; u < b; u++) {
    const number factor = size_of(D + u * b + u, 1) > noise * scales[u] ? 1 / D[u * b + u] : 0;
    for (int64_t c = 0; c < b; c++) {
      D[c * b + u] *= factor;
      inverse[c * b + u] *= factor;
    }
    for (int64_t r = 0; r < b; r++) {
      const number share = D[u * b + r];
      for (int64_t c = 0; r != u && c < b; c++) {
        D[c * b + r] -= share * D[c * b + u];
        inverse[c * b + r] -= share * inverse[c * b + u];
      }
    }
  }
}

/* Weighs a row's links, sums its diagonal block into D, and returns the size of the rest. A scalar
 * pulls only as far as it is opposite to `phase`, once it has been scaled by the mode on both
 * sides. */
INLINE double weigh_row(const struct level *on, int64_t i, number phase, number *D, int64_t b) {
  const number *values = on->A.values, *mode = on->modes == 1 && b == 1 ? on->B : NULL;
  const number own = -on->unit * conjugated(mode ? phase * mode[i] : phase);
  float strongest = 0;
  double others = 0;
  clear(D, b * b);
  for (int64_t k = on->A.offsets[i], end = on->A.offsets[i + 1]; k < end; k++) {
    const int64_t j = on->A.columns[k];
    const double size = one_if(j != i) * size_of(values + k * b * b, b * b);
    if (b == 1 || j == i)
      add_multiple(D, one_if(j == i), values + k * b * b, b * b);
    const float weight = on->weights[k] =
        (float)(b > 1 ? on->unit * size
                      : one_if(j != i) * real_part(own * values[k] * (mode ? mode[j] : 1)));
    strongest = weight > strongest ? weight : strongest;
    others += mode ? size * size_of(mode + j, 1) : size;
  }
  on->strongest[i] = strongest;
  return mode && mode[i] != 0 ? others / size_of(mode + i, 1) : others;
}

/* The phase of a row's diagonal is not known until the row has been read, but is usually the last
 * one's. */
INLINE void survey_rows(const struct level *level, int64_t first, int64_t end, int64_t b) {
  const struct level on = *level;
  number phase = 1, D[MOST_CELLS];
  for (int64_t i = first; i < end; i++) {
    const double others = weigh_row(&on, i, phase, D, b), size = size_of(D, b * b);
    if (b == 1 && *D != phase * size && size > 0)
      weigh_row(&on, i, phase = *D / size, D, b);
    for (int64_t u = 0; on.measures_itself && u < b; u++)
      on.scales[i * b + u] = isfinite(others) ? size_of(D + u * b + u, 1) : NAN;
    number *inverse = (number *)on.inverse_diagonal + i * b * b;
    invert_block(inverse, D, on.scales + i * b, on.noise, b);
    if (size > dominance * (double)b * others || (b == 1 && *inverse == 0))
      on.strongest[i] = 0;
  }
}

SHAPED static void survey_range(void *context, int64_t first, int64_t end, int thread) {
  const struct level *level = context;
  (void)thread;
  WITH_SIDE(level->A.height, survey_rows, level, first, end);
}

static void survey(const struct level *level, int threads) {
  parallel_ranges(level->A.rows, threads_for_pass(threads, work_of(&level->A)), survey_range,
                  (void *)level);
}
