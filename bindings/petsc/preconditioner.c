/* -pc_type spmv_jit: one of the library's inverses, of this rank's diagonal block. */
#include "bindings/petsc/plans.h"

#include <math.h>
#include <petsc/private/pcimpl.h> /* for the table of operations */

/* It owns the matrix and the plans. The plan for the transpose is made when it is first needed. */
struct inverse {
  char options[2 * OPTIONS_BYTES + 64];
  spmv_matrix *matrix;
  spmv_plan *plan[2];
  bool failed; /* Some rank could not factor its block. */
};

static PetscErrorCode reset(PC pc) {
  struct inverse *inverse = pc->data;
  spmv_plan_free(inverse->plan[0]);
  spmv_plan_free(inverse->plan[1]);
  spmv_matrix_free(inverse->matrix);
  *inverse = (struct inverse){0};
  return 0;
}

static PetscErrorCode destroy(PC pc) {
  PetscFunctionBeginUser;
  PetscCall(reset(pc));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(0);
}

static PetscErrorCode read_options(PC pc, struct inverse *inverse) {
  const PetscObject object = (PetscObject)pc;
  char kind[32] = "ilu0", own[OPTIONS_BYTES] = "", shared[OPTIONS_BYTES] = "";
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(object->options, object->prefix, "-pc_spmv_jit_inverse", kind,
                                  sizeof kind, NULL));
  PetscCall(PetscOptionsGetString(object->options, object->prefix, "-pc_spmv_jit_options", own,
                                  sizeof own, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-spmv_jit_options", shared, sizeof shared, NULL));
  snprintf(inverse->options, sizeof inverse->options, "threads=1 %s inverse=%s %s",
           wants_log(shared) ? "log=on" : "", kind, own);
  PetscFunctionReturn(0);
}

/* Copies a sequential AIJ matrix. */
static PetscErrorCode copy_matrix(Mat A, spmv_matrix **copy) {
  struct arrays arrays;
  PetscFunctionBeginUser;
  PetscCall(arrays_borrow(A, &arrays));
  *copy = matrix_on(&arrays, SPMV_COPY);
  PetscCall(arrays_return(A, &arrays));
  REQUIRE(*copy);
  PetscFunctionReturn(0);
}

/* Gives the block this rank's part of the matrix's near null space. Vectors that the library
 * refuses, as it does if that part is all zero, leave multigrid to its own. */
static PetscErrorCode take_near_null_space(PC pc, spmv_matrix *block) {
  const int64_t rows = spmv_matrix_rows(block);
  MatNullSpace space = NULL;
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  const Vec *vectors = NULL;
  PetscScalar *all = NULL;
  PetscFunctionBeginUser;
  PetscCall(MatGetNearNullSpace(pc->pmat, &space));
  if (!space)
    PetscFunctionReturn(0);
  PetscCall(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  PetscCall(PetscMalloc1((count + 1) * rows, &all));
  for (PetscInt v = 0; v < count; v++) {
    const PetscScalar *elements = NULL;
    PetscCall(VecGetArrayRead(vectors[v], &elements));
    PetscCall(PetscArraycpy(all + v * rows, elements, rows));
    PetscCall(VecRestoreArrayRead(vectors[v], &elements));
  }
  for (int64_t i = 0; i < rows; i++)
    all[count * rows + i] = 1;
  if (spmv_matrix_set_near_null_space(block, count + (has_constant ? 1 : 0), all) != SPMV_OK)
    PetscCall(PetscInfo(pc, "spmv-jit: %s\n", spmv_last_error()));
  PetscCall(PetscFree(all));
  PetscFunctionReturn(0);
}

/* A matrix that cannot be factored is no error of the program's. As with PETSc's own
 * factorisations, it leaves no plan, and is reported through the solver. */
static PetscErrorCode need_plan(PC pc, bool transpose) {
  struct inverse *inverse = pc->data;
  char options[sizeof inverse->options + 16];
  PetscFunctionBeginUser;
  if (inverse->plan[transpose])
    PetscFunctionReturn(0);
  snprintf(options, sizeof options, "%s op=%s", inverse->options, transpose ? "transpose" : "none");
  if ((inverse->plan[transpose] = spmv_jit_compile_with(inverse->matrix, options)))
    PetscFunctionReturn(0);
  REQUIRE(spmv_last_status() == SPMV_ERROR_MATRIX && !pc->erroriffailure);
  PetscCall(PetscInfo(pc, "spmv-jit: %s\n", spmv_last_error()));
  pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  PetscFunctionReturn(0);
}

/* PETSc's flag for an unchanged pattern is sometimes wrong, so the plans compare it themselves. */
static PetscErrorCode take_matrix(struct inverse *inverse, Mat block) {
  Mat converted = NULL;
  PetscBool is_aij = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompare((PetscObject)block, MATSEQAIJ, &is_aij));
  if (!is_aij)
    PetscCall(MatConvert(block, MATSEQAIJ, MAT_INITIAL_MATRIX, &converted));
  spmv_matrix_free(inverse->matrix);
  inverse->matrix = NULL;
  PetscCall(copy_matrix(is_aij ? block : converted, &inverse->matrix));
  PetscCall(MatDestroy(&converted));
  for (int i = 0; i < 2; i++)
    if (inverse->plan[i] && spmv_update_matrix(inverse->plan[i], inverse->matrix) != SPMV_OK) {
      spmv_plan_free(inverse->plan[i]);
      inverse->plan[i] = NULL;
    }
  PetscFunctionReturn(0);
}

/* Every rank learns of a failure, since some solvers take no norm that would spread it. */
static PetscErrorCode set_up(PC pc) {
  struct inverse *inverse = pc->data;
  Mat block = NULL;
  PetscFunctionBeginUser;
  PetscCall(MatGetDiagonalBlock(pc->pmat, &block));
  if (!pc->setupcalled)
    PetscCall(reset(pc));
  PetscCall(take_matrix(inverse, block));
  PetscCall(take_near_null_space(pc, inverse->matrix));
  if (!inverse->plan[0])
    PetscCall(read_options(pc, inverse));
  pc->failedreason = PC_NOERROR;
  PetscCall(need_plan(pc, false));
  int failed = !inverse->plan[0];
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, PetscObjectComm((PetscObject)pc)));
  inverse->failed = failed;
  if (failed)
    pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  PetscFunctionReturn(0);
}

/* The infinities make the solver look for the preconditioner's failure. */
static PetscErrorCode fail_to_apply(PC pc, Vec y) {
  PetscInt length = 0;
  PetscScalar *elements = NULL;
  PetscFunctionBeginUser;
  pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  PetscCall(VecGetLocalSize(y, &length));
  PetscCall(VecGetArrayWrite(y, &elements));
  for (PetscInt i = 0; i < length; i++)
    elements[i] = INFINITY;
  PetscCall(VecRestoreArrayWrite(y, &elements));
  PetscFunctionReturn(0);
}

static PetscErrorCode apply_side(PC pc, bool transpose, Vec x, Vec y) {
  struct inverse *inverse = pc->data;
  PetscFunctionBeginUser;
  if (!inverse->failed)
    PetscCall(need_plan(pc, transpose));
  PetscCall(!inverse->failed && inverse->plan[transpose]
                ? apply_plan(inverse->plan[transpose], x, NULL, y)
                : fail_to_apply(pc, y));
  PetscFunctionReturn(0);
}

static PetscErrorCode apply(PC pc, Vec x, Vec y) { return apply_side(pc, false, x, y); }
static PetscErrorCode apply_transpose(PC pc, Vec x, Vec y) { return apply_side(pc, true, x, y); }

static PetscErrorCode view(PC pc, PetscViewer viewer) {
  const struct inverse *inverse = pc->data;
  PetscBool is_text = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_text));
  if (is_text && inverse->plan[0])
    PetscCall(PetscViewerASCIIPrintf(viewer, "  options: %s\n  recipe: %s\n  reason: %s\n",
                                     inverse->options, spmv_plan_info(inverse->plan[0], "recipe"),
                                     spmv_plan_info(inverse->plan[0], "reason")));
  PetscFunctionReturn(0);
}

static PetscErrorCode create(PC pc) {
  struct inverse *inverse = NULL;
  PetscFunctionBeginUser;
  PetscCall(PetscNew(&inverse));
  pc->data = inverse;
  pc->ops->setup = set_up;
  pc->ops->apply = apply;
  pc->ops->applytranspose = apply_transpose;
  pc->ops->view = view;
  pc->ops->reset = reset;
  pc->ops->destroy = destroy;
  PetscFunctionReturn(0);
}

PetscErrorCode spmv_petsc_register_preconditioner(void) { return PCRegister("spmv_jit", create); }
