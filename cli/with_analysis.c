#include "cli/with_analysis.h"

#include "matrix/factors.h"

#include "matrix/convert.h"
#include "runtime/plan/option_validation.h"

static spmv_matrix *load_csr(const struct invocation *invocation, const char *name) {
  spmv_matrix *given = check_options(&invocation->options) ? NULL : load_matrix(invocation, name);
  spmv_matrix *A =
      given ? matrix_to_csr_on(given, invocation->options.op, false, invocation->options.threads)
            : NULL;
  spmv_matrix_free(given);
  return A;
}

spmv_status with_analysis(const struct invocation *invocation, const char *name, analysis_user *use,
                          json_t *report) {
  if (invocation->options.inverse)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "--inverse is for run; or for emit and aot, except chebyshev and amg");
  spmv_matrix *A = load_csr(invocation, name);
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

static spmv_status analyse_sweeps(struct sweep_analysis *analyses, struct factors *factors,
                                  const spmv_matrix *A, const struct options *options) {
  struct problem problem;
  TRY(check_invertible(A, options));
  TRY(pose_problem(&problem, A, options));
  TRY(check_assumptions(&problem));
  TRY(factors_of(factors, A, options, problem.threads));
  for (int n = 0; n < factors->count; n++)
    TRY(analyse_sweep(&analyses[n], &problem, &factors->triangle[n]));
  return SPMV_OK;
}

spmv_status with_sweeps(const struct invocation *invocation, sweeps_user *use, json_t *report) {
  struct sweep_analysis analyses[MOST_FACTORS] = {0};
  struct factors factors = {0};
  spmv_matrix *A = load_csr(invocation, invocation->operands[0]);
  show_progress("analysing");
  const spmv_status status = A && !analyse_sweeps(analyses, &factors, A, &invocation->options)
                                 ? use(invocation, A, analyses, factors.count, report)
                                 : spmv_last_status();
  for (int n = 0; n < MOST_FACTORS; n++)
    sweep_analysis_free(&analyses[n]);
  factors_free(&factors);
  spmv_matrix_free(A);
  return status;
}
