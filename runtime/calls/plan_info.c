/* spmv_plan_info. Each answer is worked out when it is asked for, so none adds to the set-up
 * time. */
#include "base/error.h"
#include "base/memory.h"
#include "codegen/emit.h"
#include "runtime/backends/upgrade.h"
#include "runtime/calls/calls.h"
#include "runtime/inverses/inverse.h"

#include <fenv.h>
#include <inttypes.h>

enum {
  STRATEGY,
  RECIPE,
  ORIGIN,
  REASON,
  FINGERPRINT,
  TARGET,
  THREADS,
  BYTES,
  SETUP_SECONDS,
  BREAK_EVEN_CALLS,
  TUNING,
  ROUNDS,
  SOURCE
};
_Static_assert(SOURCE + 1 == INFO_KEYS, "a plan has room for the answers to each key");
const char *const plan_info_keys[] = {
    "strategy", "recipe",        "origin",           "reason", "fingerprint", "target", "threads",
    "bytes",    "setup_seconds", "break_even_calls", "tuning", "rounds",      "source", NULL};

static void print_fingerprint(spmv_plan *plan, struct buffer *text) {
  if (!*plan->decision.fingerprint.text) {
    struct profile profile;
    text->failed = profile_problem(&profile, &plan->problem) ||
                   take_fingerprint(&profile, plan->matrix, plan->problem.threads);
    if (!text->failed)
      plan->decision.fingerprint = profile.fingerprint;
    profile_free(&profile);
  }
  buffer_print(text, "%s", plan->decision.fingerprint.text);
}

static void print_source(const spmv_plan *plan, struct buffer *text) {
  const struct executor *executor = plan->decision.executors[0];
  struct problem problem = plan->problem;
  problem.operation = executor->operation;
  emit_heading(&problem, &executor->choice, text);
  emit_code(&executor->description, NULL, text);
}

static void print_origin(const struct decision *decision, struct buffer *text) {
  const struct upgrade *upgrade = decision->executors[0]->upgrade;
  struct buffer remarks = {0};
  const char *later = upgrade ? upgrade_outcome(upgrade, &remarks) : NULL;
  buffer_print(text, "%s", later ? later : decision->origin);
  buffer_free(&remarks);
}

static void print_answer(spmv_plan *plan, int key, struct buffer *text) {
  const struct decision *decision = &plan->decision;
  const struct executor *executor = decision->executors[0];
  switch (key) {
  case STRATEGY: buffer_print(text, "%s", executor->choice.recipe.strategy); break;
  case RECIPE: recipe_print(&executor->choice.recipe, text); break;
  case ORIGIN: print_origin(decision, text); break;
  case REASON:
    buffer_print(text, "%s%s", buffer_text(&decision->reason), buffer_text(&decision->remarks));
    if (plan->inverse && plan->inverse->summary.size)
      buffer_print(text, "; %s", buffer_text(&plan->inverse->summary));
    if (executor->upgrade)
      upgrade_outcome(executor->upgrade, text);
    text->failed |= decision->reason.failed;
    break;
  case FINGERPRINT: print_fingerprint(plan, text); break;
  case TARGET: buffer_print(text, "%s", plan->problem.target.name); break;
  case THREADS:
    buffer_print(text, "%d", !plan->backend->on_host ? 1 : executor->choice.estimate.threads);
    break;
  case BYTES:
    buffer_print(text, "%" PRId64,
                 !plan->backend->on_host && plan->options.memory != MEMORY_IN_PLACE
                     ? layout_bytes_read(&executor->layout)
                     : layout_bytes_owned(&executor->layout) +
                           (plan->inverse ? plan->inverse->bytes : 0));
    break;
  case SETUP_SECONDS: buffer_print(text, "%.6f", plan->setup_seconds); break;
  case BREAK_EVEN_CALLS:
    buffer_print(text, "%.0f",
                 decision->saving > 0 ? ceil(plan->setup_seconds / decision->saving) : 0);
    break;
  case TUNING:
    buffer_print(text, "%s", plan_is_timed_live(plan) || plan->experiments ? "running" : "done");
    break;
  case ROUNDS: buffer_print(text, "%d", decision->rounds); break;
  default: print_source(plan, text);
  }
}

/* An answer must outlive updates and other threads' questions, so each key keeps its latest
 * different ones, the newest first. */
static const char *keep_answer(struct buffer *kept, const char *text) {
  enum { MOST_KEPT = 64 };
  size_t count = kept->size / sizeof(char *), found = 0;
  while (found < count && strcmp(((char **)kept->data)[found], text) != 0)
    found++;
  char *answer = found < count ? ((char **)kept->data)[found]
                               : allocate_copy(text, (int64_t)strlen(text) + 1, 1);
  if (answer && found == MOST_KEPT)
    free(((char **)kept->data)[--found]);
  if (!answer || (found == count && !buffer_extend(kept, sizeof answer))) {
    if (answer)
      buffer_status(kept);
    kept->failed = false;
    free(answer);
    return NULL;
  }
  memmove(kept->data + sizeof answer, kept->data, found * sizeof answer);
  return *(char **)kept->data = answer;
}

const char *spmv_plan_info(const spmv_plan *plan, const char *key) {
  int index = 0;
  while (key && plan_info_keys[index] && strcmp(key, plan_info_keys[index]) != 0)
    index++;
  if (!plan || !key || !plan_info_keys[index]) {
    record_failure(SPMV_ERROR_ARGUMENT,
                   plan ? "a plan has no information called \"%s\""
                        : "the plan is NULL, so it has no %s",
                   key ? key : "NULL");
    return NULL;
  }
  spmv_plan *memory = (spmv_plan *)plan;
  struct buffer text = {0};
  lock_acquire(&memory->lock);
  fenv_t host;
  feholdexcept(&host);
  print_answer(memory, index, &text);
  fesetenv(&host);
  const char *answer =
      buffer_status(&text) ? NULL : keep_answer(&memory->answers[index], buffer_text(&text));
  lock_release(&memory->lock);
  buffer_free(&text);
  return answer;
}

int64_t spmv_plan_rows(const spmv_plan *plan) { return plan ? plan->matrix->rows : -1; }
int64_t spmv_plan_cols(const spmv_plan *plan) { return plan ? plan->matrix->cols : -1; }
