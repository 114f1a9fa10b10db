/* Runs the tool, and reads values from its JSON report. */
#ifndef SPMV_TESTS_REPORTS_H
#define SPMV_TESTS_REPORTS_H

#include "tests/support/harness.h"

/* Runs "spmv-jit ARGUMENTS --json", which must end with this status and print one object. */
void run_for_report(int status, const char *arguments);

/* These return a value of the latest report, by a path such as "candidates.0.strategy". For a list,
 * reported_number gives its length. */
const char *reported_text(const char *path);
double reported_number(const char *path);

#endif
