/* SpMM: Y = alpha A X + beta Y, for a block of vectors. Its kernels take row-major blocks. */
#include "codegen/model/prices.h"
#include "codegen/operations/operation.h"

static int64_t planned_vectors(const struct options *options) {
  return options->vectors > 1 ? options->vectors : 0;
}

/* Y is written past the caches only if it would fill them by itself, and not on a CPU where that
 * needs much other work to hide it. */
static void run(const struct cpu_run *given) {
  enum { LEAST_STREAMED_BYTES = 8 << 20 };
  const int64_t bytes =
      given->layout->view.rows * given->call.vectors * (int64_t)value_size(given->layout->type);
  const struct target host = bytes < LEAST_STREAMED_BYTES ? (struct target){0} : host_target();
  struct cpu_run own = *given;
  own.call.rereads_y |= bytes < larger(LEAST_STREAMED_BYTES, host.shared_cache) ||
                        core_of(&host)->streamed_from_y > 0;
  run_independent_parts(&own);
}

const struct operation spmm_operation = {.formula = "Y = alpha A X + beta Y",
                                         .subject = "many vectors",
                                         .planned_vectors = planned_vectors,
                                         .follows = {&simd_parameter, &prefetch_parameter},
                                         .run = run};
