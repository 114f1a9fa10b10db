#include "bench/line_chart.h"

#include "base/buffer.h"
#include "base/output.h"
#include "bench/race.h"

#include <math.h>

enum { LEFT = 48, RIGHT = 690, TOP = 70, BOTTOM = 350, LEGEND_PITCH = 160, LINE_HEIGHT = 16 };

/* The values at the far end of each axis. */
struct ranges {
  double x, y;
};

static double across(struct ranges ranges, double x) {
  return LEFT + (RIGHT - LEFT) * log(x) / log(ranges.x);
}

static double down(struct ranges ranges, double y) {
  return BOTTOM - (BOTTOM - TOP) * y / ranges.y;
}

static struct ranges draw_axes(struct buffer *svg, const struct line_chart *chart) {
  double most = 1;
  for (int s = 0; s < chart->series_count; s++)
    for (int i = 0; i < chart->points; i++)
      most = fmax(most, chart->series[s].y[i]);
  const double step = most <= 4 ? 0.5 : ceil(most / 8);
  const int steps = (int)ceil(most / step);
  const struct ranges ranges = {chart->x[chart->points - 1], steps * step};
  for (int i = 0; i <= steps; i++)
    buffer_print(svg,
                 "<path d='M%d %.1fH%d' stroke='#dddddd'/>"
                 "<text x='%d' y='%.1f' text-anchor='end'>%g</text>\n",
                 LEFT, down(ranges, i * step), RIGHT, LEFT - 8, down(ranges, i * step) + 4,
                 i * step);
  for (int x = 1; x <= ranges.x; x *= 10)
    buffer_print(svg,
                 "<path d='M%.1f %dV%d' stroke='#dddddd'/>"
                 "<text x='%.1f' y='%d' text-anchor='middle'>%d</text>\n",
                 across(ranges, x), TOP, BOTTOM, across(ranges, x), BOTTOM + LINE_HEIGHT, x);
  buffer_print(svg, "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n", (LEFT + RIGHT) / 2,
               BOTTOM + 2 * LINE_HEIGHT + 2, chart->x_label);
  return ranges;
}

/* One path holds both the curve and its sample in the legend. */
static void draw_series(struct buffer *svg, const struct line_chart *chart, struct ranges ranges,
                        int index) {
  const struct chart_line *series = &chart->series[index];
  const int legend = LEFT + LEGEND_PITCH * index;
  buffer_print(svg, "<text x='%d' y='%d'>%s</text><path fill='none' stroke='%s' %s d='M%d %dh24",
               legend + 30, TOP - 18, series->name, series->colour,
               series->dashed ? "stroke-dasharray='4 3'" : "stroke-width='2.5'", legend, TOP - 22);
  for (int i = 0; i < chart->points; i++)
    buffer_print(svg, "%c%.1f %.1f", i ? 'L' : 'M', across(ranges, chart->x[i]),
                 down(ranges, series->y[i]));
  buffer_print(svg, "'/>\n");
}

void write_line_chart(const struct line_chart *chart, const char *path) {
  struct buffer svg = {0};
  buffer_print(&svg,
               "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
               "font-family='sans-serif' font-size='11'>\n"
               "<rect width='100%%' height='100%%' fill='white'/>\n"
               "<text x='12' y='22' font-size='14' font-weight='bold'>%s</text>\n",
               RIGHT + 30, BOTTOM + 6 * LINE_HEIGHT, chart->title);
  const struct ranges ranges = draw_axes(&svg, chart);
  for (int s = chart->series_count - 1; s >= 0; s--)
    draw_series(&svg, chart, ranges, s);
  for (int i = 0; i < COUNT_OF(chart->footnotes); i++)
    buffer_print(&svg, "<text x='12' y='%d' fill='#555555'>%s</text>\n",
                 BOTTOM + (4 + i) * LINE_HEIGHT, chart->footnotes[i]);
  buffer_print(&svg, "</svg>\n");
  require(!buffer_status(&svg) && !write_file(path, svg.data, svg.size));
  buffer_free(&svg);
}
