#include "runtime/plan/decision.h"

#include <math.h>
#include <stdlib.h>

void decision_set_reason(struct decision *decision, const char *reason) {
  buffer_free(&decision->reason);
  buffer_print(&decision->reason, "%s", reason);
}

spmv_status decision_use_built_in(struct decision *decision, const struct problem *problem,
                                  const char *reason) {
  decision_set_reason(decision, reason);
  decision->origin = "built-in";
  decision->executors[0] = executor_built_in(problem);
  return decision->executors[0] ? SPMV_OK : SPMV_ERROR_MEMORY;
}

void decision_adopt(struct decision *decision, const struct problem *problem,
                    struct executor *executor, const char *how) {
  const struct candidate *choice = &executor->choice;
  if (decision->executors[0] != executor) {
    decision_forget_widths(decision);
    executor_free(atomic_exchange(&decision->executors[0], executor));
  }
  if (executor->source == PREBUILT)
    decision->origin = "prebuilt";
  else if (!decision->origin || strcmp(decision->origin, "compiled") != 0)
    decision->origin = "cache";
  decision_set_reason(decision, how);
  if (executor->layout.ordering)
    buffer_print(&decision->reason, "; the matrix is reordered");
  if (executor->backend->has_built_in) {
    double built_in_seconds = built_in_candidate(problem).estimate.seconds;
    decision->saving = built_in_seconds - choice->estimate.seconds;
    buffer_print(&decision->reason, "; predicted %.1f times as fast as the built-in kernel",
                 built_in_seconds / fmax(choice->estimate.seconds, 1e-12));
  }
}

void decision_adopt_other(struct decision *decision, enum operation_id operation,
                          struct executor *executor, const char *cause) {
  decision->executors[operation] = executor;
  if (executor)
    buffer_print(&decision->remarks, "; %s use %s", operations[operation]->subject,
                 executor->choice.recipe.strategy);
  else
    buffer_print(&decision->remarks, "; %s use the built-in kernel, because %s",
                 operations[operation]->subject, cause);
}

void decision_note(struct decision *decision, const struct provenance *provenance) {
  const char *remarks = buffer_text(&provenance->remarks);
  if (provenance->compiled && decision->executors[0]->source == COMPILED)
    decision->origin = "compiled";
  if (!strstr(buffer_text(&decision->remarks), remarks))
    buffer_print(&decision->remarks, "; %s", remarks);
}

void log_decision(const struct decision *decision, const struct options *options) {
  struct buffer recipe = {0};
  if (!options->log)
    return;
  recipe_print(&decision->executors[0]->choice.recipe, &recipe);
  log_line(options, "using %s (%s): %s%s", buffer_text(&recipe), decision->origin,
           buffer_text(&decision->reason), buffer_text(&decision->remarks));
  buffer_free(&recipe);
}

void decision_forget_widths(struct decision *decision) {
  if (!decision->has_widths)
    return;
  decision->has_widths = false;
  for (int i = OPERATION_COUNT; i < COUNT_OF(decision->executors); i++)
    executor_free(atomic_exchange(&decision->executors[i], NULL));
  for (int set = 0; set < COUNT_OF(decision->profiles); set++) {
    free(decision->profiles[set]);
    decision->profiles[set] = NULL;
  }
  spmv_matrix_free(decision->reordered);
  decision->reordered = NULL;
}

void decision_free(struct decision *decision) {
  decision_forget_widths(decision);
  for (int i = 0; i < OPERATION_COUNT; i++)
    executor_free(decision->executors[i]);
  buffer_free(&decision->reason);
  buffer_free(&decision->remarks);

  *decision = (struct decision){0};
}
