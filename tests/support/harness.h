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

/* Defined by each program. One that returns a reason is reported as skipped. */
const char *add_tests(TCase *tests);

/* A path in the folder of public matrices, or NULL if SPMV_JIT_TEST_DATA is unset. */
const char *test_data(const char *name);

/* printf into a string that lasts until the sixteenth call after. */
const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

void save_text(const char *path, const char *contents);

/* Gives this test an empty cache, in the folder "cache" of a new working folder. */
void start_afresh(void);

/* Runs a shell command with the built programs on the PATH, and requires the exit status. Returns
 * its output and errors, which last until the next call. */
const char *shell(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define assert_ok(call) ck_assert_msg((call) == SPMV_OK, "%s: %s", #call, spmv_last_error())
#define assert_made(pointer) ck_assert_msg((pointer) != NULL, "%s: %s", #pointer, spmv_last_error())
#define assert_contains(whole, part) check_contains(whole, part, __FILE__, __LINE__)

/* The call gives NULL or a failing status, and the error is of this kind and says these words. */
#define assert_refused(failed, status, words)                                                      \
  do {                                                                                             \
    ck_assert_msg(failed, "accepted: %s", #failed);                                                \
    assert_contains(spmv_last_error(), words);                                                     \
    ck_assert_int_eq(spmv_last_status(), status);                                                  \
  } while (0)

void check_contains(const char *whole, const char *part, const char *file, int line);

#endif
