#include "cli/plot.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "matrix/walk.h"

#include <inttypes.h>

enum { MOST_CELLS = 128, SHADES = 4, PANE = 384, MARGIN = 48, TOP = 72 };

/* The pattern in a grid of cells, each with a shade: 0 if it is empty, and else 1 to SHADES by the
 * logarithm of its entries. */
struct grid {
  int height, width;
  uint8_t shade[MOST_CELLS][MOST_CELLS];
};

static void shade_cells(struct grid *grid, const spmv_matrix *A, int height, int width) {
  int64_t counts[MOST_CELLS][MOST_CELLS] = {{0}}, most = 1;
  grid->height = (int)smaller(height, A->rows);
  grid->width = (int)smaller(width, A->cols);
  for (struct walk w = walk_start(A); walk_next(&w);)
    most = larger(most, ++counts[w.row * grid->height / A->rows][w.column * grid->width / A->cols]);
  for (int i = 0; i < grid->height; i++)
    for (int j = 0; j < grid->width; j++)
      grid->shade[i][j] =
          (uint8_t)ceil(SHADES * log1p((double)counts[i][j]) / log1p((double)most) - 1e-9);
}

void report_pattern(json_t *report, const spmv_matrix *A) {
  struct grid grid;
  shade_cells(&grid, A, 16, 32);
  json_t *list = report_list(report, "pattern");
  for (int i = 0; i < grid.height; i++) {
    char line[MOST_CELLS + 3] = "|";
    for (int j = 0; j < grid.width; j++)
      line[1 + j] = " .:+#"[grid.shade[i][j]];
    line[1 + grid.width] = '|';
    json_t *row = report_row(list);
    report_count(row, "row", 1 + divide_up(i * A->rows, grid.height));
    report_text(row, "columns", line);
  }
}

static void draw_title(struct buffer *svg, const char *title) {
  buffer_print(svg, "<text x='%d' y='28' font-size='16' font-weight='bold'>", MARGIN);
  while (*title) {
    const struct character character = first_character(title);
    if (character.kind != CHARACTER_PRINTABLE)
      buffer_print(svg, character.kind == CHARACTER_INVALID ? "\xef\xbf\xbd" : "?");
    else if (strchr("<>&", *title))
      buffer_print(svg, "&#%d;", *title);
    else
      buffer_append(svg, title, (size_t)character.bytes);
    title += character.bytes;
  }
  buffer_print(svg, "</text>\n");
}

static void draw_pattern(struct buffer *svg, const spmv_matrix *A) {
  /* The picture has the proportions of the matrix, but no side is under an eighth of the other. */
  double side = (double)larger(1, larger(A->rows, A->cols));
  double height = fmax(0.125, (double)A->rows / side), width = fmax(0.125, (double)A->cols / side);
  struct grid grid;
  shade_cells(&grid, A, (int)(height * MOST_CELLS), (int)(width * MOST_CELLS));
  buffer_print(svg, "<text x='%d' y='%d'>%" PRId64 " x %" PRId64 ", %" PRId64 " entries</text>\n",
               MARGIN, TOP - 12, A->rows, A->cols, A->entries);
  buffer_print(svg, "<g transform='translate(%d %d) scale(%g %g)' shape-rendering='crispEdges'>\n",
               MARGIN, TOP, PANE * width / fmax(1, grid.width),
               PANE * height / fmax(1, grid.height));
  for (int shade = 1; shade <= SHADES; shade++) {
    buffer_print(svg, "<path fill='#1f4e8c' fill-opacity='%g' d='M0 0", (double)shade / SHADES);
    for (int i = 0; i < grid.height; i++)
      for (int j = 0; j < grid.width; j++)
        if (grid.shade[i][j] == shade)
          buffer_print(svg, "M%d %dh1v1h-1z", j, i);
    buffer_print(svg, "'/>\n");
  }
  buffer_print(svg,
               "</g>\n<rect x='%d' y='%d' width='%g' height='%g' fill='none' stroke='#888'/>\n",
               MARGIN, TOP, PANE * width, PANE * height);
}

static void draw_histogram(struct buffer *svg, const spmv_matrix *A,
                           const struct profile *profile) {
  enum { LEFT = 2 * MARGIN + PANE, AXIS = LEFT + 104, LONGEST_BAR = 220 };
  int bins = bit_length((uint64_t)A->longest) + 1, pitch = (int)smaller(24, PANE / bins);
  int64_t most = 1;
  for (int bin = 0; bin < bins; bin++)
    most = larger(most, profile->histogram[bin]);
  buffer_print(svg, "<text x='%d' y='%d'>Rows by their number of entries</text>\n", LEFT, TOP - 12);
  for (int bin = 0; bin < bins; bin++) {
    int top = TOP + bin * pitch, baseline = top + pitch / 2 + 3;
    int length = (int)divide_up(LONGEST_BAR * profile->histogram[bin], most);
    buffer_print(svg, "<text x='%d' y='%d' text-anchor='end'>%" PRId64, AXIS - 8, baseline,
                 bin_floor(bin));
    if (bin > 1)
      buffer_print(svg, " to %" PRId64, bin_floor(bin + 1) - 1);
    buffer_print(svg, "</text><rect x='%d' y='%d' width='%d' height='%d' fill='#1f4e8c'/>", AXIS,
                 top, length, pitch - 3);
    buffer_print(svg, "<text x='%d' y='%d'>%" PRId64 "</text>\n", AXIS + length + 6, baseline,
                 profile->histogram[bin]);
  }
}

spmv_status write_plot(const char *path, const char *title, const spmv_matrix *A,
                       const struct profile *profile) {
  struct buffer svg = {0};
  buffer_print(&svg,
               "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
               "font-family='sans-serif' font-size='12'>\n"
               "<rect width='100%%' height='100%%' fill='white'/>\n",
               3 * MARGIN + 2 * PANE, TOP + PANE + MARGIN / 2);
  draw_title(&svg, title);
  draw_pattern(&svg, A);
  draw_histogram(&svg, A, profile);
  buffer_print(&svg, "</svg>\n");
  spmv_status status = buffer_status(&svg);
  if (!status)
    status = write_file(path, svg.data, svg.size);
  buffer_free(&svg);
  return status;
}
