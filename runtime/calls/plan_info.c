/* spmv_plan_info, which puts an operator's facts into words. */
#include "base/error.h"
#include "base/memory.h"
#include "runtime/calls/plan.h"

#include <fenv.h>

/* clang-format off */
#define FOR_EACH_KEY(X)                                                                            \
  X(strategy, FACT_STRATEGY) X(recipe, FACT_RECIPE) X(origin, FACT_ORIGIN) X(reason, FACT_REASON)  \
  X(fingerprint, FACT_FINGERPRINT) X(target, FACT_TARGET) X(threads, FACT_THREADS)                 \
  X(bytes, FACT_BYTES) X(setup_seconds, FACT_LATER_SECONDS) X(break_even_calls, FACT_SAVING)       \
  X(tuning, FACT_TUNERS) X(rounds, FACT_ROUNDS) X(source, FACT_SOURCE)
/* clang-format on */
#define NAME_OF_KEY(key, fact) #key,
#define FACT_OF_KEY(key, fact) fact,
const char *const plan_info_keys[INFO_KEYS + 1] = {FOR_EACH_KEY(NAME_OF_KEY)};
static const enum fact facts[INFO_KEYS] = {FOR_EACH_KEY(FACT_OF_KEY)};

/* The options that a recipe's executor was made under, and without which it would be another. */
static void print_conditions(const struct options *given, struct buffer *text) {
  options_print(&(struct options){.device = given->device,
                                  .op = given->op,
                                  .values = given->values,
                                  .memory = given->memory,
                                  .reproducible = given->reproducible,
                                  .symmetry = given->symmetry,
                                  .storage = given->storage,
                                  .inverse = given->inverse,
                                  .diagonal = given->diagonal,
                                  .degree = given->degree},
                text, 0);
}

static void answer(struct linop *root, const struct options *options, double setup_seconds,
                   struct question *question) {
  struct buffer *text = &question->text;
  root->kind->describe(root, question);
  const double number = question->number;
  if (question->fact == FACT_RECIPE)
    print_conditions(options, text);
  else if (question->fact == FACT_LATER_SECONDS)
    buffer_print(text, "%.6f", setup_seconds + number);
  else if (question->fact == FACT_SAVING)
    buffer_print(text, "%.0f",
                 number > 0
                     ? ceil((setup_seconds + operator_number(root, FACT_LATER_SECONDS)) / number)
                     : 0);
  else if (question->fact == FACT_TUNERS)
    buffer_print(text, "%s", number > 0 ? "running" : "done");
  else if (question->fact >= FACT_THREADS)
    buffer_print(text, "%.0f", number);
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

void answers_free(struct answers *answers) {
  for (struct buffer *kept = answers->of_key; kept < answers->of_key + INFO_KEYS; kept++) {
    for (size_t i = 0; i < kept->size / sizeof(char *); i++)
      free(((char **)kept->data)[i]);
    buffer_free(kept);
  }
}

static int index_of_key(const char *key) {
  int index = 0;
  while (key && plan_info_keys[index] && strcmp(key, plan_info_keys[index]) != 0)
    index++;
  return index;
}

const char *answers_keep(struct answers *answers, const char *key, const struct buffer *text) {
  lock_acquire(&answers->lock);
  const char *kept = buffer_status(text)
                         ? NULL
                         : keep_answer(&answers->of_key[index_of_key(key)], buffer_text(text));
  lock_release(&answers->lock);
  return kept;
}

const char *operator_info(struct linop *root, const struct options *options, double setup_seconds,
                          struct answers *answers, const char *key) {
  const int index = index_of_key(key);
  if (!key || !plan_info_keys[index]) {
    record_failure(SPMV_ERROR_ARGUMENT, "a plan has no information called \"%s\"",
                   key ? key : "NULL");
    return NULL;
  }
  struct question question = {facts[index]};
  fenv_t host;
  feholdexcept(&host);
  answer(root, options, setup_seconds, &question);
  fesetenv(&host);
  const char *text = answers_keep(answers, key, &question.text);
  buffer_free(&question.text);
  return text;
}

const char *spmv_plan_info(const spmv_plan *plan, const char *key) {
  if (!plan) {
    record_failure(SPMV_ERROR_ARGUMENT, "the plan is NULL, so it has no %s", key ? key : "NULL");
    return NULL;
  }
  /* Ranks go on tuning together even if an update has replaced this one's operator. */
  if (plan->experiments && key && strcmp(key, "tuning") == 0)
    return "running";
  return operator_info(plan->root, &plan->options, plan->setup_seconds,
                       (struct answers *)&plan->answers, key);
}

int64_t spmv_plan_rows(const spmv_plan *plan) { return plan ? plan->root->rows : -1; }
int64_t spmv_plan_cols(const spmv_plan *plan) { return plan ? plan->root->cols : -1; }
