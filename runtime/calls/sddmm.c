/* The public call for the sampled dense product. */
#include "matrix/sddmm.h"
#include "base/error.h"
#include "codegen/option_words.h"
#include "runtime/backends/backend.h"
#include "runtime/calls/plan.h"

#include <inttypes.h>

static spmv_status check_operands(const struct sddmm *on) {
  if (on->vectors < 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "there cannot be %" PRId64 " vectors", on->vectors);
  if (smaller(on->ldu, on->ldv) < on->vectors)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is %" PRId64 ", and must be at least %" PRId64,
                on->ldu < on->ldv ? "ldu" : "ldv", smaller(on->ldu, on->ldv), on->vectors);
  if (on->pattern->entries && (!on->values || (on->vectors && !(on->U && on->V))))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", !on->values ? "values" : on->U ? "V" : "U");
  return SPMV_OK;
}

spmv_status spmv_sddmm(const spmv_matrix *pattern, int64_t vectors, const void *U, int64_t ldu,
                       const void *V, int64_t ldv, void *values, const char *options) {
  struct options parsed;
  struct sddmm on = {pattern, vectors, ldu, ldv, U, V, values};
  if (!pattern)
    return record_missing_matrix(), SPMV_ERROR_ARGUMENT;
  TRY(options_read(&parsed, options));
  TRY(check_operands(&on));
  if (!backend_of(&parsed)->shares_memory || parsed.op || parsed.inverse)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "the sampled product has no kernel for device=cuda, and takes no op or inverse");
  const int64_t entries = pattern->entries;
  if (entries && vectors)
    parallel_ranges(entries,
                    threads_for_pass(parsed.threads, entries * (1 + smaller(vectors, 1024) / 4)),
                    sddmm_ranges[pattern->flags & TYPE_FLAGS], &on);
  else if (entries)
    memset(values, 0, (size_t)entries * value_size(pattern->flags));
  return SPMV_OK;
}
