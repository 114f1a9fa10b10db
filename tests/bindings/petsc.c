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
                                     "' -spmv_jit_options 'log=on jit=required'"};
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
  tcase_add_test(tests, misuse_is_a_petsc_error);
  return NULL;
}
