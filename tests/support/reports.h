/* Reading the tool's JSON. */
#ifndef SPMV_TESTS_REPORTS_H
#define SPMV_TESTS_REPORTS_H

#include "tests/support/harness.h"

/* Runs "spmv-jit ARGUMENTS --json", which must end with this status and print one object. */
void run_for_report(int status, const char *arguments);

/* A value of that report, by a path such as "candidates.0.strategy". The length of a list is its
 * number. */
const char *reported_text(const char *path);
double reported_number(const char *path);

#endif
