/* A node's name comes out as it went in, and stays text. */
#include "tests/support/reports.h"

/* From a, with b a dead end: r(a) = 1 / (2 - c). */
START_TEST(nodes_keep_their_own_names) {
  static const char *const cases[][3] = {
      {"# SNAP\n# FromNodeId\tToNodeId\n900000000000\t7\n", "900000000000", "7"},
      {"source,target\n\xe6\x9d\xb1\xe4\xba\xac,\"a, \"\"b\"\"\"\n", "\xe6\x9d\xb1\xe4\xba\xac",
       "a, \"b\""},
      {"%%MatrixMarket matrix coordinate pattern general\n2 2 1\n2 1\n", "2", "1"},
      {"#ai,bob\n", "#ai", "bob"},
      {"std::a,std::b\n", "std::a", "std::b"},
      {"Lee, J;Doe, A\n", "Lee, J", "Doe, A"},
      {"\n%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 3\n", "1", "2"},
      {"who,whom,time\n01,1,1700000000\n", "01", "1"}};
  save_text("g", cases[_i][0]);
  shell(0, "gzip g");
  run_for_report(0, text("rank g.gz --from '%s' --restart 0.5 --output s.csv", cases[_i][1]));
  ck_assert_str_eq(reported_text("top.0.node"), cases[_i][1]);
  ck_assert_str_eq(reported_text("top.1.node"), cases[_i][2]);
  ck_assert_double_eq_tol(reported_number("top.0.score"), 2.0 / 3, 1e-7);
  assert_contains(shell(0, "cat s.csv"), _i == 1 ? "\n\"a, \"\"b\"\"\",0.333333" : "node,score\n");
}
END_TEST

START_TEST(a_name_stays_text_in_csv) {
  static const char *const cases[][2] = {{"=1+1", "'=1+1"},
                                         {"+A1", "'+A1"},
                                         {"-1+1", "'-1+1"},
                                         {"@SUM(1,2)", "\"'@SUM(1,2)\""},
                                         {" =1", "\"' =1\""},
                                         {"'=1+1", "''=1+1"},
                                         {"x;=1", "\"x;=1\""},
                                         {"\033c\xc2\x9b"
                                          "2J",
                                          "\\u001b"
                                          "c\\u009b"
                                          "2J"},
                                         {"-12", "-12"},
                                         {"'tis", "'tis"},
                                         {"O\x92Neill caf\xe9", "O\x92Neill caf\xe9"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    save_text("g", text("\"%s\"\tb\n", cases[i][0]));
    setenv("NAME", cases[i][0], 1);
    assert_contains(shell(0, "spmv-jit rank g --from \"$NAME\" --from b --jit off --output -"),
                    text("node,%s,b\n%s,0.", cases[i][1], cases[i][1]));
  }
}
END_TEST

/* CSI and a right-to-left override in UTF-8, DEL, and CSI as one byte. */
START_TEST(a_name_cannot_steer_a_terminal) {
  static const char name[] = "a\xc2\x9b\xe2\x80\xae\xe2\x80\xac\x7f\x9b\xc3\x9b";
  save_text("g", text("%s,b\n", name));
  assert_contains(shell(0, "spmv-jit rank g"), " a????\xef\xbf\xbd\xc3\x9b ");
  assert_contains(shell(0, "spmv-jit rank g --json"),
                  "\"a\\u009b\\u202e\\u202c\\u007f\xef\xbf\xbd\xc3\x9b\"");
  save_text("g", text("%s,b,c\n", name));
  assert_contains(shell(1, "spmv-jit rank g"), "[a?????\xc3\x9b] [b]");
  ck_assert(!spmv_matrix_read(name));
  assert_contains(spmv_last_error(), "read a?????\xc3\x9b:");
}
END_TEST

START_TEST(a_very_long_name_in_the_first_row_is_a_node) {
  save_text("long.txt", text("n%0400d b\nb c\n", 1));
  assert_contains(shell(0, "spmv-jit rank long.txt --json"), "\"nodes\": 3");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_loop_test(tests, nodes_keep_their_own_names, 0, 8);
  tcase_add_test(tests, a_name_stays_text_in_csv);
  tcase_add_test(tests, a_name_cannot_steer_a_terminal);
  tcase_add_test(tests, a_very_long_name_in_the_first_row_is_a_node);
  return NULL;
}
