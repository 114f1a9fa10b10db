/* The life of a plan: making it, giving it new values, and freeing it. */
#include "runtime/plan.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"
#include "codegen/encoder.h"
#include "matrix/convert.h"
#include "runtime/study.h"

static spmv_status check_request(const spmv_matrix *A, const struct options *options) {
  if (options->memory == MEMORY_IN_PLACE && !matrix_is_csr(A, options->op))
    return FAIL(SPMV_ERROR_UNSUPPORTED, "memory=in-place needs a whole matrix stored by the rows "
                                        "of the product: CSR, or CSC with op=transpose");
  struct problem problem;
  struct target host = host_target();
  TRY(pose_problem(&problem, A, options));
  if (target_runs(&host, problem.target.simd))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_UNSUPPORTED,
              "this machine (%s) cannot run code for target=%s; that target is for emit, aot and "
              "cache warm",
              host.name, problem.target.name);
}

static void log_decision(const spmv_plan *plan) {
  if (plan->options.log)
    log_line(&plan->options, "using %s (%s): %s", spmv_plan_info(plan, "recipe"),
             plan->decision.origin, buffer_text(&plan->decision.reason));
}

/* The old decision is freed last, so that a kernel which the new one shares stays loaded. */
static spmv_status decide_afresh(spmv_plan *plan) {
  struct decision decision = {0};
  TRY(pose_problem(&plan->problem, plan->matrix, &plan->options));
  spmv_status status = decide(&decision, &plan->problem);
  decision_free(status ? &decision : &plan->decision);
  TRY(status);
  plan->decision = decision;
  log_decision(plan);
  return SPMV_OK;
}

spmv_plan *plan_create(const spmv_matrix *matrix, const struct options *options) {
  double start = clock_seconds();
  spmv_plan *plan = check_request(matrix, options) ? NULL : allocate_zeroed(1, sizeof *plan);
  if (!plan)
    return NULL;
  pthread_mutex_init(&plan->lock, NULL);
  plan->options = *options;
  plan->given = matrix_retain(matrix);
  plan->matrix = matrix_to_csr(matrix, options->op, options->values == VALUES_CHANGING);
  if (!plan->matrix || decide_afresh(plan)) {
    spmv_plan_free(plan);
    return NULL;
  }
  plan->setup_seconds = clock_seconds() - start;
  return plan;
}

spmv_plan *spmv_jit_compile_with(const spmv_matrix *matrix, const char *options) {
  struct options parsed;
  if (!matrix) {
    /* Most often the matrix could not be made, and the caller has not looked. */
    record_failure(SPMV_ERROR_ARGUMENT, "the matrix is NULL%s%s",
                   *spmv_last_error() ? "; the error before was: " : "", spmv_last_error());
    return NULL;
  }
  return options_read(&parsed, options) ? NULL : plan_create(matrix, &parsed);
}

spmv_plan *spmv_jit_compile(const spmv_matrix *matrix) {
  return spmv_jit_compile_with(matrix, NULL);
}

/* Makes plan->matrix hold the new values. */
static spmv_status take_values(spmv_plan *plan, const void *values, int threads) {
  spmv_matrix *old = plan->matrix;
  if (old->origin) {
    matrix_refill(old, values, threads);
    return SPMV_OK;
  }
  spmv_matrix *given = matrix_with_values(plan->given, values);
  spmv_matrix *matrix = given ? matrix_to_csr(given, plan->options.op, false) : NULL;
  spmv_matrix_free(given);
  if (!matrix)
    return SPMV_ERROR_MEMORY;
  plan->problem.matrix = plan->matrix = matrix;
  spmv_matrix_free(old);
  return SPMV_OK;
}

spmv_status spmv_update_values(spmv_plan *plan, const void *values) {
  if (!plan)
    return FAIL(SPMV_ERROR_ARGUMENT, "the plan is NULL");
  plan->stale = true;
  if (!values && plan->given->entries)
    return FAIL(SPMV_ERROR_ARGUMENT, "the new values are NULL");
  int threads = threads_for_pass(plan->problem.threads, plan->matrix->entries);
  TRY(take_values(plan, values, threads));
  struct product *products[] = {plan->decision.product, plan->decision.many, plan->any_width};
  bool current = true;
  for (int i = 0; i < COUNT_OF(products); i++)
    if (products[i])
      current &=
          layout_update(&products[i]->layout, plan->matrix, &products[i]->choice.recipe, threads);
  plan->decision.fingerprint = current && plan->options.values == VALUES_CHANGING
                                   ? plan->decision.fingerprint
                                   : (struct digest){0};
  spmv_status status = current ? SPMV_OK : decide_afresh(plan);
  if (status == SPMV_ERROR_UNSUPPORTED) {
    /* An update always works, so what was asked for the old values gives way. */
    plan->options.wanted.encoding = plan->options.wanted.coefficients =
        plan->options.wanted.padding = 0;
    status = decide_afresh(plan);
  }
  plan->stale = status != SPMV_OK;
  return status;
}

void spmv_plan_free(spmv_plan *plan) {
  if (!plan)
    return;
  decision_free(&plan->decision);
  product_free(plan->any_width);
  spmv_matrix_free(plan->matrix);
  spmv_matrix_free(plan->given);
  for (size_t i = 0; i < plan->answers.size / sizeof(char *); i++)
    free(((char **)plan->answers.data)[i]);
  buffer_free(&plan->answers);
  pthread_mutex_destroy(&plan->lock);
  free(plan);
}

const char *spmv_version(void) { return SPMV_JIT_VERSION; }
