/* A command's findings are one JSON object. The same object is laid out as text for people, so the
 * two forms cannot drift apart. */
#ifndef SPMV_CLI_REPORT_H
#define SPMV_CLI_REPORT_H

#include "base/options.h"
#include "matrix/matrix.h"

#include <jansson.h>

/* Bytes that are not UTF-8 become U+FFFD, and a number that is not finite becomes null. */
json_t *text_value(const char *text);
void report_text(json_t *report, const char *key, const char *text);
void report_count(json_t *report, const char *key, int64_t count);
void report_number(json_t *report, const char *key, double number);
void report_truth(json_t *report, const char *key, bool truth);

/* An answer of the library's, as a number if it is one. */
void report_answer(json_t *report, const char *key, const char *answer);

/* A list is printed as a table, of objects that have the same keys. */
json_t *report_list(json_t *report, const char *key);
json_t *report_row(json_t *list);

/* A matrix's name, shape and type; and what spmv_plan_info knows, but for the source. */
void report_matrix(json_t *report, const char *name, const spmv_matrix *A);
void report_recipe(json_t *report, const struct recipe *recipe);
void report_plan(json_t *report, const spmv_plan *plan);

/* An empty report prints nothing. */
void print_report(json_t *report, bool json);

/* With '?' for control characters, so that a file's name cannot steer the terminal. */
void print_safely(FILE *file, const char *text);

#endif
