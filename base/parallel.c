#include "base/parallel.h"

#include "base/pool.h"
#include "templates/cpu/traps.h"

#include <omp.h>
#include <stdatomic.h>

/* The iterations of one stretch that nobody has claimed: the first in the low half of the word, and
 * the end in the high half. Each has a cache line to itself. */
struct stretch {
  _Alignas(64) _Atomic uint64_t unclaimed;
};

struct running_loop {
  struct loop loop;
  struct stretch *stretches;
  unsigned long float_mode;
};

/* Returns the first or the last unclaimed iteration, or -1 if there is none. */
static int64_t claim(struct stretch *stretch, bool last) {
  uint64_t range = atomic_load_explicit(&stretch->unclaimed, memory_order_relaxed);
  while ((uint32_t)range < range >> 32)
    if (atomic_compare_exchange_weak_explicit(&stretch->unclaimed, &range,
                                              last ? range - (1ULL << 32) : range + 1,
                                              memory_order_relaxed, memory_order_relaxed))
      return last ? (int64_t)(range >> 32) - 1 : (uint32_t)range;
  return -1;
}

static void take_part(void *context, int thread) {
  const struct running_loop running = *(const struct running_loop *)context;
  const struct loop *loop = &running.loop;
  const unsigned long own_mode = float_mode();
  const bool borrows_mode = thread > 0 && own_mode != running.float_mode;
  if (borrows_mode)
    set_float_mode(running.float_mode);
  for (int step = 0; step < loop->threads; step++) {
    struct stretch *stretch = &running.stretches[(thread + step) % loop->threads];
    for (int64_t index = 0; (index = claim(stretch, loop->backward == (step == 0))) >= 0;)
      loop->body(loop->context, index, thread);
  }
  if (borrows_mode)
    set_float_mode(own_mode);
}

static void run_on_threads(const struct loop *loop) {
  struct stretch stretches[loop->threads];
  struct running_loop running = {*loop, stretches, without_traps(float_mode())};
  for (int t = 0; t < loop->threads; t++) {
    const int64_t first = loop->first ? loop->first[t] : share_begin(loop->count, loop->threads, t),
                  end = loop->first ? loop->first[t + 1]
                                    : share_begin(loop->count, loop->threads, t + 1);
    atomic_init(&stretches[t].unclaimed, (uint64_t)end << 32 | (uint64_t)first);
  }
  if (!shares_openmp_team(loop->threads)) {
    pool_run(take_part, &running, loop->threads);
    return;
  }
#pragma omp parallel num_threads(loop->threads)
  take_part(&running, omp_get_thread_num());
}

void parallel_run(const struct loop *loop) {
  if (loop->threads > 1 && loop->count > 1) {
    run_on_threads(loop);
    return;
  }
  for (int64_t i = 0; i < loop->count; i++)
    loop->body(loop->context, loop->backward ? loop->count - 1 - i : i, 0);
}

struct ranges {
  range_body *body;
  void *context;
  int64_t count, ranges;
};

static void run_range(void *context, int64_t index, int thread) {
  const struct ranges *on = context;
  on->body(on->context, share_begin(on->count, on->ranges, index),
           share_begin(on->count, on->ranges, index + 1), thread);
}

void parallel_ranges(int64_t count, int threads, range_body *body, void *context) {
  enum { RANGES_PER_THREAD = 16 }; /* A thread that starts late then costs little. */
  const int64_t ranges = smaller(count, threads > 1 ? RANGES_PER_THREAD * threads : 1);
  parallel_for(ranges, threads, run_range, &(struct ranges){body, context, count, ranges});
}
