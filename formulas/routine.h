/* A routine is the body of one loop, as a list of instructions: what a pass does for each row, or
 * what a reduction over entries does for each entry. The interpreter runs it, and the emitter
 * writes it out. */
#ifndef SPMV_FORMULAS_ROUTINE_H
#define SPMV_FORMULAS_ROUTINE_H

#include "formulas/schedule.h"

enum {
  MOST_INSTRUCTIONS = 2 * MOST_TERMS, /* one to make each value, and one to store it */
  MOST_REGISTERS = SPMV_FORMULA_MOST_LIVE,
  MOST_TOTALS = SPMV_FORMULA_MOST_REDUCTIONS
};

struct instruction {
  enum opcode code, reduction;
  int operand[MOST_OPERANDS]; /* earlier instructions */
  int value, cell;            /* in the graph, and in memory */
  int uses, result_register;
  bool stores_at_once; /* Its result may go straight to its cell, which is not read afterwards. */
};

/* A routine for rows ends with its stores, so that none can spoil a load.
 * One for entries ends with its DO_REDUCE_ROW. One for a product is that instruction alone, after
 * the load of its operand; the matrix's own operator runs it. */
struct routine {
  int pass, side; /* The side is NONE in a routine for rows. */
  int count, registers, totals;
  struct instruction *instructions;
};

/* Each pass has a routine for each of its traversals, and then one for rows, which may be empty. */
struct routines {
  int count;
  struct routine *list;
};

/* Fills a zeroed struct, which the caller frees even on failure. */
spmv_status write_routines(struct routines *routines, const struct schedule *schedule);
void routines_free(struct routines *routines);

/* x[i] and x[j] have the cell of x in the place of an operand. */
static inline int operands_in_routine(enum opcode code) {
  return code == DO_AT_ROW || code == DO_AT_COLUMN ? 0 : operand_count(code);
}

static inline const struct instruction *last_instruction(const struct routine *routine) {
  return &routine->instructions[routine->count - 1];
}

static inline bool is_product(const struct routine *routine) {
  return routine->side != NONE && last_instruction(routine)->code == DO_PRODUCT;
}

#endif
