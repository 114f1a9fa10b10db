#include "solvers/band.h"

#include "base/memory.h"
#include "jit/plugin.h"
#include "matrix/walk.h"

#include <inttypes.h>

spmv_status refuse_singular(void) {
  return FAIL(SPMV_ERROR_MATRIX,
              "the matrix is singular: the reduced system has no pivot in one column");
}

spmv_status band_start(struct band *band, struct space *space, int64_t size, int64_t reach) {
  /* Pivoting doubles the reach upward. The GPU's panels are whole rectangles, which need more. */
  const int64_t spare = space->device ? BAND_PANEL : 0;
  *band = (struct band){space, size, reach, 2 * reach + spare, 3 * reach + 2 * spare + 1};
  const double numbers = (double)band->height * (double)size,
               limit = space->device ? memory_limit() : fmin(memory_limit(), 8.0 * INT32_MAX);
  if (8 * numbers > 0.9 * limit)
    return FAIL(SPMV_ERROR_MEMORY,
                "the band of the reduced system, %" PRId64 " x %" PRId64
                ", needs %.0f MB, and there is room for %.0f; use d4-bicgstab",
                band->height, size, 8e-6 * numbers, 0.9e-6 * limit);
  if (space->device)
    band->cublas = plugin_open("cublas.so", SPMV_ERROR_UNSUPPORTED);
  else
    band->lapack = plugin_open("lapack.so", SPMV_ERROR_UNSUPPORTED);
  if (!band->cublas && !band->lapack)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "d4-direct needs %s (%s); install it and build spmv-jit again",
                space->device ? "cuBLAS" : "LAPACK", spmv_last_error());
  TRY(space_allocate(space, 8 * band->height * size, (void **)&band->values));
  TRY(space_allocate(space, 4 * size, (void **)&band->pivots));
  return space->device ? space_allocate(space, 8 * size, (void **)&band->x) : SPMV_OK;
}

static void spread_out(const struct band *band, const spmv_matrix *S, double *values) {
  memset(values, 0, 8 * (size_t)(band->height * band->size));
  for (struct walk w = walk_start(S); walk_next(&w);)
    values[band->above + w.row + w.column * (band->height - 1)] =
        ((const double *)S->values)[w.entry];
  for (int64_t i = 0; i < S->rows; i++)
    if (!row_length(S, i))
      values[band->above + i * band->height] = 1;
}

spmv_status band_factor(struct band *band, const spmv_matrix *S) {
  if (band->lapack) {
    spread_out(band, S, band->values);
    return band->lapack->factor((int)band->size, (int)band->reach, band->values, (int)band->height,
                                band->pivots)
               ? refuse_singular()
               : SPMV_OK;
  }
  double *values = allocate(band->height * band->size, 8);
  if (!values)
    return SPMV_ERROR_MEMORY;
  spread_out(band, S, values);
  spmv_status status =
      space_copy(band->space, band->values, values, band->height * band->size, TO_DEVICE);
  free(values);
  return status ? status : driver->within(band->space->device, band_factor_on_gpu, band);
}

spmv_status band_solve(struct band *band, double *x) {
  if (band->lapack)
    return band->size && band->lapack->solve((int)band->size, (int)band->reach, band->values,
                                             (int)band->height, band->pivots, x)
               ? refuse_singular()
               : SPMV_OK;
  TRY(space_copy(band->space, band->x, x, band->size, TO_DEVICE));
  TRY(driver->within(band->space->device, band_solve_on_gpu, band));
  return space_copy(band->space, x, band->x, band->size, TO_HOST);
}

static spmv_status destroy_handle(void *argument) {
  const struct band *band = argument;
  band->cublas->destroy(band->handle);
  return SPMV_OK;
}

void band_free(struct band *band) {
  if (band->handle)
    driver->within(band->space->device, destroy_handle, band);
}
