/* Options that parse print as words that parse to the same, and can be given to the planner and the
 * solvers. No compiler is started. */
#include "codegen/option_words.h"
#include "files/generate.h"
#include "runtime/backends/program.h"
#include "runtime/plan/analysis.h"
#include "spmv_jit_solve.h"
#include "tests/fuzz/fuzz.h"

static void plan_on_paper(const spmv_matrix *A, struct options options) {
  struct problem problem;
  struct program program = {0};
  options.threads = 1;
  options.log = false;
  struct analysis *analysis =
      pose_problem(&problem, A, &options) ? NULL : analyse_problem(&problem);
  if (analysis) {
    expect(recipe_grants(&analysis->ranking.candidates->recipe, &options.wanted));
    expect(!program_write(&program, &analysis->problem, analysis->ranking.candidates));
  }
  program_free(&program);
  analysis_free(analysis);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static spmv_matrix *A;
  if (!A)
    A = matrix_generate("laplace2d:5");
  const char *words = as_text(data, size);
  struct options first = {0}, second = {0};
  struct buffer text = {0};
  if (options_parse(&first, words)) {
    expect_matrix_or_error(NULL);
  } else {
    options_print(&first, &text, 0);
    expect(!options_parse(&second, buffer_text(&text)) &&
           !memcmp(&first, &second, offsetof(struct options, waits_for_compiler)));
    plan_on_paper(A, first);
  }
  buffer_free(&text);
  buffer_print(&text, "%s jit=off cache=off log=off threads=1 device=cpu", words);
  spmv_solver_free(spmv_solver_create(A, buffer_text(&text)));
  buffer_free(&text);
  return 0;
}
