/* The parts of the banded LU that both devices share: its storage, its panels and its main loop. */
#include "solvers/direct/band.h"

#include "base/clock.h"
#include "base/memory.h"

#include <inttypes.h>

/* Often enough for Ctrl-C to feel prompt, and too seldom for the callback to cost anything. */
static const double seconds_between_reports = 0.05;

spmv_status band_start(struct band *band, spmv_solver *solver, int64_t size, int64_t reach) {
  static const struct band_device *const devices[] = {
      [DEVICE_CPU] = &band_cpu, [DEVICE_CUDA] = &band_gpu};
  const struct band_device *device = devices[device_kind_of(&solver->options)];
  struct workspace *workspace = &solver->workspace;
  /* Pivoting can double the reach above the diagonal. Panels are whole rectangles, which need a
   * panel's width more on each side, so a narrow band has narrow panels. */
  const int64_t panel = clamp(reach / 8, device->narrowest_panel, WIDEST_PANEL);
  *band = (struct band){
      solver, device, size, reach, panel, 2 * reach + panel, 3 * reach + 2 * panel + 1};
  const double bytes = 8 * (double)band->height * (double)size,
               room = 0.9 * fmin(memory_limit(), device->most_bytes);
  const spmv_status status =
      bytes > room ? SPMV_ERROR_MEMORY
                   : vector_allocate(workspace, 8 * band->height * size, (void **)&band->values);
  if (status == SPMV_ERROR_MEMORY)
    return FAIL(status,
                "the band of the reduced system, %" PRId64 " x %" PRId64
                ", needs %.0f MB, and there is no room for it; use d4-bicgstab",
                band->height, size, 1e-6 * bytes);
  TRY(status);
  return vector_allocate(workspace, 4 * size, (void **)&band->pivots);
}

struct panel panel_at(const struct band *band, int64_t first) {
  const int64_t width = smaller(band->panel, band->size - first), rest = band->size - first - width;
  return (struct panel){(int)width,
                        (int)smaller(band->reach, rest),
                        (int)smaller(band->right, rest),
                        (int)band->height - 1,
                        band->values + band->above + first * band->height,
                        band->pivots + first};
}

/* Plain Gaussian elimination, column by column. */
void panel_factor(struct band *band, struct panel panel) {
  double *const end = panel.corner + (ptrdiff_t)panel.width * panel.ld;
  for (int j = 0; j < panel.width; j++) {
    const int rows = (int)smaller(panel.width + panel.below, j + 1 + band->reach);
    double *column = panel.corner + (ptrdiff_t)j * panel.ld, largest = fabs(column[j]);
    int pivot = j;
    for (int i = j + 1; i < rows; i++)
      if (fabs(column[i]) > largest) {
        largest = fabs(column[i]);
        pivot = i;
      }
    if (largest == 0)
      column[j] = band->tiny_pivot;
    panel.pivots[j] = pivot;
    band->right = larger(band->right, pivot + band->reach + 1 - panel.width);
    for (double *other = panel.corner; other < end; other += panel.ld) {
      const double held = other[j];
      other[j] = other[pivot];
      other[pivot] = held;
    }
    const double diagonal = column[j];
    for (int i = j + 1; i < rows; i++)
      column[i] /= diagonal;
    for (double *other = column + panel.ld; other < end; other += panel.ld)
      subtract_multiple(other + j + 1, other[j], column + j + 1, rows - j - 1);
  }
}

/* Copies row i of S into the band. Columns that no earlier row could reach are cleared first. */
static void store_row(const struct band *band, const spmv_matrix *S, int64_t i, double *values) {
  const int64_t first = i ? i + band->reach : 0, last = smaller(i + band->reach + 1, band->size);
  if (first < last)
    memset(values + first * band->height, 0, 8 * (size_t)((last - first) * band->height));
  for (int64_t k = row_begin(S, i); k < row_begin(S, i + 1); k++)
    values[band->above + i + column_of(S, k) * (band->height - 1)] = ((const double *)S->values)[k];
  if (!row_length(S, i))
    values[band->above + i * band->height] = 1;
}

static spmv_status report_if_due(const struct band *band, double *due, int64_t columns_done) {
  if (clock_seconds() < *due)
    return SPMV_OK;
  TRY(note_set_up(band->solver, (double)columns_done / (double)larger(band->size, 1)));
  *due = clock_seconds() + seconds_between_reports;
  return SPMV_OK;
}

struct storing {
  const struct band *band;
  const spmv_matrix *S;
  double *due;
};

static spmv_status store_rows(void *values, void *context) {
  enum { ROWS_BETWEEN_LOOKS = 256 };
  const struct storing *on = context;
  for (int64_t i = 0; i < on->band->size; i++) {
    store_row(on->band, on->S, i, values);
    if (i % ROWS_BETWEEN_LOOKS == 0)
      TRY(report_if_due(on->band, on->due, 0));
  }
  return SPMV_OK;
}

spmv_status band_factor(struct band *band, const spmv_matrix *S, double tiny_pivot) {
  double due = 0;
  band->tiny_pivot = tiny_pivot;
  TRY(vector_visit(&band->solver->workspace, band->values, band->height * band->size, TO_DEVICE,
                   store_rows, &(struct storing){band, S, &due}));
  TRY(band->device->open(band));
  for (int64_t first = 0; first < band->size; first += band->panel) {
    TRY(report_if_due(band, &due, first));
    TRY(band->device->eliminate(band, first));
  }
  return SPMV_OK;
}

spmv_status band_solve(struct band *band, double *x) { return band->device->solve(band, x); }

void band_free(struct band *band) {
  if (band->device && band->device->close)
    band->device->close(band);
}
