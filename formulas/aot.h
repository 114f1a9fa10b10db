/* Writes a formula ahead of time, as portable C that needs nothing from this project: its routines,
 * its matrices in CSR, and a function that runs the repeats on one thread. */
#ifndef SPMV_FORMULAS_AOT_H
#define SPMV_FORMULAS_AOT_H

#include "formulas/routine.h"

/* The schedule's signature must have `expands_products`. This appends to the two buffers, which the
 * caller frees even on failure. */
spmv_status write_formula_aot(const struct schedule *schedule, const struct routines *routines,
                              const spmv_matrix *const matrices[], const char *name,
                              struct buffer *header, struct buffer *source);

#endif
