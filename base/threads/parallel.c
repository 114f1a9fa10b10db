#include "base/threads/parallel.h"

#include "base/clock.h"
#include "base/threads/pool.h"
#include "templates/cpu/traps.h"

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
  double *alone; /* for the governor: the time of the whole loop at the caller's pace */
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
  const bool is_timed = thread == 0 && loop->governor;
  const double start = is_timed ? clock_seconds() : 0;
  int64_t done = 0;
  /* The caller must look at every stretch. A worker gives up after this many in a row are empty. */
  const int patience = thread == 0 ? loop->threads : 8;
  for (int distance = 0, last_useful = 0;
       distance < loop->threads && distance - last_useful <= patience; distance++) {
    struct stretch *stretch = &running.stretches[(thread + distance) % loop->threads];
    for (int64_t index = 0; (index = claim(stretch, loop->backward == (distance == 0))) >= 0;
         done++) {
      loop->body(loop->context, index, thread);
      last_useful = distance;
    }
  }
  if (is_timed && done)
    *running.alone = (clock_seconds() - start) * (double)loop->count / (double)done;
  if (borrows_mode)
    set_float_mode(own_mode);
}

/* Where the stretch of thread `t` begins, when only `threads` of the loop's threads take part. */
static uint64_t stretch_begin(const struct loop *loop, int threads, int t) {
  if (loop->first)
    return (uint64_t)loop->first[(int64_t)t * loop->threads / threads];
  return (uint64_t)share_begin(loop->count, threads, t);
}

static void run_on_threads(const struct loop *loop, int threads) {
  struct stretch stretches[threads];
  double alone = 0;
  struct running_loop running = {*loop, stretches, without_traps(float_mode()), &alone};
  running.loop.threads = threads;
  for (int t = 0; t < threads; t++)
    atomic_init(&stretches[t].unclaimed,
                stretch_begin(loop, threads, t + 1) << 32 | stretch_begin(loop, threads, t));
  const double start = loop->governor ? clock_seconds() : 0;
  pool_run(take_part, &running, threads);
  if (loop->governor)
    governor_note_shared_run(loop->governor, clock_seconds() - start, alone);
}

void parallel_run(const struct loop *loop) {
  const int threads = loop->count > 1 ? governed_threads(loop->governor, loop->threads) : 1;
  if (threads > 1) {
    run_on_threads(loop, threads);
    return;
  }
  for (int64_t i = 0; i < loop->count; i++)
    loop->body(loop->context, loop->backward ? loop->count - 1 - i : i, 0);
  if (loop->governor)
    governor_note_lone_run(loop->governor);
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
