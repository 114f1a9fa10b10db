/* How good the planner's choice is: it races the best few candidates of every strategy. */
#include "bench/mode.h"
#include "runtime/study.h"

enum { PER_STRATEGY = 4, MOST_RUNNERS = 1 + PER_STRATEGY * MOST_STRATEGIES };

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  struct options parsed;
  struct problem problem;
  require(!options_read(&parsed, options));
  parsed.threads = task->threads;
  parsed.tune = TUNE_MODEL;
  struct study *study =
      pose_problem(&problem, task->matrix, &parsed) ? NULL : study_problem(&problem);
  require(study);
  struct buffer settings[MOST_RUNNERS] = {{0}};
  struct runner runners[MOST_RUNNERS] = {{&our_method, options}};
  int count = 1, best = 0;
  for (int i = 0; i < study->ranking.count; i++) {
    const struct recipe *recipe = &study->ranking.candidates[i].recipe;
    if (better_kin(&study->ranking, i) >=
        (find_strategy(recipe->strategy, &parsed)->in_place ? 1 : PER_STRATEGY))
      continue;
    recipe_print(recipe, &settings[count]);
    runners[count] = (struct runner){&our_method, buffer_text(&settings[count])};
    count++;
  }
  race(runners, count, task);
  for (int i = 1; i < count; i++)
    best = runners[i].seconds < runners[best].seconds ? i : best;
  double row[] = {1e6 * study->ranking.candidates->estimate.seconds, 1e6 * runners[0].seconds,
                  1e6 * runners[best].seconds, runners[0].seconds / runners[best].seconds,
                  count - 1};
  memcpy(cells, row, sizeof row);
  buffer_print(note, "chose %s; best %s", spmv_plan_info(runners[0].state, "strategy"),
               spmv_plan_info(runners[best].state, "recipe"));
  race_finish(runners, count);
  for (int i = 0; i < count; i++)
    buffer_free(&settings[i]);
  study_free(study);
}

const struct mode model_mode = {"model",
                                "the planner's choice against the best candidate",
                                measure,
                                3,
                                {{"predicted_us", 1},
                                 {"chosen_us", 1},
                                 {"best_us", 1},
                                 {"chosen/best", 3, GEOMETRIC_MEAN},
                                 {"rivals"}}};
