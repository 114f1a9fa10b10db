/* What a failure's message advises is accepted, and works. */
#include "files/generate.h"
#include "tests/support/combinations.h"
#include "tests/support/systems.h"

#include <ctype.h>

/* Makes a solver with each option that the message names, after the others. Returns how many. */
static int follow_each_advice(const spmv_matrix *A, const char *options, const char *grid) {
  char message[1024];
  int count = 0;
  snprintf(message, sizeof message, "%s", spmv_last_error());
  for (const char *at = message; (at = strchr(at, '=')); at++, count++) {
    const char *key = at;
    while (isalpha((unsigned char)key[-1]))
      key--;
    const int length = (int)strcspn(key, ",; ");
    const bool drops_grid = strncmp(key + length, ", with no grid", 14) == 0;
    spmv_solver *solver = spmv_solver_create(A, text("%s %s %.*s", options, drops_grid ? "" : grid,
                                                     length - (key[length - 1] == '.'), key));
    ck_assert_msg(solver, "%s: %s; but %s", options, message, spmv_last_error());
    spmv_solver_free(solver);
  }
  return count;
}

START_TEST(every_option_that_is_advised_is_accepted) {
  static const struct grid_system systems[] = {{12, .shift = -3.99},
                                               {12, .wind = 30, .shift = -60},
                                               {12, .contrast = 1e14},
                                               {12, .wind = 3}};
  static const char *const methods[] = {"auto",  "cg",     "minres",      "bicgstab",
                                        "gmres", "direct", "d4-bicgstab", "d4-direct"},
                           *const inverses[] = {"auto", "none", "jacobi", "sgs", "ilu0"},
                           *const limits[] = {"iterations=3", "tolerance=1e-30 iterations=400"};
  spmv_matrix *A = grid_matrix(systems[_i], 0);
  double *b = consistent_side(A, 1);
  int advised = 0;
  for (int m = 0; m < COUNT_OF(methods); m++)
    for (int k = 0; k < COUNT_OF(inverses) * COUNT_OF(limits); k++) {
      const char *grid = methods[m][1] == '4' ? "grid=12x12" : "";
      char options[128];
      double x[144] = {0};
      snprintf(options, sizeof options, "jit=off method=%s preconditioner=%s %s", methods[m],
               inverses[k / 2], limits[k % 2]);
      spmv_solver *solver = spmv_solver_create(A, text("%s %s", options, grid));
      if (solver && spmv_solve(solver, b, x)) {
        ck_assert_msg(m == 0 || !strstr(spmv_last_error(), "no iteration"), "%s", options);
        advised += follow_each_advice(A, options, grid);
      }
      spmv_solver_free(solver);
    }
  ck_assert_int_gt(advised, 20);
  spmv_matrix_free(A);
  free(b);
}
END_TEST

/* The option that the message gives after "use ". */
static const char *advice_in(const char *output) {
  assert_contains(output, "use --");
  const char *option = strstr(output, "use --") + strlen("use ");
  return text("%.*s", (int)strcspn(option, ", \n"), option);
}

START_TEST(the_tool_names_rounding_and_a_tolerance_that_works) {
  static const char command[] = "spmv-jit solve gen:laplace2d:60 --type float --method cg";
  const char *output = shell(1, "%s", command);
  assert_contains(output, "rounding in float keeps the residual at ");
  assert_contains(output, "use --tolerance=");
  shell(0, "%s %s", command, advice_in(output));
  assert_contains(shell(1, "spmv-jit solve gen:laplace2d:60 --preconditioner none --iterations 5"),
                  "raise --iterations, or try --preconditioner=jacobi");
}
END_TEST

START_TEST(a_walk_that_gives_up_says_why_and_leaves_its_last_scores) {
  save_text("cycle.txt", "1 2\n2 1\n3 1\n");
  static const char command[] = "spmv-jit rank cycle.txt --restart 0.01";
  shell(0, "%s %s", command, advice_in(shell(1, "%s --iterations 50", command)));
  const char *output = shell(1, "%s --tolerance 1e-20", command);
  assert_contains(output, "rounding keeps");
  shell(0, "%s %s", command, advice_in(output));

  spmv_matrix *A = matrix_generate("rmat:4");
  spmv_solver *solver = spmv_solver_create(A, "method=walk iterations=2");
  double scores[20][16] = {{0}}, sum = 0;
  assert_refused(spmv_rank(solver, 20, (int64_t[20]){0}, scores[0]), SPMV_ERROR_NO_CONVERGENCE,
                 "use iterations=");
  for (int i = 0; i < 16; i++)
    sum += scores[0][i];
  ck_assert(fabs(sum - 1) < 1e-12 && isnan(scores[19][15]));
  spmv_solver_free(solver);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, every_option_that_is_advised_is_accepted, 0, 4);
  tcase_add_test(tests, the_tool_names_rounding_and_a_tolerance_that_works);
  tcase_add_test(tests, a_walk_that_gives_up_says_why_and_leaves_its_last_scores);
  return NULL;
}
