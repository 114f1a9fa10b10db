/* Blocked banded LU on a GPU. A panel of columns is factored on the host, where looking for pivots
 * is cheap. The rest of its rows then take one trsm, and the block below them one gemm. Stepping by
 * height - 1 from column to column makes each of these a dense matrix inside the band. */
#include "base/error.h"
#include "base/memory.h"
#include "solvers/band.h"

/* A panel's `width` columns, the rows `below` them, and the columns to their `right`. */
struct step {
  int width, below, right, ld;
  double *corner;
};

static struct step step_at(const struct band *band, int64_t first) {
  const int64_t width = smaller(BAND_PANEL, band->size - first), rest = band->size - first - width;
  return (struct step){(int)width, (int)smaller(band->reach, rest),
                       (int)smaller(2 * band->reach, rest), (int)band->height - 1,
                       band->values + band->above + first * band->height};
}

static spmv_status checked(int status) {
  return status ? FAIL(SPMV_ERROR_DEVICE, "cuBLAS failed with status %d", status) : SPMV_OK;
}

static spmv_status factor_panel(double *panel, struct step step, int32_t *pivots) {
  const int rows = step.width + step.below;
  for (int j = 0; j < step.width; j++) {
    double *column = panel + (ptrdiff_t)j * step.ld;
    pivots[j] = j;
    for (int i = j + 1; i < rows; i++)
      pivots[j] = fabs(column[i]) > fabs(column[pivots[j]]) ? i : pivots[j];
    if (column[pivots[j]] == 0)
      return refuse_singular();
    for (double *other = panel; other < panel + (ptrdiff_t)step.width * step.ld; other += step.ld) {
      double held = other[j];
      other[j] = other[pivots[j]];
      other[pivots[j]] = held;
    }
    for (int i = j + 1; i < rows; i++)
      column[i] /= column[j];
    for (double *other = column + step.ld; other < panel + (ptrdiff_t)step.width * step.ld;
         other += step.ld)
      for (int i = j + 1; i < rows; i++)
        other[i] -= column[i] * other[j];
  }
  return SPMV_OK;
}

/* Does to some columns, which begin at the panel's first row, what was done to the panel. */
static spmv_status eliminate(const struct band *band, int64_t first, double *columns, int count,
                             int ld) {
  const struct step step = step_at(band, first);
  if (!count)
    return SPMV_OK;
  TRY(space_pass(
      band->space,
      (struct pass){PASS_SWAP, count, .x = columns, .d = band->pivots + first, step.width, ld},
      NULL));
  TRY(checked(band->cublas->divide(band->handle, true, step.width, count, step.corner, step.ld,
                                   columns, ld)));
  return step.below ? checked(band->cublas->subtract(band->handle, step.below, count, step.width,
                                                     step.corner + step.width, step.ld, columns, ld,
                                                     columns + step.width, ld))
                    : SPMV_OK;
}

static spmv_status factor_step(const struct band *band, int64_t first, double *panel) {
  const struct step step = step_at(band, first);
  const int64_t extent = (int64_t)(step.width - 1) * step.ld + step.width + step.below;
  int32_t pivots[BAND_PANEL];
  TRY(space_copy(band->space, panel, step.corner, extent, TO_HOST));
  TRY(factor_panel(panel, step, pivots));
  TRY(space_copy(band->space, step.corner, panel, extent, TO_DEVICE));
  TRY(driver->copy(band->space->device, band->pivots + first, pivots, 4 * step.width, TO_DEVICE));
  return eliminate(band, first, step.corner + (ptrdiff_t)step.width * step.ld, step.right, step.ld);
}

spmv_status band_factor_on_gpu(void *argument) {
  struct band *band = argument;
  double *panel = allocate(BAND_PANEL * band->height, sizeof *panel);
  spmv_status status = panel ? checked(band->cublas->create(&band->handle)) : SPMV_ERROR_MEMORY;
  for (int64_t first = 0; panel && first < band->size && !status; first += BAND_PANEL)
    status = factor_step(band, first, panel);
  free(panel);
  return status;
}

spmv_status band_solve_on_gpu(void *argument) {
  const struct band *band = argument;
  const int ld = (int)band->size;
  for (int64_t first = 0; first < band->size; first += BAND_PANEL)
    TRY(eliminate(band, first, band->x + first, 1, ld));
  for (int64_t first = round_up(band->size, BAND_PANEL) - BAND_PANEL; first >= 0;
       first -= BAND_PANEL) {
    const struct step step = step_at(band, first);
    double *x = band->x + first;
    if (step.right)
      TRY(checked(band->cublas->subtract(band->handle, step.width, 1, step.right,
                                         step.corner + (ptrdiff_t)step.width * step.ld, step.ld,
                                         x + step.width, ld, x, ld)));
    TRY(checked(
        band->cublas->divide(band->handle, false, step.width, 1, step.corner, step.ld, x, ld)));
  }
  return SPMV_OK;
}
