/* The PETSc binding, on one rank and on two. */
#include "tests/bindings/ranks.h"

START_TEST(products_follow_every_change_to_the_matrix) {
  const char *output =
      shell(0, "%s drive-petsc -task products -bind -malloc_dump", on_ranks(1 + _i));
  assert_contains(output, "right when transposed");
  ck_assert_msg(!strstr(output, " bytes "), "leaked: %s", output);
}
END_TEST

START_TEST(products_match_a_plain_twin_after_each_call_that_changes_the_matrix) {
  start_afresh();
  const char *output = shell(0, "%s drive-petsc-changes", on_ranks(1 + _i));
  ck_assert_msg(!strstr(output, "unexpectedly"), "%.2000s", output);
  assert_contains(output, "tried ");
  ck_assert_int_ge(strtol(strstr(output, "tried ") + 6, NULL, 10), 45);
}
END_TEST

struct solution {
  long iterations;
  double peak;
};

static struct solution solution_in(const char *output) {
  assert_contains(output, "solved in ");
  return (struct solution){strtol(strstr(output, "solved in ") + 10, NULL, 10),
                           strtod(strstr(output, "with peak ") + 10, NULL)};
}

/* By the call, and by options alone. */
START_TEST(solvers_converge_as_they_do_without_it) {
  static const char *const tasks[] = {
      "-task linear -ksp_type cg -pc_type gamg -ksp_rtol 1e-10 -ksp_error_if_not_converged",
      "-task linear -ksp_type cg -pc_type jacobi -ksp_rtol 1e-10 -ksp_error_if_not_converged",
      ("-task nonlinear -ksp_type bicg -pc_type bjacobi -ksp_rtol 1e-10 "
       "-snes_error_if_not_converged")};
  static const char *const ways[] = {"-bind -spmv_jit_options log=on",
                                     "-dll_append '" BINDING_LIBRARY
                                     "' -spmv_jit_options 'log=on jit=required'",
                                     "-dll_append '" BINDING_LIBRARY "' -spmv_jit_options log=on"};
  const int ranks = 1 + _i % 2;
  const char *task = tasks[_i / 2], *output = shell(0, "%s drive-petsc %s", on_ranks(ranks), task);
  ck_assert_ptr_null(strstr(output, "spmv-jit:"));
  const struct solution expected = solution_in(output);
  for (int way = 0; way < COUNT_OF(ways); way++) {
    output = shell(0, "%s drive-petsc %s %s", on_ranks(ranks), task, ways[way]);
    ck_assert_int_le(labs(solution_in(output).iterations - expected.iterations),
                     expected.iterations / 50 + 1);
    ck_assert_double_eq_tol(solution_in(output).peak, expected.peak, 2e-6);
    assert_contains(output, "spmv-jit: using strategy=");
  }
}
END_TEST

#define PLUG_IN "-dll_append '" BINDING_LIBRARY "'"

/* Each residual is the same to six digits only if the factors are. The nonlinear task updates them,
 * and BiCG applies their transposes too. */
START_TEST(the_preconditioner_has_the_factors_of_petsc) {
  static const char *const cases[][3] = {
      {"-task linear -ksp_type cg", "-sub_pc_type icc",
       "-sub_pc_type spmv_jit -sub_pc_spmv_jit_inverse ic0"},
      {"-task linear -ksp_type cg", "-sub_pc_type sor",
       "-pc_type spmv_jit -pc_spmv_jit_inverse sgs"},
      {"-task nonlinear -ksp_type bicg -snes_max_it 3", "-sub_pc_type ilu", "-pc_type spmv_jit"},
      {"-task linear -dm_mat_type baij -da_dof 1", "-sub_pc_type ilu", "-sub_pc_type spmv_jit"}};
  const char *const *words = cases[_i];
  start_afresh();
  for (int ours = 0; ours < 2; ours++)
    shell(
        0,
        "%s drive-petsc " PLUG_IN " %s -ksp_max_it 12 -ksp_convergence_test skip "
        "-ksp_monitor -options_left no -pc_type bjacobi %s | awk '/KSP Residual/ {print $5}' > %d",
        on_ranks(1 + _i % 2), words[0], words[1 + ours], ours);
  assert_contains(shell(0, "paste 0 1 | awk '{ if (($1 - $2)^2 < 1e-12 * $1^2) same++ } "
                           "END { print (same == NR && NR > 12 ? \"alike\" : same \" of \" NR) }'"),
                  "alike");
}
END_TEST

START_TEST(the_preconditioner_follows_the_pattern_and_reports_a_zero_pivot_on_every_rank) {
  static const char *const solvers[] = {"-ksp_type preonly -pc_type spmv_jit",
                                        "-ksp_type gmres -pc_type spmv_jit",
                                        "-ksp_type gmres -pc_type bjacobi -sub_pc_type spmv_jit"};
  const int ranks = 1 + _i % 2;
  /* Block Jacobi never forgets a failure, even one of PETSc's own factorisations. */
  const char *output =
      shell(0, "%s drive-petsc -task patterns " PLUG_IN " %s | grep -v ': right%s' | uniq -c",
            on_ranks(ranks), solvers[_i / 2], _i / 2 == 2 ? "\\|mended" : "");
  ck_assert_str_eq(output, text("%7d with a zero pivot: DIVERGED_PC_FAILED\n", ranks));
}
END_TEST

START_TEST(multigrid_takes_the_near_null_space) {
  static const char *const ways[] = {"ic0", "amg", "amg -rough_modes"};
  struct solution found[3];
  for (int way = 0; way < 3; way++) {
    found[way] = solution_in(shell(0,
                                   "%s drive-petsc -task linear " PLUG_IN " -ksp_type cg -ksp_rtol "
                                   "1e-10 -pc_type spmv_jit -pc_spmv_jit_inverse %s",
                                   on_ranks(1 + _i), ways[way]));
    ck_assert_double_eq_tol(found[way].peak, found[0].peak, 2e-6);
  }
  ck_assert_int_lt(found[1].iterations, found[0].iterations);
  ck_assert_int_lt(found[1].iterations, found[2].iterations);
}
END_TEST

START_TEST(the_log_says_what_was_left_alone_and_why) {
  static const char *const cases[][2] = {
      {"-ksp_max_it 2", "it had too few products to repay planning"},
      {"-pc_type none", "most of its rows are empty"},
      {"-pc_type none -ksp_max_it 10", "packing would not repay itself"},
      {"-pc_type none", "using strategy=stencil"},
      {"-pc_type gamg -ksp_max_it 1", "using strategy=stencil"}};
  assert_contains(shell(0, "%s drive-petsc -task linear " PLUG_IN " -spmv_jit_options log=on %s",
                        on_ranks(2), cases[_i][0]),
                  cases[_i][1]);
}
END_TEST

START_TEST(the_command_line_can_turn_off_the_log) {
  ck_assert(!strstr(shell(0,
                          "%s drive-petsc -task linear " PLUG_IN
                          " -ksp_max_it 2 -spmv_jit_options 'log=on log=off'",
                          on_ranks(1)),
                    "leaving"));
}
END_TEST

START_TEST(the_example_runs) {
  assert_contains(shell(0, "%s example-petsc -ksp_type cg -pc_type spmv_jit", on_ranks(2)),
                  "converged due to CONVERGED_RTOL");
}
END_TEST

START_TEST(misuse_is_a_petsc_error) {
  assert_contains(shell(0, "! %s drive-petsc -task linear -bind -dm_mat_type baij", on_ranks(1)),
                  "the matrix's type is seqbaij, and must be seqaij or mpiaij");
  assert_contains(
      shell(0, "! %s drive-petsc -task linear -bind -spmv_jit_options colour=red", on_ranks(1)),
      "there is no option \"colour\"");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, products_follow_every_change_to_the_matrix, 0, 2);
  tcase_add_loop_test(tests, products_match_a_plain_twin_after_each_call_that_changes_the_matrix, 0,
                      2);
  tcase_add_loop_test(tests, solvers_converge_as_they_do_without_it, 0, 6);
  tcase_add_loop_test(tests, the_preconditioner_has_the_factors_of_petsc, 0, 4);
  tcase_add_loop_test(
      tests, the_preconditioner_follows_the_pattern_and_reports_a_zero_pivot_on_every_rank, 0, 6);
  tcase_add_loop_test(tests, multigrid_takes_the_near_null_space, 0, 2);
  tcase_add_loop_test(tests, the_log_says_what_was_left_alone_and_why, 0, 5);
  tcase_add_test(tests, the_command_line_can_turn_off_the_log);
  tcase_add_test(tests, the_example_runs);
  tcase_add_test(tests, misuse_is_a_petsc_error);
  return NULL;
}
