#include "multigrid/level.h"

#include "base/error.h"
#include "base/memory.h"
#include "matrix/number.h"

#include <math.h>

/* Allocates an array unless it is already there. */
#define HAS(array, count, size) ((array) || ((array) = allocate_values(count, size)))

spmv_status survey_level(struct level *level, int threads) {
  const struct blocks *A = &level->A;
  if (!HAS(level->scales, unknowns_of(level), sizeof *level->scales) ||
      !HAS(level->inverse_diagonal, A->rows, block_bytes(A)) ||
      !HAS(level->weights, block_count(A), sizeof *level->weights) ||
      !HAS(level->strongest, A->rows, sizeof *level->strongest))
    return SPMV_ERROR_MEMORY;
  level_functions[A->type]->survey(level, threads);
  return SPMV_OK;
}

void drop_weights(struct level *level) {
  free(level->weights);
  free(level->strongest);
  level->weights = level->strongest = NULL;
}

void drop_values(struct level *level) {
  drop_weights(level);
  blocks_drop(&level->A, true);
  free(level->scales);
  free(level->inverse_diagonal);
  level->inverse_diagonal = level->scales = NULL;
}

void free_level(struct level *level) {
  drop_values(level);
  blocks_free(&level->A);
  blocks_free(&level->P);
  blocks_free(&level->R);
  free(level->B);
  free(level->aggregate);
  *level = (struct level){0};
}

spmv_status project_level(struct level *level, int64_t most, int threads) {
  struct level *next = level + 1;
  next->unit = level->unit;
  TRY(blocks_allocate(&next->A, most));
  if (!HAS(next->scales, unknowns_of(next), sizeof *next->scales))
    return SPMV_ERROR_MEMORY;
  TRY(level_functions[level->A.type]->galerkin(level, most, threads));
  return survey_level(next, threads);
}

/* Makes the transfers, and the next level with at most so many blocks. A smoothed P takes its
 * values from upstream, so under convection its adjoint would look the wrong way. R is then left
 * unsmoothed. */
static spmv_status coarsen(struct level *level, bool smooths, int64_t most, int threads) {
  const struct level_functions *functions = level_functions[level->A.type];
  const int m = level->modes;
  blocks_free(&level->R);
  free_level(level + 1);
  level[1] = (struct level){{level->aggregates, level->aggregates, m, m, level->A.type},
                            .modes = m,
                            .noise = level->noise};
  level->smoothed = smooths;
  TRY(functions->prolongator(level, smooths && !level->convects, threads));
  TRY(blocks_adjoint(&level->R, &level->P, threads));
  if (smooths && level->convects)
    TRY(functions->prolongator(level, true, threads));
  return project_level(level, most, threads);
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

/* Smoothing may fill the next level, as it does around the hubs of a graph, or make its relaxation
 * diverge. Without it, that level has no more blocks than this one, and is an M-matrix if this one
 * is. */
spmv_status add_level(struct level *level, int64_t spare_work, int threads) {
  const int64_t count = block_count(&level->A), cells = (int64_t)level->modes * level->modes,
                dense = level->aggregates * level->aggregates;
  const int64_t most =
      smaller(smaller(dense, INT32_MAX), larger(work_of(&level->A) * 5 / 4, spare_work) / cells);
  const spmv_status status = coarsen(level, true, most, threads);
  if (status == SPMV_ERROR_UNSUPPORTED ||
      (!status && level->convects && !can_be_relaxed(level + 1)))
    return coarsen(level, false, smaller(dense, count), threads);
  return status;
}
