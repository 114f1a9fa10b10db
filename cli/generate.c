/* spmv-jit generate: writes a generated matrix to a Matrix Market file. */
#include "files/generate.h"
#include "cli/command.h"
#include "files/market.h"

static spmv_status run(const struct invocation *invocation, json_t *report) {
  const char *output = flag_value(invocation, "output");
  if (!output)
    return FAIL(SPMV_ERROR_ARGUMENT, "generate needs --output FILE");
  if (names_csv(output))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "generate writes Matrix Market and not CSV, so end the name in .mtx");
  show_progress("generating");
  spmv_matrix *A = matrix_generate(invocation->operands[0]);
  if (!A)
    return spmv_last_status();
  show_progress("writing");
  spmv_status status = market_write_matrix(output, A);
  if (!status && strcmp(output, "-") != 0) {
    report_matrix(report, invocation->operands[0], A);
    report_text(report, "output", output);
  }
  spmv_matrix_free(A);
  return status;
}

const struct command generate_command = {
    "generate",
    "SPEC",
    "Write a generated matrix",
    1,
    1,
    false,
    run,
    {{"output", "FILE", "the Matrix Market file to write; - for standard output"}}};
