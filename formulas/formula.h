/* What the public functions of a formula share. */
#ifndef SPMV_FORMULAS_FORMULA_H
#define SPMV_FORMULAS_FORMULA_H

#include "formulas/runner.h"

/* It owns all that it points to. */
struct spmv_formula {
  struct syntax syntax;
  struct matrices matrices;
  struct runner *runner; /* for the last arguments that fitted, or NULL */
  int64_t repeats;       /* that the last run was asked for, or NONE if it failed */
  struct progress_report progress;
  struct buffer answer; /* of spmv_formula_info */
};

spmv_status check_formula(const spmv_formula *formula);

/* Where the last run left a scalar that the text assigns, or NULL. */
const void *result_for(const spmv_formula *formula, int name);

#endif
