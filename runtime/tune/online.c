/* The coach and its worker take turns. The worker analyses, compiles and packs one candidate. The
 * coach, on the caller's thread, links it and has it timed; so timings are never taken beside a
 * compiler, and LLVM never runs on a thread that could outlive its destructors. */
#include "runtime/tune/online.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/tuning_cache.h"

#include <stdio.h>

/* What the worker has made. */
enum result_kind { FOR_MANY, FIRST_CHOICE, CHALLENGER };

struct online {
  struct background job;
  bool working;

  /* The worker's view of the plan. The values are a copy if the caller could change them. */
  struct options options;
  struct problem problem;
  spmv_matrix *matrix;
  struct recipe champion;
  bool needs_many, needs_first;

  struct analysis *analysis;
  struct search search;
  struct candidate first;
  const char *how; /* the first choice was made */
  bool searches;

  /* Its result: a product that is packed but not linked; or none, and perhaps why. */
  struct product *product;
  enum result_kind kind;
  struct provenance provenance;
  char why_not[MESSAGE_BYTES];
  double seconds;
};

/* ---- The worker ---- */

static bool analyse_once(struct online *online) {
  if (online->analysis)
    return true;
  online->analysis = analyse_problem(&online->problem);
  if (!online->analysis) {
    snprintf(online->why_not, MESSAGE_BYTES, "%s", spmv_last_error());
    return false;
  }
  online->how = first_choice(online->analysis, &online->search, &online->first, &online->searches);
  return worth_specialising(online->analysis, online->why_not);
}

static bool choose(struct online *online, struct candidate *choice) {
  online->kind = online->needs_many ? FOR_MANY : online->needs_first ? FIRST_CHOICE : CHALLENGER;
  switch (online->kind) {
  case FOR_MANY:
    online->needs_many = false;
    *choice = candidate_for_many(&online->analysis->problem);
    return true;
  case FIRST_CHOICE:
    online->needs_first = false;
    *choice = online->first;
    return true;
  default: return online->searches && search_next(&online->search, &online->champion, choice);
  }
}

static void make_candidate(void *argument) {
  struct online *online = argument;
  struct candidate choice;
  double start = clock_seconds();
  if (!analyse_once(online) || !choose(online, &choice))
    return;
  const struct problem *problem = &online->analysis->problem;
  const bool many = online->kind == FOR_MANY;
  if (!obtain_in_advance(problem, &choice.recipe, many, &online->provenance) &&
      !background_is_cancelled())
    online->product = product_pack(problem, &choice, many);
  if (!online->product)
    snprintf(online->why_not, MESSAGE_BYTES, "%s", spmv_last_error());
  online->seconds = clock_seconds() - start;
}

/* ---- The coach ---- */

static void dismiss(void *coach) {
  struct online *online = coach;
  if (!online || (online->working && !background_wait(&online->job, true)))
    return;
  product_free(online->product);
  provenance_free(&online->provenance);
  analysis_free(online->analysis);
  spmv_matrix_free(online->matrix);
  free(online);
}

/* `cause` is empty if the search ran to its end. */
static void end_tuning(spmv_plan *plan, const char *cause) {
  struct trial *trial = plan->trial;
  struct online *online = trial->coach;
  struct decision *decision = &plan->decision;
  const struct product *champion = decision->product;
  const bool trusted = !online->working || background_wait(&online->job, true);
  trial_challenge(trial, NULL);
  lock_acquire(&plan->lock);
  if (product_is_built_in(champion))
    decision_set_reason(decision, *cause ? cause : "nothing was faster when measured");
  else if (*cause)
    buffer_print(&decision->remarks, "; tuning ended early, because %s", cause);
  lock_release(&plan->lock);
  if (trusted && online->analysis && online->search.steadiness > 0 &&
      !product_is_built_in(champion))
    tuning_cache_write(online->analysis, &champion->choice.recipe, champion->key, !*cause);
  online->working = !trusted;
  dismiss(online);
  trial->coach = NULL;
  log_decision(plan);
  trial->over = true;
}

static spmv_status take_view(spmv_plan *plan) {
  struct online *online = plan->trial->coach;
  const spmv_matrix *A = plan->matrix;
  const bool in_place = plan->options.memory == MEMORY_IN_PLACE;
  online->options = plan->options;
  if (in_place)
    online->options.values = VALUES_CHANGING; /* so that the worker does not read them */
  online->matrix =
      matrix_with_values(A, A->values, !in_place && (A->origin || !(A->flags & SPMV_COPY)));
  online->problem = plan->problem;
  online->problem.matrix = online->matrix;
  online->problem.options = &online->options;
  online->needs_many = plan->options.vectors > 1 && !plan->decision.many;
  online->needs_first = product_is_built_in(plan->decision.product);
  plan->trial->has_seen_values = !in_place;
  return online->matrix ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static void adopt(spmv_plan *plan, struct product *product, const char *how) {
  struct online *online = plan->trial->coach;
  decision_adopt(&plan->decision, &online->analysis->problem, product, how);
  decision_note(&plan->decision, &online->provenance);
}

/* Links what the worker made, and gives it the plan's latest values. */
static spmv_status collect(spmv_plan *plan) {
  struct online *online = plan->trial->coach;
  struct product *product = online->product;
  double start = clock_seconds();
  TRY(product_link(product, &online->analysis->problem, &online->provenance));
  online->product = NULL;
  if (plan->options.values == VALUES_CHANGING || product->strategy->in_place)
    product_update(product, &plan->problem);
  lock_acquire(&plan->lock);
  plan->setup_seconds += online->seconds + clock_seconds() - start;
  if (online->kind == FOR_MANY)
    decision_adopt_many(&plan->decision, product);
  else if (online->kind == FIRST_CHOICE && (!online->searches || must_specialise(&plan->options)))
    adopt(plan, product, online->how);
  else
    trial_challenge(plan->trial, product);
  lock_release(&plan->lock);
  return SPMV_OK;
}

static void judge(spmv_plan *plan) {
  struct trial *trial = plan->trial;
  log_timing(&plan->options, &trial->timing, &trial->challenger->choice.recipe);
  struct search *search = &((struct online *)trial->coach)->search;
  search->steadiness += timing_is_steady(&trial->timing) ? 1 : -1;
  struct product *winner = trial_take_winner(trial, plan->decision.product);
  lock_acquire(&plan->lock);
  plan->decision.rounds++;
  if (winner)
    adopt(plan, winner, why_measured(search));
  lock_release(&plan->lock);
}

/* Returns why tuning should end, or NULL if it should not. */
static const char *take_step(spmv_plan *plan) {
  static const char spent[] = "its share of the expected calls was used up";
  struct trial *trial = plan->trial;
  struct online *online = trial->coach;
  if (past_budget(&plan->options, trial->products, false))
    return spent;
  if (online->working) {
    if (!background_is_over(&online->job))
      return NULL;
    if (!background_wait(&online->job, false))
      return "the process was forked";
    online->working = false;
    if (!online->product)
      return online->why_not;
    if (collect(plan))
      return spmv_last_error();
  }
  if (trial->products < 2 || trial_is_timing(trial))
    return NULL;
  if (trial->challenger)
    judge(plan);
  if (past_budget(&plan->options, trial->products, true))
    return spent;
  online->champion = plan->decision.product->choice.recipe;
  if ((!online->matrix && take_view(plan)) ||
      background_start(&online->job, make_candidate, online))
    return spmv_last_error();
  online->working = true;
  return NULL;
}

static void advance(spmv_plan *plan) {
  const char *cause = take_step(plan);
  if (cause)
    end_tuning(plan, cause);
}

struct trial *online_create(const struct problem *problem) {
  struct trial *trial = trial_create(problem);
  if (!trial)
    return NULL;
  trial->coach = allocate_zeroed(1, sizeof(struct online));
  trial->advance = advance;
  trial->dismiss = dismiss;
  if (trial->coach)
    return trial;
  trial_free(trial);
  return NULL;
}
