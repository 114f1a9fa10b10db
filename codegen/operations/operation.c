#include "codegen/operations/operation.h"

#include "base/threads/parallel.h"

#define DECLARATION(ID, name) extern const struct operation name##_operation;
#define ADDRESS(ID, name) &name##_operation,
FOR_EACH_OPERATION(DECLARATION)
const struct operation *const operations[OPERATION_COUNT] = {FOR_EACH_OPERATION(ADDRESS)};

static void run_part(void *context, int64_t index, int thread) {
  const struct cpu_run *run = context;
  (void)thread;
  run->kernel(&run->layout->view, &run->call, layout_parts(run->layout) + index);
}

void run_independent_parts(const struct cpu_run *run) {
  parallel_run(&(struct loop){run_part, (void *)run, run->layout->view.parts, run->threads,
                              run->first_part, run->backward, run->governor});
}
