#include "cli/with_analysis.h"

#include "matrix/convert.h"

spmv_status with_analysis(const struct invocation *invocation, const char *name, analysis_user *use,
                          json_t *report) {
  TRY(check_options(&invocation->options));
  spmv_matrix *given = load_matrix(invocation, name);
  spmv_matrix *A = given ? matrix_to_csr(given, invocation->options.op, false) : NULL;
  spmv_matrix_free(given);
  struct problem problem;
  show_progress("analysing");
  struct analysis *analysis =
      A && !pose_problem(&problem, A, &invocation->options) && !check_assumptions(&problem)
          ? analyse_problem(&problem)
          : NULL;
  spmv_status status = analysis && !take_fingerprint(&analysis->profile, A, problem.threads)
                           ? use(invocation, name, analysis, report)
                           : spmv_last_status();
  analysis_free(analysis);
  spmv_matrix_free(A);
  return status;
}
