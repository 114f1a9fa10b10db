/* spmv-jit emit: the specialised source. */
#include "codegen/emit.h"
#include "cli/with_analysis.h"
#include "runtime/backends/product.h"

static spmv_status emit(const struct invocation *invocation, const char *name,
                        const struct analysis *analysis, json_t *report) {
  const bool many = invocation->options.vectors > 1;
  const struct candidate choice =
      many ? candidate_for_many(&analysis->problem) : analysis->ranking.candidates[0];
  const struct recipe *recipe = &choice.recipe;
  struct program program = {0};
  struct buffer source = {0};
  spmv_status status = program_write(&program, &analysis->problem, recipe, many);
  emit_source(&analysis->problem, strategy_of(&analysis->problem, recipe, many), recipe, &source);
  if (!status)
    status = buffer_status(&source);
  show_progress(NULL);
  if (!status && invocation->json) {
    report_matrix(report, name, analysis->problem.matrix);
    report_recipe(report, recipe);
    report_text(report, "flags", buffer_text(&program.flags));
    report_text(report, "source", buffer_text(&source));
  } else if (!status) {
    fputs(buffer_text(&source), stdout);
  }
  program_free(&program);
  buffer_free(&source);
  return status;
}

static spmv_status run(const struct invocation *invocation, json_t *report) {
  if (invocation->options.tune != TUNE_MODEL)
    return FAIL(
        SPMV_ERROR_ARGUMENT,
        "emit chooses by the cost model; to see a measured recipe, give its words as options");
  return with_analysis(invocation, invocation->operands[0], emit, report);
}

const struct command emit_command = {
    "emit", "MATRIX", "Print the source that would be compiled for a matrix", 1, 1, true,
    run,    {{0}}};
