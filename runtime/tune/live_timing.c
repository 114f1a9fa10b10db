#include "runtime/tune/live_timing.h"

#include "base/clock.h"
#include "base/memory.h"
#include "runtime/plan/apply.h"

/* Products run forward and backward in turn, so they are counted in pairs. The first pair of a
 * batch brings the layout back into the cache, and is not timed. */
enum { UNTIMED = 2, MOST_TIMED = 16 };
static const double batch_seconds = 2e-4;

struct trial *trial_create(const struct problem *problem) {
  struct trial *trial = allocate_zeroed(1, sizeof *trial);
  if (!trial)
    return NULL;
  pthread_mutex_init(&trial->judge, NULL);
  trial->spare = product_built_in(problem);
  if (trial->spare)
    return trial;
  trial_free(trial);
  return NULL;
}

void trial_free(struct trial *trial) {
  /* In a child that was forked in mid-product, the trial may be half changed, so it is leaked. */
  if (!trial || pthread_mutex_trylock(&trial->judge) != 0)
    return;
  pthread_mutex_unlock(&trial->judge);
  if (trial->dismiss)
    trial->dismiss(trial->coach);
  product_free(trial->challenger);
  product_free(trial->spare);
  pthread_mutex_destroy(&trial->judge);
  free(trial);
}

void trial_challenge(struct trial *trial, struct product *challenger) {
  product_free(trial->challenger);
  trial->challenger = challenger;
  trial->timing = (struct paired_timing){0};
  memset(&trial->batch, 0, sizeof trial->batch);
}

struct product *trial_take_winner(struct trial *trial, const struct product *champion) {
  struct product *winner = NULL;
  if (timing_is_over(&trial->timing) &&
      challenger_wins(&trial->timing, &champion->choice, &trial->challenger->choice)) {
    winner = trial->challenger;
    trial->challenger = NULL;
  }
  trial_challenge(trial, NULL);
  return winner;
}

static void note_product(struct trial *trial, double seconds) {
  int timed = ++trial->batch.products - UNTIMED;
  if (timed <= 0)
    return;
  trial->batch.seconds += seconds;
  if (timed % 2 || (timed < MOST_TIMED && trial->batch.seconds < batch_seconds))
    return;
  if (trial->batch.challenger)
    timing_add_turn(&trial->timing, trial->batch.champion_seconds, trial->batch.seconds / timed);
  else
    trial->batch.champion_seconds = trial->batch.seconds / timed;
  trial->batch.challenger = !trial->batch.challenger;
  trial->batch.products = 0;
  trial->batch.seconds = 0;
}

static spmv_status apply_as_judge(spmv_plan *plan, const struct request *request) {
  struct trial *trial = plan->trial;
  trial->products++;
  if (trial->advance && !trial->over)
    trial->advance(plan);
  if (!trial_is_timing(trial) || goes_by_rows(request))
    return apply_on_cpu(plan, request, plan->decision.product, plan->decision.many);
  double start = clock_seconds();
  spmv_status status = apply_on_cpu(
      plan, request, trial->batch.challenger ? trial->challenger : plan->decision.product, NULL);
  note_product(trial, (clock_seconds() - start) / (double)(request->many ? request->vectors : 1));
  return status;
}

spmv_status trial_apply(spmv_plan *plan, const struct request *request) {
  if (pthread_mutex_trylock(&plan->trial->judge) != 0)
    return apply_on_cpu(plan, request, plan->trial->spare, NULL);
  spmv_status status = apply_as_judge(plan, request);
  pthread_mutex_unlock(&plan->trial->judge);
  return status;
}
