/* How good a choice is, the model's or the online tuner's: it races the best few candidates of
 * every strategy. */
#include "base/clock.h"
#include "bench/mode.h"
#include "codegen/option_words.h"
#include "runtime/plan/analysis.h"

#include <stdio.h>

enum { PER_STRATEGY = 4, MOST_RUNNERS = 1 + PER_STRATEGY * MOST_STRATEGIES };

struct field {
  struct runner runners[MOST_RUNNERS]; /* the first is the one on trial */
  struct buffer settings[MOST_RUNNERS];
  int count, best;
  double predicted;
};

static void race_candidates(struct field *field, const struct task *task, const char *options,
                            struct buffer *note) {
  struct options parsed;
  struct problem problem;
  require(!options_read(&parsed, options));
  parsed.threads = task->threads;
  parsed.tune = TUNE_MODEL;
  struct analysis *analysis =
      pose_problem(&problem, task->matrix, &parsed) ? NULL : analyse_problem(&problem);
  require(analysis);
  field->count = 1;
  for (int i = 0; i < analysis->ranking.count; i++) {
    const struct recipe *recipe = &analysis->ranking.candidates[i].recipe;
    if (better_of_strategy(&analysis->ranking, i) >=
        (find_strategy(recipe->strategy, &parsed)->in_place ? 1 : PER_STRATEGY))
      continue;
    recipe_print(recipe, &field->settings[field->count]);
    buffer_print(&field->settings[field->count], " jit=required");
    field->runners[field->count] =
        (struct runner){&our_method, buffer_text(&field->settings[field->count])};
    field->count++;
  }
  field->predicted = analysis->ranking.candidates->estimate.seconds;
  analysis_free(analysis);
  race(field->runners, field->count, task);
  for (int i = 1; i < field->count; i++)
    if (field->runners[i].seconds < field->runners[field->best].seconds)
      field->best = i;
  buffer_print(note, "chose %s; best %s", spmv_plan_info(field->runners[0].state, "strategy"),
               spmv_plan_info(field->runners[field->best].state, "recipe"));
}

static void field_free(struct field *field) {
  race_finish(field->runners, field->count);
  for (int i = 0; i < field->count; i++)
    buffer_free(&field->settings[i]);
}

static void measure_model(const struct task *task, const char *options, double *cells,
                          struct buffer *note) {
  struct field field = {{{&our_method, options}}};
  race_candidates(&field, task, options, note);
  double chosen = field.runners[0].seconds, best = field.runners[field.best].seconds;
  double row[] = {1e6 * field.predicted, 1e6 * chosen, 1e6 * best, chosen / best, field.count - 1};
  memcpy(cells, row, sizeof row);
  field_free(&field);
}

const struct mode model_mode = {"model",
                                "the planner's choice against the best candidate",
                                measure_model,
                                {{"predicted_us", 1},
                                 {"chosen_us", 1},
                                 {"best_us", 1},
                                 {"chosen/best", 3, GEOMETRIC_MEAN},
                                 {"rivals"}}};

/* The cache is off, so that the tuner has all of its work to do. */
static const char online_options[] = "tune=online cache=off";

static void *tune_online(const struct task *task, const char *setting) {
  spmv_plan *plan = our_method.prepare(task, setting);
  require(plan);
  while (operator_number(plan->root, FACT_TUNERS) > 0)
    our_method.multiply(plan, task);
  return plan;
}

/* From asking for a plan to having the first product, over a product of the plain loop. */
static double first_product_cost(const struct task *task, const char *options) {
  enum { TURNS = 9 };
  double ratios[TURNS];
  void *plain = plain_method.prepare(task, "");
  for (int turn = 0; plain && turn < TURNS; turn++) {
    double start = clock_seconds();
    spmv_plan *plan = our_method.prepare(task, options);
    our_method.multiply(plan, task);
    double middle = clock_seconds();
    plain_method.multiply(plain, task);
    ratios[turn] = (middle - start) / (clock_seconds() - middle);
    spmv_plan_free(plan);
  }
  return plain ? median(ratios, TURNS) : NAN;
}

static void measure_online(const struct task *task, const char *options, double *cells,
                           struct buffer *note) {
  const struct method tuned = {tune_online, our_method.multiply, our_method.release};
  char words[512];
  snprintf(words, sizeof words, "%s %s", online_options, options);
  struct field field = {{{&tuned, words}}};
  double first = first_product_cost(task, words);
  race_candidates(&field, task, options, note);
  const struct runner *online = &field.runners[0];
  double row[] = {1e6 * online->seconds, online->seconds / field.runners[field.best].seconds, first,
                  plan_number(online->state, "rounds"), online->setup_seconds};
  memcpy(cells, row, sizeof row);
  field_free(&field);
}

const struct mode online_mode = {"online",
                                 "where tune=online ends, against the best candidate",
                                 measure_online,
                                 {{"tuned_us", 1},
                                  {"tuned/best", 3, GEOMETRIC_MEAN},
                                  {"first/csr", 2, MEDIAN},
                                  {"rounds", 0, MEDIAN},
                                  {"tuning_s", 2, MEDIAN}}};
