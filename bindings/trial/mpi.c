/* bindings/find.cmake links this program, and never runs it, to learn whether MPI can be linked. */
#include <mpi.h>

int main(int argc, char **argv) { return MPI_Init(&argc, &argv) || MPI_Finalize(); }
