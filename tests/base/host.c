/* The library never ends, hangs or traps the program that it is part of. */
#include "files/generate.h"
#include "tests/support/combinations.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

/* A five-point stencil over a square with a halo. No entry uses the halo's four corners. */
static spmv_matrix *stencil_with_halo(int64_t side) {
  struct test_matrix sample = {"halo", side * side, side * side};
  for (int64_t j = 1; j < side - 1; j++)
    for (int64_t row = j * side + 1; row < (j + 1) * side - 1; row++) {
      const int64_t offsets[] = {-side, -1, 0, 1, side};
      for (int p = 0; p < COUNT_OF(offsets); p++)
        test_matrix_add(&sample, row, row + offsets[p]);
    }
  test_matrix_fill(&sample, ANY_VALUES);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  test_matrix_free(&sample);
  return A;
}

static const char *const padded_formats[] = {"strategy=stencil", "strategy=runs",
                                             "strategy=bsr block=2x2"};

START_TEST(padding_does_not_trap_on_elements_that_no_entry_uses) {
  const int64_t side = 202, rows = side * side;
  spmv_matrix *A = stencil_with_halo(side);
  double *x = calloc(2 * (size_t)rows, sizeof *x), *y = x + rows;
  ck_assert_ptr_nonnull(x);
  for (int64_t i = 0; i < rows; i++)
    x[i] = 1;
  x[0] = x[side - 1] = x[rows - side] = x[rows - 1] = __builtin_nans("");
  feenableexcept(TRAPS);
  spmv_plan *plan = plan_for(A, text("%s threads=2", padded_formats[_i]));
  for (int call = 0; call < 50; call++)
    assert_ok(spmv_apply(plan, 1, x, 0, y));
  ck_assert_int_eq(fedisableexcept(TRAPS), TRAPS);
  int64_t row = 0;
  ck_assert(worst_error(A, &(struct claim){{1}, {0}, x, NULL, y, 1, 1}, &row) <= 1);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  free(x);
}
END_TEST

START_TEST(planning_does_not_trap_on_any_values) {
  static const char *const options[] = {"strategy=sliced", "strategy=csr tune=measure"};
  struct test_matrix sample = stencil_matrix(1);
  test_matrix_fill(&sample, SOME_NOT_FINITE);
  sample.terms[0].value[0] = NAN;
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  feenableexcept(TRAPS);
  spmv_plan *plan = plan_for(A, options[_i]);
  assert_ok(spmv_update_values(plan, A->values));
  assert_made(spmv_plan_info(plan, "fingerprint"));
  ck_assert_int_eq(fedisableexcept(TRAPS), TRAPS);
  check_products(plan, A, "planned with traps on");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

/* Threads that were started under one rounding mode must follow the caller to another. */
START_TEST(every_thread_rounds_as_the_caller_does) {
  spmv_matrix *A = matrix_load("gen:mesh:20000");
  spmv_plan *alone = checked_plan("gen:mesh:20000", "jit=off threads=1"),
            *shared = checked_plan("gen:mesh:20000", "jit=off threads=2");
  const size_t rows = (size_t)A->rows;
  double *x = calloc(3 * rows, sizeof *x);
  ck_assert_ptr_nonnull(x);
  for (size_t i = 0; i < rows; i++)
    x[i] = 1 / (3 + (double)i);
  fesetround(FE_UPWARD);
  assert_ok(spmv_apply(alone, 1, x, 0, x + rows));
  for (int call = 0; call < 200; call++) {
    assert_ok(spmv_apply(shared, 1, x, 0, x + 2 * rows));
    ck_assert(memcmp((char *)(x + rows), (char *)(x + 2 * rows), rows * sizeof *x) == 0);
  }
  spmv_plan_free(alone);
  spmv_plan_free(shared);
  spmv_matrix_free(A);
  free(x);
}
END_TEST

static atomic_bool stop;

static void use_plan(spmv_plan *plan) {
  double x[2] = {1, 1}, y[2];
  if (!spmv_plan_info(plan, "tuning") ||
      spmv_apply_many(plan, SPMV_ROW_MAJOR, 2, 1, x, 2, 0, y, 2) || y[1] != 3)
    abort();
}

static void *keep_using(void *plan) {
  while (!stop)
    use_plan(plan);
  return NULL;
}

START_TEST(a_child_forked_while_other_threads_use_a_plan_can_use_it_too) {
  spmv_matrix *A = spmv_matrix_csr(1, 1, (int[]){0, 1}, (int[]){0}, (double[]){3}, SPMV_COPY);
  spmv_plan *plan = spmv_jit_compile_with(A, _i ? "tune=online strategy=csr" : "");
  pthread_t users[2];
  for (int i = 0; i < COUNT_OF(users); i++)
    ck_assert(pthread_create(&users[i], NULL, keep_using, plan) == 0);
  for (int i = 0, status = 0; i < 20; i++) {
    usleep(500);
    pid_t child = fork();
    if (child == 0) {
      signal(SIGALRM, SIG_DFL);
      alarm(10);
      use_plan(plan);
      spmv_plan_free(plan);
      _exit(0);
    }
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
  }
  stop = true;
  for (int i = 0; i < COUNT_OF(users); i++)
    pthread_join(users[i], NULL);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* OpenMP's threads do not survive a fork, and the library was not there to see it happen. */
START_TEST(a_forked_child_of_an_openmp_program_may_load_the_library) {
  start_afresh();
  shell(0,
        "cc -fopenmp -I" SPMV_JIT_SOURCE "/include " SPMV_JIT_SOURCE
        "/tests/programs/load_after_fork.c -ldl -o host && OMP_NUM_THREADS=2 timeout 20 "
        "./host \"$(dirname \"$(command -v spmv-jit)\")/../" SPMV_JIT_LIBDIR "/libspmv_jit.so\"");
}
END_TEST

/* Runs tests/programs/threads.c, built with these flags. */
static const char *run_host(const char *flags, const char *variables, const char *arguments) {
  start_afresh();
  return shell(
      0,
      "lib=\"$(dirname \"$(command -v spmv-jit)\")/../" SPMV_JIT_LIBDIR "\"; cc -fopenmp %s "
      "-I" SPMV_JIT_SOURCE "/include " SPMV_JIT_SOURCE "/tests/programs/threads.c "
      "-L\"$lib\" -Wl,-rpath,\"$lib\" -lspmv_jit -o host && %s timeout -s KILL 20 ./host %s",
      flags, variables, arguments);
}

START_TEST(no_openmp_team_is_started_that_the_host_did_not_have) {
  run_host("", _i ? "OMP_NUM_THREADS=2 OMP_PROC_BIND=true" : "OMP_NUM_THREADS=2", "fork");
}
END_TEST

START_TEST(workers_run_beside_any_thread_local_storage) {
  static const int bytes[] = {512000, 600000, 20000000};
  assert_contains(run_host(text("-DOWN_BYTES=%d", bytes[_i]), "", "multiply threads=2"),
                  "the plan has 2, and the process 2");
}
END_TEST

START_TEST(the_process_ends_with_the_last_thread_of_its_own) {
  assert_contains(run_host("", "", "exit threads=2"), "the process 2");
}
END_TEST

/* Merely loading an OpenMP runtime would bind the host's thread to one core. */
START_TEST(the_library_brings_no_openmp_and_has_all_the_cores_of_one_that_binds) {
  ck_assert(!strstr(shell(0, "ldd \"$(command -v spmv-jit)\""), "omp.so"));
  if (spmv_thread_limit() < 2)
    return (void)puts("Binding is skipped: there is only one core");
  ck_assert(!strstr(run_host("", "OMP_PROC_BIND=true", "multiply"), "the plan has 1,"));
}
END_TEST

/* The limits apply to the tool alone, whose report goes down a pipe. */
static const char *const limits[][3] = {
    {"ulimit -v 1500000", "gen:stencil27:64 --threads 1024 --jit off", "yes"},
    {"ulimit -f 0", "gen:laplace2d:40 --jit required --cache off", "compiled"},
    {"ulimit -f 0", "gen:laplace2d:40 --jit required", "File too large"},
    {"spmv-jit cache warm gen:laplace2d:40 --strategy csr; ulimit -v 100000",
     "gen:laplace2d:40 --strategy csr --threads 1", "not enough memory"}};

START_TEST(a_product_is_right_under_resource_limits) {
  start_afresh();
  const char *report = shell(0, "%s; spmv-jit run %s", limits[_i][0], limits[_i][1]);
  assert_contains(report, limits[_i][2]);
  ck_assert(!strstr(report, "llvm-dev"));
}
END_TEST

/* Somewhere in this range there is room to load LLVM, but not for it to work. */
START_TEST(no_limit_on_address_space_lets_the_linker_end_the_process) {
  start_afresh();
  shell(0, "run='spmv-jit run gen:laplace2d:20 --strategy csr --threads 1 --calls 1'; $run; "
           "low=50000; high=1000000; while [ $((high - low)) -gt 50 ]; do "
           "limit=$(((low + high) / 2)); report=$(ulimit -v $limit; $run) || exit; "
           "case $report in *built-in*reason*memory*) low=$limit;; *built-in*reason*) exit 3;; "
           "*) high=$limit;; esac; done");
}
END_TEST

START_TEST(a_thread_that_cannot_be_started_is_no_error) {
  enum { NOBODY = 65534 }; /* the limit does not bind root */
  ck_assert(geteuid() != 0 || setuid(NOBODY) == 0);
  ck_assert(setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1}) == 0);
  spmv_plan_free(checked_plan("gen:stencil27:24", "threads=4 cache=off"));
  spmv_plan_free(checked_plan("gen:stencil27:24", "threads=4 cache=off tune=online"));
}
END_TEST

START_TEST(a_lack_of_descriptors_is_not_blamed_on_llvm_or_the_cache) {
  start_afresh();
  shell(0, "spmv-jit cache warm gen:laplace2d:40 --strategy sliced --reproducible yes");
  spmv_matrix *A = matrix_load("gen:laplace2d:40");
  struct rlimit before;
  ck_assert(getrlimit(RLIMIT_NOFILE, &before) == 0);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
  spmv_plan *plan = spmv_jit_compile_with(A, "strategy=sliced reproducible=yes");
  setrlimit(RLIMIT_NOFILE, &before);
  check_products(plan, A, "with no descriptors");
  const char *reason = spmv_plan_info(plan, "reason");
  assert_contains(reason, "Too many open files");
  ck_assert_msg(!strstr(reason, "damaged") && !strstr(reason, "llvm-dev"), "%s", reason);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

static int64_t peak_kilobytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

START_TEST(the_memory_of_planning_follows_the_entries_and_not_the_columns) {
  static const char *const options[] = {"strategy=sliced columns=hot-first",
                                        "strategy=bsr block=2x2"};
  struct test_matrix sample = {"wide", 20000, 1 << 27};
  for (int64_t k = 0; k < 10 * sample.rows; k++) {
    const int64_t column = (k / 4 * 2654435761 % sample.cols & ~1) + k % 2;
    test_matrix_add(&sample, k / 20 * 2 + k / 2 % 2, column);
  }
  test_matrix_fill(&sample, ANY_VALUES);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  spmv_plan_free(checked_plan("gen:laplace2d:9", "jit=required strategy=csr")); /* loads LLVM */
  const int64_t before = peak_kilobytes();
  spmv_plan *plan = plan_for(A, options[_i]);
  ck_assert_int_lt(peak_kilobytes() - before, 40000);
  check_products(plan, A, "a very wide matrix");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

static void *plan_and_multiply(void *unused) {
  spmv_plan_free(checked_plan("gen:stencil27:12", "jit=required"));
  return unused;
}

START_TEST(the_stack_that_the_manual_asks_for_is_enough) {
  pthread_attr_t small;
  pthread_t thread;
  start_afresh();
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  ck_assert(pthread_create(&thread, &small, plan_and_multiply, NULL) == 0);
  pthread_join(thread, NULL);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, padding_does_not_trap_on_elements_that_no_entry_uses, 0,
                      COUNT_OF(padded_formats));
  tcase_add_loop_test(tests, planning_does_not_trap_on_any_values, 0, 2);
  tcase_add_test(tests, every_thread_rounds_as_the_caller_does);
  tcase_add_loop_test(tests, a_child_forked_while_other_threads_use_a_plan_can_use_it_too, 0, 2);
  tcase_add_test(tests, a_forked_child_of_an_openmp_program_may_load_the_library);
  tcase_add_loop_test(tests, no_openmp_team_is_started_that_the_host_did_not_have, 0, 2);
  tcase_add_loop_test(tests, workers_run_beside_any_thread_local_storage, 0, 3);
  tcase_add_test(tests, the_process_ends_with_the_last_thread_of_its_own);
  tcase_add_test(tests, the_library_brings_no_openmp_and_has_all_the_cores_of_one_that_binds);
  tcase_add_loop_test(tests, a_product_is_right_under_resource_limits, 0, COUNT_OF(limits));
  tcase_add_test(tests, no_limit_on_address_space_lets_the_linker_end_the_process);
  tcase_add_test(tests, a_thread_that_cannot_be_started_is_no_error);
  tcase_add_test(tests, a_lack_of_descriptors_is_not_blamed_on_llvm_or_the_cache);
  tcase_add_loop_test(tests, the_memory_of_planning_follows_the_entries_and_not_the_columns, 0, 2);
  tcase_add_test(tests, the_stack_that_the_manual_asks_for_is_enough);
  return NULL;
}
