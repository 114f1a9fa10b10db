#include "runtime/tune/measure.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "runtime/tune/paired_timing.h"

/* Long enough for the clock, and for a layout to settle in the cache. */
static const double batch_seconds = 1e-3;

struct batch {
  struct product *product;
  struct call call;
  int repeats;
};

static spmv_status run_batch(void *argument) {
  struct batch *batch = argument;
  for (int i = 0; i < batch->repeats; i++)
    TRY(product_run(batch->product, &batch->call, NULL, NULL));
  return SPMV_OK;
}

static double time_batch(struct product *product, struct call call, int repeats) {
  double seconds = 0;
  bool failed = run_batch(&(struct batch){product, call, 1}) ||
                product->backend->time(product->device, run_batch,
                                       &(struct batch){product, call, repeats}, &seconds);
  return failed ? INFINITY : seconds / repeats;
}

/* Returns the winner and frees the loser, so that only two layouts are ever in memory. */
static struct product *fight(struct product *champion, struct product *challenger, struct call call,
                             struct search *search) {
  int repeats = (int)fmin(1000, ceil(batch_seconds / time_batch(champion, call, 1) + 1e-9));
  struct paired_timing timing = {0};
  while (!timing_is_over(&timing)) {
    double champion_seconds = time_batch(champion, call, repeats);
    timing_add_turn(&timing, champion_seconds, time_batch(challenger, call, repeats));
  }
  log_timing(search->analysis->problem.options, &timing, &challenger->choice.recipe);
  bool won = challenger_wins(&timing, &champion->choice, &challenger->choice);
  search->steadiness += timing_is_steady(&timing) ? 1 : -1;
  product_free(won ? champion : challenger);
  return won ? challenger : champion;
}

struct product *tune_by_measuring(struct search *search, struct product *first,
                                  struct provenance *provenance, int *rounds) {
  const struct analysis *analysis = search->analysis;
  const spmv_matrix *A = analysis->problem.matrix;
  const struct backend *backend = first->backend;
  struct device *device = first->device;
  const int64_t size = (int64_t)value_size(A->flags);
  void *zeros = allocate_zeroed(A->cols, (size_t)size), *x = NULL, *y = NULL;
  bool ready = zeros && !backend->allocate(device, A->cols * size, &x) &&
               !backend->allocate(device, A->rows * size, &y) &&
               !backend->copy(device, x, zeros, A->cols * size, TO_DEVICE);
  free(zeros);
  /* With a stated number of calls, tuning gets a tenth of what they will take. */
  int64_t calls = analysis->problem.options->calls;
  double budget = calls ? 0.1 * (double)calls * first->choice.estimate.seconds : INFINITY;
  double deadline = clock_seconds() + budget;
  struct product *champion = first;
  for (struct candidate next; ready && clock_seconds() < deadline &&
                              search_next(search, &champion->choice.recipe, &next);) {
    struct product *challenger = product_compile(&analysis->problem, &next, provenance);
    if (!challenger)
      continue;
    champion = fight(champion, challenger, (struct call){.alpha = {1}, .x = x, .y = y}, search);
    ++*rounds;
  }
  backend->release(device, x);
  backend->release(device, y);
  return champion;
}
