/* Pictures of a matrix. */
#ifndef SPMV_CLI_PLOT_H
#define SPMV_CLI_PLOT_H

#include "cli/report.h"
#include "matrix/profile.h"

/* Draws the pattern and the histogram of row lengths as SVG. The file's size does not grow with the
 * matrix. */
spmv_status write_plot(const char *path, const char *title, const spmv_matrix *A,
                       const struct profile *profile);

/* Adds the pattern to a report, drawn in characters for a terminal. */
void report_pattern(json_t *report, const spmv_matrix *A);

#endif
