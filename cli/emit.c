/* spmv-jit emit: prints the source of the kernel that would be compiled for a matrix. */
#include "codegen/emit.h"
#include "cli/with_analysis.h"
#include "cli/with_formula.h"
#include "formulas/runner.h"
#include "formulas/source.h"
#include "runtime/backends/executor.h"

static spmv_status print_kernel(const struct invocation *invocation, const spmv_matrix *A,
                                const struct problem *problem, const struct candidate *choice,
                                json_t *report) {
  struct program program = {0};
  struct buffer source = {0};
  spmv_status status = program_write(&program, problem, choice);
  emit_source(problem, choice, &source);
  if (!status)
    status = buffer_status(&source);
  show_progress(NULL);
  if (!status && invocation->json) {
    report_matrix(report, invocation->operands[0], A);
    report_recipe(report, &choice->recipe);
    report_text(report, "flags", buffer_text(&program.flags));
    report_text(report, "source", buffer_text(&source));
  } else if (!status) {
    fputs(buffer_text(&source), stdout);
  }
  program_free(&program);
  buffer_free(&source);
  return status;
}

/* Options that ask for another operation, as `vectors` does, get that one's kernel. */
static spmv_status emit_product(const struct invocation *invocation, const char *name,
                                const struct analysis *analysis, json_t *report) {
  struct problem problem = analysis->problem;
  (void)name;
  for (enum operation_id operation = 1; operation < OPERATION_COUNT; operation++)
    if (problem_for(&analysis->given, operation).vectors)
      problem = problem_for(&analysis->given, operation);
  struct candidate choice = analysis->ranking.candidates[0];
  if (problem.operation != 0)
    TRY(best_candidate(&problem, &choice));
  return print_kernel(invocation, analysis->problem.matrix, &problem, &choice, report);
}

/* Only the first sweep's kernel is shown, since a second's is much like it. */
static spmv_status emit_sweep(const struct invocation *invocation, const spmv_matrix *A,
                              const struct sweep_analysis *sweeps, int count, json_t *report) {
  (void)count;
  return print_kernel(invocation, A, &sweeps->problem, sweeps->ranking.candidates, report);
}

static spmv_status emit_formula(const struct invocation *invocation,
                                const struct analysed_formula *formula, json_t *report) {
  const struct formula_device *device = formula_device_for(&invocation->options);
  const struct dialect dialect = {device_kind_of(&invocation->options), .for_reader = true};
  struct buffer source = {0};
  if (device->check)
    TRY(device->check(formula->schedule));
  write_source(formula->schedule, &formula->routines, dialect, &source);
  const spmv_status status = buffer_status(&source);
  show_progress(NULL);
  if (!status && invocation->json)
    report_text(report, "source", buffer_text(&source));
  else if (!status)
    fputs(buffer_text(&source), stdout);
  buffer_free(&source);
  return status;
}

static spmv_status run(const struct invocation *invocation, json_t *report) {
  if (asks_for_formula(invocation))
    return with_formula(invocation, false, emit_formula, report);
  if (invocation->options.tune != TUNE_MODEL)
    return FAIL(
        SPMV_ERROR_ARGUMENT,
        "emit chooses by the cost model; to see a measured recipe, give its words as options");
  return asks_for_sweeps(&invocation->options)
             ? with_sweeps(invocation, emit_sweep, report)
             : with_analysis(invocation, invocation->operands[0], emit_product, report);
}

const struct command emit_command = {
    "emit", "MATRIX",       "Print the source that would be compiled for a matrix", 1, 1, true,
    run,    {FORMULA_FLAGS}};
