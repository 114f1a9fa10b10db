/* Linear systems of the kinds that are hard for a solver, and an independent check of a solution.
 */
#ifndef SPMV_TESTS_SYSTEMS_H
#define SPMV_TESTS_SYSTEMS_H

#include "matrix/number.h"
#include "spmv_jit_solve.h"
#include "tests/support/harness.h"

/* Five points on a square. A zero asks for none of that trait. */
struct grid_system {
  int side;
  double anisotropy; /* the couplings along one axis over those along the other */
  double contrast;   /* of the islands in a checkerboard, which touch no boundary */
  double wind;       /* the cell Peclet number of upwind convection */
  double scaling;    /* the decades over which rows and columns are scaled alike */
  double shift;      /* added to the diagonal */
  bool floats;       /* No boundary value is fixed, so it is singular. */
  bool shuffled;
  int cliques; /* further components of 1 to 7 nodes, each a singular Laplacian */
  bool hub;    /* The first node is tied to all the others. */
};

/* Each returns general CSR for the caller to free. */
spmv_matrix *grid_matrix(struct grid_system system, unsigned type);

/* Springs between the neighbours in a bar of 4 side x side x side nodes, clamped at one end. It is
 * given its rigid-body modes. */
spmv_matrix *truss_matrix(int side, unsigned type);

/* A times a fixed random vector, for the caller to free. */
void *consistent_side(const spmv_matrix *A, uint64_t seed);

/* |b - A x| / |b| */
double relative_residual(const spmv_matrix *A, const void *b, const void *x);

/* Solves for such a side from zero, requires that the tolerance is met, and returns the iterations.
 */
int64_t check_solver(spmv_solver *solver, const spmv_matrix *A);

/* The same with a new solver. */
int64_t check_solve_with(const spmv_matrix *A, const char *options);

#endif
