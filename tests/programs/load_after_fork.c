/* An OpenMP program that forks. Its child loads the library named by the argument, and multiplies
 * by a matrix that is large enough for two threads. */
#include "spmv_jit.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = 200000 };
static int offsets[ROWS + 1];
static double x[ROWS], y[ROWS];

#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

static int square_x(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library)
    return 1;
  spmv_matrix *A = FIND(spmv_matrix_csr)(ROWS, ROWS, offsets, offsets, x, 0);
  spmv_plan *plan = FIND(spmv_jit_compile_with)(A, "jit=off threads=2");
  return FIND(spmv_apply)(plan, 1, x, 0, y) || y[ROWS - 1] != x[ROWS - 1] * x[ROWS - 1];
}

int main(int argc, char **argv) {
#pragma omp parallel for
  for (int i = 0; i < ROWS; i++)
    x[i] = offsets[i + 1] = i + 1;
  int status = 1;
  if (argc == 2 && fork() == 0)
    _exit(square_x(argv[1]));
  wait(&status);
  return status != 0;
}
