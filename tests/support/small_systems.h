/* Small systems, and a solve whose every claim is checked. The reference is the residual in
 * quadruple precision, in which a product of two doubles is exact. */
#ifndef SPMV_TESTS_SMALL_SYSTEMS_H
#define SPMV_TESTS_SMALL_SYSTEMS_H

#include "matrix/number.h"
#include "spmv_jit_solve.h"
#include "tests/support/combinations.h"

enum { MOST = 400, VARIANTS = 10, VARIANTS_IN_DOUBLE = 4 };

/* Each method with each type that it takes. Those in double come first. */
extern const struct variant {
  const char *method;
  unsigned type;
} variants[VARIANTS];

/* A x = b, and the last attempt to solve it. The vectors have room for any type. */
struct small_system {
  spmv_matrix *A;
  union {
    double b[2 * MOST];
    float b_as_float; /* so that the compiler lets floats be stored there */
  };
  union {
    double x[2 * MOST];
    float x_as_float;
  };
  spmv_outcome outcome;
  double residual;
  int64_t iterations;
};

double exact_residual(const struct small_system *system);

/* Solves from the x that is there, and returns whether it converged. Whatever happens, x must be
 * finite, and a claim of convergence must be true. */
bool solve_checked(struct small_system *system, const char *options, double tolerance);

#define assert_solves(system, options, tolerance)                                                  \
  ck_assert_msg(solve_checked(system, options, tolerance), "%s", spmv_last_error())

static inline double usual_tolerance(unsigned type) { return type & SPMV_FLOAT ? 1e-5 : 1e-8; }

#endif
