/* drive-petsc-changes: makes each of PETSc's changes to an AIJ matrix whose products spmv-jit has
 * taken over, and to a plain twin. It prints a line for each change after which their products are
 * not as expected. */
#include "tests/bindings/petsc_changes.h"

/* Clears `agree` unless all four products of A equal the twin's. */
static PetscErrorCode compare(Mat A, Mat twin, PetscBool *agree) {
  for (int product = 0; product < 4; product++) {
    const int transposed = product % 2;
    Vec x = NULL, y = NULL, z[2];
    PetscReal error = 0, size = 0;
    PetscCall(MatCreateVecs(twin, transposed ? &y : &x, transposed ? &x : &y));
    PetscCall(VecSetRandom(x, NULL));
    PetscCall(VecSetRandom(y, NULL));
    for (int i = 0; i < 2; i++) {
      PetscCall(VecDuplicate(y, &z[i]));
      if (product < 2)
        PetscCall((transposed ? MatMultTranspose : MatMult)(i ? twin : A, x, z[i]));
      else
        PetscCall((transposed ? MatMultTransposeAdd : MatMultAdd)(i ? twin : A, x, y, z[i]));
    }
    PetscCall(VecAXPY(z[0], -1, z[1]));
    PetscCall(VecNorm(z[0], NORM_1, &error));
    PetscCall(VecNorm(z[1], NORM_1, &size));
    if (!(error <= 100 * PETSC_MACHINE_EPSILON * size))
      *agree = PETSC_FALSE;
    PetscCall(VecDestroy(&x) || VecDestroy(&y) || VecDestroy(&z[0]) || VecDestroy(&z[1]));
  }
  return 0;
}

/* Preconditioners multiply by the blocks of a parallel matrix directly, so those are tried first.
 */
static PetscErrorCode compare_blocks_and_whole(const struct subject pair[2], PetscBool *agree) {
  Mat blocks[2][2];
  if (is_parallel(pair)) {
    for (int i = 0; i < 2; i++)
      PetscCall(MatMPIAIJGetSeqAIJ(pair[i].A, &blocks[i][0], &blocks[i][1], NULL));
    PetscCall(compare(blocks[0][0], blocks[1][0], agree));
    PetscCall(compare(blocks[0][1], blocks[1][1], agree));
  }
  return compare(pair[0].A, pair[1].A, agree);
}

/* A plan takes its first new values by being made again, and later ones by an update. `updated`
 * chooses the second. */
static PetscErrorCode try_change(const struct change *change, PetscBool updated, PetscBool *agree) {
  struct subject pair[2] = {{.is_twin = false}, {.is_twin = true}};
  for (struct subject *s = pair; s < pair + 2; s++) {
    const spmv_plan *plan = NULL;
    PetscCall(subject_set_up(s, change));
    if (updated) {
      PetscCall(MatScale(s->A, 2));
      PetscCall(multiply_once(s->A));
    }
    PetscCall(spmv_petsc_plan(s->A, &plan));
    PetscCheck(!plan == (s->is_twin || change->is_left_to_petsc), PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "before %s, the matrix has %s plan", change->name, plan ? "a" : "no");
    PetscCall(change->apply(s));
  }
  PetscCall(compare_blocks_and_whole(pair, agree));
  for (struct subject *s = pair; s < pair + 2; s++)
    PetscCall(MatDestroy(&s->A) || MatDestroy(&s->other) || MatDestroy(&s->wider) ||
              VecDestroy(&s->vector));
  return 0;
}

int main(int argc, char **argv) {
  int ranks = 0, tried = 0;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  for (const struct change *change = changes; change->name; change++) {
    PetscBool agree = PETSC_TRUE;
    if (change->only == (ranks == 1 ? PARALLEL : SEQUENTIAL))
      continue;
    PetscCall(try_change(change, PETSC_FALSE, &agree));
    PetscCall(try_change(change, PETSC_TRUE, &agree));
    if (!agree != change->is_unseen)
      PetscCall(PetscPrintf(PETSC_COMM_SELF, "unexpectedly %s after %s\n",
                            agree ? "current" : "stale", change->name));
    tried++;
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "tried %d changes\n", tried));
  return PetscFinalize();
}
