/* The MPI library, on real ranks. tests/runtime/team.c has more of the cases, without MPI. */
#include "tests/bindings/ranks.h"

#include <unistd.h>

static int count_of(const char *whole, const char *part) {
  int count = 0;
  for (; (whole = strstr(whole, part)); whole++)
    count++;
  return count;
}

static int rounds_of(const char *output, int rank) {
  const char *prefix = text("rank %d: rounds=", rank);
  assert_contains(output, prefix);
  return (int)strtol(strstr(output, prefix) + strlen(prefix), NULL, 10);
}

static void generate_blocks(void) {
  start_afresh();
  shell(0, "spmv-jit generate gen:mesh:1500:unknowns=3 --output mesh.mtx && spmv-jit generate "
           "gen:rmat:13 --output graph.mtx");
}

START_TEST(a_cold_cache_compiles_each_source_once) {
  const int ranks = 1 << _i;
  generate_blocks();
  const char *output = shell(
      0, "%s drive-mpi 'log=on cache=off jit=required strategy=bsr' mesh.mtx", on_ranks(ranks));
  ck_assert_int_eq(count_of(output, "compiled kernel"), 1);
  ck_assert_int_eq(count_of(output, "strategy=bsr"), 2 * ranks); /* in the log, and in the line */
  if (sysconf(_SC_NPROCESSORS_ONLN) <= ranks)
    ck_assert_int_eq(count_of(output, " threads=1 "), ranks);
  else
    printf("The check of one thread a rank is skipped: there are more cores than %d\n", ranks);
}
END_TEST

START_TEST(only_ranks_with_similar_matrices_share_results) {
  generate_blocks();
  const char *output =
      shell(0, "%s drive-mpi 'log=on tune=online' mesh.mtx graph.mtx empty mesh.mtx", on_ranks(4));
  assert_contains(output, "rank 0 is one of 2 like rank 0");
  assert_contains(output, "rank 1 is one of 1 like rank 1");
  assert_contains(output, "rank 3 is one of 2 like rank 0");
  assert_contains(output, "rank 2: rounds=0 threads=1 origin=built-in");
  ck_assert_int_gt(rounds_of(output, 1), 0);
}
END_TEST

START_TEST(an_error_on_one_rank_hangs_no_other) {
  generate_blocks();
  const char *output = shell(0, "%s drive-mpi tune=measure mesh.mtx missing.mtx", on_ranks(2));
  ck_assert_int_eq(count_of(output, "failed: on rank 1, the matrix is NULL"), 2);
  ck_assert_int_eq(count_of(output, "missing.mtx"), 2);
}
END_TEST

/* Both ways of tuning end with a round that confirms the winner, which is not counted. */
START_TEST(four_ranks_need_a_third_of_the_rounds) {
  int rounds[2];
  generate_blocks();
  for (int i = 0; i < 2; i++) {
    shell(0, "rm -f cache/*recipe*");
    rounds[i] =
        rounds_of(shell(0, "%s drive-mpi 'tune=online candidates=classic experiments=%s' mesh.mtx",
                        on_ranks(4), i ? "sequential" : "parallel"),
                  0) -
        1;
  }
  ck_assert_int_ge(rounds[1], 21);
  ck_assert_int_ge(4 * rounds[0], 21); /* Fewer could not have tried every format. */
  ck_assert_int_le(3 * rounds[0], rounds[1]);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_cold_cache_compiles_each_source_once, 0, 3);
  tcase_add_test(tests, only_ranks_with_similar_matrices_share_results);
  tcase_add_test(tests, an_error_on_one_rank_hangs_no_other);
  tcase_add_test(tests, four_ranks_need_a_third_of_the_rounds);
  return NULL;
}
