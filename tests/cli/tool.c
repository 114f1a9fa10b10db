/* The spmv-jit tool, as a user runs it. */
#include "base/options.h"
#include "jit/compiler.h"
#include "tests/support/reports.h"

static const char small[] =
    "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 1\n1 3 0.1\n2 2 -2\n";

START_TEST(run_multiplies_checks_and_reports) {
  run_for_report(0, "run gen:laplace3d:30 --threads=1");
  ck_assert(reported_number("correct") == 1 && reported_number("rows") == 27000 &&
            reported_number("threads") == 1);
  ck_assert_str_eq(reported_text("origin"), "compiled");
  run_for_report(0, "run --threads 1 gen:laplace3d:30");
  ck_assert_str_eq(reported_text("origin"), "cache");
  run_for_report(0, "run gen:laplace3d:9 --type complex-float");
  ck_assert_str_eq(reported_text("type"), "complex-float");
  assert_contains(shell(0, "spmv-jit emit gen:laplace3d:9 --vectors 8"), "columns of X and Y");
}
END_TEST

START_TEST(run_reads_and_writes_vectors) {
  save_text("a.mtx", small);
  save_text("x.mtx", "%%MatrixMarket matrix array real general\n3 1\n1\n2\n10\n");
  assert_contains(shell(0, "gzip < a.mtx | spmv-jit run - --x x.mtx --output -"), "2 1\n2\n-4\n");
  assert_contains(
      shell(0, "spmv-jit run a.mtx --op transpose --output y.mtx > report && cat y.mtx"),
      "3 1\n1\n-2\n0.1");
  assert_contains(shell(1, "spmv-jit run a.mtx --op transpose --x x.mtx --output z.mtx"),
                  "a vector of 2 numbers is needed");
  assert_contains(shell(1, "spmv-jit run a.mtx --output no/folder/y.mtx"), "no/folder/y.mtx");
  assert_contains(shell(2, "spmv-jit run a.mtx --output y.mtx.gz"), "not compressed");
  assert_contains(
      shell(0, "chmod 666 y.mtx; umask 22; spmv-jit run a.mtx --output y.mtx; ls -l y.mtx"),
      "-rw-rw-rw-");
  save_text("huge", "%%MatrixMarket matrix array real general\n3 1\n1\n2\n1e300\n");
  assert_contains(shell(1, "spmv-jit run huge --type float"),
                  "huge:5: 1e300 is too large for a float");
  assert_contains(shell(1, "spmv-jit run a.mtx --x huge --type float"), "too large for a float");
  shell(1, "spmv-jit run a.mtx > /dev/full");
  ck_assert_str_eq(shell(0, "ls *.mtx*"), "a.mtx\nx.mtx\ny.mtx\n");
}
END_TEST

START_TEST(wrong_usage_is_status_2_and_a_failure_status_1) {
  static const char *const wrong[] = {"",
                                      "fly",
                                      "run",
                                      "run a b",
                                      "run a --colour red",
                                      "run a --threads",
                                      "run a --threads many",
                                      "run a -x",
                                      "run a --calls 1e999",
                                      "solve a --tolerance 1e999",
                                      "rank a --restart 1e-999",
                                      "rank a --top 99999999999999999999",
                                      "run a --type half",
                                      "run gen:cube:3",
                                      "generate gen:rmat:3",
                                      "doctor --threads 2",
                                      "emit gen:rmat:3 --strategy quick"};
  for (int i = 0; i < COUNT_OF(wrong); i++)
    shell(2, "spmv-jit %s", wrong[i]);
  assert_contains(shell(1, "spmv-jit run absent.mtx"), "cannot read absent.mtx");
  ck_assert_str_eq(
      shell(0,
            "spmv-jit --help | sed -n 's/^  \\([a-z]*\\( [a-z]*\\)\\?\\)  .*/\\1/p' | while read "
            "-r c; do spmv-jit $c --help | grep -q \"^usage: spmv-jit $c\" || echo \"$c\"; done"),
      "");
  ck_assert_str_eq(shell(0, "spmv-jit --help | grep -c '^  [a-z]*\\( [a-z]*\\)\\?  '"), "16\n");
}
END_TEST

START_TEST(output_to_a_standard_stream_keeps_what_that_holds) {
  assert_contains(shell(0, "echo earlier > log && spmv-jit generate gen:laplace2d:2 --output "
                           "/dev/stdout >> log && head -2 log"),
                  "earlier\n%%MatrixMarket");
  ck_assert(!strstr(shell(0, "spmv-jit solve gen:laplace2d:5 --history -"), "converged"));
}
END_TEST

START_TEST(the_doctor_is_not_misled_by_the_environment) {
  shell(0, "SPMV_JIT_COMPILE_SECONDS= SPMV_JIT_OPTIONS='strategy=csr5' spmv-jit doctor | grep '^  "
           "jit  *yes'");
}
END_TEST

START_TEST(analyze_ranks_the_candidates_and_draws) {
  run_for_report(0, "analyze gen:laplace2d:90x40 --plot a.svg");
  ck_assert(reported_number("longest_row") == 5 && reported_number("bandwidth") == 90 &&
            reported_number("histogram.0.rows") == 4);
  ck_assert_str_eq(reported_text("candidates.0.strategy"), "stencil");
  ck_assert(reported_number("candidates.0.predicted_seconds") <=
            reported_number("candidates.1.predicted_seconds"));
  assert_contains(shell(0, "cat a.svg"), "3600 x 3600, 17740 entries");
  assert_contains(reported_text("values"), "small integers");
  run_for_report(0, "analyze gen:laplace2d:9 --memory in-place");
  ck_assert_str_eq(reported_text("values"), "not examined");
  save_text("empty.mtx", "%%MatrixMarket matrix coordinate real general\n0 0 0\n");
  shell(0,
        "spmv-jit analyze empty.mtx --plot a.svg && spmv-jit run empty.mtx && ! grep -i nan a.svg");
}
END_TEST

START_TEST(a_file_name_stays_text) {
  save_text("<b>&*\"\xff\xc3\xa9\033.mtx", small);
  run_for_report(0, "analyze *.mtx --plot a.svg");
  ck_assert_str_eq(reported_text("matrix"), "<b>&*\"\xef\xbf\xbd\xc3\xa9\033.mtx");
  assert_contains(shell(0, "head -n 3 a.svg"), ">&#60;b&#62;&#38;*\"\xef\xbf\xbd\xc3\xa9?.mtx<");
  ck_assert(!strchr(shell(0, "spmv-jit run *.mtx"), '\033'));
  ck_assert(!strstr(shell(0, "spmv-jit emit *.mtx"), "<b>"));
}
END_TEST

START_TEST(emitted_source_compiles_by_itself_for_any_target) {
  static const char *const targets[][2] = {{"x86-64", "--target=x86_64-linux-gnu"},
                                           {"znver4", "--target=x86_64-linux-gnu -march=x86-64-v4"},
                                           {"aarch64", "--target=aarch64-linux-gnu"}};
  struct compiler clang;
  assert_ok(find_clang(&clang));
  shell(0,
        "set -e; for m in laplace2d:99 mesh:999 mesh:999:unknowns=3; do spmv-jit emit gen:$m "
        "--target %s > k.c; '%s' %s -Wall -Wextra -Werror -O1 -c k.c; done",
        targets[_i][0], clang.name, targets[_i][1]);
  assert_contains(shell(0, "head k.c"), "Measured:  2997 x 2997");
}
END_TEST

START_TEST(a_generated_file_is_the_generated_matrix) {
  run_for_report(0, "generate gen:mesh:300:variable --output m.mtx");
  shell(
      0,
      "spmv-jit run m.mtx --output a && spmv-jit run gen:mesh:300:variable --output b && cmp a b");
}
END_TEST

START_TEST(multigrid_runs_and_solves_but_has_no_source) {
  run_for_report(0, "run gen:laplace2d:60 --inverse amg");
  ck_assert(reported_number("correct") == 1);
  run_for_report(0, "solve gen:laplace2d:60 --preconditioner amg");
  ck_assert(reported_number("iterations") < 25 && reported_number("residual") <= 1e-8);
  static const char *const refused[] = {"emit", "analyze", "aot --name k --output k"};
  for (int i = 0; i < COUNT_OF(refused); i++)
    assert_contains(shell(0, "! spmv-jit %s gen:laplace2d:60 --inverse amg", refused[i]),
                    "except chebyshev and amg");
}
END_TEST

START_TEST(doctor_says_what_is_missing) {
  run_for_report(0, "doctor");
  shell(0, "spmv-jit doctor | grep '^  sparse lu  *yes.*KLU'");
  ck_assert(reported_number("parts.2.works") == 1 && reported_number("strategies") >= 8);
  assert_contains(
      shell(0, "PATH=$(dirname \"$(command -v spmv-jit)\") SPMV_JIT_CLANG= spmv-jit doctor"),
      "install Clang 14 or later");
}
END_TEST

START_TEST(c1_controls_reach_no_plot_log_or_usage_message) {
  save_text("a\xc2\x9b.mtx", small);
  assert_contains(shell(0, "spmv-jit analyze a*.mtx --plot a.svg > report && cat a.svg"),
                  ">a?.mtx<");
  assert_contains(shell(2, "spmv-jit a*.mtx"), "no command \"a?.mtx\"");
  ck_assert(freopen("log", "w", stderr));
  log_line(&(struct options){.log = true}, "a\xc2\x9b\n\033b");
  fflush(stderr);
  ck_assert_str_eq(shell(0, "cat log"), "spmv-jit: a???b\n");
}
END_TEST

#ifndef __SANITIZE_ADDRESS__
/* The graph and its scores fit in the limit, but a report on every node does not. */
START_TEST(a_report_is_whole_or_refused) {
  static const char command[] =
      "ulimit -v 120000; OMP_NUM_THREADS=1 spmv-jit rank g --jit off --threads 1 --top";
  shell(0, "seq 300000 | sed 's/$/ 1/' > g; %s 1", command);
  assert_contains(shell(1, "%s 300000 > report", command), "not enough memory");
}
END_TEST
#endif

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_test(tests, run_multiplies_checks_and_reports);
  tcase_add_test(tests, run_reads_and_writes_vectors);
  tcase_add_test(tests, wrong_usage_is_status_2_and_a_failure_status_1);
  tcase_add_test(tests, analyze_ranks_the_candidates_and_draws);
  tcase_add_test(tests, a_file_name_stays_text);
  tcase_add_loop_test(tests, emitted_source_compiles_by_itself_for_any_target, 0, 3);
  tcase_add_test(tests, a_generated_file_is_the_generated_matrix);
  tcase_add_test(tests, multigrid_runs_and_solves_but_has_no_source);
  tcase_add_test(tests, doctor_says_what_is_missing);
  tcase_add_test(tests, output_to_a_standard_stream_keeps_what_that_holds);
  tcase_add_test(tests, the_doctor_is_not_misled_by_the_environment);
  tcase_add_test(tests, c1_controls_reach_no_plot_log_or_usage_message);
#ifndef __SANITIZE_ADDRESS__ /* which cannot start under a limit on address space */
  tcase_add_test(tests, a_report_is_whole_or_refused);
#endif
  return NULL;
}
