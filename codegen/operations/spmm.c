/* SpMM: Y = alpha A X + beta Y, for a block of vectors. Its kernels take row-major blocks. */
#include "codegen/operations/operation.h"

static int64_t planned_vectors(const struct options *options) {
  return options->vectors > 1 ? options->vectors : 0;
}

const struct operation spmm_operation = {.formula = "Y = alpha A X + beta Y",
                                         .subject = "many vectors",
                                         .planned_vectors = planned_vectors,
                                         .follows = {&simd_parameter, &prefetch_parameter},
                                         .run = run_independent_parts};
