#include "multigrid/hierarchy.h"

#include "base/error.h"
#include "matrix/number.h"
#include "matrix/pseudoinverse.h"
#include "matrix/sample.h"
#include "multigrid/nodes.h"

#include <math.h>

/* The asymmetry of convection doubles from one level to the next. */
static bool convects(const struct hierarchy *hierarchy, const struct level *level) {
  const double least_asymmetry = 0.1;
  const struct blocks *A = &level->A;
  if (hierarchy->asymmetry < NOTABLE_ASYMMETRY || (level > hierarchy->levels && level[-1].convects))
    return hierarchy->asymmetry >= NOTABLE_ASYMMETRY;
  const spmv_matrix view = {FORMAT_CSR,
                            A->type,
                            A->rows,
                            A->cols,
                            block_count(A),
                            .offsets = A->offsets,
                            .columns = A->columns,
                            .values = A->values};
  return (A->height == 1
              ? sampled_asymmetry(&view)
              : ldexp(hierarchy->asymmetry, (int)(level - hierarchy->levels))) > least_asymmetry;
}

/* A failure leaves the old inverse, which tells the next update to make another. */
spmv_status invert_last(struct hierarchy *hierarchy) {
  const struct level *last = &hierarchy->levels[hierarchy->count - 1];
  spmv_matrix *A = blocks_to_csr(&last->A, hierarchy->matrix->flags);
  spmv_matrix *inverse = A ? pseudoinverse(A, last->scales) : NULL;
  spmv_matrix_free(A);
  if (!inverse)
    return spmv_last_status();
  spmv_matrix_free(hierarchy->inverse);
  hierarchy->inverse = inverse;
  return SPMV_OK;
}

/* ---- Whether the aggregates still fit ---- */

/* The nodes of a sample that nothing in their own aggregate pulls much, or that need one and have
 * none. */
static int64_t count_loose_nodes(const struct level *level) {
  enum { SAMPLES = 4096 };
  const struct blocks *A = &level->A;
  const int64_t samples = smaller(SAMPLES, A->rows);
  int64_t loose = 0;
  for (int64_t s = 0; s < samples; s++) {
    const int64_t i = sample_position(A->rows, samples, s);
    bool held = level->strongest[i] == 0;
    for (int64_t k = A->offsets[i];
         k < A->offsets[i + 1] && level->aggregate && level->aggregate[i] != LEFT_OUT; k++)
      held |= level->aggregate[A->columns[k]] == level->aggregate[i] &&
              4 * level->weights[k] >=
                  STRONG_SHARE * fmaxf(level->strongest[i], level->strongest[A->columns[k]]);
    loose += !held;
  }
  return loose;
}

/* ---- The whole ---- */

spmv_status hierarchy_build(struct hierarchy *hierarchy, const spmv_matrix *A) {
  /* Inverting the last level then takes about as long as a few products with the first. */
  const int64_t smallest = clamp((int64_t)cbrt((double)A->entries), 32, 256);
  hierarchy->count = 1;
  hierarchy->asymmetry = sampled_asymmetry(A);
  TRY(take_finest(hierarchy, A, find_node_side(A)));
  struct level *level = hierarchy->levels;
  for (; unknowns_of(level) > smallest && hierarchy->count < MOST_LEVELS; level++) {
    TRY(aggregate_nodes(level, level == hierarchy->levels, hierarchy->threads));
    if (level == hierarchy->levels)
      hierarchy->loose_nodes = count_loose_nodes(level);
    if (!level->aggregates || level->aggregates * level->modes > unknowns_of(level) * 9 / 10)
      break;
    hierarchy->count++;
    level->convects = convects(hierarchy, level);
    TRY(add_level(level, work_of(&hierarchy->levels->A) / 16, hierarchy->threads));
    drop_weights(level);
  }
  return unknowns_of(level) <= 2 * smallest ? invert_last(hierarchy) : SPMV_OK;
}

spmv_status hierarchy_update(struct hierarchy *hierarchy, const spmv_matrix *A) {
  enum { MOST_LOOSENED = 8 }; /* of the sample, so about one node in 500 */
  struct level *level = hierarchy->levels;
  TRY(take_finest(hierarchy, A, level->A.height));
  if ((hierarchy->count > 1 || !hierarchy->inverse) &&
      count_loose_nodes(level) > hierarchy->loose_nodes + MOST_LOOSENED)
    return SPMV_ERROR_UNSUPPORTED;
  for (; level + 1 < hierarchy->levels + hierarchy->count; level++)
    TRY(project_level(level, block_count(&level[1].A), hierarchy->threads));
  return hierarchy->inverse ? invert_last(hierarchy) : SPMV_OK;
}

/* A cycle's rounding errors grow as the square root of the condition number (McCormick, Benzaken
 * and Tamstorf, 2021). That number is about the greatest ratio of a coarse unknown's scale to its
 * diagonal element. */
bool is_safe_in_floats(const struct hierarchy *hierarchy) {
  const double most_condition = 1e9, most_range = 1e9;
  const struct level *finest = hierarchy->levels, *last = finest + hierarchy->count - 1;
  bool safe = true;
  for (int64_t i = 0; i < unknowns_of(finest); i++) {
    const double size = finest->scales[i] * finest->unit;
    safe &= (size == 0 || size * most_range > 1) && size < most_range;
  }
  for (const struct level *level = finest + 1; level <= last; level++)
    for (int64_t i = 0, b = level->A.height; i < unknowns_of(level); i++)
      safe &= magnitude_of(number_at(level->inverse_diagonal, level->A.type, i * b + i % b)) *
                  level->scales[i] <
              most_condition;
  const spmv_matrix *inverse = hierarchy->inverse;
  for (int64_t i = 0; inverse && i < inverse->rows; i++)
    for (int64_t k = row_begin(inverse, i); k < row_begin(inverse, i + 1); k++)
      safe &= column_of(inverse, k) != i ||
              magnitude_of(number_at(inverse->values, inverse->flags, k)) * last->scales[i] <
                  most_condition;
  return safe;
}

double operator_complexity(const struct hierarchy *hierarchy) {
  double work = 0;
  for (int n = 0; n < hierarchy->count; n++)
    work += (double)work_of(&hierarchy->levels[n].A);
  return work / fmax(1, (double)work_of(&hierarchy->levels->A));
}

void hierarchy_free(struct hierarchy *hierarchy) {
  for (int n = 0; n < hierarchy->count; n++)
    free_level(&hierarchy->levels[n]);
  spmv_matrix_free(hierarchy->matrix);
  spmv_matrix_free(hierarchy->inverse);
}
