#include "runtime/tuner.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"

enum { MOST_TRIALS = 8, TRIALS_PER_STRATEGY = 3, ROUNDS = 7 };

/* The model is seldom wrong by more than this factor. */
static const double plausible = 1.8;
/* Noise can make a slower kernel look this much faster. */
static const double margin = 1.03;
/* Long enough for the clock, and for a layout to settle in the cache. */
static const double batch_seconds = 1e-3;

struct contest {
  const struct study *study;
  struct provenance *provenance;
  struct product *champion;
  struct call call;
  double deadline;
};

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

/* The two take turns, so that a change in the machine's load falls on both. Only two layouts are
 * in memory at once. */
static void challenge(struct contest *contest, const struct candidate *candidate) {
  if (clock_seconds() > contest->deadline)
    return;
  struct product *challenger =
      product_compile(&contest->study->problem, candidate, contest->provenance);
  if (!challenger)
    return;
  int repeats = (int)fmin(
          1000, ceil(batch_seconds / time_batch(contest->champion, contest->call, 1) + 1e-9)),
      wins = 0;
  double best = INFINITY, to_beat = INFINITY;
  for (int round = 0; round < ROUNDS; round++) {
    double theirs = time_batch(contest->champion, contest->call, repeats),
           ours = time_batch(challenger, contest->call, repeats);
    wins += ours * margin < theirs;
    best = fmin(best, ours);
    to_beat = fmin(to_beat, theirs);
  }
  struct buffer words = {0};
  recipe_print(&candidate->recipe, &words);
  log_line(contest->study->problem.options, "measured %.1f us against %.1f for %s", 1e6 * best,
           1e6 * to_beat, buffer_text(&words));
  buffer_free(&words);
  bool won = 2 * wins > ROUNDS;
  product_free(won ? contest->champion : challenger);
  if (won)
    contest->champion = challenger;
}

static void try_ranked(struct contest *contest) {
  const struct ranking *ranking = &contest->study->ranking;
  const struct recipe first = contest->champion->choice.recipe;
  for (int i = 0, trials = 1; i < ranking->count && trials < MOST_TRIALS; i++) {
    const struct candidate *candidate = &ranking->candidates[i];
    if (better_kin(ranking, i) >= TRIALS_PER_STRATEGY ||
        recipe_grants(&candidate->recipe, &first) ||
        candidate->estimate.seconds > plausible * ranking->candidates->estimate.seconds)
      continue;
    challenge(contest, candidate);
    trials++;
  }
}

/* The model sets these by rule, since their worth depends most on the machine. Each has two values.
 */
static void try_switch(struct contest *contest, size_t field) {
  struct recipe recipe = contest->champion->choice.recipe;
  struct candidate candidate;
  int64_t *value = (int64_t *)((char *)&recipe + field);
  if (!*value)
    return;
  *value = 3 - *value;
  if (study_recipe(contest->study, &recipe, &candidate) == SPMV_OK)
    challenge(contest, &candidate);
}

struct product *tune_by_measuring(const struct study *study, struct product *first,
                                  struct provenance *provenance) {
  const spmv_matrix *A = study->problem.matrix;
  const struct backend *backend = first->backend;
  struct device *device = first->device;
  const int64_t size = (int64_t)value_size(A->flags);
  void *zeros = allocate_zeroed(A->cols, (size_t)size), *x = NULL, *y = NULL;
  bool ready = zeros && !backend->allocate(device, A->cols * size, &x) &&
               !backend->allocate(device, A->rows * size, &y) &&
               !backend->copy(device, x, zeros, A->cols * size, TO_DEVICE);
  free(zeros);
  /* With a stated number of calls, tuning gets a tenth of what they will take. */
  int64_t calls = study->problem.options->calls;
  double budget = calls ? 0.1 * (double)calls * first->choice.estimate.seconds : INFINITY;
  struct contest contest = {
      study, provenance, first, {.alpha = {1}, .x = x, .y = y}, clock_seconds() + budget};
  if (ready) {
    try_ranked(&contest);
    try_switch(&contest, offsetof(struct recipe, gather));
    try_switch(&contest, offsetof(struct recipe, prefetch));
  }
  backend->release(device, x);
  backend->release(device, y);
  return contest.champion;
}
