#include "runtime/plan/ranking.h"

#include "base/error.h"
#include "runtime/backends/executor.h"

#include <stdlib.h>

/* This insertion sort is stable, so ties go to the earlier strategy on every C library. */
static void sort_by_time(struct candidate *candidates, int count) {
  for (int i = 1; i < count; i++) {
    struct candidate moved = candidates[i];
    int j = i;
    for (; j > 0 && candidates[j - 1].estimate.seconds > moved.estimate.seconds; j--)
      candidates[j] = candidates[j - 1];
    candidates[j] = moved;
  }
}

static spmv_status explain_empty(const struct ranking *ranking, const struct recipe *wanted) {
  const char *cause = "no strategy has those parameters for this matrix and machine";
  for (int i = 0; i < strategy_count; i++)
    if (strcmp(strategies[i]->name, wanted->strategy) == 0 && ranking->refusal[i])
      cause = ranking->refusal[i];
  if (recipe_grants(&(struct recipe){0}, wanted))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "the options leave no strategy that suits this matrix");
  struct buffer asked = {0};
  recipe_print(wanted, &asked);
  record_failure(SPMV_ERROR_UNSUPPORTED, "\"%s\" cannot be honoured: %s", buffer_text(&asked),
                 cause);
  buffer_free(&asked);
  return SPMV_ERROR_UNSUPPORTED;
}

spmv_status rank_candidates(struct ranking *ranking, const struct problem *problem) {
  struct candidates candidates = {0};
  spmv_status status = SPMV_OK;
  *ranking = (struct ranking){0};
  for (int i = 0; i < strategy_count && !status; i++) {
    const struct strategy_method *method = &strategies[i]->methods[problem->operation];
    if (!method->propose || strategies[i]->device != problem->target.device)
      continue;
    size_t before = candidates.list.size;
    candidates.refusal = excluded_by_options(strategies[i], problem->options, &problem->wanted);
    if (!candidates.refusal && problem->operation == 0 && problem->matrix->ordering &&
        strategies[i]->in_place)
      candidates.refusal = "it reads the caller's arrays, and the matrix has been reordered";
    if (!candidates.refusal)
      status = method->propose(problem, blank_candidate(strategies[i]), &candidates);
    if (candidates.list.size == before)
      ranking->refusal[i] = candidates.refusal
                                ? candidates.refusal
                                : "it does not have those parameters for this matrix and machine";
  }
  ranking->candidates = (struct candidate *)candidates.list.data;
  ranking->count = (int)(candidates.list.size / sizeof *ranking->candidates);
  TRY(status);
  TRY(buffer_status(&candidates.list));
  sort_by_time(ranking->candidates, ranking->count);
  return ranking->count ? SPMV_OK : explain_empty(ranking, &problem->wanted);
}

const struct candidate *fastest_prebuilt(const struct ranking *ranking,
                                         const struct problem *problem) {
  for (int i = 0; i < ranking->count; i++)
    if (has_prebuilt(problem, &ranking->candidates[i]))
      return &ranking->candidates[i];
  return NULL;
}

int better_of_strategy(const struct ranking *ranking, int index) {
  int count = 0;
  for (int i = 0; i < index; i++)
    count += ranking->candidates[i].strategy == ranking->candidates[index].strategy;
  return count;
}

void ranking_free(struct ranking *ranking) {
  free(ranking->candidates);
  *ranking = (struct ranking){0};
}
