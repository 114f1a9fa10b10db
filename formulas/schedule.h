/* Cuts a graph into as few passes as its dependences allow.
 *
 * A pass first makes its traversals, which are products and reductions over entries. It then does
 * its other work row by row. So a new pass is needed only where something must be whole: a vector
 * that a traversal reads, or a reduction to a scalar. Passes that wait for n such things in turn
 * are at depth n, and a depth has one pass for each length of vector.
 *
 *     q = A @ p; a = r2 / sum(p * q)       depth 0
 *     x += a * p; r -= a * q               depth 1, since it needs the sum */
#ifndef SPMV_FORMULAS_SCHEDULE_H
#define SPMV_FORMULAS_SCHEDULE_H

#include "formulas/graph.h"

/* Where and when a value is made. */
struct placement {
  bool is_needed;
  bool every_repeat; /* The next repeat needs it, and not only the caller. */
  int earliest, depth;
  int pass; /* that makes a vector or a reduction; otherwise NONE */

  /* The last passes that read it at all, and that read it in a traversal; or NONE. */
  int last_read, last_traversed;

  int cell; /* its number among the vectors or the scalars in memory, or NONE if it has no memory */
};

struct scheduled_pass {
  int depth;
  int64_t length;
  bool every_repeat, reduces_every_repeat;
};

struct schedule {
  struct graph graph;
  struct placement of[MOST_TERMS];
  int pass_count, scalar_count, vector_count;
  struct scheduled_pass passes[MOST_TERMS];
  int64_t vector_lengths[MOST_TERMS];
};

/* Returns a schedule for the caller to free, or NULL on failure. It borrows the syntax. */
struct schedule *make_schedule(const struct syntax *syntax, const struct signature *signature);

static inline bool is_scalar_operation(const struct schedule *schedule, int v) {
  const struct value *value = &schedule->graph.values[v];
  return schedule->of[v].is_needed && value->length == SCALAR && is_elementwise(value->term.code);
}

static inline bool is_traversal(enum opcode code) {
  return code == DO_PRODUCT || code == DO_REDUCE_ROW;
}

/* Whether it reads elements of its operand other than that of its own row. x[i] counts, since rows
 * are sorted for a traversal. */
static inline bool reads_whole_vector(enum opcode code) {
  return code == DO_PRODUCT || code == DO_AT_ROW || code == DO_AT_COLUMN;
}

#endif
