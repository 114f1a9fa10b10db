/* What every test program shares. Each runs in a scratch folder with a cache of its own, and each
 * test in a process of its own. */
#ifndef SPMV_TESTS_HARNESS_H
#define SPMV_TESTS_HARNESS_H

#include "base/common.h"
#include "spmv_jit.h"

#include <check.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each program defines this, and adds its everyday tests to `tests`. It returns NULL, or else the
 * reason why the whole program is skipped. */
const char *add_tests(TCase *tests);

/* Where add_tests puts the tests that only `./dev test --all` runs. A program runs both kinds,
 * unless CK_RUN_CASE is "everyday" or "slow". */
TCase *slow_tests(void);

/* These add a loop test for each index below `count`. A sample of the indices go to `tests`,
 * and the others are slow tests. The sample is given by a function, or is 0, n, 2n and so on. */
void add_sampled_loop(TCase *tests, const TTest *test, int count, bool (*is_everyday)(int index));
void add_loop_sampling_every(TCase *tests, int n, const TTest *test, int count);

/* A path in the folder of public matrices, or NULL if SPMV_JIT_TEST_DATA is unset. */
const char *test_data(const char *name);

/* Formats a string as printf does. The result lasts until this thread has called it 16 more times.
 */
const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

void save_text(const char *path, const char *contents);

/* Gives this test an empty cache, in the folder "cache" of a new working folder. */
void start_afresh(void);

/* Runs a shell command with the built programs on the PATH, and requires the exit status. Returns
 * its output and errors, which last until the next call. */
const char *shell(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Options that leave a solver nothing to choose. Later words override them. */
#define PLAINLY "method=bicgstab preconditioner=none "

#define assert_ok(call) ck_assert_msg((call) == SPMV_OK, "%s: %s", #call, spmv_last_error())
#define assert_made(pointer) ck_assert_msg((pointer) != NULL, "%s: %s", #pointer, spmv_last_error())
#define assert_contains(whole, part) check_contains(whole, part, __FILE__, __LINE__)

/* Requires that `failed` is true, and that the last error has this status and contains these words.
 */
#define assert_refused(failed, status, words)                                                      \
  do {                                                                                             \
    ck_assert_msg(failed, "accepted: %s", #failed);                                                \
    assert_contains(spmv_last_error(), words);                                                     \
    ck_assert_int_eq(spmv_last_status(), status);                                                  \
  } while (0)

void check_contains(const char *whole, const char *part, const char *file, int line);

/* The larger of two errors. Unlike fmax, it keeps a NaN. */
static inline double worse(double a, double b) { return isnan(a) || a > b ? a : b; }

#endif
