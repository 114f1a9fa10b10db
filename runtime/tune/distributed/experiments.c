#include "runtime/tune/distributed/experiments.h"

#include "base/clock.h"
#include "base/memory.h"
#include "codegen/model/ledger.h"
#include "runtime/tune/distributed/exchange.h"
#include "runtime/tune/distributed/rank_groups.h"
#include "runtime/tune/distributed/shared_compile.h"

#include <math.h>
#include <stdio.h>

enum {
  NONE = -1,
  /* A round ends after this many ticks. A timing needs fewer products, so a rank that has not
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
  struct linop *tuned;
  struct product *product;
  struct live_timing *live; /* or NULL, under tune=model */
  int ranks;
  bool abandoned; /* The plan has no values, or has another operator. */
  void *room;     /* for the messages */
  struct rank_group group;
  struct planner
      planner; /* It has no analysis if this rank is not tuning, and only communicates. */
  struct candidate_list list;
  enum { STARTING, SCORING, CONFIRMING, FINISHED } stage;
  int dealt, trying; /* how many candidates the group has been dealt, and the one this rank has */
  double log_ratios[LONGEST_SEARCH];
  int timings[LONGEST_SEARCH];
  int64_t ticks, round_began;
};

struct experiments *experiments_create(struct product *product, struct linop *tuned, int ranks) {
  struct experiments *e = allocate_zeroed(1, sizeof *e);
  if (!e)
    return NULL;
  *e = (struct experiments){operator_retain(tuned), product,
                            tuned == &product->base ? NULL : (struct live_timing *)tuned, ranks};
  if ((e->room = allocate(ranks, ROOM_BYTES)) && (e->group.followed = allocate(ranks, sizeof(int))))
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
  operator_free(e->tuned);
  free(e);
}

static void withdraw(struct experiments *e) {
  planner_free(&e->planner);
  e->stage = FINISHED;
}

/* ---- The first tick ---- */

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
static spmv_status stay_built_in(struct experiments *e, const char *reason, spmv_status status) {
  lock_acquire(&e->product->decision.lock);
  decision_set_reason(&e->product->decision, reason);
  lock_release(&e->product->decision.lock);
  withdraw(e);
  return status == SPMV_ERROR_UNSUPPORTED || !may_fall_back(&e->product->options) ? status
                                                                                  : SPMV_OK;
}

static spmv_status analyse_block(struct experiments *e) {
  if (e->abandoned)
    return stay_built_in(e, "an update failed before the matrix was analysed", SPMV_OK);
  const spmv_status status = planner_start(&e->planner, &e->product->problem);
  if (!e->planner.analysis)
    return stay_built_in(e, e->planner.why_not, status);
  if (e->live)
    e->live->has_seen_values = true;
  return SPMV_OK;
}

/* `assignment` is NULL on a rank that has nothing to make this time. */
static spmv_status make_first(struct experiments *e, const spmv_team *team,
                              const struct assignment *assignment) {
  struct executor *executor = NULL;
  TRY(make_together(team, e->room, &e->planner, assignment, &executor));
  const bool needed =
      assignment && (assignment->role == FIRST_CHOICE || !may_fall_back(&e->product->options));
  if (needed && !executor)
    return team_agree(team, stay_built_in(e, e->planner.why_not, spmv_last_status()));
  if (assignment) {
    lock_acquire(&e->product->decision.lock);
    planner_adopt(&e->planner, &e->product->decision, assignment, executor);
    lock_release(&e->product->decision.lock);
  }
  /* Under jit=cached this rank may have got another kernel than the group's first choice. Its
   * timings could not be compared with the others', so it takes none. */
  if (assignment && executor &&
      !recipe_grants(&executor->choice.recipe, &assignment->candidate.recipe) &&
      assignment->role == FIRST_CHOICE)
    e->stage = FINISHED;
  return team_agree(team, SPMV_OK);
}

/* Makes the first executors. Making one is collective, so every rank takes a turn for every
 * operation, in the planner's order, even if it needs no executor for it. */
static spmv_status start(struct experiments *e, const spmv_team *team) {
  struct assignment assignment;
  e->stage = SCORING;
  e->dealt = 1;
  e->trying = NONE;
  TRY(team_agree(team, analyse_block(e)));
  TRY(join_group(e, team));
  bool pending = planner_next(&e->planner, &assignment);
  for (int turn = 1; turn <= OPERATION_COUNT; turn++) {
    const bool due = pending && (int)assignment.problem.operation == turn % OPERATION_COUNT;
    TRY(make_first(e, team, due ? &assignment : NULL));
    if (due && assignment.role == OTHER_OPERATION)
      pending = planner_next(&e->planner, &assignment);
  }
  return SPMV_OK;
}

/* ---- Rounds ---- */

static struct result own_result(struct experiments *e) {
  struct executor *challenger = e->planner.analysis ? live_timing_end(e->live) : NULL;
  if (!challenger || !e->live)
    return (struct result){NONE};
  const struct paired_timing *timing = &e->live->timing;
  if (e->stage == CONFIRMING) {
    lock_acquire(&e->product->decision.lock);
    e->product->decision.rounds--; /* This round was counted when it began. */
    planner_judge(&e->planner, &e->product->decision, challenger, timing);
    lock_release(&e->product->decision.lock);
    return (struct result){NONE};
  }
  log_timing(&e->product->options, timing, &challenger->choice.recipe);
  executor_free(challenger);
  return timing_is_steady(timing) ? (struct result){e->trying, (float)timing_ratio(timing)}
                                  : (struct result){NONE, .scattered = true};
}

static spmv_status end_round(struct experiments *e, const spmv_team *team) {
  const struct result own = own_result(e), *results = e->room;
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

static bool assign_challenger(const struct experiments *e, struct assignment *assignment) {
  *assignment = (struct assignment){CHALLENGER, e->planner.analysis->problem};
  return e->trying < e->list.count &&
         !find_candidate(&assignment->problem, &e->list.recipes[e->trying], &assignment->candidate);
}

/* Shares the next candidates out among the group, and returns whether this rank has got one. In the
 * last round each rank times the group's best for itself, so that noise on one rank cannot slow
 * them all. */
static bool deal(struct experiments *e, const struct options *options, bool hurry,
                 struct assignment *assignment) {
  if (e->stage != SCORING || !e->planner.analysis)
    return false;
  if (e->dealt < e->list.count && !hurry) {
    /* In the published method, every rank times COO, which is the second classic format. */
    bool common = options->experiments == EXPERIMENTS_SEQUENTIAL ||
                  (options->candidates == CANDIDATES_CLASSIC && e->dealt == 1);
    e->trying = e->dealt + (common ? 0 : e->group.place % (e->list.count - 1));
    e->dealt += common ? 1 : e->group.count;
    return assign_challenger(e, assignment);
  }
  while ((e->trying = take_best(e)) != NONE && !assign_challenger(e, assignment))
    continue;
  e->stage = e->trying == NONE ? FINISHED : CONFIRMING;
  return e->stage == CONFIRMING;
}

/* Sets `goes_on` if any rank has more to do. */
static spmv_status begin_round(struct experiments *e, const spmv_team *team, bool *goes_on) {
  struct assignment assignment;
  struct executor *challenger = NULL;
  bool hurry = is_too_late_to_tune(&e->product->options, e->ticks, true);
  TRY(team_any(team, &hurry));
  const bool tries = deal(e, &e->product->options, hurry, &assignment);
  *goes_on = e->stage != FINISHED;
  lock_acquire(&e->product->decision.lock);
  e->product->decision.rounds += *goes_on;
  lock_release(&e->product->decision.lock);
  TRY(team_any(team, goes_on));
  if (*goes_on)
    TRY(make_together(team, e->room, &e->planner, tries ? &assignment : NULL, &challenger));
  if (challenger)
    live_timing_challenge(e->live, challenger);
  e->round_began = e->ticks;
  return SPMV_OK;
}

static spmv_status take_turn(struct experiments *e, const spmv_team *team, bool *goes_on) {
  e->ticks++;
  if (e->planner.analysis && e->abandoned)
    withdraw(e);
  if (e->stage == STARTING) {
    TRY(start(e, team));
    return begin_round(e, team, goes_on);
  }
  *goes_on = e->planner.analysis && live_timing_is_busy(e->live) &&
             e->ticks - e->round_began < LONGEST_ROUND &&
             !is_too_late_to_tune(&e->product->options, e->ticks, false);
  TRY(team_any(team, goes_on));
  if (*goes_on)
    return SPMV_OK;
  if (e->planner.analysis)
    analysis_follow(e->planner.analysis, e->product->matrix);
  TRY(end_round(e, team));
  return begin_round(e, team, goes_on);
}

static void finish(struct experiments *e, const spmv_team *team) {
  struct decision *decision = &e->product->decision;
  if (e->group.leader == team->rank)
    planner_finish(&e->planner, decision, e->dealt >= e->list.count);
  if (e->live) {
    live_timing_challenge(e->live, NULL);
    e->live->over = true;
  }
  if (decision->executors[0] && !e->abandoned)
    log_decision(decision, &e->product->options);
}

spmv_status experiments_advance(struct experiments *e, const spmv_team *team, struct linop *usable,
                                bool *finished) {
  if (team->size != e->ranks)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan was made by %d ranks, not by these %d", e->ranks,
                team->size);
  const double start = clock_seconds();
  bool goes_on = false;
  e->abandoned |= usable != e->tuned;
  if (e->live)
    pthread_mutex_lock(&e->live->timekeeper);
  const spmv_status status = take_turn(e, team, &goes_on);
  if (status)
    withdraw(e);
  if ((*finished = status || !goes_on))
    finish(e, team);
  lock_acquire(&e->product->decision.lock);
  e->product->decision.later_seconds += clock_seconds() - start;
  lock_release(&e->product->decision.lock);
  if (e->live)
    pthread_mutex_unlock(&e->live->timekeeper);
  return status;
}

bool experiments_are_timing(const struct experiments *e) {
  return e->live && live_timing_is_busy(e->live);
}
