#include "runtime/plan/option_validation.h"

#include "base/error.h"
#include "runtime/backends/backend.h"

bool asks_for_recipe(const struct options *options) {
  return !recipe_grants(&(struct recipe){0}, &options->wanted);
}

const char *excluded_by_options(const struct strategy *strategy, const struct options *options,
                                const struct recipe *wanted) {
  if (*wanted->strategy && strcmp(strategy->name, wanted->strategy) != 0)
    return "another strategy was asked for";
  if (strategy->by_name && !*wanted->strategy)
    return "it is used only when asked for by name";
  if (options->memory == MEMORY_IN_PLACE && !strategy->in_place)
    return "it copies the matrix, which memory=in-place forbids";
  if (options->reproducible && !strategy->reproducible)
    return "it reorders sums, which reproducible=yes forbids";
  return NULL;
}

static spmv_status check_inverse(const struct options *options) {
  const int64_t inverse = options->inverse;
  if (options->diagonal && inverse != INVERSE_LOWER && inverse != INVERSE_UPPER)
    return FAIL(SPMV_ERROR_ARGUMENT, "diagonal=unit needs inverse=lower or inverse=upper");
  if (options->degree && inverse != INVERSE_CHEBYSHEV && inverse != INVERSE_AMG)
    return FAIL(SPMV_ERROR_ARGUMENT, "degree is for chebyshev, amg or a multigrid cycle");
  if (inverse && inverse != INVERSE_CHEBYSHEV && inverse != INVERSE_AMG &&
      !backend_of(options)->has_sweeps)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "that inverse has no kernel for device=cuda; use chebyshev or amg");
  return SPMV_OK;
}

spmv_status check_options(const struct options *options) {
  const struct recipe *wanted = &options->wanted;
  TRY(check_inverse(options));
  if (*wanted->strategy) {
    const struct strategy *strategy = find_strategy(wanted->strategy, options);
    if (!strategy)
      return SPMV_ERROR_ARGUMENT;
    const char *conflict = excluded_by_options(strategy, options, wanted);
    if (options->reorder == REORDER_ON && strategy->in_place)
      conflict = "it reads the caller's arrays, which reorder=on cannot renumber";
    if (conflict)
      return FAIL(SPMV_ERROR_ARGUMENT, "strategy=%s cannot be used: %s", strategy->name, conflict);
  }
  if (options->jit == JIT_OFF && !backend_of(options)->has_built_in)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "jit=off cannot be used with device=cuda, which has no built-in kernel");
  if (options->jit == JIT_OFF && !recipe_grants(&(struct recipe){.strategy = "csr"}, wanted))
    return FAIL(SPMV_ERROR_ARGUMENT, "jit=off has only the built-in csr kernel, so no other "
                                     "strategy or parameter can be asked for");
  if (options->jit == JIT_OFF && options->tune != TUNE_MODEL)
    return FAIL(SPMV_ERROR_ARGUMENT, "jit=off leaves nothing to tune: use tune=model");
  if (options->tune == TUNE_ONLINE && backend_of(options)->enqueues)
    return FAIL(SPMV_ERROR_ARGUMENT, "tune=online cannot be used with device=cuda, whose products "
                                     "only enqueue: use tune=measure");
  if (options->reorder == REORDER_ON &&
      (options->jit == JIT_OFF || options->memory == MEMORY_IN_PLACE))
    return FAIL(SPMV_ERROR_ARGUMENT, "reorder=on copies the matrix, which %s forbids",
                options->jit == JIT_OFF ? "jit=off" : "memory=in-place");
  if (options->jit == JIT_CACHED && options->cache == CACHE_OFF)
    return FAIL(SPMV_ERROR_ARGUMENT, "jit=cached needs the cache, which cache=off turns off");
  if (options->values == VALUES_CHANGING && recipe_compresses(wanted))
    return FAIL(SPMV_ERROR_ARGUMENT, "values=changing stores every value plainly, so no other "
                                     "encoding or coefficients can be asked for");
  return SPMV_OK;
}

void expect_changes(struct options *options) {
  if (!backend_of(options)->enqueues)
    options->values = VALUES_CHANGING;
  recipe_forget_values(&options->wanted);
}

spmv_status check_invertible(const spmv_matrix *A, const struct options *options) {
  return options->inverse ? check_square("an inverse", A->rows, A->cols) : SPMV_OK;
}
