#include "runtime/plan/plan.h"

#include "base/memory.h"
#include "matrix/convert.h"
#include "runtime/plan/option_validation.h"

static spmv_status check_request(const spmv_matrix *A, const struct options *options) {
  if (options->memory == MEMORY_IN_PLACE && !matrix_is_csr(A, options->op))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "memory=in-place needs a whole matrix stored by the rows "
                                        "of the product: CSR, or CSC with op=transpose");
  if (options->memory == MEMORY_IN_PLACE && !backend_of(options)->on_host &&
      (A->flags & (SPMV_DEVICE | SPMV_COPY)) != SPMV_DEVICE)
    return FAIL(SPMV_ERROR_UNSUPPORTED, "memory=in-place on a GPU needs arrays that are already "
                                        "there: SPMV_DEVICE, without SPMV_COPY");
  TRY(check_invertible(A, options));
  struct problem problem;
  struct target here;
  TRY(pose_problem(&problem, A, options));
  TRY(backend_of(options)->find_target(options, &here));
  /* A cubin runs on GPUs of its own major version, from its minor version up. */
  if (target_runs(&here, problem.target.simd) &&
      here.capability / 10 == problem.target.capability / 10 &&
      here.capability >= problem.target.capability)
    return SPMV_OK;
  return FAIL(SPMV_ERROR_UNSUPPORTED,
              "this machine (%s) cannot run code for target=%s; that target is for emit, aot and "
              "cache warm",
              here.name, problem.target.name);
}

spmv_plan *plan_open(const spmv_matrix *matrix, const struct options *options) {
  spmv_plan *plan = check_request(matrix, options) ? NULL : allocate_zeroed(1, sizeof *plan);
  if (!plan)
    return NULL;

  plan->options = *options;
  plan->backend = backend_of(options);
  plan->stopwatch = backend_stopwatch;
  plan->given = matrix_retain(matrix);
  plan->matrix = matrix_to_csr(matrix, options->op, options->values == VALUES_CHANGING);
  if (!plan->matrix || pose_problem(&plan->problem, plan->matrix, &plan->options) ||
      check_assumptions(&plan->problem) || plan->backend->open(options, &plan->problem.device)) {
    plan_close(plan);
    return NULL;
  }
  return plan;
}

void plan_expect_changes(spmv_plan *plan) {
  if (plan->backend->on_host)
    plan->options.values = VALUES_CHANGING;
  recipe_forget_values(&plan->options.wanted);
  plan->problem.wanted = plan->options.wanted;
}

struct executor *plan_built_in(spmv_plan *plan, enum operation_id operation) {
  if (!plan->built_in[operation]) {
    const struct problem problem = problem_for(&plan->problem, operation);
    lock_acquire(&plan->lock);
    if (!plan->built_in[operation])
      plan->built_in[operation] = executor_built_in(&problem);
    lock_release(&plan->lock);
  }
  return plan->built_in[operation];
}

void plan_close(spmv_plan *plan) {
  decision_free(&plan->decision);
  widths_free(&plan->widths);
  room_free(&plan->terms);
  for (int i = 0; i < OPERATION_COUNT; i++)
    executor_free(plan->built_in[i]);
  if (plan->device_ops)
    vector_ops_close(plan->device_ops);
  free(plan->device_ops);
  plan->backend->release(plan->problem.device, plan->staging);
  plan->backend->close(plan->problem.device);
  spmv_matrix_free(plan->matrix);
  spmv_matrix_free(plan->given);
  for (struct buffer *kept = plan->answers; kept < plan->answers + INFO_KEYS; kept++) {
    for (size_t i = 0; i < kept->size / sizeof(char *); i++)
      free(((char **)kept->data)[i]);
    buffer_free(kept);
  }
  free(plan);
}
