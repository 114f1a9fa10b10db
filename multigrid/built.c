#include "multigrid/built.h"

#include "base/memory.h"
#include "multigrid/nodes.h"

static spmv_status convert_levels(struct built_levels *built, const struct hierarchy *hierarchy,
                                  unsigned type) {
  for (int k = 0; k + 1 < hierarchy->count; k++) {
    const struct level *level = &hierarchy->levels[k];
    if (!(built->A[k + 1] = blocks_to_csr(&level[1].A, type)) ||
        !(built->P[k] = blocks_to_csr(&level->P, type)) ||
        !(built->R[k] = blocks_to_csr(&level->R, type)))
      return SPMV_ERROR_MEMORY;
  }
  built->given = (struct given_levels){hierarchy->count, built->A, built->P, built->R};
  built->is_unsymmetric = hierarchy->asymmetry > NOTABLE_ASYMMETRY;
  built->smooths_last = !hierarchy->inverse;
  return SPMV_OK;
}

spmv_status build_levels(struct built_levels *built, const spmv_matrix *A, int threads) {
  struct hierarchy *hierarchy = allocate_zeroed(1, sizeof *hierarchy);
  if (!hierarchy)
    return SPMV_ERROR_MEMORY;
  hierarchy->threads = threads;
  built->A[0] = matrix_retain(A);
  spmv_status status = hierarchy_build(hierarchy, A);
  if (!status)
    status = convert_levels(built, hierarchy, A->flags & TYPE_FLAGS);
  hierarchy_free(hierarchy);
  free(hierarchy);
  return status;
}

void built_levels_free(struct built_levels *built) {
  for (int k = 0; k < MOST_LEVELS; k++) {
    spmv_matrix_free((spmv_matrix *)built->A[k]);
    spmv_matrix_free((spmv_matrix *)built->P[k]);
    spmv_matrix_free((spmv_matrix *)built->R[k]);
  }
}
