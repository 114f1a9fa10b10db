/* An ordinary PETSc program, with one line for spmv-jit's products. Run it with
 * -pc_type spmv_jit for the preconditioner too. */
#include <petscdmda.h>
#include <petscksp.h>
#include <spmv_jit_petsc.h>

/* The five-point Laplacian. */
static PetscErrorCode assemble(DM grid, Mat A) {
  DMDALocalInfo own;
  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &own));
  for (PetscInt j = own.ys; j < own.ys + own.ym; j++)
    for (PetscInt i = own.xs; i < own.xs + own.xm; i++) {
      const MatStencil at[] = {
          {0, j, i}, {0, j, i - 1}, {0, j, i + 1}, {0, j - 1, i}, {0, j + 1, i}};
      for (int k = 0; k < 5; k++)
        if (at[k].i >= 0 && at[k].i < own.mx && at[k].j >= 0 && at[k].j < own.my)
          PetscCall(
              MatSetValuesStencil(A, 1, at, 1, at + k, &(PetscScalar){k ? -1 : 4}, INSERT_VALUES));
    }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
  DM grid = NULL;
  Mat A = NULL;
  Vec b = NULL, x = NULL;
  KSP solver = NULL;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR,
                         200, 200, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateMatrix(grid, &A));
  PetscCall(assemble(grid, A));

  PetscCall(spmv_petsc_use(A, NULL));

  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, A, A));
  PetscCall(KSPSetFromOptions(solver));
  PetscCall(KSPSolve(solver, b, x));
  PetscCall(KSPConvergedReasonView(solver, PETSC_VIEWER_STDOUT_WORLD));
  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  return PetscFinalize();
}
