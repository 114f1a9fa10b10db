/* Writes a formula's routines as C or CUDA. What a compiler is given is made only from the table of
 * operations and the numbers of cells. Even the formula's constants reach it as data, so formulas
 * that differ only in those, or in their names, share one compiled object. */
#ifndef SPMV_FORMULAS_SOURCE_H
#define SPMV_FORMULAS_SOURCE_H

#include "base/target.h"
#include "formulas/routine.h"

struct dialect {
  enum device_kind device; /* On a GPU each routine is a kernel, named by print_routine_name. */
  bool for_reader;         /* Comments give the formula's own names and numbers. */

  /* If this is set, the source is plain C for ahead-of-time output, and ends with it. */
  const char *ending;
};

void write_source(const struct schedule *schedule, const struct routines *routines,
                  struct dialect dialect, struct buffer *source);

void print_routine_name(const struct routines *routines, int r, struct buffer *text);

/* Whether a routine has any code. An empty one has not, and nor has a product. */
static inline bool has_code(const struct routine *routine) {
  return routine->count && !is_product(routine);
}

#endif
