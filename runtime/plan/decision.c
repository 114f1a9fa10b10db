#include "runtime/plan/decision.h"

#include "codegen/emit.h"

#include <math.h>

void decision_set_reason(struct decision *decision, const char *reason) {
  buffer_free(&decision->reason);
  buffer_print(&decision->reason, "%s", reason);
}

spmv_status decision_use_built_in(struct decision *decision, const struct problem *problem,
                                  const char *reason) {
  decision_set_reason(decision, reason);
  decision->origin = "built-in";
  decision->product = product_built_in(problem);
  return decision->product ? SPMV_OK : SPMV_ERROR_MEMORY;
}

void decision_adopt(struct decision *decision, const struct problem *problem,
                    struct product *product, const char *how) {
  const struct candidate *choice = &product->choice;
  if (decision->product != product)
    product_free(decision->product);
  decision->product = product;
  if (!decision->origin || strcmp(decision->origin, "built-in") == 0)
    decision->origin = "cache";
  decision_set_reason(decision, how);
  if (!on_gpu(problem->options)) {
    double built_in_seconds = built_in_candidate(problem).estimate.seconds;
    decision->saving = built_in_seconds - choice->estimate.seconds;
    buffer_print(&decision->reason, "; predicted %.1f times as fast as the built-in kernel",
                 built_in_seconds / fmax(choice->estimate.seconds, 1e-12));
  }
  buffer_free(&decision->source);
  emit_source(problem, product->strategy, &choice->recipe, &decision->source);
}

void decision_adopt_many(struct decision *decision, struct product *many) {
  decision->many = many;
  if (many)
    buffer_print(&decision->remarks, "; many vectors use %s", many->choice.recipe.strategy);
  else
    buffer_print(&decision->remarks, "; many vectors use the built-in kernel, because %s",
                 spmv_last_error());
}

void decision_note(struct decision *decision, const struct provenance *provenance) {
  const char *remarks = buffer_text(&provenance->remarks);
  if (provenance->compiled && !product_is_built_in(decision->product))
    decision->origin = "compiled";
  if (!strstr(buffer_text(&decision->remarks), remarks))
    buffer_print(&decision->remarks, "; %s", remarks);
}

void decision_free(struct decision *decision) {
  product_free(decision->product);
  product_free(decision->many);
  buffer_free(&decision->reason);
  buffer_free(&decision->remarks);
  buffer_free(&decision->source);
  *decision = (struct decision){0};
}
