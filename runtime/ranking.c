#include "runtime/ranking.h"

#include "base/error.h"

#include <stdlib.h>

bool asks_for_recipe(const struct options *options) {
  return !recipe_grants(&(struct recipe){0}, &options->wanted);
}

static const char *excluded_by_options(const struct strategy *strategy,
                                       const struct options *options) {
  if (*options->wanted.strategy && strcmp(strategy->name, options->wanted.strategy) != 0)
    return "another strategy was asked for";
  if (strategy->by_name && !*options->wanted.strategy)
    return "it is used only when asked for by name";
  if (options->memory == MEMORY_IN_PLACE && !strategy->in_place)
    return "it copies the matrix, which memory=in-place forbids";
  if (options->reproducible && !strategy->reproducible)
    return "it reorders sums, which reproducible=yes forbids";
  return NULL;
}

spmv_status check_options(const struct options *options) {
  const struct recipe *wanted = &options->wanted;
  if (*wanted->strategy) {
    const struct strategy *strategy = find_strategy(wanted->strategy, options);
    if (!strategy)
      return SPMV_ERROR_ARGUMENT;
    const char *clash = excluded_by_options(strategy, options);
    if (clash)
      return FAIL(SPMV_ERROR_ARGUMENT, "strategy=%s cannot be used: %s", strategy->name, clash);
  }
  if (options->jit == JIT_OFF && on_gpu(options))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "jit=off cannot be used with device=cuda, which has no built-in kernel");
  if (options->jit == JIT_OFF && !recipe_grants(&(struct recipe){.strategy = "csr"}, wanted))
    return FAIL(SPMV_ERROR_ARGUMENT, "jit=off has only the built-in csr kernel, so no other "
                                     "strategy or parameter can be asked for");
  if (options->jit == JIT_OFF && options->tune != TUNE_MODEL)
    return FAIL(SPMV_ERROR_ARGUMENT, "jit=off leaves nothing to tune: use tune=model");
  if (options->tune == TUNE_ONLINE && on_gpu(options))
    return FAIL(SPMV_ERROR_ARGUMENT, "tune=online cannot be used with device=cuda, whose products "
                                     "only enqueue: use tune=measure");
  if (options->jit == JIT_CACHED && options->cache == CACHE_OFF)
    return FAIL(SPMV_ERROR_ARGUMENT, "jit=cached needs the cache, which cache=off turns off");
  if (options->values == VALUES_CHANGING &&
      (wanted->encoding > ENCODING_PLAIN || wanted->coefficients > COEFFICIENTS_STORED))
    return FAIL(SPMV_ERROR_ARGUMENT, "values=changing stores every value plainly, so no other "
                                     "encoding or coefficients can be asked for");
  return SPMV_OK;
}

/* An insertion sort: it is stable, so ties go to the earlier strategy on every C library. */
static void sort_by_time(struct candidate *candidates, int count) {
  for (int i = 1; i < count; i++) {
    struct candidate moved = candidates[i];
    int j = i;
    for (; j > 0 && candidates[j - 1].estimate.seconds > moved.estimate.seconds; j--)
      candidates[j] = candidates[j - 1];
    candidates[j] = moved;
  }
}

static spmv_status explain_empty(const struct ranking *ranking, const struct options *options) {
  const char *cause = "no strategy has those parameters for this matrix and machine";
  for (int i = 0; i < strategy_count; i++)
    if (strcmp(strategies[i]->name, options->wanted.strategy) == 0 && ranking->refusal[i])
      cause = ranking->refusal[i];
  struct buffer asked = {0};
  recipe_print(&options->wanted, &asked);
  record_failure(SPMV_ERROR_UNSUPPORTED, "\"%s\" cannot be honoured: %s", buffer_text(&asked),
                 cause);
  buffer_free(&asked);
  return SPMV_ERROR_UNSUPPORTED;
}

spmv_status rank_candidates(struct ranking *ranking, const struct problem *problem) {
  struct offer offer = {0};
  spmv_status status = SPMV_OK;
  *ranking = (struct ranking){0};
  for (int i = 0; i < strategy_count && !status; i++) {
    if (strategies[i]->gpu != on_gpu(problem->options))
      continue;
    size_t before = offer.candidates.size;
    struct recipe recipe = {0};
    strncpy(recipe.strategy, strategies[i]->name, NAME_BYTES - 1);
    offer.refusal = excluded_by_options(strategies[i], problem->options);
    if (!offer.refusal)
      status = strategies[i]->propose(problem, recipe, &offer);
    if (offer.candidates.size == before)
      ranking->refusal[i] = offer.refusal
                                ? offer.refusal
                                : "it does not have those parameters for this matrix and machine";
  }
  ranking->candidates = (struct candidate *)offer.candidates.data;
  ranking->count = (int)(offer.candidates.size / sizeof *ranking->candidates);
  TRY(status);
  TRY(buffer_status(&offer.candidates));
  sort_by_time(ranking->candidates, ranking->count);
  return ranking->count ? SPMV_OK : explain_empty(ranking, problem->options);
}

int better_kin(const struct ranking *ranking, int index) {
  int count = 0;
  for (int i = 0; i < index; i++)
    count += strcmp(ranking->candidates[i].recipe.strategy,
                    ranking->candidates[index].recipe.strategy) == 0;
  return count;
}

void ranking_free(struct ranking *ranking) {
  free(ranking->candidates);
  *ranking = (struct ranking){0};
}
