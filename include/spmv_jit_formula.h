/* Formulas: the body of a loop over sparse matrices and vectors, compiled as a whole.
 *
 *     spmv_formula *heat = spmv_formula_create("u += dt * (L @ u); total = sum(u)", 1,
 *                                              (const char *[]){"L"},
 *                                              (const spmv_matrix *[]){L}, NULL);
 *     spmv_formula_run(heat, 500, 2, (spmv_argument[]){{"u", u, n}, {"dt", &dt, SPMV_SCALAR}});
 *     spmv_formula_scalar(heat, "total", &total);
 *
 * The language is a small part of Python's, and gives what NumPy would, to rounding.
 *
 *   statements    x = e    x += e    x -= e    x *= e    x /= e    a, b = b, a
 *                 They go on lines or between semicolons, and # begins a comment. Each sees all
 *                 that the earlier ones did, and none of its own writes. An assignment copies.
 *   arithmetic    + - * / **, and < <= > >= == !=, which give 1 or 0. Numbers such as 2j need a
 *                 complex type.
 *   functions     where minimum maximum abs sqrt exp log sin cos tanh conj real imag
 *   products      A @ v    A.T @ v
 *   reductions    sum(v)    min(v)    max(v)
 *   over entries  sum(A[i,j] * sin(x[j] - x[i]) for j in A), and the same with min, max or A.T
 *                 This is a vector, whose element i comes from the stored entries of row i, with
 *                 repeats summed. Reducing nothing gives 0, +Inf and -Inf.
 *
 * Everything has the type of the matrices, or is double if there are none. With a complex type,
 * only what is known to be real, such as abs(z), can be compared for size.
 *
 * A formula may serve only one call at a time. A call that fails returns NULL or a status, and
 * spmv_last_error() says why. A fault in the text is SPMV_ERROR_ARGUMENT, and its message begins
 * with the line and the column. */
#ifndef SPMV_JIT_FORMULA_H
#define SPMV_JIT_FORMULA_H

#include "spmv_jit.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct spmv_formula spmv_formula;

/* A formula that goes beyond one of these is refused. */
enum {
  SPMV_FORMULA_MOST_BYTES = 65536,   /* of text */
  SPMV_FORMULA_MOST_TERMS = 2048,    /* names, numbers and operations, each time that they occur */
  SPMV_FORMULA_MOST_NESTING = 64,    /* brackets, signs, powers and products inside one another */
  SPMV_FORMULA_MOST_NAMES = 256,     /* different names of scalars and vectors */
  SPMV_FORMULA_MOST_NAME_BYTES = 63, /* in one name or number */
  SPMV_FORMULA_MOST_MATRICES = 32,
  SPMV_FORMULA_MOST_REDUCTIONS = 64, /* to scalars, in one pass over the vectors */
  SPMV_FORMULA_MOST_LIVE = 256       /* values that one pass needs at the same time */
};

/* Parses the text, and makes the matrices that it uses ready. The matrices must all have one type,
 * and are borrowed as a plan borrows its own. The strings are copied. The options are those of
 * spmv_jit_compile_with, except `op`, `inverse` and `vectors`, and may be NULL.
 *
 * A formula starts on an interpreter. Once it has proved busy it is compiled in the background,
 * which changes no bit of its results. jit=required compiles before the first repeat, and jit=off
 * never does. The caller frees the result. */
spmv_formula *spmv_formula_create(const char *text, int count, const char *const names[],
                                  const spmv_matrix *const matrices[], const char *options);

/* A value for one of the formula's names. `data` points to `length` elements of the formula's type
 * on the host, or to one if the length is SPMV_SCALAR. */
enum { SPMV_SCALAR = -1 };
typedef struct spmv_argument {
  const char *name;
  void *data;
  int64_t length;
} spmv_argument;

/* Runs the statements `repeats` times. With 0 it only checks them against the arguments.
 *
 * A vector that is given and assigned is updated in place, and must overlap no other. Nothing else
 * is written, and no pointer is kept. A scalar that is given and assigned carries its value from
 * one repeat to the next. A name that is assigned and not given is a temporary, and an argument
 * that the text does not name is ignored.
 *
 * The reductions add their terms in a way that does not depend on the number of threads. With
 * reproducible=yes, neither do the products. After SPMV_ERROR_MEMORY or SPMV_ERROR_DEVICE, the
 * vectors that are assigned may hold anything. After any other failure they are as they were. */
spmv_status spmv_formula_run(spmv_formula *formula, int64_t repeats, int count,
                             const spmv_argument arguments[]);

/* Copies out the value, of the formula's type, that the last run left in a scalar which the text
 * assigns. It fails for any other name, or if that run failed. */
spmv_status spmv_formula_scalar(const spmv_formula *formula, const char *name, void *value);

/* A run calls `report` between repeats, about 20 times a second, with the number that are done. If
 * that returns anything but 0, the next repeat is the last, and the run succeeds. It must not use
 * the formula. NULL removes it. */
typedef int spmv_formula_progress(void *context, int64_t repeats);
spmv_status spmv_formula_set_progress(spmv_formula *formula, spmv_formula_progress *report,
                                      void *context);

/* These give one of the matrices new values, as spmv_update_values and spmv_update_matrix do for a
 * plan, but they always copy. If memory runs out, runs are refused until that matrix is updated. */
spmv_status spmv_formula_update_values(spmv_formula *formula, const char *name, const void *values);
spmv_status spmv_formula_update_matrix(spmv_formula *formula, const char *name,
                                       const spmv_matrix *matrix);

/* Describes the formula, or returns NULL. The text lasts until the next call with this formula.
 *
 *   names      the names of scalars and vectors in the text, separated by spaces
 *   assigned   those of them that it assigns
 *   matrices   a line on how each matrix is stored
 *
 * The other keys describe it as it was last run, and fail before the first run.
 *
 *   scalars    the names that spmv_formula_scalar takes, separated by spaces
 *   passes     the number of passes over the vectors in a repeat
 *   schedule   a line for each pass: what it does, and what forced it
 *   origin     interpreter, compiled or cache
 *   reason     why it has that origin
 *   source     the C or CUDA of its passes */
const char *spmv_formula_info(spmv_formula *formula, const char *key);

/* The formula may be NULL. */
void spmv_formula_free(spmv_formula *formula);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
