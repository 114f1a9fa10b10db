/* bindings/find.cmake links this program, and never runs it, to learn whether PETSc can be linked.
 */
#include <petscmat.h>

int main(int argc, char **argv) {
  return PetscInitialize(&argc, &argv, NULL, NULL) || PetscFinalize();
}
