/* The banded LU on the CPU. LAPACK updates the columns beside a panel when it can. Solving with the
 * factors is limited by memory, and needs no library. */
#include "base/threads/parallel.h"
#include "solvers/direct/band.h"

VECTORISED static void subtract_in_simd(double *y, double factor, const double *x, int64_t length) {
#pragma omp simd
  for (int64_t i = 0; i < length; i++)
    y[i] -= factor * x[i];
}

void subtract_multiple(double *y, double factor, const double *x, int64_t length) {
  subtract_in_simd(y, factor, x, length);
}

/* Applies a panel's row exchanges and elimination to a column that begins at its first row. */
static void eliminate_column(const struct panel *panel, double *column) {
  for (int j = 0; j < panel->width; j++) {
    const double held = column[j];
    column[j] = column[panel->pivots[j]];
    column[panel->pivots[j]] = held;
  }
  for (int j = 0; j < panel->width; j++)
    subtract_multiple(column + j + 1, column[j], panel->corner + (ptrdiff_t)j * panel->ld + j + 1,
                      panel->width + panel->below - j - 1);
}

static void eliminate_columns(void *context, int64_t begin, int64_t end, int thread) {
  const struct panel *panel = context;
  (void)thread;
  for (int64_t j = begin; j < end; j++)
    eliminate_column(panel, panel->corner + (panel->width + j) * panel->ld);
}

static spmv_status open_cpu(struct band *band) {
  band_choose_engine(band);
  return SPMV_OK;
}

static spmv_status eliminate_panel(struct band *band, int64_t first) {
  panel_factor(band, panel_at(band, first));
  struct panel panel = panel_at(band, first); /* pivoting may have widened it */

  const int threads = threads_for_pass(band->solver->workspace.threads,
                                       band->panel * panel.below * panel.right / 4);
  if (band->lapack)
    band->lapack->eliminate(&panel);
  else
    parallel_ranges(panel.right, threads, eliminate_columns, &panel);
  return SPMV_OK;
}

static spmv_status solve(struct band *band, double *x) {
  for (int64_t first = 0; first < band->size; first += band->panel) {
    const struct panel panel = panel_at(band, first);
    eliminate_column(&panel, x + first);
  }
  for (int64_t j = band->size - 1; j >= 0; j--) {
    const double *diagonal = band->values + band->above + j * band->height;
    const int64_t above = smaller(j, band->right + band->panel - 1);
    x[j] /= *diagonal;
    subtract_multiple(x + j - above, x[j], diagonal - above, above);
  }
  return SPMV_OK;
}

/* LAPACK's indices have 32 bits. */
const struct band_device band_cpu = {1, 8.0 * INT32_MAX, open_cpu, NULL, eliminate_panel, solve};
