/* The parameter that the stencils of both devices share. */
#ifndef SPMV_CODEGEN_FORMATS_COEFFICIENTS_H
#define SPMV_CODEGEN_FORMATS_COEFFICIENTS_H

#include "codegen/parameters.h"

enum { COEFFICIENTS_STORED = 1, COEFFICIENTS_CONSTANT, COEFFICIENTS_SYMMETRIC };
extern struct parameter coefficients_parameter;

static inline int coefficients_of(const struct recipe *recipe) {
  return recipe_get(recipe, &coefficients_parameter);
}

#endif
