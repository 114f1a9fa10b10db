/* The public functions that give a plan new values. Layouts are refilled where that is possible,
 * and otherwise the matrix is planned again. */
#include "base/error.h"
#include "base/memory.h"
#include "base/threads/threads.h"
#include "matrix/convert.h"
#include "matrix/pattern.h"
#include "runtime/calls/calls.h"
#include "runtime/inverses/inverse.h"

#include <fenv.h>

/* Makes plan->matrix hold the values of a matrix that is stored as plan->given is. */
static spmv_status take_values(spmv_plan *plan, const spmv_matrix *given, int threads) {
  spmv_matrix *old = plan->matrix;
  if (old->origin) {
    matrix_refill(old, given->values, threads);
    return SPMV_OK;
  }
  spmv_matrix *matrix = matrix_to_csr(given, plan->options.op, plan->backend->on_host);
  if (!matrix)
    return SPMV_ERROR_MEMORY;
  plan->problem.matrix = plan->matrix = matrix;
  spmv_matrix_free(old);
  return SPMV_OK;
}

/* Values that have changed once will probably change again, so the new decision is made as under
 * values=changing, and later updates are quick. There are two exceptions. An encoding that the
 * caller asked for is kept while the values allow it. A plan on a GPU keeps values=fixed, because
 * callers may rely on its updates waiting for the device. An update must not fail because the new
 * values do not suit the encoding that was asked for, so that request is then dropped. */
static spmv_status plan_again(spmv_plan *plan) {
  const struct options before = plan->options;
  const bool tries_as_before =
      before.tune != TUNE_ONLINE && (recipe_compresses(&before.wanted) || !plan->backend->on_host);
  spmv_status status = tries_as_before ? plan_decide(plan) : SPMV_ERROR_UNSUPPORTED;
  if (status != SPMV_ERROR_UNSUPPORTED)
    return status;
  plan_expect_changes(plan);
  status = plan_decide(plan);
  if (status) {
    /* The old decision and its tuner stay, and they need the old options. */
    plan->options = before;
    plan->problem.wanted = before.wanted;
  }
  return status;
}

static spmv_status update_executors(spmv_plan *plan) {
  const bool fixed = plan->options.values == VALUES_FIXED;
  const struct live_timing *live = plan_is_timed_live(plan) ? plan->live : NULL;
  struct executor *executors[2 * OPERATION_COUNT + 1] = {[2 * OPERATION_COUNT] =
                                                             live ? live->challenger : NULL};
  /* The built-in products are updated first, because plan_again ends the loop and does not replace
   * them. */
  for (int i = 0; i < OPERATION_COUNT; i++) {
    executors[i] = plan->built_in[i];
    executors[OPERATION_COUNT + i] = plan->decision.executors[i];
  }
  for (int i = 0; i < COUNT_OF(executors); i++) {
    if (!executors[i])
      continue;
    if (!executor_update(executors[i], &plan->problem))
      return plan_again(plan);
    TRY(executors[i]->backend->place_values(executors[i]));
  }
  /* A tuner may still make a layout that relies on what it found of the old values. */
  const bool misled =
      live && live->has_seen_values &&
      (fixed || (plan->options.storage == STORAGE_FLOAT && !(plan->matrix->flags & SPMV_FLOAT) &&
                 !fits_in_floats(plan->matrix, 1)));
  return misled ? plan_again(plan) : SPMV_OK;
}

static spmv_status update_from_matrix(spmv_plan *plan, const spmv_matrix *given) {
  TRY(take_values(plan, given, threads_for_pass(plan->problem.threads, plan->matrix->entries)));
  widths_update(&plan->widths, &plan->problem);
  TRY(check_assumptions(&plan->problem));
  if (plan->options.values == VALUES_FIXED)
    plan->decision.fingerprint = (struct digest){0};
  if (!plan->inverse || plan->inverse->method->multiplies)
    TRY(update_executors(plan));
  return plan->inverse ? plan->inverse->method->refresh(plan) : SPMV_OK;
}

static spmv_status update_from_host(spmv_plan *plan, const void *values, bool lasting) {
  const bool copies = !plan->matrix->origin && (!lasting || (plan->given->flags & SPMV_COPY));
  spmv_matrix *given = matrix_with_values(plan->given, values, copies);
  const spmv_status status = given ? update_from_matrix(plan, given) : SPMV_ERROR_MEMORY;
  spmv_matrix_free(given);
  return status;
}

static spmv_status update_from_device(spmv_plan *plan, const void *values, void *stream) {
  const struct backend *backend = plan->backend;
  TRY(backend->check_pointer(plan->problem.device, values, "the array of new values"));
  if (plan->options.values == VALUES_CHANGING || plan->options.memory == MEMORY_IN_PLACE) {
    for (int i = 0; i < OPERATION_COUNT; i++)
      if (plan->decision.executors[i])
        TRY(backend->refill(plan->decision.executors[i], values, stream));
    return SPMV_OK;
  }
  int64_t bytes = plan->given->entries * (int64_t)value_size(plan->given->flags);
  void *copy = allocate(bytes, 1);
  spmv_status status = copy ? backend->wait(plan->problem.device) : SPMV_ERROR_MEMORY;
  if (!status)
    status = backend->copy(plan->problem.device, copy, values, bytes, TO_HOST);
  if (!status)
    status = update_from_host(plan, copy, false);
  free(copy);
  return status;
}

static spmv_status check_updatable(const spmv_plan *plan) {
  if (!plan)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan is NULL");
  if (plan->inverse && !plan->inverse->method->refresh)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "a multigrid cycle has many matrices, so it cannot take new "
                "values; make it again with spmv_multigrid");
  return SPMV_OK;
}

static spmv_status update(spmv_plan *plan, const void *values, bool lasting, bool on_device,
                          void *stream) {
  TRY(check_updatable(plan));
  plan->stale = true;
  if (!values && plan->given->entries)
    return FAIL(SPMV_ERROR_ARGUMENT, "the new values are NULL");
  fenv_t host;
  feholdexcept(&host);
  const spmv_status status = on_device ? update_from_device(plan, values, stream)
                                       : update_from_host(plan, values, lasting);
  fesetenv(&host);
  plan->stale = status != SPMV_OK;
  return status;
}

spmv_status plan_update(spmv_plan *plan, const void *values, bool lasting) {
  return update(plan, values, lasting, false, NULL);
}

spmv_status spmv_update_values(spmv_plan *plan, const void *values) {
  return plan_update(plan, values, true);
}
spmv_status spmv_update_values_device(spmv_plan *plan, const void *values, void *stream) {
  return update(plan, values, false, true, stream);
}

spmv_status spmv_update_matrix(spmv_plan *plan, const spmv_matrix *matrix) {
  TRY(check_updatable(plan));
  if (!matrix)
    return record_missing_matrix(), SPMV_ERROR_ARGUMENT;
  fenv_t host;
  feholdexcept(&host);
  spmv_matrix *given = matrix_with_values_of(
      plan->given, matrix, plan->matrix->origin || plan->options.memory == MEMORY_IN_PLACE);
  const spmv_status status = given ? update_from_matrix(plan, given) : spmv_last_status();
  fesetenv(&host);
  plan->stale = given ? status != SPMV_OK : plan->stale;
  spmv_matrix_free(given);
  return status;
}
