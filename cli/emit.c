/* spmv-jit emit: the specialised source. */
#include "codegen/emit.h"
#include "cli/with_study.h"
#include "runtime/product.h"

static spmv_status emit(const struct invocation *invocation, const char *name,
                        const struct study *study, json_t *report) {
  const struct recipe *recipe = &study->ranking.candidates->recipe;
  struct program program = {0};
  struct buffer source = {0};
  spmv_status status = program_write(&program, &study->problem, recipe, false);
  emit_source(&study->problem, recipe, &source);

  if (!status)
    status = buffer_status(&source);
  show_progress(NULL);
  if (!status && invocation->json) {
    report_matrix(report, name, study->problem.matrix);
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
  return with_study(invocation, invocation->operands[0], emit, report);
}

const struct command emit_command = {
    "emit", "MATRIX", "Print the source that would be compiled for a matrix", 1, 1, true,
    run,    {{0}}};
