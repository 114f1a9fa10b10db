/* The banded LU on a GPU, with cuBLAS. Each panel is copied to the host to be factored, since
 * looking for pivots is cheap there. */
#include "base/memory.h"
#include "jit/plugin.h"
#include "solvers/direct/band.h"
#include "solvers/direct/band_passes.h"

static spmv_status checked(int status) {
  return status ? FAIL(SPMV_ERROR_DEVICE, "cuBLAS failed with status %d", status) : SPMV_OK;
}

static spmv_status within(struct band *band, device_work *work, void *argument) {
  const struct place place = band->solver->workspace.place;
  return place.backend->within(place.device, work, argument);
}

static spmv_status create_handle(void *argument) {
  struct band *band = argument;
  return checked(band->cublas->create(&band->handle));
}

static spmv_status destroy_handle(void *argument) {
  const struct band *band = argument;
  band->cublas->destroy(band->handle);
  return SPMV_OK;
}

static spmv_status open_gpu(struct band *band) {
  band->engine = "cuBLAS";
  if (!(band->cublas = plugin_open("cublas.so", SPMV_ERROR_UNSUPPORTED)))
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "d4-direct needs cuBLAS (%s); install it and build spmv-jit again",
                spmv_last_error());
  TRY(vector_allocate(&band->solver->workspace, 8 * band->size, (void **)&band->x));
  return within(band, create_handle, band);
}

static void close_gpu(struct band *band) {
  if (band->handle)
    within(band, destroy_handle, band);
}

/* Applies a panel's row exchanges and elimination to columns that begin at its first row. */
static spmv_status eliminate(const struct band *band, struct panel panel, double *columns,
                             int count, int ld) {
  if (!count)
    return SPMV_OK;
  TRY(workspace_run(&band->solver->workspace,
                    PASS(exchange, count, NULL, columns, panel.pivots, panel.width, ld)));
  TRY(checked(band->cublas->divide(band->handle, true, panel.width, count, panel.corner, panel.ld,
                                   columns, ld)));
  return panel.below ? checked(band->cublas->subtract(band->handle, panel.below, count, panel.width,
                                                      panel.corner + panel.width, panel.ld, columns,
                                                      ld, columns + panel.width, ld))
                     : SPMV_OK;
}

/* The arguments of factor_panel. `copy` is room on the host for one panel. */
struct elimination {
  struct band *band;
  int64_t first;
  double *copy;
};

static spmv_status factor_panel(void *argument) {
  const struct elimination *elimination = argument;
  struct band *band = elimination->band;
  struct workspace *workspace = &band->solver->workspace;
  int32_t pivots[WIDEST_PANEL];
  struct panel panel = panel_at(band, elimination->first), on_host = panel;
  on_host.corner = elimination->copy;
  on_host.pivots = pivots;
  const int64_t extent = (int64_t)(panel.width - 1) * panel.ld + panel.width + panel.below;
  TRY(vector_copy(workspace, on_host.corner, panel.corner, extent, TO_HOST));
  panel_factor(band, on_host);
  TRY(vector_copy(workspace, panel.corner, on_host.corner, extent, TO_DEVICE));
  TRY(workspace->place.backend->copy(workspace->place.device, panel.pivots, pivots, 4 * panel.width,
                                     TO_DEVICE));
  panel = panel_at(band, elimination->first); /* pivoting may have widened it */
  return eliminate(band, panel, panel.corner + (ptrdiff_t)panel.width * panel.ld, panel.right,
                   panel.ld);
}

static spmv_status eliminate_panel(struct band *band, int64_t first) {
  struct elimination elimination = {band, first,
                                    allocate(band->panel * band->height, sizeof(double))};
  const spmv_status status =
      elimination.copy ? within(band, factor_panel, &elimination) : SPMV_ERROR_MEMORY;
  free(elimination.copy);
  return status;
}

/* Solves with L and then with U, in band->x. */
static spmv_status substitute(void *argument) {
  const struct band *band = argument;
  const int ld = (int)band->size;
  for (int64_t first = 0; first < band->size; first += band->panel)
    TRY(eliminate(band, panel_at(band, first), band->x + first, 1, ld));
  for (int64_t first = round_up(band->size, band->panel) - band->panel; first >= 0;
       first -= band->panel) {
    const struct panel panel = panel_at(band, first);
    double *x = band->x + first;
    if (panel.right)
      TRY(checked(band->cublas->subtract(band->handle, panel.width, 1, panel.right,
                                         panel.corner + (ptrdiff_t)panel.width * panel.ld, panel.ld,
                                         x + panel.width, ld, x, ld)));
    TRY(checked(
        band->cublas->divide(band->handle, false, panel.width, 1, panel.corner, panel.ld, x, ld)));
  }
  return SPMV_OK;
}

static spmv_status solve(struct band *band, double *x) {
  struct workspace *workspace = &band->solver->workspace;
  TRY(vector_copy(workspace, band->x, x, band->size, TO_DEVICE));
  TRY(within(band, substitute, band));
  return vector_copy(workspace, x, band->x, band->size, TO_HOST);
}

/* Each panel takes a trip to the host, so they are all as wide as may be. */
const struct band_device band_gpu = {WIDEST_PANEL, INFINITY,        open_gpu,
                                     close_gpu,    eliminate_panel, solve};
