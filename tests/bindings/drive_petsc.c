/* drive-petsc: a PETSc program. -task is products, linear or nonlinear. With -bind it calls the
 * binding; without, it knows nothing of it. */
#include "spmv_jit_petsc.h"

#include <petscdmda.h>
#include <petscsnes.h>

enum { SIDE = 65 };

static PetscErrorCode bind_if_asked(Mat A) {
  PetscBool asked = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-bind", &asked));
  if (asked)
    PetscCall(spmv_petsc_use(A, "jit=required"));
  PetscFunctionReturn(0);
}

/* Bratu's problem, -laplacian(u) = lambda exp(u), with u = 0 outside the grid. */
static const double load = 5.0 / (SIDE * SIDE);

static PetscErrorCode residual(DMDALocalInfo *grid, PetscScalar **u, PetscScalar **f,
                               void *unused) {
  (void)unused;
  for (PetscInt j = grid->ys; j < grid->ys + grid->ym; j++)
    for (PetscInt i = grid->xs; i < grid->xs + grid->xm; i++)
      f[j][i] = 4 * u[j][i] - (i > 0 ? u[j][i - 1] : 0) - (i < SIDE - 1 ? u[j][i + 1] : 0) -
                (j > 0 ? u[j - 1][i] : 0) - (j < SIDE - 1 ? u[j + 1][i] : 0) -
                load * PetscExpScalar(u[j][i]);
  return 0;
}

/* The Jacobian, or the Laplacian alone if `u` is NULL. A point's unknowns are not coupled. */
static PetscErrorCode jacobian(DMDALocalInfo *grid, PetscScalar **u, Mat same, Mat J,
                               void *unused) {
  PetscFunctionBeginUser;
  (void)same, (void)unused;
  for (PetscInt j = grid->ys; j < grid->ys + grid->ym; j++)
    for (PetscInt i = grid->xs; i < grid->xs + grid->xm; i++)
      for (PetscInt c = 0; c < grid->dof; c++) {
        const MatStencil at[] = {{0, j, i, c},
                                 {0, j, i - 1, c},
                                 {0, j, i < SIDE - 1 ? i + 1 : -1, c},
                                 {0, j - 1, i, c},
                                 {0, j < SIDE - 1 ? j + 1 : -1, i, c}};
        const PetscScalar values[] = {4 - (u ? load * PetscExpScalar(u[j][i]) : 0), -1, -1, -1, -1};
        for (int k = 0; k < 5; k++)
          if (at[k].i >= 0 && at[k].j >= 0)
            PetscCall(MatSetValuesStencil(J, 1, at, 1, &at[k], &values[k], INSERT_VALUES));
      }
  PetscCall(MatAssemblyBegin(J, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(J, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* All four products, against those of a copy that has PETSc's own. */
static PetscErrorCode compare(Mat A, const char *when) {
  Mat copy = NULL;
  Vec x = NULL, y = NULL, z[2];
  const spmv_plan *plan = NULL;
  PetscReal error = 0;
  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &copy));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(MatCreateVecs(A, &z[0], &z[1]));
  PetscCall(VecSetRandom(x, NULL));
  PetscCall(VecSetRandom(y, NULL));
  for (int product = 0; product < 6; product++) {
    for (int i = 0; i < 2; i++) {
      PetscCall(VecCopy(y, z[i]));
      if (product < 2)
        PetscCall((product % 2 ? MatMultTranspose : MatMult)(i ? copy : A, x, z[i]));
      else
        PetscCall((product % 2 ? MatMultTransposeAdd : MatMultAdd)(i ? copy : A, x,
                                                                   product < 4 ? x : z[i], z[i]));
    }
    PetscCall(VecAXPY(z[0], -1, z[1]));
    PetscCall(VecNorm(z[0], NORM_INFINITY, &error));
    PetscCheck(error < 1e-12, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "product %d is off by %g %s",
               product, (double)error, when);
  }
  PetscCall(spmv_petsc_plan(A, &plan));
  PetscCheck(plan && strcmp(spmv_plan_info(plan, "origin"), "built-in") != 0, PETSC_COMM_WORLD,
             PETSC_ERR_PLIB, "no kernel %s", when);
  PetscCall(spmv_petsc_plan(copy, &plan));
  PetscCheck(!plan, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "the copy is no reference");
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "right %s\n", when));
  PetscCall(VecDestroy(&x) || VecDestroy(&y) || VecDestroy(&z[0]) || VecDestroy(&z[1]) ||
            MatDestroy(&copy));
  PetscFunctionReturn(0);
}

static PetscErrorCode change_and_compare(Mat A) {
  Vec scales = NULL;
  PetscInt first = 0, end = 0, size = 0;
  PetscFunctionBeginUser;
  PetscCall(compare(A, "at first"));
  PetscCall(MatScale(A, 0.5));
  PetscCall(compare(A, "after scaling"));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(MatGetSize(A, &size, NULL));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  for (PetscInt row = first; row < end; row++)
    PetscCall(MatSetValue(A, row, (row + size / 2) % size, 0.25, ADD_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(compare(A, "with more entries"));
  PetscCall(MatCreateVecs(A, NULL, &scales));
  PetscCall(VecSetRandom(scales, NULL));
  PetscCall(MatDiagonalScale(A, scales, NULL));
  PetscCall(compare(A, "after scaling the rows"));
  PetscCall(MatZeroRows(A, 1, &first, 7, NULL, NULL));
  PetscCall(compare(A, "with fewer entries"));
  PetscCall(MatTranspose(A, MAT_INPLACE_MATRIX, &A));
  PetscCall(bind_if_asked(A));
  PetscCall(compare(A, "when transposed"));
  PetscCall(VecDestroy(&scales));
  PetscFunctionReturn(0);
}

/* Under -rough_modes the near null space alternates in sign, which is of no use to multigrid. */
static PetscErrorCode give_modes_if_asked(Mat A) {
  PetscBool asked = PETSC_FALSE;
  PetscInt first = 0, end = 0;
  Vec mode = NULL;
  MatNullSpace space = NULL;
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-rough_modes", &asked));
  if (!asked)
    PetscFunctionReturn(0);
  PetscCall(MatCreateVecs(A, &mode, NULL) || VecGetOwnershipRange(mode, &first, &end));
  for (PetscInt i = first; i < end; i++)
    PetscCall(VecSetValue(mode, i, i % 2 ? 1 : -1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(mode) || VecAssemblyEnd(mode) || VecNormalize(mode, NULL));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, 1, &mode, &space));
  PetscCall(MatSetNearNullSpace(A, space) || MatNullSpaceDestroy(&space) || VecDestroy(&mode));
  PetscFunctionReturn(0);
}

static PetscErrorCode solve(DM grid, Mat A, PetscBool linear) {
  SNES snes = NULL;
  KSP ksp = NULL;
  Vec u = NULL, b = NULL;
  PetscInt iterations = 0;
  PetscReal peak = 0;
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &u, &b));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESGetKSP(snes, &ksp));
  if (linear) {
    PetscCall(VecSet(b, load) || give_modes_if_asked(A));
    PetscCall(KSPSetOperators(ksp, A, A));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(KSPSolve(ksp, b, u));
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
  } else {
    PetscCall(SNESSetDM(snes, grid));
    PetscCall(DMDASNESSetFunctionLocal(
        grid, INSERT_VALUES, (PetscErrorCode(*)(DMDALocalInfo *, void *, void *, void *))residual,
        NULL));
    PetscCall(DMDASNESSetJacobianLocal(
        grid, (PetscErrorCode(*)(DMDALocalInfo *, void *, Mat, Mat, void *))jacobian, NULL));
    PetscCall(SNESSetJacobian(snes, A, A, NULL, NULL));
    PetscCall(SNESSetFromOptions(snes));
    PetscCall(VecDestroy(&u) || DMCreateGlobalVector(grid, &u));
    PetscCall(SNESSolve(snes, NULL, u));
    PetscCall(SNESGetIterationNumber(snes, &iterations));
  }
  PetscCall(VecMax(u, NULL, &peak));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "solved in %d iterations, with peak %.6f\n",
                        (int)iterations, (double)peak));
  PetscCall(VecDestroy(&u) || VecDestroy(&b) || SNESDestroy(&snes));
  PetscFunctionReturn(0);
}

/* The diagonal, and ones at these distances below it on each rank's own block. */
static PetscErrorCode banded(PetscInt nearest, PetscInt count, Mat *A) {
  enum { ROWS = 500 };
  PetscInt first = 0;
  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, ROWS, ROWS, PETSC_DETERMINE, PETSC_DETERMINE, count + 1,
                         NULL, 0, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, NULL));
  for (PetscInt i = 0; i < ROWS; i++) {
    PetscCall(MatSetValue(*A, first + i, first + i, 40, INSERT_VALUES));
    for (PetscInt distance = nearest; distance < nearest + count && distance <= i; distance++)
      PetscCall(MatSetValue(*A, first + i, first + i - distance, 1, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY) || MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* Each rank says how the solve ended, and whether x is right. */
static PetscErrorCode solve_and_tell(KSP ksp, Mat A, const char *when) {
  Vec x = NULL, b = NULL, r = NULL;
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  PetscReal residual = 1;
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b) || VecDuplicate(b, &r) || VecSet(b, 1));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  if (reason > 0)
    PetscCall(MatMult(A, x, r) || VecAXPY(r, -1, b) || VecNorm(r, NORM_INFINITY, &residual));
  PetscCall(PetscSynchronizedPrintf(PETSC_COMM_WORLD, "%s: %s\n", when,
                                    residual < 1e-12 ? "right" : KSPConvergedReasons[reason]));
  PetscCall(PetscSynchronizedFlush(PETSC_COMM_WORLD, stdout));
  PetscCall(VecDestroy(&x) || VecDestroy(&b) || VecDestroy(&r));
  PetscFunctionReturn(0);
}

static PetscErrorCode set_first_pivot(Mat A, PetscScalar pivot) {
  PetscFunctionBeginUser;
  PetscCall(MatSetValue(A, 0, 0, pivot, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY) || MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* The incomplete factors of these triangular matrices are exact. */
static PetscErrorCode change_and_solve(void) {
  Mat A = NULL, B = NULL;
  KSP ksp = NULL;
  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp) || KSPSetFromOptions(ksp));
  PetscCall(banded(1, 20, &A) || banded(30, 1, &B));
  PetscCall(solve_and_tell(ksp, A, "at first"));
  PetscCall(MatTranspose(A, MAT_INPLACE_MATRIX, &A));
  PetscCall(solve_and_tell(ksp, A, "transposed"));
  PetscCall(MatTranspose(A, MAT_INPLACE_MATRIX, &A));
  PetscCall(solve_and_tell(ksp, A, "transposed back"));
  PetscCall(MatAXPY(A, 1, B, DIFFERENT_NONZERO_PATTERN));
  PetscCall(solve_and_tell(ksp, A, "grown"));
  PetscCall(MatHeaderReplace(A, &B));
  PetscCall(solve_and_tell(ksp, A, "shrunk"));
  PetscCall(set_first_pivot(A, 0));
  PetscCall(solve_and_tell(ksp, A, "with a zero pivot"));
  PetscCall(set_first_pivot(A, 3));
  PetscCall(solve_and_tell(ksp, A, "mended"));
  PetscCall(KSPDestroy(&ksp) || MatDestroy(&A));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
  char task[16] = "";
  DM grid = NULL;
  Mat A = NULL;
  DMDALocalInfo part;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-task", task, sizeof task, NULL));
  if (strcmp(task, "patterns") == 0) {
    PetscCall(change_and_solve());
    return PetscFinalize();
  }
  const PetscBool products = strcmp(task, "products") == 0;
  /* With two unknowns at each point, PETSc's own products take their special path for inodes. */
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR,
                         SIDE, SIDE, PETSC_DECIDE, PETSC_DECIDE, products ? 2 : 1, 1, NULL, NULL,
                         &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateMatrix(grid, &A));
  PetscCall(bind_if_asked(A));
  PetscCall(DMDAGetLocalInfo(grid, &part));
  PetscCall(jacobian(&part, NULL, A, A, NULL));
  PetscCall(products ? change_and_compare(A) : solve(grid, A, strcmp(task, "linear") == 0));
  PetscCall(MatDestroy(&A) || DMDestroy(&grid));
  return PetscFinalize();
}
