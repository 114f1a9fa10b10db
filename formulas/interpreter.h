/* Runs routines with no compiler. Each instruction is a short loop over a strip of rows or entries,
 * so the cost of choosing it is shared, and its result is still in the first cache for the next.
 * It does the same operations in the same sequence as a compiled routine, and gives the same bits.
 *
 * The build includes interpreter_of_type.h once for each type of value. */
#ifndef SPMV_FORMULAS_INTERPRETER_H
#define SPMV_FORMULAS_INTERPRETER_H

#include "formulas/routine.h"
#include "templates/formula/operands.h"

struct interpreter {
  /* One elementwise operation on `count` values. The result may overwrite an operand. */
  void (*apply)(enum opcode code, void *result, const void *const operands[MOST_OPERANDS],
                int count);
  library_function *library;

  /* As a formula_kernel, but for any number of rows. With `resumes`, it adds to the totals. */
  void (*run)(const struct routine *routine, const struct operands *on, const struct entries *A,
              int64_t begin, int64_t end, void *totals, bool resumes);

  /* Reduces `count` values by halves, which overwrites them. */
  void (*reduce)(enum opcode reduction, void *result, void *values, int64_t count);
};

extern const struct interpreter *const interpreters[4];

#endif
