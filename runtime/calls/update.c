/* The public functions that give a plan new values. */
#include "base/error.h"
#include "base/memory.h"
#include "codegen/model/ledger.h"
#include "matrix/convert.h"
#include "matrix/pattern.h"
#include "runtime/calls/plan.h"
#include "runtime/operators/product.h"
#include "runtime/plan/payback.h"
#include "runtime/tune/adaptive.h"

#include <fenv.h>

static spmv_status check_updatable(const spmv_plan *plan) {
  if (!plan)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan is NULL");
  return plan->given ? SPMV_OK
                     : FAIL(SPMV_ERROR_UNSUPPORTED,
                            "a multigrid cycle has many matrices, so it cannot take new "
                            "values; make it again with spmv_multigrid");
}

static const struct operator_kind *planned_kind(const spmv_plan *plan) {
  return operator_numbering(plan->set_aside ? plan->set_aside : plan->root).inner->kind;
}

/* Whether the operator goes on reading the values that it is given, and not a conversion of them.
 */
static bool keeps_values(const spmv_plan *plan) {
  return matrix_is_csr(plan->given, plan->options.op) || can_adapt(&plan->options) ||
         plan->options.memory == MEMORY_IN_PLACE || planned_kind(plan)->keeps_values;
}

/* These are the plans that could have been given the built-in kernel, with results that differ only
 * in their rounding. */
static bool may_read_in_place(const spmv_plan *plan) {
  const struct options *options = &plan->options;
  return matrix_is_csr(plan->given, options->op) && !options->inverse && !can_adapt(options) &&
         starts_prebuilt(options) && !must_specialise(options) && !options->reproducible &&
         options->storage != STORAGE_FLOAT && options->symmetry != SYMMETRY_ASSUME &&
         options->memory != MEMORY_IN_PLACE && !plan->experiments;
}

/* The choice holds until the next update, so that the same values keep giving the same bits. One
 * long run of products is therefore remembered through many short ones. */
static bool expects_few_calls(spmv_plan *plan) {
  const double fading = 0.9;
  plan->usual_calls = fmax(fading * plan->usual_calls, (double)plan->calls);
  atomic_store_explicit(&plan->calls, 0, memory_order_relaxed);
  double (*own_price)(void) = planned_kind(plan)->calls_to_repay_update;
  return plan->usual_calls < (own_price ? own_price() : calls_to_repay_refill()) &&
         may_read_in_place(plan);
}

static spmv_status set_aside(spmv_plan *plan, const spmv_matrix *given) {
  struct options brief = plan->options;
  brief.calls = brief.vectors = 1;
  struct linop *in_place = operator_build(given, &brief, NULL, plan->clock);
  if (!in_place)
    return spmv_last_status();
  plan->set_aside = plan->root;
  plan->root = in_place;
  return SPMV_OK;
}

static spmv_status give_values(spmv_plan *plan, const spmv_matrix *given) {
  const bool in_place = expects_few_calls(plan);
  if (in_place && plan->set_aside && !plan->root->kind->update(plan->root, given))
    return SPMV_OK;
  if (plan->set_aside) {
    operator_free(plan->root);
    plan->root = plan->set_aside;
    plan->set_aside = NULL;
  }
  fenv_t host;
  feholdexcept(&host);
  const spmv_status status = in_place
                                 ? set_aside(plan, given)
                                 : operator_follow(&plan->root, given, &plan->options, plan->clock);
  fesetenv(&host);
  return status;
}

/* Takes over the caller's reference to a matrix, which may be NULL after a failure. */
static spmv_status follow(spmv_plan *plan, spmv_matrix *given) {
  if (!given)
    return spmv_last_status();
  const spmv_status status = give_values(plan, given);
  plan->stale = status != SPMV_OK;
  plan->latest_values = status ? NULL : given->values;
  spmv_matrix_free(given);
  return status;
}

static spmv_status start_update(spmv_plan *plan, const void *values) {
  TRY(check_updatable(plan));
  plan->stale = true;
  return values || !plan->given->entries ? SPMV_OK
                                         : FAIL(SPMV_ERROR_ARGUMENT, "the new values are NULL");
}

spmv_status spmv_update_values(spmv_plan *plan, const void *values) {
  TRY(start_update(plan, values));
  return follow(plan, matrix_with_values(plan->given, values,
                                         (plan->given->flags & SPMV_COPY) && keeps_values(plan)));
}

spmv_status spmv_update_matrix(spmv_plan *plan, const spmv_matrix *matrix) {
  TRY(check_updatable(plan));
  if (!matrix)
    return record_missing_matrix(), SPMV_ERROR_ARGUMENT;
  fenv_t host;
  feholdexcept(&host);
  spmv_matrix *given =
      matrix_with_values_of(plan->given, matrix,
                            !keeps_values(plan) || plan->options.memory == MEMORY_IN_PLACE ||
                                matrix->values == plan->latest_values);
  fesetenv(&host);
  return follow(plan, given);
}

static spmv_status update_through_host(spmv_plan *plan, const void *values) {
  const struct place place = plan->root->place;
  const int64_t bytes = plan->given->entries * (int64_t)value_size(plan->given->flags);
  spmv_matrix *given = matrix_share(plan->given);
  void *copy = given ? allocate(bytes, 1) : NULL;
  if (given)
    given->values = given->owned[0] = copy;
  spmv_status status = copy ? place.backend->wait(place.device) : SPMV_ERROR_MEMORY;
  if (!status)
    status = place.backend->copy(place.device, copy, values, bytes, TO_HOST);
  if (!status)
    return follow(plan, given);
  spmv_matrix_free(given);
  return status;
}

spmv_status spmv_update_values_device(spmv_plan *plan, const void *values, void *stream) {
  TRY(start_update(plan, values));
  const struct place place = plan->root->place;
  TRY(place.backend->check_pointer(place.device, values, stream, "the array of new values"));
  if (plan->options.inverse ||
      (plan->options.values != VALUES_CHANGING && plan->options.memory != MEMORY_IN_PLACE))
    return update_through_host(plan, values);
  TRY(product_refill((struct product *)operator_numbering(plan->root).inner, values, stream));
  plan->stale = false;
  return SPMV_OK;
}
