/* A table of the calls by which PETSc changes an AIJ matrix, and the matrices to try them on. */
#ifndef SPMV_TESTS_PETSC_CHANGES_H
#define SPMV_TESTS_PETSC_CHANGES_H

#include "spmv_jit_petsc.h"

#include <stdbool.h>

enum { ROWS = 96, BAND = 5, MOST_ENTRIES = ROWS * BAND }; /* on each rank */

/* This rank's rows of a periodic band matrix, with global columns, as both CSR and COO. */
struct rows {
  PetscInt first, size;
  PetscInt offsets[ROWS + 1], rows[MOST_ENTRIES], columns[MOST_ENTRIES];
  PetscScalar values[MOST_ENTRIES];
};

/* A matrix to be changed, with all that a change may need. */
struct subject {
  Mat A;
  Mat other; /* has the pattern that A starts with, and other values */
  Mat wider; /* has another pattern */
  Vec vector;
  struct rows arrays;
  bool is_twin; /* The twin keeps PETSc's own products. */
};

struct change {
  const char *name;
  PetscErrorCode (*apply)(struct subject *);
  PetscErrorCode (*make)(struct subject *); /* makes A; NULL gives a band matrix */
  const char *options;                      /* for spmv_petsc_use; NULL gives `packed` */
  enum { ANY_RANKS, SEQUENTIAL, PARALLEL } only;
  bool is_bound;         /* `make` calls spmv_petsc_use itself */
  bool is_unseen;        /* the products are expected to be stale */
  bool is_left_to_petsc; /* no plan is expected */
};

/* The last one has no name. */
extern const struct change changes[];

/* Makes the matrices and the vector, and multiplies by A so that its plans exist. */
PetscErrorCode subject_set_up(struct subject *s, const struct change *change);

/* Multiplies by A and by its transpose, and discards the results. */
PetscErrorCode multiply_once(Mat A);

static inline bool is_parallel(const struct subject *s) { return s->arrays.size > ROWS; }

#endif
