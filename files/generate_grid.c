/* Diffusion on a box of points, with zero on the boundary and x running fastest. The entry for each
 * neighbour is minus its coupling. The diagonal is the sum of the couplings, including those to the
 * boundary. */
#include "base/error.h"
#include "files/generate.h"

struct point {
  int64_t x, y, z;
};

/* Appends the row of one point at entry k, and returns the next free entry. */
static int64_t write_row(const struct generator_spec *spec, spmv_matrix *A, struct point point,
                         int64_t k) {
  const int64_t *n = spec->extents;
  int64_t row = point.x + n[0] * (point.y + n[1] * point.z), diagonal = 0;
  double *values = (double *)A->values, total = 0;
  for (int around = 0; around < 27; around++) {
    int dx = around % 3 - 1, dy = around / 3 % 3 - 1, dz = around / 9 - 1;
    int distance = dx * dx + dy * dy + dz * dz;
    if ((distance > 1 && !spec->corners) || (dz && spec->dimensions == 2))
      continue;
    int64_t x = point.x + dx, y = point.y + dy, z = point.z + dz;
    bool inside = x >= 0 && x < n[0] && y >= 0 && y < n[1] && z >= 0 && z < n[2];
    int64_t column = inside ? x + n[0] * (y + n[1] * z) : -1 - around;
    double weight = distance ? coupling(spec, row, column) : 0;
    total += weight;
    if (!distance)
      diagonal = k;
    if (!inside)
      continue;
    ((int32_t *)A->columns)[k] = (int32_t)column;
    values[k++] = -weight;
  }
  values[diagonal] = total;
  set_row_begin(A, row + 1, k);
  return k;
}

spmv_matrix *generate_grid(const struct generator_spec *spec) {
  const int64_t *n = spec->extents;
  if ((double)n[0] * (double)n[1] * (double)n[2] > MOST_ROWS) {
    record_failure(SPMV_ERROR_ARGUMENT, "the grid has more than the limit of %d points", MOST_ROWS);
    return NULL;
  }
  int64_t rows = n[0] * n[1] * n[2], entries = spec->corners ? 1 : rows;
  for (int axis = 0; axis < 3; axis++)
    entries = spec->corners ? entries * (3 * n[axis] - 2) : entries + 2 * (rows - rows / n[axis]);
  spmv_matrix *A = matrix_check_room(rows, rows, (double)entries, 0)
                       ? NULL
                       : matrix_allocate(rows, rows, entries, 0);
  if (!A)
    return NULL;
  int64_t k = 0;
  set_row_begin(A, 0, 0);
  for (int64_t z = 0; z < n[2]; z++)
    for (int64_t y = 0; y < n[1]; y++)
      for (int64_t x = 0; x < n[0]; x++)
        k = write_row(spec, A, (struct point){x, y, z}, k);
  return A;
}
