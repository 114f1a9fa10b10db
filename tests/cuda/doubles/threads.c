/* Each warp runs alone until it ends or meets a barrier, and each lane until it needs the others.
 * That is as far apart as a GPU may let them drift. Blocks take turns to go in forward and reverse
 * order, so a missing barrier shows whichever side of it is early.
 *
 * Switching between fibers is most of the cost. So a thread that pauses goes straight to the next,
 * and one that ends lends the next its fiber. */
#include "tests/cuda/doubles/threads.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

struct fiber {
  void *context;
  const void *stack;
  size_t stack_bytes;
};

static struct {
  struct fiber all[MOST_THREADS], *idle[MOST_THREADS], caller, *current;
  int made, idle_count;
} fibers;

static struct thread {
  enum state state;
  struct fiber *fiber; /* NULL unless it has begun and not ended */
} threads[MOST_THREADS];

static struct {
  const struct kernel_entry *entry;
  void **parameters;
  unsigned launches, threads, blocks_begun;
  bool reverse;                 /* of this block's threads */
  unsigned warp, lane;          /* whose turn is next, in that order */
  unsigned in_state[ENDED + 1]; /* the lanes of this turn, and the threads at a barrier */
  unsigned long given[WARP], exchanged[WARP];
} running;

static struct machine machine;

static void fault(const char *what) {
  fprintf(stderr, "GPU double: in block %u, %s\n", machine.block.x, what);
  abort();
}

/* ---- Whose turn it is ---- */

/* Begins the block again after a barrier, or else the next block. Returns false if there is none.
 */
static bool begin_round(void) {
  const unsigned waiting = running.in_state[AT_BARRIER], blocks = machine.grid.x;
  if (waiting > 0 && waiting < running.threads)
    fault("a thread did not reach a barrier");
  if (!waiting && running.blocks_begun == blocks)
    return false;
  if (!waiting) {
    const unsigned i = running.blocks_begun++;
    machine.block.x = running.launches % 3 == 1 ? blocks - 1 - i : i;
    running.reverse = (machine.block.x + running.launches / 2) % 2;
    running.entry->poison_shared();
  }
  for (unsigned i = 0; i < running.threads; i++)
    threads[i].state = READY;
  running.in_state[AT_BARRIER] = running.warp = running.lane = 0;
  return true;
}

/* Sets machine.thread to the next that can run, and returns it; or NULL at the end of the grid. */
static struct thread *next_thread(void) {
  for (;;) {
    while (running.lane < WARP) {
      const unsigned place = running.warp * WARP + running.lane++;
      machine.thread.x = running.reverse ? running.threads - 1 - place : place;
      if (threads[machine.thread.x].state <= AT_EXCHANGE)
        return &threads[machine.thread.x];
    }
    const unsigned exchanging = running.in_state[AT_EXCHANGE];
    if (exchanging > 0 && exchanging < WARP)
      fault("a lane did not reach a shuffle that names it");
    running.in_state[AT_EXCHANGE] = running.lane = 0;
    if (exchanging)
      memcpy(running.exchanged, running.given, sizeof running.given);
    else if (++running.warp * WARP == running.threads && !begin_round())
      return NULL;
  }
}

/* ---- Fibers ---- */

static inline __attribute__((always_inline)) void arrive(struct transfer from,
                                                         __attribute__((unused)) void *saved) {
  struct fiber *left = from.data;
  left->context = from.context;
  __sanitizer_finish_switch_fiber(saved, &left->stack, &left->stack_bytes);
}

static inline __attribute__((always_inline)) void switch_to(struct fiber *fiber) {
  struct fiber *own = fibers.current;
  void *saved = NULL;
  fibers.current = fiber;
  __sanitizer_start_switch_fiber(&saved, fiber->stack, fiber->stack_bytes);
  const struct transfer from = jump_fcontext(fiber->context, own);
  arrive(from, saved);
}

static void live(struct transfer from) {
  arrive(from, NULL);
  for (;;) {
    running.entry->run(&machine, running.parameters);
    threads[machine.thread.x] = (struct thread){ENDED};
    struct thread *next = next_thread();
    if (next && !next->fiber) {
      next->fiber = fibers.current;
      continue;
    }
    fibers.idle[fibers.idle_count++] = fibers.current;
    switch_to(next ? next->fiber : &fibers.caller);
  }
}

static struct fiber *fiber_for(struct thread *thread) {
  if (!thread->fiber && fibers.idle_count)
    thread->fiber = fibers.idle[--fibers.idle_count];
  if (!thread->fiber) {
    char *stack = malloc(STACK_BYTES);
    thread->fiber = &fibers.all[fibers.made++];
    *thread->fiber =
        (struct fiber){make_fcontext(stack + STACK_BYTES, STACK_BYTES, live), stack, STACK_BYTES};
  }
  return thread->fiber;
}

static inline __attribute__((always_inline)) void pause_as(enum state state) {
  struct thread *own = &threads[machine.thread.x];
  own->state = state;
  running.in_state[state]++;
  struct thread *next = next_thread();
  if (next != own)
    switch_to(fiber_for(next));
}

static const unsigned long *exchange(unsigned mask, unsigned long word) {
  if (mask != 0xffffffff)
    fault("a mask names only part of the warp, which this double does not model");
  running.given[machine.thread.x % WARP] = word;
  pause_as(AT_EXCHANGE);
  return running.exchanged;
}

static void barrier(void) { pause_as(AT_BARRIER); }

void run_grid(const struct kernel_entry *entry, unsigned blocks, unsigned block_threads,
              void **parameters) {
  if (block_threads % WARP)
    fault("the threads are not whole warps, which this double does not model");
  running.entry = entry;
  running.parameters = parameters;
  running.launches++;
  running.threads = block_threads;
  running.blocks_begun = 0;
  machine = (struct machine){.grid = {blocks, 1, 1}, exchange, barrier};
  fibers.current = &fibers.caller;
  if (begin_round())
    switch_to(fiber_for(next_thread()));
}
