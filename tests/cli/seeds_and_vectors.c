/* Seeds and vectors, in the files that people have. */
#include "tests/support/reports.h"

/* With --restart 1, the scores are the seeds' shares. */
static const struct {
  const char *table;
  int status;
  const char *answer;
} seeds[] = {{"New York\nBoston\n", 0, "New York,0.5\nBoston,0.5"},
             {"Boston 1\nNew York 3\n", 0, "New York,0.75\nBoston,0.25"},
             {"Boston\nNew York,3\n", 0, "New York,0.75\nBoston,0.25"},
             {"node weight\nNew York 0,5\nBoston 1,5\n", 0, "New York,0.25\nBoston,0.75"},
             {"New York;1,500\nBoston;0,500\n", 0, "New York,0.75\nBoston,0.25"},
             {",0\nNew York,3\nBoston,1\n", 0, "New York,0.75\nBoston,0.25"},
             {",name,weight\n0,New York,3\n1,Boston,1\n", 0, "New York,0.75\nBoston,0.25"},
             {"city,people\nNew York,3\nBoston,1\n", 0, "New York,0.75\nBoston,0.25"},
             {",node\n0,New York\n", 0, "New York,1\nBoston,0"},
             {"Name\n# a remark\nBoston\n", 0, "New York,0\nBoston,1"},
             {"#1 Fan\nBoston\n", 0, "#1 Fan,0.5"},
             {"weight,node\n1,3\n3,1\n", 0, "\n1,0.75\n3,0.25"},
             {"# weight node\n1 3\n3 1\n", 0, "\n1,0.75\n3,0.25"},
             {"userId,score,year\n1,3,2020\nuserId,score,year\n3,1,2021\n", 0, "\n1,0.75\n3,0.25"},
             {"node;weight\n1;1.200\n3;400,0\n", 0, "\n1,0.75\n3,0.25"},
             {"node,weight\n1,\n3,0.01\n", 1, "w:2: a number is missing"},
             {"1,\n3,0.01\n", 1, "w:1: a number is missing"},
             {"node,a,b\n1,2,3\n", 1, "w:1: column 2 may hold the weights"},
             {"1,0\n", 1, "no node has a weight above 0"},
             {"%%MatrixMarket matrix array real general\n1 1\n3\n", 1, "not a table"},
             {"New Yrok\nBoston\n", 1, "w:1: the graph has no node"},
             {"Boston\nNew Yrok\n", 1, "w:2: the graph has no node"},
             {"New York\t1,200\nBoston\t900\n", 1, "w:1: 1,200 is ambiguous"}};

START_TEST(no_seed_is_lost_or_misread) {
  save_text("g", "from,to\nNew York,Boston\n\"#1 Fan\",1\n1,3\n");
  save_text("w", seeds[_i].table);
  assert_contains(shell(seeds[_i].status,
                        "spmv-jit rank g --personalization w --restart 1 --jit off --output -"),
                  seeds[_i].answer);
}
END_TEST

/* Each is the vector 1.5, -2.25, 4, under its flags. */
static const char *const vectors[][2] = {{",0\n0,1.5\n1,-2.25\n2,4.0\n", ""},
                                         {"\"load\"\n\"1.5\"\n\"-2.25\"\n\"4\"\n", ""},
                                         {"\"\",\"x\"\n\"1\",1.5\n\"2\",-2.25\n\"3\",4\n", ""},
                                         {"\"x\"\n\"1\" 1.5\n\"2\" -2.25\n\"3\" 4\n", ""},
                                         {"node;load\na;1,5\nb;-2,25\nc;4\n", ""},
                                         {"Load at each node\n1.5 # kN\n#-7\n-2.25\n4D0\n", ""},
                                         {"1.5,\n-2.25,\n4,\n", ""},
                                         {"Loads\nFirst run\n\nload\n1.5\n-2.25\n4\n", ""},
                                         {"load,remark\n1.5,checked\n-2.25,\n4,\n", ""},
                                         {"load\n1,5\n-2,25\n4\n", "--decimal comma"}};

START_TEST(every_way_of_saving_a_vector_gives_its_numbers) {
  save_text("a", "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 1\n2 2\n3 3\n");
  save_text("b", vectors[_i][0]);
  assert_contains(shell(0, "spmv-jit solve a --rhs b --jit off --output - %s", vectors[_i][1]),
                  "3 1\n1.5\n-2.25\n4\n");
}
END_TEST

START_TEST(a_vector_may_be_a_plain_column) {
  static const char *const wrong[][2] = {{"1\n5\n7\n", "b is 3 x 1, but a vector of 2"},
                                         {"1\nfive\n", "b:2: \"five\" is not a number"},
                                         {"one\n5\n", "b is 1 x 1"},
                                         {"1,5\n5\n", "b:1: this row has 2 fields"},
                                         {"load\n1,5\n2,25\n", "--decimal comma"},
                                         {"1.5\n#N/A\n4\n", "b:2: \"#N/A\" is not a number"},
                                         {"#DIV/0!\n1.5\n4\n", "b:1: \"#DIV/0!\" is not a number"},
                                         {",0\n0,1.5\n1,\n", "b:3: a number is missing"},
                                         {",0\n1,1.5\n0,4\n", "b:3: the index 0 is out of order"},
                                         {"1 5\n", "a vector is one column"},
                                         {"1e999\n5\n", "b:1: 1e999 is too large"}};
  save_text("a", "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n2 1 2\n2 2 3\n");
  save_text("b", "# from NumPy\r\nb\r\n1.0\r\n\r\n5e0\r\n");
  save_text("ones", "1\n1");
  assert_contains(shell(0, "spmv-jit run a --x b --jit off --output -"), "2 1\n1\n17\n");
  assert_contains(shell(0, "spmv-jit solve a --rhs b --guess ones --jit off --output -"),
                  "2 1\n1\n1\n");
  for (int i = 0; i < COUNT_OF(wrong); i++) {
    save_text("b", wrong[i][0]);
    assert_contains(shell(1, "spmv-jit solve a --rhs b"), wrong[i][1]);
  }
}
END_TEST

START_TEST(a_vector_is_written_as_csv_if_its_name_says_so) {
  ck_assert_str_eq(
      shell(0, "spmv-jit run gen:laplace2d:2 --jit off --output b.csv > log && cat b.csv"),
      "y\n2\n2\n2\n2\n");
  run_for_report(0, "solve gen:laplace2d:2 --method cg --rhs b.csv --output x.CSV --history h.csv");
  ck_assert_str_eq(shell(0, "cat x.CSV && head -n 2 h.csv"), "x\n1\n1\n1\n1\nresidual\n1\n");
  run_for_report(
      0, "solve gen:laplace2d:2 --method cg --rhs b.csv --type complex-float --output z.csv");
  ck_assert_str_eq(shell(0, "uniq z.csv"), "real,imaginary\n1,0\n");
  assert_contains(shell(2, "spmv-jit generate gen:laplace2d:2 --output a.csv"), "not CSV");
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

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_loop_test(tests, no_seed_is_lost_or_misread, 0, COUNT_OF(seeds));
  tcase_add_loop_test(tests, every_way_of_saving_a_vector_gives_its_numbers, 0, COUNT_OF(vectors));
  tcase_add_test(tests, a_vector_may_be_a_plain_column);
  tcase_add_test(tests, solve_reads_and_writes_its_vectors);
  tcase_add_test(tests, a_vector_is_written_as_csv_if_its_name_says_so);
  return NULL;
}
