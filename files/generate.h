/* Seeded test matrices, named by a spec such as gen:laplace3d:128:variable. */
#ifndef SPMV_FILES_GENERATE_H
#define SPMV_FILES_GENERATE_H

#include "base/random.h"
#include "matrix/matrix.h"

extern const char generator_help[];

bool is_spec(const char *name);

/* Returns a matrix for the caller to free. The spec's "gen:" is optional. */
spmv_matrix *matrix_generate(const char *spec);

/* Generates if the name begins with "gen:", and reads a file otherwise. */
spmv_matrix *matrix_load(const char *name);

/* ---- What the parser of specs passes to each generator ---- */

enum weights { WEIGHTS_CONSTANT, WEIGHTS_VARIABLE, WEIGHTS_SYMMETRIC };

struct generator_spec {
  int64_t extents[3]; /* 1 where unused */
  bool corners;       /* a grid point's neighbours include the diagonal ones */
  bool shuffled;      /* a mesh's nodes are numbered at random */
  int dimensions;
  enum weights weights;
  int64_t seed, unknowns, degree;
};

/* The strength of the coupling from i to j: 1, or in [0.5, 1.5). */
static inline double coupling(const struct generator_spec *spec, int64_t i, int64_t j) {
  if (spec->weights == WEIGHTS_CONSTANT)
    return 1;
  bool swap = spec->weights == WEIGHTS_SYMMETRIC && i > j;
  uint64_t state = scramble(scramble((uint64_t)spec->seed) ^ (uint64_t)(swap ? j : i)) ^
                   (uint64_t)(swap ? i : j);
  return 0.5 + random_unit(&state);
}

spmv_matrix *generate_grid(const struct generator_spec *spec);
spmv_matrix *generate_mesh(const struct generator_spec *spec);
spmv_matrix *generate_rmat(const struct generator_spec *spec);

#endif
