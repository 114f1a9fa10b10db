/* Curves as SVG, over a logarithmic x axis that starts at 1 and a linear y axis that starts at 0.
 */
#ifndef SPMV_BENCH_LINE_CHART_H
#define SPMV_BENCH_LINE_CHART_H

#include <stdbool.h>

struct chart_line {
  const char *name, *colour;
  const double *y;
  bool dashed;
};

/* The texts go into the file as they are, so they must hold no markup. */
struct line_chart {
  const char *title, *x_label, *footnotes[2];
  const double *x; /* ascending */
  int points;
  const struct chart_line *series;
  int series_count;
};

void write_line_chart(const struct line_chart *chart, const char *path);

#endif
