/* A command's findings are one JSON object. The same object is laid out as text for people, so the
 * two forms cannot drift apart. */
#ifndef SPMV_CLI_REPORT_H
#define SPMV_CLI_REPORT_H

#include "base/options.h"
#include "matrix/matrix.h"

#include <jansson.h>

/* Returns an empty report, which the caller releases with json_decref. The report owns all that is
 * added to it. If memory runs out while it grows, the tool says so and exits. */
json_t *report_create(void);

/* Bytes that are not UTF-8 become U+FFFD, and a number that is not finite becomes null. */
void report_text(json_t *report, const char *key, const char *text);
void report_count(json_t *report, const char *key, int64_t count);
void report_number(json_t *report, const char *key, double number);
void report_truth(json_t *report, const char *key, bool truth);

/* Adds a string that spmv_plan_info or spmv_solver_info returned, as a number if it is one. */
void report_answer(json_t *report, const char *key, const char *answer);

/* A list is printed as a table, so all of its rows must have the same keys. */
json_t *report_list(json_t *report, const char *key);
json_t *report_row(json_t *list);

/* These add a matrix's name, shape and type; a recipe as option words; and all that spmv_plan_info
 * knows except the source. */
void report_matrix(json_t *report, const char *name, const spmv_matrix *A);
void report_recipe(json_t *report, const struct recipe *recipe);
void report_plan(json_t *report, const spmv_plan *plan);

/* An empty report prints nothing. */
void print_report(json_t *report, bool json);

/* Prints '?' for each character that is not printable, so that a name cannot steer a terminal. */
void print_safely(FILE *file, const char *text);

#endif
