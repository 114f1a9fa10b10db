/* Plans are kept current by watching a matrix's object state, which PETSc raises at each change.
 * Two calls change a SeqAIJ matrix and leave the state as it was: MatSeqAIJSetColumnIndices, and
 * MatRetrieveValues in older releases. tests/bindings/petsc_changes.c tries all the others. */
#ifndef SPMV_PETSC_UNRECORDED_H
#define SPMV_PETSC_UNRECORDED_H

#include <petscmat.h>

/* Wraps those calls for this matrix, so that they raise its state too. */
PetscErrorCode record_every_change(Mat A);

#endif
