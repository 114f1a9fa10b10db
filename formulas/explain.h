/* Puts a schedule into words. */
#ifndef SPMV_FORMULAS_EXPLAIN_H
#define SPMV_FORMULAS_EXPLAIN_H

#include "formulas/routine.h"

/* Appends a line for each pass, after `indent`, with what it does and what forced it. */
void print_passes(const struct schedule *schedule, const struct routines *routines,
                  const char *indent, struct buffer *text);

#endif
