/* spmv-jit run: plan, multiply, check and time. */
#include "base/clock.h"
#include "base/memory.h"
#include "cli/with_analysis.h"
#include "matrix/convert.h"
#include "matrix/reference.h"
#include "runtime/calls/plan.h"

#include <inttypes.h>

struct operands {
  void *x, *y;
};

static spmv_status multiply(spmv_plan *plan, struct operands on) {
  return plan_apply(plan, plan->root->type, &(struct request){{1}, .x = on.x, .y = on.y});
}

/* Finds each plan's best time for a product, over a few batches. The two plans take turns, so that
 * a busy machine slows both alike. */
static spmv_status time_products(spmv_plan *const plans[2], struct operands on, double best[2]) {
  const double batch_seconds = 0.005, most_seconds = 1, begin = clock_seconds();
  best[0] = best[1] = INFINITY;
  for (int batch = 0; batch < 10 && (batch < 2 || clock_seconds() - begin < most_seconds);
       batch++) {
    double start = clock_seconds(), elapsed = 0;
    int products = 0;
    for (; elapsed < batch_seconds; products++) {
      TRY(multiply(plans[batch % 2], on));
      elapsed = clock_seconds() - start;
    }
    best[batch % 2] = fmin(best[batch % 2], elapsed / products);
  }
  return SPMV_OK;
}

static spmv_status report_speed(json_t *report, spmv_plan *plan, struct operands on) {
  show_progress("timing");
  const struct options *own = &plan->options;
  spmv_plan *plain = plan_create(plan->given, &(struct options){.op = own->op,
                                                                .threads = own->threads,
                                                                .jit = JIT_OFF,
                                                                .inverse = own->inverse,
                                                                .diagonal = own->diagonal,
                                                                .degree = own->degree});
  double seconds[2] = {0};
  spmv_status status =
      plain ? time_products((spmv_plan *[]){plan, plain}, on, seconds) : SPMV_ERROR_MEMORY;
  spmv_plan_free(plain);
  TRY(status);
  report_number(report, "product_seconds", seconds[0]);
  report_number(report, "plain_csr_seconds", seconds[1]);
  report_number(report, "speedup", seconds[1] / seconds[0]);
  return SPMV_OK;
}

static spmv_status finish_tuning(spmv_plan *plan, struct operands on) {
  while (operator_number(plan->root, FACT_TUNERS) > 0)
    TRY(multiply(plan, on));
  return SPMV_OK;
}

static spmv_status check_product(spmv_plan *plan, struct operands on, double *error, int64_t *row) {
  TRY(multiply(plan, on));
  spmv_matrix *A = matrix_to_csr_on(plan->given, plan->options.op, false, plan->options.threads);
  if (!A)
    return SPMV_ERROR_MEMORY;
  struct claim claim = {.alpha = {1}, .x = on.x, .y = on.y, .x_stride = 1, .y_stride = 1};
  allow_for_options(&claim, A, &plan->options);
  *error = worst_error(A, &claim, row);
  spmv_matrix_free(A);
  return SPMV_OK;
}

/* Sweeps are checked against their triangles. For any other inverse, the product is checked. */
static spmv_status find_error(spmv_plan *plan, struct operands on, double *error, int64_t *row) {
  if (asks_for_sweeps(&plan->options))
    return check_sweeps(operator_numbering(plan->root).inner, on.x, error, row);
  if (!plan->options.inverse)
    return check_product(plan, on, error, row);
  struct options options = plan->options;
  options.inverse = options.degree = 0;
  spmv_plan *product = plan_create(plan->given, &options);
  const spmv_status status = product ? check_product(product, on, error, row) : spmv_last_status();
  spmv_plan_free(product);
  return status;
}

static spmv_status multiply_and_check(json_t *report, spmv_plan *plan, struct operands on) {
  int64_t row = 0;
  double error = 0;
  show_progress("checking");
  TRY(find_error(plan, on, &error, &row));
  if (plan->options.inverse)
    TRY(multiply(plan, on));
  if (plan->options.inverse && !asks_for_sweeps(&plan->options))
    report_text(report, "checked", "the product with A, and not the inverse");
  report_truth(report, "correct", error <= 1);
  report_number(report, "error_over_bound", error);
  if (error <= 1)
    return SPMV_OK;
  return FAIL(SPMV_ERROR_COMPILER,
              "row %" PRId64
              " of the product differs from plain CSR; please report this, with the recipe",
              row + 1);
}

static spmv_status run_on(const struct invocation *invocation, const spmv_matrix *A,
                          json_t *report) {
  const char *output = flag_value(invocation, "output");
  const bool transposed = invocation->options.op != OP_NONE;
  const int64_t rows = transposed ? A->cols : A->rows;
  struct operands on = {
      load_vector(invocation, "x", transposed ? A->rows : A->cols, A->flags & TYPE_FLAGS, 1), NULL};
  if (on.x)
    on.y = allocate(rows, value_size(A->flags));
  show_progress("planning");
  struct options options = invocation->options;
  options.waits_for_compiler = true;
  spmv_plan *plan = on.y ? plan_create(A, &options) : NULL;
  spmv_status status = plan ? finish_tuning(plan, on) : spmv_last_status();
  if (plan && !status) {
    report_matrix(report, invocation->operands[0], A);
    report_plan(report, plan);
    status = multiply_and_check(report, plan, on);
  }
  if (plan && !status && output)
    status = save_vector(output, "y", on.y, rows, A->flags & TYPE_FLAGS);
  if (plan && !status)
    status = report_speed(report, plan, on);
  /* Standard output holds the vector, and must hold nothing else. */
  if (output && strcmp(output, "-") == 0)
    json_object_clear(report);
  spmv_plan_free(plan);
  free(on.x);
  free(on.y);
  return status;
}

static spmv_status run(const struct invocation *invocation, json_t *report) {
  spmv_matrix *A = load_matrix(invocation, invocation->operands[0]);
  spmv_status status = A ? run_on(invocation, A, report) : spmv_last_status();
  spmv_matrix_free(A);
  return status;
}

const struct command run_command = {
    "run",
    "MATRIX",
    "Plan, multiply, check against plain CSR, and time",
    1,
    1,
    true,
    run,
    {{"x", "FILE", "x, as Matrix Market or a column of numbers; all ones by default"},
     DECIMAL_FLAG,
     {"output", "FILE",
      "write y = A x, or M^-1 x, as Matrix Market or .csv; - for standard output"}}};
