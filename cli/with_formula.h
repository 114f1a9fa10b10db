/* What `emit` and `aot` share for --formula: they analyse it with no vectors, only their lengths.
 */
#ifndef SPMV_CLI_WITH_FORMULA_H
#define SPMV_CLI_WITH_FORMULA_H

#include "cli/command.h"
#include "formulas/routine.h"

/* clang-format off */
#define FORMULA_FLAGS                                                                              \
  {"formula", "TEXT", "do this for a formula; its MATRIX is A, unless written as NAME=MATRIX"},    \
  {"with", "NAME=MATRIX", "another of the formula's matrices; it may be repeated"},                \
  {"given", "NAME=scalar|LENGTH,...", "the formula's arguments; by default, vectors of MATRIX's rows"}
/* clang-format on */

/* It owns all that it points to. */
struct analysed_formula {
  struct syntax syntax;
  spmv_matrix *matrices[MOST_MATRICES];
  struct schedule *schedule;
  struct routines routines;
};

typedef spmv_status formula_user(const struct invocation *invocation,
                                 const struct analysed_formula *formula, json_t *report);

static inline bool asks_for_formula(const struct invocation *invocation) {
  return flag_value(invocation, "formula") || flag_value(invocation, "with") ||
         flag_value(invocation, "given");
}

/* `expands_products` is as in struct signature. */
spmv_status with_formula(const struct invocation *invocation, bool expands_products,
                         formula_user *use, json_t *report);

#endif
