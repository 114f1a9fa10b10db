#include "runtime/plan/facts.h"

#include "codegen/emit.h"
#include "runtime/plan/analysis.h"

static void print_fingerprint(struct decision *decision, const struct problem *problem,
                              struct buffer *text) {
  if (!*decision->fingerprint.text) {
    struct profile profile;
    text->failed = profile_problem(&profile, problem) ||
                   take_fingerprint(&profile, problem->matrix, problem->threads);
    if (!text->failed)
      decision->fingerprint = profile.fingerprint;
    profile_free(&profile);
  }
  buffer_print(text, "%s", decision->fingerprint.text);
}

static void print_source(const struct executor *executor, struct problem problem,
                         struct buffer *text) {
  problem.operation = executor->operation;
  emit_heading(&problem, &executor->choice, text);
  emit_code(&executor->description, NULL, text);
}

static void print_recipe(const struct executor *executor, struct buffer *text) {
  if (executor_is_built_in(executor) && executor->choice.strategy->reproducible)
    buffer_print(text, "strategy=%s jit=off", executor->choice.recipe.strategy);
  else
    recipe_print(&executor->choice.recipe, text);
  if (executor->layout.ordering)
    buffer_print(text, " reorder=on");
}

static void print_origin(const struct decision *decision, struct buffer *text) {
  const struct upgrade *upgrade = decision->executors[0]->upgrade;
  struct buffer remarks = {0};
  const char *later = upgrade ? upgrade_outcome(upgrade, &remarks) : NULL;
  buffer_print(text, "%s", later ? later : decision->origin);
  buffer_free(&remarks);
}

static void print_reason(const struct decision *decision, struct buffer *text) {
  buffer_print(text, "%s%s", buffer_text(&decision->reason), buffer_text(&decision->remarks));
  if (decision->executors[0]->upgrade)
    upgrade_outcome(decision->executors[0]->upgrade, text);
  text->failed |= decision->reason.failed;
}

static int count_upgrades(const struct decision *decision) {
  int count = 0;
  for (int i = 0; i < COUNT_OF(decision->executors); i++) {
    const struct executor *executor = decision->executors[i];
    count += executor && executor->upgrade && upgrade_is_approaching(executor->upgrade);
  }
  return count;
}

/* A device with memory of its own has a copy of what the layout borrows, too. */
static int64_t bytes_of(const struct executor *executor, const struct options *options) {
  return executor->backend->shares_memory || options->memory == MEMORY_IN_PLACE
             ? layout_bytes_owned(&executor->layout)
             : layout_bytes_read(&executor->layout);
}

void decision_answer(struct decision *decision, const struct problem *problem,
                     struct question *question) {
  struct buffer *text = &question->text;
  lock_acquire(&decision->lock);
  const struct executor *executor = decision->executors[0];
  question->decision = question->decision ? question->decision : decision;
  switch (question->fact) {
  case FACT_STRATEGY: buffer_print(text, "%s", executor->choice.recipe.strategy); break;
  case FACT_RECIPE: print_recipe(executor, text); break;
  case FACT_ORIGIN: print_origin(decision, text); break;
  case FACT_REASON: print_reason(decision, text); break;
  case FACT_FINGERPRINT: print_fingerprint(decision, problem, text); break;
  case FACT_TARGET: buffer_print(text, "%s", problem->target.name); break;
  case FACT_SOURCE: print_source(executor, *problem, text); break;
  case FACT_THREADS:
    question->number = executor->backend->enqueues ? 1 : executor->choice.estimate.threads;
    break;
  case FACT_SAVING: question->number = decision->saving; break;
  case FACT_ROUNDS: question->number = decision->rounds; break;
  case FACT_BYTES: question->number += (double)bytes_of(executor, problem->options); break;
  case FACT_LATER_SECONDS: question->number += decision->later_seconds; break;
  case FACT_UPGRADES: question->number += count_upgrades(decision); break;
  case FACT_TUNERS: break;
  }
  lock_release(&decision->lock);
}
