/* The governor's rules, on made-up timings. */
#include "base/threads/governor.h"
#include "base/threads/parallel.h"
#include "tests/support/harness.h"

#include <omp.h>

/* A machine is the time that one run takes on each number of threads. */
typedef double machine(int threads, int64_t run);

static const double alone = 100e-6;

static double idle(int threads, int64_t run) {
  const double interruption = run % 5000 == 4999 ? 4e-3 : 0;
  return alone / threads + 5e-6 + interruption;
}

/* There is one free core, and now and then a worker loses it in the middle of its share. */
static double crowded(int threads, int64_t run) {
  return threads == 1 ? alone : run % 10 ? alone + 5e-6 : 3e-3;
}

/* There are four free cores. */
static double half_free(int threads, int64_t run) {
  return threads <= 4 ? alone / threads + 5e-6 : crowded(threads, run);
}

/* Returns the mean time of a run. */
static double simulate(struct governor *governor, machine *seconds_on, int most, int64_t runs) {
  double total = 0;
  for (int64_t run = 0; run < runs; run++) {
    const int threads = governed_threads(governor, most);
    const double seconds = seconds_on(threads, run);
    if (threads > 1)
      governor_note_shared_run(governor, seconds, run % 97 ? alone : 50 * alone);
    else
      governor_note_lone_run(governor);
    total += seconds;
  }
  return total / (double)runs;
}

START_TEST(threads_that_pay_are_kept_through_interruptions) {
  struct governor governor = {0};
  ck_assert_double_lt(simulate(&governor, idle, 8, 50000), 1.1 * idle(8, 0));
}
END_TEST

START_TEST(threads_that_do_not_pay_cost_little_and_come_back_when_they_do) {
  struct governor governor = {0};
  ck_assert_double_lt(simulate(&governor, crowded, 2 << _i, 50000), 1.05 * alone);
  simulate(&governor, idle, 2 << _i, 30000);
  ck_assert_int_eq(governed_threads(&governor, 2 << _i), 2 << _i);
}
END_TEST

START_TEST(as_many_threads_are_kept_as_have_cores) {
  struct governor governor = {0};
  ck_assert_double_lt(simulate(&governor, half_free, 16, 100000), 1.2 * half_free(4, 0));
}
END_TEST

START_TEST(a_limit_set_by_the_host_holds_unless_threads_were_asked_for) {
  omp_set_num_threads(3);
  ck_assert_int_eq(governed_threads(&(struct governor){.follows_host = true}, 8), 3);
  spmv_set_thread_limit(2);
  ck_assert_int_eq(governed_threads(&(struct governor){.follows_host = true}, 8), 2);
  ck_assert_int_eq(governed_threads(&(struct governor){0}, 8), 8);
  spmv_set_thread_limit(0);
  ck_assert_int_eq(governed_threads(&(struct governor){.follows_host = true}, 8), 3);
}
END_TEST

static void note_region(void *in_region, int64_t index, int thread) {
  (void)thread;
  ((bool *)in_region)[index] = omp_in_parallel();
}

/* The variable is read once, so this program is run both with it and without it. */
START_TEST(the_hosts_team_is_used_only_when_asked_for) {
  bool in_region[8];
  omp_set_num_threads(2);
  parallel_for(COUNT_OF(in_region), spmv_thread_limit(), note_region, in_region);
  for (int n = 0; n < COUNT_OF(in_region); n++)
    ck_assert_int_eq(in_region[n], getenv("SPMV_JIT_THREADS") != NULL);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, threads_that_pay_are_kept_through_interruptions);
  tcase_add_loop_test(tests, threads_that_do_not_pay_cost_little_and_come_back_when_they_do, 0, 4);
  tcase_add_test(tests, as_many_threads_are_kept_as_have_cores);
  tcase_add_test(tests, a_limit_set_by_the_host_holds_unless_threads_were_asked_for);
  tcase_add_test(tests, the_hosts_team_is_used_only_when_asked_for);
  return NULL;
}
