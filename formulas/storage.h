/* Gives memory to the values that need it. A cell holds one vector at a time, and is used again as
 * soon as that has been read for the last time, even by the pass that reads it.
 *
 * An argument starts each repeat in a cell of its own, its home. If its new value is made in
 * another, the two cells trade addresses when the repeat ends, so nothing is copied. */
#ifndef SPMV_FORMULAS_STORAGE_H
#define SPMV_FORMULAS_STORAGE_H

#include "formulas/schedule.h"

void assign_cells(struct schedule *schedule);

/* The name must be an argument. */
static inline int home_of(const struct schedule *schedule, int name) {
  return schedule->of[schedule->graph.first[name]].cell;
}

/* Two cells that trade addresses. */
struct trade {
  int cell, other;
};

/* Lists the trades that bring each vector home, to be made in turn, and returns their number. */
int list_trades(const struct schedule *schedule, struct trade trades[MOST_NAMES]);

#endif
