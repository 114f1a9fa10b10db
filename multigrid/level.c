#include "multigrid/level.h"

#include "base/error.h"
#include "base/memory.h"
#include "matrix/number.h"

#include <math.h>

spmv_status survey_level(struct level *level, int threads) {
  const struct blocks *A = &level->A;
  if (!level->scales &&
      !(level->scales = allocate_scratch(unknowns_of(level) * (int64_t)sizeof(double))))
    return SPMV_ERROR_MEMORY;
  if (!level->inverse_diagonal) {
    level->inverse_diagonal = allocate_values(A->rows, block_bytes(A));
    level->weights = allocate_values(block_count(A), sizeof *level->weights);
    level->strongest = allocate_values(A->rows, sizeof *level->strongest);
  }
  if (!level->inverse_diagonal || !level->weights || !level->strongest)
    return SPMV_ERROR_MEMORY;
  level_functions[A->type]->survey(level, threads);
  return SPMV_OK;
}

void free_level(struct level *level) {
  blocks_free(&level->A);
  blocks_free(&level->P);
  blocks_free(&level->R);
  void *arrays[] = {level->B,       level->scales,    level->inverse_diagonal,
                    level->weights, level->strongest, level->aggregate};
  for (int n = 0; n < COUNT_OF(arrays); n++)
    free(arrays[n]);
  *level = (struct level){0};
}

/* Makes the transfers, and the next level with at most so many blocks. A smoothed P takes its
 * values from upstream, so under convection its adjoint would look the wrong way. R is then left
 * unsmoothed. */
static spmv_status project(struct level *level, int width, int64_t most, int threads) {
  const struct level_functions *functions = level_functions[level->A.type];
  struct level *next = level + 1;
  const int m = level->modes, width_of_R = level->convects ? 1 : width;
  blocks_free(&level->R);
  free_level(next);
  *next = (struct level){{level->aggregates, level->aggregates, m, m, level->A.type},
                         .modes = m,
                         .noise = level->noise,
                         .unit = level->unit};
  level->smoothed = width > 1;
  TRY(functions->prolongator(level, width_of_R, threads));
  TRY(blocks_adjoint(&level->R, &level->P, threads));
  if (width_of_R != width)
    TRY(functions->prolongator(level, width, threads));
  TRY(blocks_allocate(&next->A, most));
  if (!(next->scales = allocate(unknowns_of(next), sizeof *next->scales)))
    return SPMV_ERROR_MEMORY;
  TRY(functions->galerkin(level, most, threads));
  return survey_level(next, threads);
}

/* Gauss-Seidel always converges for a definite matrix, but under convection only if no row
 * outweighs its diagonal by much. */
static bool can_be_relaxed(const struct level *level) {
  const double most_excess = 3;
  bool can = true;
  for (int64_t i = 0; i < level->A.rows && level->A.height == 1; i++) {
    double others = 0;
    for (int64_t k = level->A.offsets[i]; k < level->A.offsets[i + 1]; k++)
      others += fabsf(level->weights[k]);
    can &= others * magnitude_of(number_at(level->inverse_diagonal, level->A.type, i)) <
           most_excess * level->unit;
  }
  return can;
}

/* Smoothing may fill the next level, as it does around the hubs of a graph, or make its sweeps
 * diverge. Without it, that level has no more blocks than this one, and is an M-matrix if this one
 * is. */
spmv_status add_level(struct level *level, int64_t spare_work, int threads) {
  const int64_t count = block_count(&level->A), cells = (int64_t)level->modes * level->modes,
                dense = level->aggregates * level->aggregates;
  const int64_t most =
      smaller(smaller(dense, INT32_MAX), larger(work_of(&level->A) * 5 / 4, spare_work) / cells);
  const spmv_status status = project(level, ROW_BLOCKS, most, threads);
  if (status == SPMV_ERROR_UNSUPPORTED ||
      (!status && level->convects && !can_be_relaxed(level + 1)))
    return project(level, 1, smaller(dense, count), threads);
  return status;
}
