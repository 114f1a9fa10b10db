/* Ranks as threads of one process, so that the sanitizers see all of them. */
#include "files/generate.h"
#include "runtime/tune/distributed/exchange.h"
#include "tests/support/products.h"

#include <pthread.h>

enum { MOST_RANKS = 5 };

struct rank {
  const char *matrix, *options; /* "" is an empty block */
  bool updates;                 /* gives its plan new values after a few products */
  spmv_team team;
  char recipe[256], origin[16], error[1024];
  spmv_status status;
  int rounds;
};

static struct {
  pthread_barrier_t barrier;
  const char *bytes[MOST_RANKS];
  size_t count[MOST_RANKS];
} meeting;

static const char *combine(void *context, void *bytes, size_t count) {
  const spmv_team *team = context;
  char *sum = calloc(count, 1);
  meeting.bytes[team->rank] = bytes;
  meeting.count[team->rank] = count;
  pthread_barrier_wait(&meeting.barrier);
  for (int rank = 0; rank < team->size; rank++) {
    if (!sum || meeting.count[rank] != count)
      abort(); /* the ranks are out of step */
    for (size_t i = 0; i < count; i++)
      sum[i] = (char)(sum[i] | meeting.bytes[rank][i]);
  }
  pthread_barrier_wait(&meeting.barrier);
  memcpy(bytes, sum, count);
  free(sum);
  return NULL;
}

static bool any_is_tuning(const spmv_plan *plan, const spmv_team *team) {
  bool tuning = strcmp(spmv_plan_info(plan, "tuning"), "running") == 0;
  assert_ok(team_any(team, &tuning));
  return tuning;
}

static void *play(void *argument) {
  struct rank *rank = argument;
  spmv_matrix *A =
      *rank->matrix ? matrix_load(rank->matrix) : spmv_matrix_csr(0, 9, NULL, NULL, NULL, 0);
  spmv_plan *plan = spmv_team_compile(A, rank->options, &rank->team);
  rank->status = plan ? SPMV_OK : spmv_last_status();
  snprintf(rank->error, sizeof rank->error, "%s", spmv_last_error());
  for (int turn = 0; plan && any_is_tuning(plan, &rank->team); turn++) {
    check_products(plan, A, rank->matrix);
    assert_ok(spmv_team_tune(plan, &rank->team));
    if (!rank->updates || turn != 2)
      continue;
    spmv_matrix *old = A;
    A = matrix_with_values(old, old->values, true);
    spmv_matrix_free(old);
    ((double *)A->values)[0] = 0.1;
    assert_ok(spmv_update_values(plan, A->values));
  }
  if (plan) {
    check_products(plan, A, rank->matrix);
    check_spmm(plan, A, 4, rank->matrix);
    snprintf(rank->recipe, sizeof rank->recipe, "%s", spmv_plan_info(plan, "recipe"));
    snprintf(rank->origin, sizeof rank->origin, "%s", spmv_plan_info(plan, "origin"));
    rank->rounds = (int)strtol(spmv_plan_info(plan, "rounds"), NULL, 10);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  return NULL;
}

static void play_all(struct rank *ranks, int count) {
  pthread_t threads[MOST_RANKS];
  pthread_barrier_init(&meeting.barrier, NULL, (unsigned)count);
  for (int i = 0; i < count; i++) {
    ranks[i].team = (spmv_team){i, count, 1, combine, &ranks[i].team};
    ck_assert(pthread_create(&threads[i], NULL, play, &ranks[i]) == 0);
  }
  for (int i = 0; i < count; i++)
    pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&meeting.barrier);
}

START_TEST(unlike_and_empty_blocks_keep_step) {
  static const char *const options[] = {"jit=required vectors=4", "tune=measure strategy=sliced",
                                        "tune=online strategy=sliced values=changing",
                                        "tune=online strategy=sliced"};
  struct rank ranks[] = {{"gen:mesh:900", options[_i]},
                         {"", _i ? text("%.12s", options[_i]) : ""},
                         {"gen:rmat:9", options[_i]},
                         {"gen:mesh:1000", options[_i], _i >= 2},
                         {"gen:mesh:1100", options[_i]}};
  play_all(ranks, COUNT_OF(ranks));
  for (int i = 0; i < COUNT_OF(ranks); i++) {
    ck_assert_msg(ranks[i].status == SPMV_OK, "%s", ranks[i].error);
    ck_assert((strcmp(ranks[i].origin, "built-in") == 0) == (i == 1));
  }
}
END_TEST

START_TEST(an_error_on_one_rank_is_an_error_on_all) {
  static const struct {
    struct rank odd;
    spmv_status status;
    const char *words;
  } cases[] = {
      {{"no-such-file.mtx", ""}, SPMV_ERROR_ARGUMENT, "on rank 2, the matrix is NULL"},
      {{"gen:mesh:99", "colour=red"}, SPMV_ERROR_ARGUMENT, "on rank 2, there is no option"},
      {{"gen:rmat:15", "strategy=ell"},
       SPMV_ERROR_UNSUPPORTED,
       "on rank 2, \"strategy=ell\" cannot"},
      {{"gen:mesh:99", "tune=online"}, SPMV_ERROR_ARGUMENT, "must be the same on every rank"}};
  struct rank ranks[] = {{"gen:mesh:99", ""}, {"", ""}, cases[_i].odd, cases[_i].odd};
  play_all(ranks, COUNT_OF(ranks));
  for (int i = 0; i < COUNT_OF(ranks); i++) {
    ck_assert_int_eq(ranks[i].status, cases[_i].status);
    assert_contains(ranks[i].error, cases[_i].words);
  }
}
END_TEST

START_TEST(ranks_without_a_compiler_fall_back_together) {
  start_afresh();
  setenv("SPMV_JIT_CLANG", "/no/such/clang", 1);
  const char *options = _i ? "tune=measure jit=required" : "tune=measure strategy=sliced";
  struct rank ranks[] = {{"gen:mesh:900", options}, {"gen:mesh:900", options}};
  play_all(ranks, COUNT_OF(ranks));
  for (int i = 0; i < COUNT_OF(ranks); i++) {
    ck_assert_int_eq(ranks[i].status, _i ? SPMV_ERROR_COMPILER : SPMV_OK);
    ck_assert_str_eq(ranks[i].origin, _i ? "" : "prebuilt");
  }
}
END_TEST

START_TEST(a_second_run_needs_no_experiments) {
  start_afresh();
  struct rank ranks[] = {{"gen:mesh:900", "tune=measure strategy=sliced"},
                         {"gen:mesh:1000", "tune=measure strategy=sliced"}};
  play_all(ranks, COUNT_OF(ranks));
  struct rank leader = ranks[0];
  ck_assert_int_gt(leader.rounds, 0);
  /* Scattered timings are not remembered, so a busy machine may need more runs. */
  for (int run = 0; run < 30 && ranks[0].rounds > 0; run++) {
    leader = ranks[0];
    play_all(ranks, COUNT_OF(ranks));
  }
  for (int i = 0; i < COUNT_OF(ranks); i++) {
    ck_assert_int_eq(ranks[i].rounds, 0);
    ck_assert_str_eq(ranks[i].recipe, leader.recipe);
  }
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, unlike_and_empty_blocks_keep_step, 0, 4);
  tcase_add_loop_test(tests, an_error_on_one_rank_is_an_error_on_all, 0, 4);
  tcase_add_loop_test(tests, ranks_without_a_compiler_fall_back_together, 0, 2);
  tcase_add_test(tests, a_second_run_needs_no_experiments);
  return NULL;
}
