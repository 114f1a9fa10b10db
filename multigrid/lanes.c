#include "multigrid/lanes.h"

#include "base/threads/parallel.h"

#include <math.h>

/* The rows are searched in so many shares, each of which has its own results. */
enum { SHARES = 16 };

struct measuring {
  struct lanes block;
  double largest[SHARES][LANES];
};

INLINE void find_largest(const struct lanes *block, unsigned type, int64_t vectors, int64_t first,
                         int64_t end, double *result) {
  double largest[LANES] = {0};
  for (int64_t i = first; i < end; i++) {
#pragma omp simd
    for (int64_t v = 0; v < vectors; v++) {
      const double size = fabs(real_at(block->values, type, i * block->ld + v));
      largest[v] = size > largest[v] ? size : largest[v];
    }
  }
  memcpy(result, largest, sizeof largest);
}

VECTORISED static void measure_share(void *context, int64_t s, int thread) {
  struct measuring *on = context;
  const struct lanes block = on->block;
  const int64_t first = share_begin(block.rows, SHARES, s),
                end = share_begin(block.rows, SHARES, s + 1);
  (void)thread;
  if (block.vectors == LANES && !block.type)
    find_largest(&block, 0, LANES, first, end, on->largest[s]);
  else
    find_largest(&block, block.type, block.vectors, first, end, on->largest[s]);
}

void measure_lanes(const struct lanes *block, double sizes[LANES], int threads) {
  struct measuring on = {*block};
  parallel_for(SHARES, threads_for_pass(threads, LANES * block->rows), measure_share, &on);
  for (int v = 0; v < LANES; v++) {
    double largest = 0;
    for (int s = 0; s < SHARES; s++)
      largest = fmax(largest, on.largest[s][v]);
    sizes[v] = power_of_two_above(&largest, 0, 1, 1);
  }
}

struct converting {
  struct lanes to, from;
  double factors[LANES];
};

INLINE void convert_rows(const struct converting *on, unsigned to_type, unsigned from_type,
                         int64_t vectors, int64_t width, int64_t first, int64_t end) {
  for (int64_t i = first; i < end; i++) {
#pragma omp simd
    for (int64_t v = 0; v < vectors; v++)
      set_real(on->to.values, to_type, i * on->to.ld + v,
               on->factors[v] * real_at(on->from.values, from_type, i * on->from.ld + v));
    for (int64_t v = vectors; v < width; v++)
      set_real(on->to.values, to_type, i * on->to.ld + v, 0);
  }
}

/* A solver's batch is whole and in doubles, so that case has loops of its own. */
VECTORISED static void convert_range(void *context, int64_t first, int64_t end, int thread) {
  const struct converting on = *(const struct converting *)context;
  const int64_t vectors = smaller(on.to.vectors, on.from.vectors);
  (void)thread;
  if (vectors == LANES && on.to.type && !on.from.type)
    convert_rows(&on, SPMV_FLOAT, 0, LANES, LANES, first, end);
  else if (vectors == LANES && !on.to.type && on.from.type)
    convert_rows(&on, 0, SPMV_FLOAT, LANES, LANES, first, end);
  else
    convert_rows(&on, on.to.type, on.from.type, vectors, on.to.vectors, first, end);
}

void convert_lanes(const struct lanes *to, const struct lanes *from, const double factors[LANES],
                   int threads) {
  struct converting on = {*to, *from};
  memcpy(on.factors, factors, sizeof on.factors);
  parallel_ranges(to->rows, threads_for_pass(threads, LANES * to->rows), convert_range, &on);
}
