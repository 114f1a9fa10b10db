/* spmv-jit rank and solve, on files as people have them. */
#include "tests/support/reports.h"

/* All are one table: ann rated x and y, and bob rated x, z and, less, w. */
static const char *const ratings[] = {
    "ann,x,4\nann,y,2\nbob,x,1\nbob,z,4.5\nbob,w,1\n",
    "\xef\xbb\xbfuserId,movieId,rating,timestamp\r\nann,x,4,9\r\nann,y,2,9\r\n\r\nbob,x,1,9\r\nbob,"
    "z,4.5,9\r\nbob,w,1,9",
    "sep=;\nNutzer;Film;Note\nann;x;4\nann;y;2\nbob;x;1\nbob;z;4,5\nbob;w;1\n;;\n",
    "ann::x::4::1\nann::y::2::1\nbob::x::1::1\nbob::z::4.5::1\nbob::w::1::1\n",
    "# a comment, with commas\nann\tx\t4\t\nann y  2\n% "
    "another\nbob\tx\t1\nbob\tz\t4.5\nbob\tw\t1\n",
    "  ann   x 4\nann y 2\nbob x 1\nbob z 4.5\nbob w 1\n",
    "\"ann\", \"x\",\"4\",\"good, \"\"very\"\"\nindeed\"\nann , "
    "y,2\nbob,x,1\nbob,\"z\",4.5\nbob,w,1\n",
    "rating_id,user_id,movie_id,rating\n7,ann,x,4\n8,ann,y,2\n9,bob,x,1\n1,bob,z,4.5\n2,bob,w,1\n",
    "anime_id,user_id,rating\nx,ann,4\ny,ann,2\nx,bob,1\nz,bob,4.5\nw,bob,1\n",
    "\"user\" \"item\" \"rating\"\n\"1\" ann x 4\n\"2\" ann y 2\n\"3\" bob x 1\n\"4\" bob z "
    "4.5\n\"5\" bob w 1\n",
    ",Rating,Item ID,User-ID\n0,4,x,ann\n1,2,y,ann\n2,1,x,bob\n3,4.5,z,bob\n4,1,w,bob\n"};

START_TEST(every_way_of_saving_ratings_gives_one_answer) {
  save_text("plain", ratings[0]);
  save_text("r.csv", ratings[_i]);
  run_for_report(0, "rank --ratings plain --from ann");
  const double score = reported_number("top.0.score");
  run_for_report(0, "rank --ratings r.csv --from ann");
  ck_assert(reported_number("nodes") == 6 && reported_number("edges") == 5 &&
            reported_number("top") == 2 && reported_number("top.0.score") == score);
  ck_assert_str_eq(reported_text("top.0.item"), "z");
  ck_assert_double_eq_tol(score / reported_number("top.1.score"), 4.5, 1e-9);
}
END_TEST

START_TEST(users_and_items_are_named_apart) {
  save_text("r", "1 1\n2 1\n2 2\n");
  run_for_report(0, "rank --ratings r --from 1");
  ck_assert(reported_number("nodes") == 4 && reported_number("top") == 1);
  ck_assert_str_eq(reported_text("top.0.item"), "2");
}
END_TEST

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

START_TEST(a_batch_writes_a_column_for_each_query) {
  run_for_report(0, "rank gen:rmat:6 --from 1 --from 9 --top 3 --output s.mtx");
  ck_assert(reported_number("top") == 6 && strcmp(reported_text("top.3.from"), "9") == 0);
  assert_contains(shell(0, "head -n 2 s.mtx"), "\n64 2\n");
}
END_TEST

START_TEST(times_are_no_weights_and_an_array_is_in_order_of_name) {
  save_text("g", "10 9 1082040961\n9 2 1082155839\n");
  run_for_report(0, "rank g --from 10 --restart 1 --output s.mtx");
  ck_assert(reported_number("weighted") == 0);
  assert_contains(shell(0, "cat s.mtx"), "3 1\n0\n0\n1\n");
  run_for_report(0, "rank g --from 2 --undirected");
  ck_assert(reported_number("top.2.score") > 0);
}
END_TEST

START_TEST(the_table_is_found_in_an_archive) {
  shell(0, "echo 'read me' > README; echo '1::Toy Story::Comedy' > movies.dat; echo 1::2::3 > "
           "ratings.dat; tar czf all.tgz README movies.dat ratings.dat; tar cf one.tar README "
           "ratings.dat");
  run_for_report(0, "rank --ratings all.tgz");
  ck_assert_str_eq(reported_text("top.0.item"), "2");
  run_for_report(0, "rank one.tar");
  shell(0, "echo 1 2 > g.mtx.txt && tar cf g.tar g.mtx.txt && spmv-jit rank g.tar");
  assert_contains(shell(1, "spmv-jit rank all.tgz"), "holds 2 files that could be the table");
}
END_TEST

START_TEST(bad_graphs_are_refused_by_name) {
  static const char *const cases[][2] = {
      {"a,b,1\nb,c,-2\n", "g:2: the edge from b to c has the negative weight -2"},
      {"a,b,1\nb,c,lots\n", "g:2: the weight from b to c is \"lots\""},
      {"a,b,1e999\n", "g:1: the weight from a to b is \"1e999\", which is not a finite"},
      {"a,b,1\nb,c,1e308\nb,a,1e308\n", "g: the weights of the edges from b add up to more"},
      {"1 2\n1 3 5\n", "g:2: this row has a weight, but the first has none"},
      {"a,b\nc\n", "g:2: expected two nodes"},
      {"a,b\n\"c,d\ne,f\n", "g:2: a quotation that opens here is never closed"},
      {"1,10,NA\n1,11,5\n", "g:1: the weight from 1 to 10 is \"NA\""},
      {"Paris\tRome\nNew York\t\n", "g:2: expected two nodes"},
      {"u\t\"Heroes\t3\nv\t12\" mix\t5\n", "g:1: a quotation that opens here is not closed"},
      {"# nothing\n", "holds no edges"},
      {"", "is empty"},
      {"a,b\n", "g has no node \"zed\""}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    save_text("g", cases[i][0]);
    assert_contains(shell(1, "spmv-jit rank g --from zed --output out.csv"), cases[i][1]);
  }
  shell(2, "test ! -e out.csv && spmv-jit rank");
}
END_TEST

START_TEST(solve_reads_and_writes_its_vectors) {
  shell(0, "spmv-jit run gen:laplace2d:12x7:variable --output b.mtx");
  run_for_report(0, "solve gen:laplace2d:12x7:variable --method d4-direct --grid 12x7 --rhs b.mtx "
                    "--output x.mtx");
  ck_assert(reported_number("converged") == 1 && reported_number("reduced_rows") == 42);
  ck_assert_str_eq(shell(0, "tail -n +3 x.mtx | xargs printf '%%.9f\\n' | uniq"), "1.000000000\n");
  run_for_report(0, "solve gen:laplace2d:12x7:variable --rhs b.mtx --guess x.mtx");
  ck_assert(reported_number("iterations") == 0);
  run_for_report(1, "solve gen:laplace2d:30 --method cg --iterations 5 --history h.mtx");
  ck_assert_str_eq(reported_text("outcome"), "no convergence");
  assert_contains(shell(0, "cat h.mtx"), "\n6 1\n1\n");
}
END_TEST

START_TEST(a_long_number_is_still_a_weight) {
  save_text("g", text("a b 3.%070d\na c 1\n", 0));
  run_for_report(0, "rank g --from a");
  ck_assert_double_eq_tol(reported_number("top.1.score") / reported_number("top.2.score"), 3, 1e-9);
  save_text("g", text("a b 1%0400d\n", 0));
  assert_contains(shell(1, "spmv-jit rank g"), "g:1: the weight from a to b");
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
  save_text("g", text("%s,b,-1\n", name));
  assert_contains(shell(1, "spmv-jit rank g"), "from a?????\xc3\x9b to b");
  ck_assert(!spmv_matrix_read(name));
  assert_contains(spmv_last_error(), "read a?????\xc3\x9b:");
}
END_TEST

START_TEST(an_archive_in_a_named_pipe_is_refused) {
  assert_contains(shell(1, "echo a b > g && tar c g | spmv-jit rank /dev/stdin"), "read twice");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_loop_test(tests, every_way_of_saving_ratings_gives_one_answer, 0, COUNT_OF(ratings));
  tcase_add_test(tests, users_and_items_are_named_apart);
  tcase_add_loop_test(tests, nodes_keep_their_own_names, 0, 8);
  tcase_add_test(tests, a_batch_writes_a_column_for_each_query);
  tcase_add_test(tests, times_are_no_weights_and_an_array_is_in_order_of_name);
  tcase_add_test(tests, the_table_is_found_in_an_archive);
  tcase_add_test(tests, bad_graphs_are_refused_by_name);
  tcase_add_test(tests, solve_reads_and_writes_its_vectors);
  tcase_add_test(tests, a_long_number_is_still_a_weight);
  tcase_add_test(tests, a_name_stays_text_in_csv);
  tcase_add_test(tests, a_name_cannot_steer_a_terminal);
  tcase_add_test(tests, an_archive_in_a_named_pipe_is_refused);
  return NULL;
}
