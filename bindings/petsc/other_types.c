#include "bindings/petsc/other_types.h"

#include "bindings/petsc/plans.h"

/* A constructor is not told its type, so each type needs a function of its own. */
/* clang-format off */
#define FOR_EACH_TYPE(X)                                                                           \
  X(seqbaij) X(mpibaij) X(seqsbaij) X(mpisbaij) X(seqsell) X(mpisell) X(seqaijperm) X(mpiaijperm)  \
  X(seqaijsell) X(mpiaijsell) X(seqaijcrl) X(mpiaijcrl) X(seqaijmkl) X(mpiaijmkl) X(seqaijcusparse) \
  X(mpiaijcusparse) X(seqaijkokkos) X(mpiaijkokkos) X(hypre)
/* clang-format on */

typedef PetscErrorCode constructor(Mat);

static PetscErrorCode construct(Mat A, const char *type, constructor *own) {
  note_left_alone("log=on", "a %s matrix to PETSc: only seqaij and mpiaij are planned", type);
  return own(A);
}

#define DEFINITION(type)                                                                           \
  static constructor *own_##type;                                                                  \
  static PetscErrorCode construct_##type(Mat A) { return construct(A, #type, own_##type); }
FOR_EACH_TYPE(DEFINITION)

#define ROW(type) {#type, &own_##type, construct_##type},
static const struct watched {
  const char *type;
  constructor **own, *ours;
} watched[] = {FOR_EACH_TYPE(ROW){0}};

PetscErrorCode watch_other_types(void) {
  char options[OPTIONS_BYTES] = "";
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-spmv_jit_options", options, sizeof options, NULL));
  for (const struct watched *next = watched; wants_log(options) && next->type; next++) {
    if (!*next->own)
      PetscCall(PetscFunctionListFind(MatList, next->type, next->own));
    if (*next->own)
      PetscCall(MatRegister(next->type, next->ours));
  }
  PetscFunctionReturn(0);
}
