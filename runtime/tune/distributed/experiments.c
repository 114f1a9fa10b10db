#include "runtime/tune/distributed/experiments.h"

#include "base/error.h"
#include "base/memory.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/tuning_cache.h"
#include "runtime/tune/distributed/exchange.h"
#include "runtime/tune/distributed/rank_groups.h"

#include <math.h>
#include <stdio.h>

enum {
  NONE = -1,
  /* A duel takes no more products than this, so a rank that is still at it is not multiplying. */
  LONGEST_ROUND = 256
};

/* The leader's candidates. The first is the reference. */
struct candidate_list {
  bool remembered;
  int count;
  struct recipe recipes[LONGEST_SEARCH];
};

struct result {
  int candidate; /* or NONE */
  float ratio;   /* of its time to the reference's */
  bool scattered;
};

struct experiments {
  void *room;
  struct rank_group like;
  struct analysis *analysis; /* NULL if this rank only keeps step with the others */
  int decisions;             /* the plan's, when it was studied */
  struct provenance provenance;
  struct candidate_list candidate_list;
  enum { STARTING, SCORING, CONFIRMING, FINISHED } stage;
  int dealt, trying;
  int steadiness; /* as in a search, over the ranks of this group */
  double log_ratios[LONGEST_SEARCH];
  int timings[LONGEST_SEARCH];
  int64_t steps, round_began;
};

struct experiments *experiments_create(int ranks) {
  struct experiments *e = allocate_zeroed(1, sizeof *e);
  if (e && (e->room = allocate(ranks, ROOM_BYTES)) &&
      (e->like.followed = allocate(ranks, sizeof(int))))
    return e;
  experiments_free(e);
  return NULL;
}

void experiments_free(struct experiments *e) {
  if (!e)
    return;
  analysis_free(e->analysis);
  provenance_free(&e->provenance);
  free(e->like.followed);
  free(e->room);
  free(e);
}

static void withdraw(struct experiments *e) {
  analysis_free(e->analysis);
  e->analysis = NULL;
  e->stage = FINISHED;
}

/* ---- One compilation for all the ranks that want a kernel ---- */

struct order {
  struct experiments *experiments;
  const struct candidate *choice;
  bool many;
  spmv_status status;
};

static void make_object(void *argument, struct buffer *object) {
  struct order *order = argument;
  struct experiments *e = order->experiments;
  order->status =
      obtain_in_advance(&e->analysis->problem, &order->choice->recipe, order->many, &e->provenance);
  *object = e->provenance.object;
  e->provenance.object = (struct buffer){0};
}

/* Collective; `choice` may be NULL. If the product cannot be made, it is NULL and the last error
 * says why. A rank whose maker failed tries by itself. */
static spmv_status make_together(struct experiments *e, const spmv_team *team,
                                 const struct candidate *choice, bool many,
                                 struct product **product) {
  const struct problem *problem = choice ? &e->analysis->problem : NULL;
  const struct digest key =
      choice ? kernel_key(problem, &choice->recipe, many) : (struct digest){0};
  struct order order = {e, choice, many};
  struct buffer object = {0};
  spmv_status status = team_share(team, e->room, key, make_object, &order, &object);
  e->provenance.object = object;
  e->provenance.key = key;
  *product = status || !choice || order.status ? NULL
             : many                            ? product_compile_many(problem, &e->provenance)
                                               : product_compile(problem, choice, &e->provenance);
  buffer_free(&e->provenance.object);
  return status;
}

/* ---- The first step ---- */

static void write_candidate_list(void *argument, struct buffer *bytes) {
  const struct analysis *analysis = argument;
  struct candidate_list candidate_list = {.count = 1};
  struct search search;
  struct candidate next;
  bool searches = false;
  first_choice(analysis, &search, &next, &searches);
  candidate_list.remembered = !searches && analysis->problem.options->tune != TUNE_MODEL;
  candidate_list.recipes[0] = next.recipe;
  while (searches && search_next(&search, candidate_list.recipes, &next))
    candidate_list.recipes[candidate_list.count++] = next.recipe;
  buffer_append(bytes, &candidate_list, sizeof candidate_list);
}

/* Collective. Finds this rank's like, and gets their agenda. */
static spmv_status meet(struct experiments *e, const spmv_team *team, const struct recipe *first) {
  TRY(find_rank_group(&e->like, team, e->room, e->analysis, first));
  struct digest key = {0};
  struct buffer bytes = {0};
  if (e->analysis)
    snprintf(key.text, sizeof key.text, "%d", e->like.leader);
  spmv_status status = team_share(team, e->room, key, write_candidate_list, e->analysis, &bytes);
  if (bytes.size == sizeof e->candidate_list)
    memcpy(&e->candidate_list, bytes.data, sizeof e->candidate_list);
  buffer_free(&bytes);
  if (e->analysis)
    log_line(e->analysis->problem.options, "rank %d is one of %d like rank %d", team->rank,
             e->like.count, e->like.leader);
  return status;
}

/* Gives up on specialising. That is a failure only if the options forbid the built-in kernel. */
static spmv_status stay_built_in(spmv_plan *plan, const char *reason, spmv_status status) {
  withdraw(plan->experiments);
  lock_acquire(&plan->lock);
  decision_set_reason(&plan->decision, reason);
  lock_release(&plan->lock);
  return status == SPMV_ERROR_UNSUPPORTED || !may_fall_back(&plan->options) ? status : SPMV_OK;
}

static spmv_status analyse_block(spmv_plan *plan) {
  struct experiments *e = plan->experiments;
  char why_not[REASON_BYTES];
  e->decisions = plan->decisions;
  if (plan->stale)
    return stay_built_in(plan, "an update failed before the matrix was analysed", SPMV_OK);
  if (!worth_analysing(&plan->problem, why_not))
    return stay_built_in(plan, why_not, SPMV_OK);
  if (!(e->analysis = analyse_problem(&plan->problem)))
    return stay_built_in(plan, spmv_last_error(), spmv_last_status());
  if (!worth_specialising(e->analysis, why_not))
    return stay_built_in(plan, why_not, SPMV_OK);
  if (plan->trial)
    plan->trial->has_seen_values = true;
  return SPMV_OK;
}

static void adopt(spmv_plan *plan, struct product *product, const char *how) {
  struct experiments *e = plan->experiments;
  lock_acquire(&plan->lock);
  decision_adopt(&plan->decision, &e->analysis->problem, product, how);
  decision_note(&plan->decision, &e->provenance);
  lock_release(&plan->lock);
}

static spmv_status start(spmv_plan *plan, const spmv_team *team) {
  struct experiments *e = plan->experiments;
  const struct options *options = &plan->options;
  struct candidate choice = {0};
  struct product *product = NULL;
  e->stage = SCORING;
  e->dealt = 1;
  e->trying = NONE;
  TRY(team_agree(team, analyse_block(plan)));
  if (e->analysis)
    choice = search_start(&(struct search){0}, e->analysis);
  TRY(meet(e, team, &choice.recipe));
  const bool remembered = e->candidate_list.remembered &&
                          !find_candidate(e->analysis, e->candidate_list.recipes, &choice);
  TRY(make_together(e, team, e->analysis ? &choice : NULL, false, &product));
  if (e->analysis && !product && options->jit == JIT_CACHED &&
      (product = find_warmed(e->analysis, &e->provenance)))
    e->stage = FINISHED; /* it has not the reference that the others have */
  if (product)
    adopt(plan, product, remembered ? "it was the fastest when last measured" : why_first(options));
  TRY(team_agree(team, e->analysis && !product
                           ? stay_built_in(plan, spmv_last_error(), spmv_last_status())
                           : SPMV_OK));

  const bool needs_many = e->analysis && options->vectors > 1;
  if (needs_many)
    choice = candidate_for_many(&e->analysis->problem);
  TRY(make_together(e, team, needs_many ? &choice : NULL, true, &product));
  lock_acquire(&plan->lock);
  if (needs_many)
    decision_adopt_many(&plan->decision, product);
  lock_release(&plan->lock);
  return team_agree(team, needs_many && !product && !may_fall_back(options) ? spmv_last_status()
                                                                            : SPMV_OK);
}

/* ---- Rounds ---- */

static spmv_status end_round(spmv_plan *plan, const spmv_team *team) {
  struct experiments *e = plan->experiments;
  struct trial *trial = plan->trial;
  const struct result *results = e->room;
  struct result own = {NONE};
  if (e->analysis && trial->challenger && timing_is_over(&trial->timing)) {
    if (timing_is_steady(&trial->timing))
      own = (struct result){e->trying, (float)timing_ratio(&trial->timing)};
    else
      own.scattered = true;
    log_timing(&plan->options, &trial->timing, &trial->challenger->choice.recipe);
  }
  struct product *winner = e->analysis ? trial_take_winner(trial, plan->decision.product) : NULL;
  if (winner && e->stage == CONFIRMING)
    adopt(plan, winner, "it was the fastest when measured, here and on the ranks like this one");
  else
    product_free(winner);
  if (e->stage == CONFIRMING)
    e->stage = FINISHED;
  TRY(team_gather(team, &own, sizeof own, e->room));
  for (int rank = 0; rank < team->size; rank++)
    e->steadiness -= in_group(&e->like, rank) && results[rank].scattered;
  for (int rank = 0; rank < team->size; rank++)
    if (in_group(&e->like, rank) && results[rank].candidate != NONE) {
      e->steadiness++;
      e->log_ratios[results[rank].candidate] += logf(results[rank].ratio);
      e->timings[results[rank].candidate]++;
    }
  return SPMV_OK;
}

/* Takes the best of those that beat the reference by the margin off the scores. */
static int take_best(struct experiments *e) {
  int best = NONE;
  double least = INFINITY;
  for (int i = 0; i < e->candidate_list.count; i++) {
    double ratio = e->timings[i] ? exp(e->log_ratios[i] / e->timings[i]) : 1;
    if (beats_margin(ratio) && ratio < least) {
      least = ratio;
      best = i;
    }
  }
  if (best != NONE)
    e->timings[best] = 0;
  return best;
}

/* Returns whether this rank has a candidate for the next round. In the last, each rank tries the
 * best for itself, so that noise on one cannot slow them all. */
static bool deal(struct experiments *e, const struct options *options, bool hurry,
                 struct candidate *choice) {
  if (e->stage != SCORING)
    return false;
  if (e->dealt < e->candidate_list.count && !hurry) {
    /* As published, COO is timed by all. */
    bool common = options->experiments == EXPERIMENTS_SEQUENTIAL ||
                  (options->candidates == CANDIDATES_CLASSIC && e->dealt == 1);
    e->trying = e->dealt + (common ? 0 : e->like.place % (e->candidate_list.count - 1));
    e->dealt += common ? 1 : e->like.count;
    return e->trying < e->candidate_list.count &&
           !find_candidate(e->analysis, &e->candidate_list.recipes[e->trying], choice);
  }
  while ((e->trying = take_best(e)) != NONE &&
         find_candidate(e->analysis, &e->candidate_list.recipes[e->trying], choice))
    continue;
  e->stage = e->trying == NONE ? FINISHED : CONFIRMING;
  return e->stage == CONFIRMING;
}

static void finish(spmv_plan *plan, const spmv_team *team) {
  struct experiments *e = plan->experiments;
  const struct product *product = plan->decision.product;
  if (e->analysis && e->like.leader == team->rank &&
      (e->steadiness > 0 || plan->options.tune == TUNE_MODEL))
    tuning_cache_write(e->analysis, &product->choice.recipe, product->key,
                       e->dealt >= e->candidate_list.count);
  if (plan->trial && !plan->trial->advance) {
    trial_challenge(plan->trial, NULL);
    plan->trial->over = true;
  }
  experiments_free(e);
  lock_acquire(&plan->lock);
  plan->experiments = NULL;
  lock_release(&plan->lock);
  if (product)
    log_decision(plan);
}

/* Sets `goes_on` if any rank has more to do. */
static spmv_status begin_round(spmv_plan *plan, const spmv_team *team, bool *goes_on) {
  struct experiments *e = plan->experiments;
  struct candidate choice;
  struct product *challenger = NULL;
  bool hurry = past_budget(&plan->options, e->steps, true);
  TRY(team_any(team, &hurry));
  const bool tries = deal(e, &plan->options, hurry, &choice);
  *goes_on = e->stage != FINISHED;
  lock_acquire(&plan->lock);
  plan->decision.rounds += *goes_on;
  lock_release(&plan->lock);
  TRY(team_any(team, goes_on));
  if (*goes_on)
    TRY(make_together(e, team, tries ? &choice : NULL, false, &challenger));
  if (challenger)
    trial_challenge(plan->trial, challenger);
  e->round_began = e->steps;
  return SPMV_OK;
}

static spmv_status take_step(spmv_plan *plan, const spmv_team *team, bool *goes_on) {
  struct experiments *e = plan->experiments;
  e->steps++;
  /* After an update, the plan may have had to decide again by itself. */
  if (e->analysis && (plan->stale || plan->decisions != e->decisions))
    withdraw(e);
  if (e->analysis)
    e->analysis->problem.matrix = plan->matrix;
  if (e->stage == STARTING) {
    TRY(start(plan, team));
    return begin_round(plan, team, goes_on);
  }
  *goes_on = e->analysis && trial_is_timing(plan->trial) &&
             e->steps - e->round_began < LONGEST_ROUND &&
             !past_budget(&plan->options, e->steps, false);
  TRY(team_any(team, goes_on));
  if (*goes_on)
    return SPMV_OK;
  TRY(end_round(plan, team));
  return begin_round(plan, team, goes_on);
}

spmv_status experiments_step(spmv_plan *plan, const spmv_team *team) {
  bool goes_on = false;
  spmv_status status = take_step(plan, team, &goes_on);
  if (status)
    withdraw(plan->experiments);
  if (status || !goes_on)
    finish(plan, team);
  return status;
}
