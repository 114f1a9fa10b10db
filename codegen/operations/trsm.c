/* A triangular solve of a row-major block (TRSM): Y = alpha T^-1 X. X and Y may be the same block.
 * The vectors are independent, so each thread takes some of them through the whole triangle. */
#include "base/threads/parallel.h"
#include "codegen/operations/operation.h"

/* With less of each row, threads would keep taking its cache lines from each other. */
enum { LEAST_BYTES_PER_THREAD = 128 };

static int64_t planned_vectors(const struct options *options) {
  (void)options;
  return 0;
}

static int64_t share_count(const struct cpu_run *run) {
  const int64_t bytes = run->call.vectors * (int64_t)value_size(run->layout->type);
  return clamp(bytes / LEAST_BYTES_PER_THREAD, 1, run->threads);
}

static void run_share(void *context, int64_t share, int thread) {
  const struct cpu_run *run = context;
  const int64_t first = share_begin(run->call.vectors, share_count(run), share),
                offset = first * (int64_t)value_size(run->layout->type);
  struct call call = run->call;
  (void)thread;
  call.vectors = share_begin(call.vectors, share_count(run), share + 1) - first;
  call.x = (const char *)call.x + offset;
  call.y = (char *)call.y + offset;
  run->kernel(&run->layout->view, &call, layout_parts(run->layout));
}

static void run(const struct cpu_run *run) {
  parallel_run(&(struct loop){run_share, (void *)run, share_count(run), (int)share_count(run),
                              .governor = run->governor});
}

const struct operation trsm_operation = {.formula = "Y = alpha T^-1 X, for a triangle T",
                                         .subject = "sweeps of many vectors",
                                         .planned_vectors = planned_vectors,
                                         .follows = {&simd_parameter},
                                         .run = run};
