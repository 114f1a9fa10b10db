/* Each warp runs alone until it ends or meets a barrier, and each lane until it needs the others.
 * That is as far apart as a GPU may let them drift. Blocks take turns to go in forward and reverse
 * order, so a missing barrier shows whichever side of it is early. */
#include "tests/cuda/doubles/threads.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Boost.Context's switch makes no system call, unlike swapcontext. */
struct transfer {
  void *context, *data;
};
struct transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *stack_top, size_t size, void (*function)(struct transfer));

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define __sanitizer_start_switch_fiber(...)  /* NOLINT(bugprone-reserved-identifier) */
#define __sanitizer_finish_switch_fiber(...) /* NOLINT(bugprone-reserved-identifier) */
#endif

enum { WARP = 32, MOST_THREADS = 1024, STACK_BYTES = (64 << 10) + 192 };
enum state { READY, AT_EXCHANGE, AT_BARRIER, ENDED };

static struct fiber {
  void *context;
  char *stack;
  enum state state;
} fibers[MOST_THREADS];

static struct {
  const struct kernel_entry *entry;
  void **parameters, *scheduler;
  const void *stack;
  size_t stack_bytes;
  unsigned long given[WARP], exchanged[WARP];
} running;

static struct machine machine;

static void fault(const char *what) {
  fprintf(stderr, "GPU double: in block %u, %s\n", machine.block.x, what);
  abort();
}

static void pause_as(enum state state) {
  __attribute__((unused)) void *saved = NULL;
  fibers[machine.thread.x].state = state;
  __sanitizer_start_switch_fiber(&saved, running.stack, running.stack_bytes);
  running.scheduler = jump_fcontext(running.scheduler, NULL).context;
  __sanitizer_finish_switch_fiber(saved, &running.stack, &running.stack_bytes);
}

static const unsigned long *exchange(unsigned mask, unsigned long word) {
  if (mask != 0xffffffff)
    fault("a mask names only part of the warp, which this double does not model");
  running.given[machine.thread.x % WARP] = word;
  pause_as(AT_EXCHANGE);
  return running.exchanged;
}

static void barrier(void) { pause_as(AT_BARRIER); }

/* A fiber is the same thread of every block. */
static void live(struct transfer from) {
  __sanitizer_finish_switch_fiber(NULL, &running.stack, &running.stack_bytes);
  for (running.scheduler = from.context;; pause_as(ENDED))
    running.entry->run(&machine, running.parameters);
}

static void resume(unsigned thread) {
  __attribute__((unused)) void *saved = NULL;
  struct fiber *fiber = &fibers[thread];
  if (!fiber->stack) {
    fiber->stack = malloc(STACK_BYTES);
    fiber->context = make_fcontext(fiber->stack + STACK_BYTES, STACK_BYTES, live);
  }
  machine.thread.x = thread;
  __sanitizer_start_switch_fiber(&saved, fiber->stack, STACK_BYTES);
  fiber->context = jump_fcontext(fiber->context, NULL).context;
  __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}

static void run_warp(unsigned first, bool reverse) {
  for (;;) {
    int exchanging = 0;
    for (unsigned i = 0; i < WARP; i++) {
      unsigned thread = first + (reverse ? WARP - 1 - i : i);
      if (fibers[thread].state <= AT_EXCHANGE)
        resume(thread);
      exchanging += fibers[thread].state == AT_EXCHANGE;
    }
    if (exchanging == 0)
      return;
    if (exchanging < WARP)
      fault("a lane did not reach a shuffle that names it");
    for (int lane = 0; lane < WARP; lane++)
      running.exchanged[lane] = running.given[lane];
  }
}

static void run_block(unsigned threads, bool reverse) {
  running.entry->poison_shared();
  for (unsigned waiting = threads; waiting > 0;) {
    for (unsigned i = 0; i < threads; i++)
      fibers[i].state = READY;
    for (unsigned i = 0; i < threads; i += WARP)
      run_warp(reverse ? threads - WARP - i : i, reverse);
    waiting = 0;
    for (unsigned i = 0; i < threads; i++)
      waiting += fibers[i].state == AT_BARRIER;
    if (waiting > 0 && waiting < threads)
      fault("a thread did not reach a barrier");
  }
}

void run_grid(const struct kernel_entry *entry, unsigned blocks, unsigned threads,
              void **parameters) {
  static unsigned launches;
  const bool backward = launches++ % 3 == 0;
  if (threads % WARP)
    fault("the threads are not whole warps, which this double does not model");
  running.entry = entry;
  running.parameters = parameters;
  machine = (struct machine){.grid = {blocks, 1, 1}, exchange, barrier};
  for (unsigned i = 0; i < blocks; i++) {
    machine.block.x = backward ? blocks - 1 - i : i;
    run_block(threads, (machine.block.x + launches / 2) % 2);
  }
}
