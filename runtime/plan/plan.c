/* The life of a plan: making it, and freeing it. */
#include "runtime/plan/plan.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "matrix/convert.h"
#include "runtime/tune/distributed/experiments.h"
#include "runtime/tune/online.h"

#include <fenv.h>

static spmv_status check_request(const spmv_matrix *A, const struct options *options) {
  if (options->memory == MEMORY_IN_PLACE && !matrix_is_csr(A, options->op))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "memory=in-place needs a whole matrix stored by the rows "
                                        "of the product: CSR, or CSC with op=transpose");
  if (options->memory == MEMORY_IN_PLACE && on_gpu(options) &&
      (A->flags & (SPMV_DEVICE | SPMV_COPY)) != SPMV_DEVICE)
    return FAIL(SPMV_ERROR_UNSUPPORTED, "memory=in-place on a GPU needs arrays that are already "
                                        "there: SPMV_DEVICE, without SPMV_COPY");
  struct problem problem;
  struct target here;
  TRY(pose_problem(&problem, A, options));
  TRY(find_own_target(options, &here));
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

void log_decision(const spmv_plan *plan) {
  if (plan->options.log)
    log_line(&plan->options, "using %s (%s): %s", spmv_plan_info(plan, "recipe"),
             plan->decision.origin, spmv_plan_info(plan, "reason"));
}

/* The old decision is freed last, so that a kernel which the new one shares stays loaded. */
spmv_status plan_decide(spmv_plan *plan) {
  struct decision decision = {0};
  struct trial *trial = NULL;
  bool unfinished = false;
  spmv_status status = decide(&decision, &plan->problem, &unfinished);
  if (!status && unfinished && !(trial = online_create(&plan->problem)))
    status = SPMV_ERROR_MEMORY;
  decision_free(status ? &decision : &plan->decision);
  TRY(status);
  trial_free(plan->trial);
  plan->trial = trial;
  plan->decision = decision;
  plan->decisions++;
  log_decision(plan);
  return SPMV_OK;
}

spmv_plan *plan_open(const spmv_matrix *matrix, const struct options *options) {
  spmv_plan *plan = check_request(matrix, options) ? NULL : allocate_zeroed(1, sizeof *plan);
  if (!plan)
    return NULL;

  plan->options = *options;
  plan->given = matrix_retain(matrix);
  plan->matrix = matrix_to_csr(matrix, options->op, options->values == VALUES_CHANGING);
  if (!plan->matrix || pose_problem(&plan->problem, plan->matrix, &plan->options) ||
      (on_gpu(options) && driver->open(gpu_ordinal(options), &plan->problem.device))) {
    spmv_plan_free(plan);
    return NULL;
  }
  return plan;
}

spmv_plan *plan_create(const spmv_matrix *matrix, const struct options *options) {
  double start = clock_seconds();
  fenv_t host;
  feholdexcept(&host); /* The analyser compares values that may be NaN, and LLVM may do anything. */
  spmv_plan *plan = plan_open(matrix, options);
  const bool failed = !plan || plan_decide(plan);
  fesetenv(&host);
  if (failed) {
    spmv_plan_free(plan);
    return NULL;
  }
  plan->setup_seconds = clock_seconds() - start;
  return plan;
}

/* Most often the matrix could not be made, and the caller has not looked. */
void record_missing_matrix(void) {
  record_failure(SPMV_ERROR_ARGUMENT, "the matrix is NULL%s%s",
                 *spmv_last_error() ? "; the error before was: " : "", spmv_last_error());
}

spmv_plan *spmv_jit_compile_with(const spmv_matrix *matrix, const char *options) {
  struct options parsed;
  if (!matrix)
    record_missing_matrix();
  return !matrix || options_read(&parsed, options) ? NULL : plan_create(matrix, &parsed);
}

spmv_plan *spmv_jit_compile(const spmv_matrix *matrix) {
  return spmv_jit_compile_with(matrix, NULL);
}

void spmv_plan_free(spmv_plan *plan) {
  if (!plan)
    return;
  trial_free(plan->trial);
  experiments_free(plan->experiments);
  decision_free(&plan->decision);
  product_free(plan->any_width);
  if (plan->problem.device) {
    driver->release(plan->problem.device, plan->staging);
    driver->close(plan->problem.device);
  }
  spmv_matrix_free(plan->matrix);
  spmv_matrix_free(plan->given);
  for (size_t i = 0; i < plan->answers.size / sizeof(char *); i++)
    free(((char **)plan->answers.data)[i]);
  buffer_free(&plan->answers);

  free(plan);
}

const char *spmv_version(void) { return SPMV_JIT_VERSION; }
