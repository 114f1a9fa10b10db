/* job_petsc FILE [-solves N] [-unsymmetric] [PETSc's options]: an ordinary PETSc program, which
 * knows nothing of this library. The file holds A, b and the near null space, in PETSc's binary
 * format. It solves, and prints its times and the norm of x as JSON. */
#include <petscksp.h>

enum { MOST_MODES = 6 };

static PetscErrorCode load_modes(Mat A, PetscViewer file, PetscInt count) {
  Vec modes[MOST_MODES];
  MatNullSpace space = NULL;
  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < count; i++) {
    PetscCall(MatCreateVecs(A, &modes[i], NULL));
    PetscCall(VecLoad(modes[i], file));
  }
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, count, modes, &space));
  PetscCall(MatSetNearNullSpace(A, space));
  PetscCall(MatNullSpaceDestroy(&space));
  for (PetscInt i = 0; i < count; i++)
    PetscCall(VecDestroy(&modes[i]));
  PetscFunctionReturn(0);
}

static PetscErrorCode load(const char *path, Mat *A, Vec *b, Vec *x) {
  PetscViewer file = NULL;
  PetscInt side = 1;
  PetscBool unsymmetric = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &file));
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatLoad(*A, file));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-unsymmetric", &unsymmetric));
  if (!unsymmetric)
    PetscCall(MatSetOption(*A, MAT_SPD, PETSC_TRUE));
  PetscCall(MatGetBlockSize(*A, &side));
  PetscCall(MatCreateVecs(*A, x, b));
  PetscCall(VecLoad(*b, file));
  PetscCall(load_modes(*A, file, side == 3 ? MOST_MODES : 1));
  PetscCall(PetscViewerDestroy(&file));
  PetscFunctionReturn(0);
}

static PetscErrorCode solve(Mat A, Vec b, Vec x) {
  KSP ksp = NULL;
  PetscInt solves = 1, iterations = 0;
  PetscReal norm = 0;
  double last = 0;
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-solves", &solves, NULL));
  const double start = MPI_Wtime();
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSetUp(ksp));
  const double ready = MPI_Wtime();
  for (PetscInt i = 0; i < solves; i++) {
    last = MPI_Wtime();
    PetscCall(KSPSolve(ksp, b, x));
  }
  const double end = MPI_Wtime();
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecNorm(x, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "{\"seconds\": %e, \"solving\": %e, \"last\": %e, \"iterations\": %d, "
                        "\"answer\": [%.12e]}\n",
                        end - start, end - ready, end - last, (int)iterations, (double)norm));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
  Mat A = NULL;
  Vec b = NULL, x = NULL;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCheck(argc > 1, PETSC_COMM_WORLD, PETSC_ERR_USER, "usage: job_petsc FILE [OPTIONS]");
  PetscCall(load(argv[1], &A, &b, &x));
  PetscCall(solve(A, b, x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  return PetscFinalize();
}
