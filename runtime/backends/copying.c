#include "runtime/backends/copying.h"

#include "base/threads/parallel.h"

enum { STRETCH_ELEMENTS = 4096, LINE_ROWS = 16 };

struct stretches {
  const struct block_copy *copy;
  copying_function *function;
  int64_t rows; /* in each */
};

static void copy_stretch(void *context, int64_t s, int thread) {
  const struct stretches *on = context;
  (void)thread;
  on->function(on->copy, s * on->rows, smaller((s + 1) * on->rows, on->copy->rows));
}

void copy_block(const struct block_copy *copy, unsigned type, int threads) {
  const int64_t rows = round_up(divide_up(STRETCH_ELEMENTS, copy->vectors), LINE_ROWS);
  parallel_for(divide_up(copy->rows, rows), threads, copy_stretch,
               &(struct stretches){copy, copying_functions[type], rows});
}
