/* What a sample of a matrix suggests about how to solve it. A wrong guess costs only time. */
#ifndef SPMV_SOLVERS_AUTO_TRAITS_H
#define SPMV_SOLVERS_AUTO_TRAITS_H

#include "matrix/matrix.h"

/* Diffusion across a graph of this depth takes CG as long as it takes multigrid. */
enum { DEEP = 100 };

struct traits {
  bool hermitian;          /* up to rounding, and but for its boundary rows */
  bool has_diagonal;       /* No row that has entries has a zero there. */
  bool one_sign;           /* The diagonal is real, and has one sign. */
  bool constant_diagonal;  /* Jacobi's preconditioner would then do nothing. */
  bool diffusive;          /* The rows nearly sum to zero, as those of an elliptic operator do. */
  bool has_opposite_links; /* The entries off the diagonal have the other sign, as in a graph's. */
  bool is_scattered;       /* Few rows have the shape of the one before, so a product is slow. */
  bool is_long;            /* Its band is so narrow that the graph is DEEP. */
  bool has_hubs;           /* Many of the entries are in rows that are far longer than most. */
  bool factors_cheaply;    /* It is tiny, narrow, or triangular in some numbering. */
};

/* A is square, in general CSR. */
struct traits sample_traits(const spmv_matrix *A);

#endif
