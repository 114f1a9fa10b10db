/* A triangular solve (TRSV), or sweep: y = alpha T^-1 x. x and y may be the same vector. A part
 * needs the results of earlier ones, so the parts run as a pipeline. */
#include "codegen/encodings/encoding.h"
#include "codegen/operations/operation.h"

static int64_t planned_vectors(const struct options *options) {
  (void)options;
  return 0;
}

static void run_part(const void *context, int64_t index) {
  const struct cpu_run *run = context;
  run->kernel(&run->layout->view, &run->call, layout_parts(run->layout) + index);
}

static void run(const struct cpu_run *run) {
  pipeline_run(&run->layout->pipeline, run_part, run, run->threads, run->governor);
}

/* No caller requests a sweep by itself, since it is only a piece of an inverse. */
const struct operation trsv_operation = {.formula = "y = alpha T^-1 x, for a triangle T",
                                         .subject = "sweeps",
                                         .planned_vectors = planned_vectors,
                                         .follows = {&simd_parameter, &encoding_parameter},
                                         .run = run};
