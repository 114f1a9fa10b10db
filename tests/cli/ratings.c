/* spmv-jit rank --ratings, on files as people have them. */
#include "tests/support/reports.h"

/* All are one table: ann rated x and y, and bob rated x, z and, less, w. */
static const char *const ratings[] = {
    "ann,x,4\nann,y,2\nbob,x,1\nbob,z,4.5\nbob,w,1\n",
    "\xef\xbb\xbfuserId,movieId,rating,timestamp\r\nann,x,4,9\r\nann,y,2,9\r\n\r\nbob,x,1,9\r\nbob,"
    "z,4.5,9\r\nbob,w,1,9",
    "sep=;\nUser;Film;Rating\nann;x;4\nann;y;2\nbob;x;1\nbob;z;4,5\nbob;w;1\n;;\n",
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

START_TEST(an_invoice_is_not_an_item) {
  save_text("r",
            "InvoiceNo,StockCode,Quantity,CustomerID\n9001,mug,2,7\n9001,tray,1,7\n9002,mug,1,8\n");
  run_for_report(0, "rank --ratings r --from 8 --jit off");
  ck_assert_str_eq(reported_text("top.0.item"), "tray");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_loop_test(tests, every_way_of_saving_ratings_gives_one_answer, 0, COUNT_OF(ratings));
  tcase_add_test(tests, users_and_items_are_named_apart);
  tcase_add_test(tests, the_table_is_found_in_an_archive);
  tcase_add_test(tests, an_invoice_is_not_an_item);
  return NULL;
}
