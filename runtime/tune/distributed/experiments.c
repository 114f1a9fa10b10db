#include "runtime/tune/distributed/experiments.h"

#include "base/memory.h"
#include "runtime/tune/distributed/exchange.h"
#include "runtime/tune/distributed/rank_groups.h"
#include "runtime/tune/distributed/shared_compile.h"
#include "runtime/tune/live_timing.h"

#include <math.h>
#include <stdio.h>

enum {
  NONE = -1,
  /* A round ends after this many steps. A timing needs fewer products, so a rank that has not
   * finished by then is not using its plan. */
  LONGEST_ROUND = 256
};

/* A group's candidates, which its leader draws up. The rest are timed against the first. */
struct candidate_list {
  bool remembered; /* The first won an earlier search, so there are no others. */
  int count;
  struct recipe recipes[LONGEST_SEARCH];
};

/* What one rank reports at the end of a round. */
struct result {
  int candidate; /* or NONE */
  float ratio;   /* of its time to that of the first candidate */
  bool scattered;
};

struct experiments {
  void *room; /* for the messages */
  struct rank_group group;
  struct planner
      planner;   /* It has no analysis if this rank is not tuning, and only communicates. */
  int decisions; /* how many the plan had made when it was analysed */
  struct candidate_list list;
  enum { STARTING, SCORING, CONFIRMING, FINISHED } stage;
  int dealt, trying; /* how many candidates the group has been dealt, and the one this rank has */
  double log_ratios[LONGEST_SEARCH];
  int timings[LONGEST_SEARCH];
  int64_t steps, round_began;
};

struct experiments *experiments_create(int ranks) {
  struct experiments *e = allocate_zeroed(1, sizeof *e);
  if (e && (e->room = allocate(ranks, ROOM_BYTES)) &&
      (e->group.followed = allocate(ranks, sizeof(int))))
    return e;
  experiments_free(e);
  return NULL;
}

void experiments_free(struct experiments *e) {
  if (!e)
    return;
  planner_free(&e->planner);
  free(e->group.followed);
  free(e->room);
  free(e);
}

static void withdraw(struct experiments *e) {
  planner_free(&e->planner);
  e->stage = FINISHED;
}

/* ---- The first step ---- */

static void write_candidate_list(void *argument, struct buffer *bytes) {
  struct planner *planner = argument;
  struct candidate_list list = {.count = 1, .recipes = {planner->first.recipe}};
  list.remembered = !planner->searches && planner->analysis->problem.options->tune != TUNE_MODEL;
  for (struct candidate next;
       planner->searches && search_next(&planner->search, list.recipes, &next);)
    list.recipes[list.count++] = next.recipe;
  buffer_append(bytes, &list, sizeof list);
}

/* Groups ranks with similar matrices, and receives the group's list of candidates from its leader.
 * A rank ignores the recipe in its own cache, so that the whole group has the same first choice. */
static spmv_status join_group(struct experiments *e, const spmv_team *team) {
  struct planner *planner = &e->planner;
  const struct analysis *analysis = planner->analysis;
  const struct candidate first =
      analysis ? search_start(&(struct search){0}, analysis) : planner->first;
  struct digest key = {0};
  struct buffer bytes = {0};
  TRY(find_rank_group(&e->group, team, e->room, analysis, &first.recipe));
  if (analysis)
    snprintf(key.text, sizeof key.text, "%d", e->group.leader);
  const spmv_status status = team_share(team, e->room, key, write_candidate_list, planner, &bytes);
  if (bytes.size == sizeof e->list)
    memcpy(&e->list, bytes.data, sizeof e->list);
  buffer_free(&bytes);
  if (!analysis)
    return status;
  log_line(analysis->problem.options, "rank %d is one of %d like rank %d", team->rank,
           e->group.count, e->group.leader);
  if (e->list.remembered && !find_candidate(&analysis->problem, e->list.recipes, &planner->first))
    planner->how = "it was the fastest when last measured";
  else
    planner_restart(planner, false);
  return status;
}

/* Gives up on specialising. That is a failure only if the options forbid the built-in kernel. */
static spmv_status stay_built_in(spmv_plan *plan, const char *reason, spmv_status status) {
  lock_acquire(&plan->lock);
  decision_set_reason(&plan->decision, reason);
  lock_release(&plan->lock);
  withdraw(plan->experiments);
  return status == SPMV_ERROR_UNSUPPORTED || !may_fall_back(&plan->options) ? status : SPMV_OK;
}

static spmv_status analyse_block(spmv_plan *plan) {
  struct experiments *e = plan->experiments;
  e->decisions = plan->decisions;
  if (plan->stale)
    return stay_built_in(plan, "an update failed before the matrix was analysed", SPMV_OK);
  const spmv_status status = planner_start(&e->planner, &plan->problem);
  if (!e->planner.analysis)
    return stay_built_in(plan, e->planner.why_not, status);
  if (plan->live)
    plan->live->has_seen_values = true;
  return SPMV_OK;
}

/* `order` is NULL on a rank that has nothing to make this time. */
static spmv_status make_first(spmv_plan *plan, const spmv_team *team, const struct order *order) {
  struct experiments *e = plan->experiments;
  struct executor *executor = NULL;
  TRY(make_together(team, e->room, &e->planner, order, &executor));
  const bool needed = order && (order->role == FIRST_CHOICE || !may_fall_back(&plan->options));
  if (needed && !executor)
    return team_agree(team, stay_built_in(plan, e->planner.why_not, spmv_last_status()));
  if (order) {
    lock_acquire(&plan->lock);
    planner_adopt(&e->planner, &plan->decision, order, executor);
    lock_release(&plan->lock);
  }
  /* Under jit=cached this rank may have got another kernel than the group's first choice. Its
   * timings could not be compared with the others', so it takes none. */
  if (order && executor && !recipe_grants(&executor->choice.recipe, &order->candidate.recipe) &&
      order->role == FIRST_CHOICE)
    e->stage = FINISHED;
  return team_agree(team, SPMV_OK);
}

/* Makes the first products. Making one is collective, so every rank takes a turn for every
 * operation, in the planner's order, even if it needs no product for it. */
static spmv_status start(spmv_plan *plan, const spmv_team *team) {
  struct experiments *e = plan->experiments;
  struct order order;
  e->stage = SCORING;
  e->dealt = 1;
  e->trying = NONE;
  TRY(team_agree(team, analyse_block(plan)));
  TRY(join_group(e, team));
  bool pending = planner_next(&e->planner, &order);
  for (int turn = 1; turn <= OPERATION_COUNT; turn++) {
    const bool due = pending && (int)order.problem.operation == turn % OPERATION_COUNT;
    TRY(make_first(plan, team, due ? &order : NULL));
    if (due && order.role == OTHER_OPERATION)
      pending = planner_next(&e->planner, &order);
  }
  return SPMV_OK;
}

/* ---- Rounds ---- */

static struct result own_result(spmv_plan *plan) {
  struct experiments *e = plan->experiments;
  struct executor *challenger = e->planner.analysis ? live_timing_end(plan->live) : NULL;
  if (!challenger)
    return (struct result){NONE};
  const struct paired_timing *timing = &plan->live->timing;
  if (e->stage == CONFIRMING) {
    lock_acquire(&plan->lock);
    plan->decision.rounds--; /* This round was counted when it began. */
    planner_judge(&e->planner, &plan->decision, challenger, timing);
    lock_release(&plan->lock);
    return (struct result){NONE};
  }
  log_timing(&plan->options, timing, &challenger->choice.recipe);
  executor_free(challenger);
  return timing_is_steady(timing) ? (struct result){e->trying, (float)timing_ratio(timing)}
                                  : (struct result){NONE, .scattered = true};
}

static spmv_status end_round(spmv_plan *plan, const spmv_team *team) {
  struct experiments *e = plan->experiments;
  const struct result own = own_result(plan), *results = e->room;
  if (e->stage == CONFIRMING)
    e->stage = FINISHED;
  TRY(team_gather(team, &own, sizeof own, e->room));
  for (int rank = 0; rank < team->size; rank++) {
    if (!in_group(&e->group, rank))
      continue;
    e->planner.steadiness -= results[rank].scattered;
    if (results[rank].candidate == NONE)
      continue;
    e->planner.steadiness++;
    e->log_ratios[results[rank].candidate] += logf(results[rank].ratio);
    e->timings[results[rank].candidate]++;
  }
  return SPMV_OK;
}

/* Returns the best candidate that has beaten the first by the margin, and removes it from
 * consideration. */
static int take_best(struct experiments *e) {
  int best = NONE;
  double least = INFINITY;
  for (int i = 0; i < e->list.count; i++) {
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

static bool order_challenger(const struct experiments *e, struct order *order) {
  *order = (struct order){CHALLENGER, e->planner.analysis->problem};
  return e->trying < e->list.count &&
         !find_candidate(&order->problem, &e->list.recipes[e->trying], &order->candidate);
}

/* Shares the next candidates out among the group, and returns whether this rank has got one. In the
 * last round each rank times the group's best for itself, so that noise on one rank cannot slow
 * them all. */
static bool deal(struct experiments *e, const struct options *options, bool hurry,
                 struct order *order) {
  if (e->stage != SCORING || !e->planner.analysis)
    return false;
  if (e->dealt < e->list.count && !hurry) {
    /* In the published method, every rank times COO, which is the second classic format. */
    bool common = options->experiments == EXPERIMENTS_SEQUENTIAL ||
                  (options->candidates == CANDIDATES_CLASSIC && e->dealt == 1);
    e->trying = e->dealt + (common ? 0 : e->group.place % (e->list.count - 1));
    e->dealt += common ? 1 : e->group.count;
    return order_challenger(e, order);
  }
  while ((e->trying = take_best(e)) != NONE && !order_challenger(e, order))
    continue;
  e->stage = e->trying == NONE ? FINISHED : CONFIRMING;
  return e->stage == CONFIRMING;
}

/* Sets `goes_on` if any rank has more to do. */
static spmv_status begin_round(spmv_plan *plan, const spmv_team *team, bool *goes_on) {
  struct experiments *e = plan->experiments;
  struct order order;
  struct executor *challenger = NULL;
  bool hurry = past_budget(&plan->options, e->steps, true);
  TRY(team_any(team, &hurry));
  const bool tries = deal(e, &plan->options, hurry, &order);
  *goes_on = e->stage != FINISHED;
  lock_acquire(&plan->lock);
  plan->decision.rounds += *goes_on;
  lock_release(&plan->lock);
  TRY(team_any(team, goes_on));
  if (*goes_on)
    TRY(make_together(team, e->room, &e->planner, tries ? &order : NULL, &challenger));
  if (challenger)
    live_timing_challenge(plan->live, challenger);
  e->round_began = e->steps;
  return SPMV_OK;
}

static spmv_status take_step(spmv_plan *plan, const spmv_team *team, bool *goes_on) {
  struct experiments *e = plan->experiments;
  e->steps++;
  /* After an update, the plan may have had to decide again by itself. */
  if (e->planner.analysis && (plan->stale || plan->decisions != e->decisions))
    withdraw(e);
  if (e->stage == STARTING) {
    TRY(start(plan, team));
    return begin_round(plan, team, goes_on);
  }
  *goes_on = e->planner.analysis && live_timing_is_busy(plan->live) &&
             e->steps - e->round_began < LONGEST_ROUND &&
             !past_budget(&plan->options, e->steps, false);
  TRY(team_any(team, goes_on));
  if (*goes_on)
    return SPMV_OK;
  if (e->planner.analysis)
    analysis_follow(e->planner.analysis, plan->matrix);
  TRY(end_round(plan, team));
  return begin_round(plan, team, goes_on);
}

static void finish(spmv_plan *plan, const spmv_team *team) {
  struct experiments *e = plan->experiments;
  if (e->group.leader == team->rank)
    planner_finish(&e->planner, &plan->decision, e->dealt >= e->list.count);
  if (plan->live && !plan->live->advance) {
    live_timing_challenge(plan->live, NULL);
    plan->live->over = true;
  }
  experiments_free(e);
  lock_acquire(&plan->lock);
  plan->experiments = NULL;
  if (plan->decision.executors[0])
    log_decision(&plan->decision, &plan->options);
  lock_release(&plan->lock);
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
