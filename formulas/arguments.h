/* Moves a run's arguments into their cells, and back. `data` has the caller's array for each name.
 *
 * A vector is used where it lies, unless it must be permuted or go to a GPU. Its array then takes
 * part in the trading of addresses, and must be found again at the end. */
#ifndef SPMV_FORMULAS_ARGUMENTS_H
#define SPMV_FORMULAS_ARGUMENTS_H

#include "formulas/runner.h"

/* Whether a cell starts each run with one of the caller's arrays, and needs no memory of its own.
 */
bool is_lent_by_caller(const struct runner *runner, int cell);

spmv_status bring_in(struct runner *runner, void *const data[]);

/* The first leaves each lent array in its own cell, with the value that belongs there. It must
 * follow bring_in even after a failure. The second copies back the vectors that were not lent. */
void reclaim_cells(const struct runner *runner, void *const data[]);
spmv_status send_back(struct runner *runner, void *const data[]);

#endif
