/* Parses a formula into a list of terms, each of which follows its operands.
 *
 *     y = 2 * (A @ x)      0: number 2     1: name x      2: product of A and 1
 *                          3: multiply 0 by 2             4: assign 3 to y
 *
 * Nothing after this reads the text. */
#ifndef SPMV_FORMULAS_SYNTAX_H
#define SPMV_FORMULAS_SYNTAX_H

#include "formulas/operations.h"
#include "formulas/tokens.h"
#include "spmv_jit_formula.h"

enum {
  MOST_TERMS = SPMV_FORMULA_MOST_TERMS,
  MOST_NAMES = SPMV_FORMULA_MOST_NAMES,
  MOST_MATRICES = SPMV_FORMULA_MOST_MATRICES,
  /* A side is a matrix or its transpose. Those of matrix m have the numbers 2 m and 2 m + 1. */
  MOST_SIDES = 2 * MOST_MATRICES,
  NONE = -1
};

typedef char identifier[SPMV_FORMULA_MOST_NAME_BYTES + 1];

/* The fields that its code has no use for are zero. */
struct term {
  enum opcode code;
  int operand[MOST_OPERANDS];
  enum opcode reduction;
  int name, side;
  double number[2];
  bool scales_matrix; /* It is the * of "c * A @ x", which Python applies to the matrix. */
  struct position at;
};

struct syntax {
  int matrix_count, name_count, term_count;
  identifier matrices[MOST_MATRICES], names[MOST_NAMES];
  bool is_assigned[MOST_NAMES];
  struct term terms[MOST_TERMS];
};

/* Fills a zeroed struct. */
spmv_status parse_formula(struct syntax *syntax, const char *text, int matrix_count,
                          const char *const matrices[]);

/* The place of a name in a list, or NONE. */
int find_identifier(const identifier *list, int count, const char *name);

/* Whether any term has this code and this side. */
bool syntax_uses(const struct syntax *syntax, enum opcode code, int side);

/* Records that the term at this position is one too many, and returns the status. */
spmv_status too_many_terms(struct position at);

#endif
