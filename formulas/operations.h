/* The operations of the language. The parser, the interpreter and the emitter all work from these
 * three lists. */
#ifndef SPMV_FORMULAS_OPERATIONS_H
#define SPMV_FORMULAS_OPERATIONS_H

#include "base/common.h"

/* What an operation does with complex numbers. */
enum {
  KEEPS_REAL = 1, /* Its result is real if its operands are. */
  GIVES_REAL = 2,
  NEEDS_REAL = 4
};

/* X(ID, function, spelling, operands, traits). templates/formula/arithmetic.h has the functions. */
#define FOR_EACH_ARITHMETIC(X)                                                                     \
  X(COPY, copy_of, "", 1, KEEPS_REAL)                                                              \
  X(NEGATE, negate, "-", 1, KEEPS_REAL)                                                            \
  X(ADD, add, "+", 2, KEEPS_REAL)                                                                  \
  X(SUBTRACT, subtract, "-", 2, KEEPS_REAL)                                                        \
  X(MULTIPLY, multiply, "*", 2, KEEPS_REAL)                                                        \
  X(DIVIDE, divide, "/", 2, KEEPS_REAL)                                                            \
  X(LESS, less, "<", 2, NEEDS_REAL | GIVES_REAL)                                                   \
  X(AT_MOST, at_most, "<=", 2, NEEDS_REAL | GIVES_REAL)                                            \
  X(GREATER, greater, ">", 2, NEEDS_REAL | GIVES_REAL)                                             \
  X(AT_LEAST, at_least, ">=", 2, NEEDS_REAL | GIVES_REAL)                                          \
  X(EQUAL, equal, "==", 2, GIVES_REAL)                                                             \
  X(UNEQUAL, unequal, "!=", 2, GIVES_REAL)                                                         \
  X(WHERE, where, "where", 3, KEEPS_REAL)                                                          \
  X(MINIMUM, minimum, "minimum", 2, NEEDS_REAL | GIVES_REAL)                                       \
  X(MAXIMUM, maximum, "maximum", 2, NEEDS_REAL | GIVES_REAL)                                       \
  X(ABS, absolute, "abs", 1, GIVES_REAL)                                                           \
  X(CONJ, conjugate, "conj", 1, KEEPS_REAL)                                                        \
  X(REAL, real_part, "real", 1, GIVES_REAL)                                                        \
  X(IMAG, imaginary_part, "imag", 1, GIVES_REAL)

/* The same for those that the C library has, by their names in <tgmath.h>. */
#define FOR_EACH_FUNCTION(X)                                                                       \
  X(POWER, pow, "**", 2, 0)                                                                        \
  X(MODULUS, fabs, "abs", 1, GIVES_REAL)                                                           \
  X(SQRT, sqrt, "sqrt", 1, 0)                                                                      \
  X(EXP, exp, "exp", 1, KEEPS_REAL)                                                                \
  X(LOG, log, "log", 1, 0)                                                                         \
  X(SIN, sin, "sin", 1, KEEPS_REAL)                                                                \
  X(COS, cos, "cos", 1, KEEPS_REAL)                                                                \
  X(TANH, tanh, "tanh", 1, KEEPS_REAL)

/* X(ID, function, spelling, identity) for the operations that can reduce. */
#define FOR_EACH_REDUCTION(X)                                                                      \
  X(ADD, add, "sum", 0)                                                                            \
  X(MINIMUM, minimum, "min", INFINITE)                                                             \
  X(MAXIMUM, maximum, "max", -INFINITE)

#define OPCODE_OF(ID, ...) DO_##ID,
enum opcode {
  FOR_EACH_ARITHMETIC(OPCODE_OF) FOR_EACH_FUNCTION(OPCODE_OF)

  /* Those above work element by element. */
  DO_NUMBER,
  DO_NAME,
  DO_PRODUCT,
  DO_REDUCE,     /* a vector to a scalar */
  DO_REDUCE_ROW, /* the entries of each row, to a vector */
  DO_ENTRY,      /* A[i,j] */
  DO_AT_ROW,     /* x[i] */
  DO_AT_COLUMN,  /* x[j] */
  DO_ASSIGN,

  /* Only routines have these. */
  DO_SCALAR,
  DO_LOAD,
  DO_STORE
};
enum { ELEMENTWISE_COUNT = DO_NUMBER, MOST_OPERANDS = 3 };

struct elementwise {
  const char *function, *spelling;
  int operands, traits;
};
extern const struct elementwise elementwise[ELEMENTWISE_COUNT];

/* `spelling` is NULL for an operation that cannot reduce. `identity` is source. */
struct reduction {
  const char *spelling, *identity;
};
extern const struct reduction reductions[ELEMENTWISE_COUNT];

static inline bool is_elementwise(enum opcode code) { return (int)code < ELEMENTWISE_COUNT; }
static inline bool is_from_library(enum opcode code) {
  return code >= DO_POWER && is_elementwise(code);
}

int operand_count(enum opcode code);

#endif
