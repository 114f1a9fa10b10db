#include "bindings/petsc/unrecorded.h"

#include <petsc/private/petscimpl.h> /* for PetscObjectStateIncrease */

/* PETSc's own functions, which are the same for every SeqAIJ matrix. */
static PetscErrorCode (*own_retrieve_values)(Mat);
static PetscErrorCode (*own_set_column_indices)(Mat, PetscInt *);

static PetscErrorCode retrieve_values(Mat A) {
  PetscFunctionBeginUser;
  PetscCall(own_retrieve_values(A));
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  PetscFunctionReturn(0);
}

static PetscErrorCode set_column_indices(Mat A, PetscInt *columns) {
  PetscFunctionBeginUser;
  PetscCall(own_set_column_indices(A, columns));
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  PetscFunctionReturn(0);
}

PetscErrorCode record_every_change(Mat A) {
  static const char retrieve[] = "MatRetrieveValues_C", set[] = "MatSeqAIJSetColumnIndices_C";
  PetscObject object = (PetscObject)A;
  PetscFunctionBeginUser;
  if (!own_retrieve_values) {
    PetscCall(PetscObjectQueryFunction(object, retrieve, &own_retrieve_values));
    PetscCall(PetscObjectQueryFunction(object, set, &own_set_column_indices));
  }
  PetscCall(PetscObjectComposeFunction(object, retrieve, retrieve_values));
  PetscCall(PetscObjectComposeFunction(object, set, set_column_indices));
  PetscFunctionReturn(0);
}
