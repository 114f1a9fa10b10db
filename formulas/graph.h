/* One repeat of a formula as a graph of values, for arguments of given lengths. Each value is made
 * once and never changes, so an assignment only moves a name, and equal terms become one value. */
#ifndef SPMV_FORMULAS_GRAPH_H
#define SPMV_FORMULAS_GRAPH_H

#include "formulas/syntax.h"
#include "matrix/matrix.h"

/* The length of what is not a vector. PER_ENTRY is that of A[i,j], and of what is made from it. */
enum { SCALAR = SPMV_SCALAR, PER_ENTRY = -2, NOT_GIVEN = -3 };

/* All that the graph depends on, apart from the text. */
struct signature {
  unsigned type;
  bool expands_products;    /* A @ x becomes a reduction over entries, which needs no operator. */
  int64_t rows[MOST_SIDES]; /* The columns of side s are the rows of side s ^ 1. */
  int64_t lengths[MOST_NAMES]; /* of the arguments */
  bool is_real[MOST_NAMES];    /* The argument is known to have no imaginary part. */
};

/* Sets the type and the rows from the matrices, and gives no argument. */
void start_signature(struct signature *signature, int count, const spmv_matrix *const matrices[]);

/* The operands of its term are earlier values. A DO_NAME is an argument as the repeat finds it. */
struct value {
  struct term term;
  int64_t length;
  bool is_real;
  int name; /* the first that was given to it, or NONE */
};

struct graph {
  const struct syntax *syntax;
  struct signature signature;
  int count;
  struct value values[MOST_TERMS];

  /* What each name holds before and after a repeat, or NONE. The last value of an argument that is
   * assigned is its own: it can overwrite that argument without harm to another. */
  int first[MOST_NAMES], last[MOST_NAMES];
};

/* Fills in a graph whose syntax and signature are set. It finds the unknown names, and the lengths
 * and types that do not fit. */
spmv_status build_graph(struct graph *graph);

/* Whether the name is an argument whose value passes from one repeat to the next. */
static inline bool is_carried(const struct graph *graph, int name) {
  return graph->first[name] != NONE && graph->syntax->is_assigned[name];
}

/* Whether a run returns the name's last value. */
static inline bool is_returned(const struct graph *graph, int name) {
  return graph->syntax->is_assigned[name] && graph->values[graph->last[name]].length == SCALAR;
}

#endif
