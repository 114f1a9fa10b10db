/* Everything that a choice of kernel may depend on. */
#ifndef SPMV_CODEGEN_PROBLEM_H
#define SPMV_CODEGEN_PROBLEM_H

#include "base/options.h"
#include "base/target.h"
#include "matrix/profile.h"

struct problem {
  const spmv_matrix *matrix; /* general CSR */
  const struct options *options;
  struct target target;
  int threads;                   /* the most that may be used */
  const struct profile *profile; /* NULL until the matrix has been analysed */
  struct device *device;         /* the GPU, if a plan for one is being made */
};

#endif
