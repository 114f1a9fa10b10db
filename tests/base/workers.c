/* The library's worker threads really do their share of a product, and each row is done once. This
 * also runs under ThreadSanitizer, which can see into the built-in kernel but not a compiled one.
 */
#include "base/threads/pool.h"
#include "base/threads/threads.h"
#include "tests/support/products.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* The first row is long enough to be cut into fragments. */
enum {
  HEIGHT = 20000,
  ROW_LENGTH = 4,
  LONG_ROW = HEIGHT,
  ENTRIES = LONG_ROW + ROW_LENGTH * (HEIGHT - 1)
};

static int32_t offsets[HEIGHT + 1], columns[ENTRIES];
static double values[ENTRIES], x[HEIGHT], product[HEIGHT];

/* Every number is a small integer, so the product is exact in any order of summing. */
static spmv_plan *make_plan(const char *options) {
  memset(product, 0, sizeof product);
  for (int row = 0; row < HEIGHT; row++)
    x[row] = 1 + row % 5;
  for (int row = 0, k = 0; row < HEIGHT; offsets[++row] = k)
    for (int i = 0; i < (row ? ROW_LENGTH : LONG_ROW); i++, k++) {
      columns[k] = row ? (row + 97 * i * i) % HEIGHT : i;
      values[k] = 1 + k % 11;
      product[row] += values[k] * x[columns[k]];
    }
  spmv_matrix *A = spmv_matrix_csr(HEIGHT, HEIGHT, offsets, columns, values, 0);
  spmv_plan *plan = spmv_jit_compile_with(A, options);
  assert_made(plan);
  spmv_matrix_free(A);
  return plan;
}

static const char *const requests[] = {"jit=off threads=2", "jit=off threads=5",
                                       "jit=required threads=2 strategy=sliced columns=hot-first"};

static pthread_t caller;
static atomic_bool worker_has_written;
static struct guarded y;

static void protect_y(int access) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  mprotect(y.mapping + page, y.mapped - 2 * page, access);
}

/* The first write to y comes here. If it is the caller's, the caller waits for a worker to come
 * too, so the test does not depend on how soon one is scheduled. */
static void note_writer(int number) {
  enum { MOST_MILLISECONDS = 20000 };
  (void)number;
  if (!pthread_equal(pthread_self(), caller))
    worker_has_written = true;
  for (int waited = 0; !worker_has_written && waited < MOST_MILLISECONDS; waited++)
    usleep(1000);
  protect_y(PROT_READ | PROT_WRITE);
}

START_TEST(a_worker_takes_over_while_the_caller_is_held_up) {
  spmv_plan *plan = make_plan(requests[_i]);
  y = guarded_vector(HEIGHT, 0, false, &(uint64_t){1});
  double *result = (double *)y.data;
  caller = pthread_self();
  worker_has_written = false;
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = note_writer}, NULL);
  protect_y(PROT_READ);
  assert_ok(spmv_apply(plan, 1, x, 0, result));
  signal(SIGSEGV, SIG_DFL);
  ck_assert(worker_has_written);
  for (int row = 0; row < HEIGHT; row++)
    if (result[row] != product[row])
      ck_abort_msg("row %d is %g, not %g", row, result[row], product[row]);
  guarded_free(&y);
  spmv_plan_free(plan);
}
END_TEST

/* Each call adds to y, so a part that two threads claim, or that none does, leaves its mark. */
START_TEST(each_row_is_added_once_in_each_of_many_calls) {
  enum { CALLS = 500 };
  double sum[HEIGHT] = {0};
  spmv_plan *plan = make_plan(requests[_i]);
  for (int call = 0; call < CALLS; call++)
    assert_ok(spmv_apply(plan, 1, x, 1, sum));
  for (int row = 0; row < HEIGHT; row++)
    if (sum[row] != CALLS * product[row])
      ck_abort_msg("row %d was added %g times, not %d", row, sum[row] / product[row], CALLS);
  spmv_plan_free(plan);
}
END_TEST

/* A worker that sleeps in its task gets no processor time, just as if it had lost its core. */
struct stall {
  atomic_bool has_begun;
  cpu_set_t before, after;
};

static void stall_the_worker(void *context, int seat) {
  struct stall *stall = context;
  if (seat == 0) {
    while (!stall->has_begun)
      sched_yield();
    return;
  }
  sched_getaffinity(0, sizeof stall->before, &stall->before);
  stall->has_begun = true;
  usleep(10000);
  sched_getaffinity(0, sizeof stall->after, &stall->after);
}

static void *spin(void *stop) {
  while (!*(atomic_bool *)stop)
    continue;
  return NULL;
}

static int count_loans(int rounds, int wanted) {
  int loans = 0;
  for (int round = 0; round < rounds && loans < wanted; round++) {
    struct stall stall = {0};
    pool_run(stall_the_worker, &stall, 2);
    loans += CPU_COUNT(&stall.after) == 1 && !CPU_EQUAL(&stall.before, &stall.after);
  }
  return loans;
}

/* On a busy machine the caller may itself be held up, and so miss some of the stalls. */
START_TEST(a_stalled_worker_is_lent_its_callers_core_only_beside_busy_threads) {
  const cpu_set_t cores = usable_cores();
  if (CPU_COUNT(&cores) == 1)
    return;
  ck_assert_int_eq(count_loans(6, 1), 0);
  atomic_bool stop = false;
  pthread_t spinners[3];
  for (int i = 0; i < COUNT_OF(spinners); i++)
    ck_assert(pthread_create(&spinners[i], NULL, spin, &stop) == 0);
  const int loans = count_loans(1000, 3);
  stop = true;
  for (int i = 0; i < COUNT_OF(spinners); i++)
    pthread_join(spinners[i], NULL);
  ck_assert_int_eq(loans, 3);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, a_stalled_worker_is_lent_its_callers_core_only_beside_busy_threads);
  tcase_add_loop_test(tests, a_worker_takes_over_while_the_caller_is_held_up, 0,
                      COUNT_OF(requests));
  tcase_add_loop_test(tests, each_row_is_added_once_in_each_of_many_calls, 0, COUNT_OF(requests));
  return NULL;
}
