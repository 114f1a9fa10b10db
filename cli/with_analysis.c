#include "cli/with_analysis.h"

#include "matrix/convert.h"

spmv_status with_study(const struct invocation *invocation, const char *name, study_user *use,
                       json_t *report) {
  TRY(check_options(&invocation->options));
  spmv_matrix *given = load_matrix(invocation, name);
  spmv_matrix *A = given ? matrix_to_csr(given, invocation->options.op, false) : NULL;
  spmv_matrix_free(given);
  struct problem problem;
  show_progress("analysing");
  struct study *study =
      A && !pose_problem(&problem, A, &invocation->options) ? study_problem(&problem) : NULL;
  spmv_status status = study ? use(invocation, name, study, report) : spmv_last_status();
  study_free(study);
  spmv_matrix_free(A);
  return status;
}
