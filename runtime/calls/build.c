#include "runtime/calls/build.h"

#include "base/error.h"
#include "runtime/operators/cycle.h"
#include "runtime/operators/localised.h"
#include "runtime/operators/scatter.h"
#include "runtime/operators/wrappers.h"
#include "runtime/plan/analysis.h"
#include "runtime/tune/adaptive.h"
#include "runtime/tune/online.h"

#define DECLARE_KIND(ID, word, kind) extern const struct operator_kind kind##_kind;
#define ADDRESS_OF_KIND(ID, word, kind) [INVERSE_##ID] = &kind##_kind,
FOR_EACH_INVERSE(DECLARE_KIND)

const struct operator_kind *kind_of_inverse(int64_t inverse, const struct options *options) {
  static const struct operator_kind *const kinds[] = {FOR_EACH_INVERSE(ADDRESS_OF_KIND)};
  return inverse == INVERSE_AMG && !backend_of(options)->has_sweeps ? &cycle_kind : kinds[inverse];
}

static struct linop *make_local(const spmv_matrix *A, const struct options *options) {
  return options->inverse
             ? operator_for_host(
                   kind_of_inverse(options->inverse, options)->create(A, options, NULL))
             : operator_build(A, options, NULL, backend_stopwatch);
}

static struct linop *build(const spmv_matrix *given, const struct options *options,
                           struct linop *product, stopwatch *clock) {
  if ((options->localises && backend_of(options)->has_sweeps) ||
      (options->inverse && kind_of_inverse(options->inverse, options)->needs_locality))
    return check_runs_here(given, options) ? NULL : localised_create(given, options, make_local);
  if (can_adapt(options))
    return adaptive_create(given, options);
  if (options->inverse)
    return check_runs_here(given, options)
               ? NULL
               : kind_of_inverse(options->inverse, options)->create(given, options, product);
  if (options->memory == MEMORY_IN_PLACE && can_scatter(given, options))
    return check_runs_here(given, options) ? NULL : scatter_create(given, options);
  return tuned_product(given, options, clock);
}

struct linop *operator_build(const spmv_matrix *given, const struct options *options,
                             struct linop *product, stopwatch *clock) {
  return operator_for_host(build(given, options, product, clock));
}

struct rebuilding {
  const spmv_matrix *given;
  struct options options;
  stopwatch *clock;
  struct linop *made;
};

/* Values that have changed once will probably change again, so the new operator is made for quick
 * updates. But an encoding that the caller asked for is kept while the values allow it. */
static spmv_status rebuild(void *argument) {
  struct rebuilding *on = argument;
  if (on->options.tune != TUNE_ONLINE && recipe_compresses(&on->options.wanted)) {
    on->made = operator_build(on->given, &on->options, NULL, on->clock);
    if (on->made || spmv_last_status() != SPMV_ERROR_UNSUPPORTED)
      return on->made ? SPMV_OK : spmv_last_status();
  }
  expect_changes(&on->options);
  on->made = operator_build(on->given, &on->options, NULL, on->clock);
  return on->made ? SPMV_OK : spmv_last_status();
}

/* The new operator is made in the old one's context, whichever is current by now. The old one is
 * freed last, so that a kernel which they share stays loaded. */
spmv_status operator_follow(struct linop **self, const spmv_matrix *given, struct options *options,
                            stopwatch *clock) {
  const struct place place = (*self)->place;
  const spmv_status status = (*self)->kind->update(*self, given);
  if (status != SPMV_ERROR_UNSUPPORTED)
    return status;
  struct rebuilding rebuilding = {given, *options, clock};
  TRY(place.backend->within(place.device, rebuild, &rebuilding));
  operator_free(*self);
  *self = rebuilding.made;
  *options = rebuilding.options;
  return SPMV_OK;
}
