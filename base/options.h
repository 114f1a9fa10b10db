/* What a caller may ask of a plan or a solver. codegen/option_words.h reads and writes these as
 * text. */
#ifndef SPMV_BASE_OPTIONS_H
#define SPMV_BASE_OPTIONS_H

#include "base/buffer.h"
#include "base/target.h"

enum { NAME_BYTES = 32, MOST_PARAMETERS = 24 };

/* Each enumeration is in the order of its words, with the default first. */
enum { OP_NONE, OP_TRANSPOSE, OP_ADJOINT };
enum { TUNE_MODEL, TUNE_MEASURE, TUNE_ONLINE };
enum { CANDIDATES_RANKED, CANDIDATES_CLASSIC };
enum { EXPERIMENTS_PARALLEL, EXPERIMENTS_SEQUENTIAL };
enum { VALUES_FIXED, VALUES_CHANGING };
enum { MEMORY_FAST, MEMORY_IN_PLACE };
enum { JIT_AUTO, JIT_REQUIRED, JIT_CACHED, JIT_OFF };
enum { CACHE_ON, CACHE_READ_ONLY, CACHE_OFF };
enum { REORDER_AUTO, REORDER_OFF, REORDER_ON };
enum { SYMMETRY_EXACT, SYMMETRY_ASSUME };
enum { STORAGE_EXACT, STORAGE_FLOAT };
enum { CALLS_ADAPTIVE = -1 };
enum {
  METHOD_AUTO,
  METHOD_BICGSTAB,
  METHOD_CG,
  METHOD_GMRES,
  METHOD_MINRES,
  METHOD_DIRECT,
  METHOD_D4_BICGSTAB,
  METHOD_D4_DIRECT,
  METHOD_WALK
};

/* Each inverse, with its word and the kind of operator in runtime/operators/ that applies it. */
/* clang-format off */
#define FOR_EACH_PRECONDITIONER(X)                                                                 \
  X(JACOBI, jacobi, sequence)                                                                      \
  X(SGS, sgs, sequence)                                                                            \
  X(ILU0, ilu0, sequence)                                                                          \
  X(IC0, ic0, sequence)                                                                            \
  X(CHEBYSHEV, chebyshev, polynomial)                                                              \
  X(AMG, amg, amg)
#define FOR_EACH_INVERSE(X)                                                                        \
  FOR_EACH_PRECONDITIONER(X) X(LOWER, lower, sequence) X(UPPER, upper, sequence)
/* clang-format on */
#define INVERSE_ID(ID, word, kind) INVERSE_##ID,
enum { INVERSE_NONE, FOR_EACH_INVERSE(INVERSE_ID) };
enum { DIAGONAL_STORED, DIAGONAL_UNIT };

/* A strategy and the values of its parameters, which codegen/parameters.h gets and sets. In the
 * recipe that the options ask for, zero leaves the choice to the planner. In a recipe that was
 * chosen, it means that the strategy does not use that parameter. A recipe holds no pointers, so it
 * can be sent to another process. */
struct recipe {
  char strategy[NAME_BYTES];
  int16_t value[MOST_PARAMETERS];
};

/* A zeroed struct holds the defaults. It has no pointers, so it may be copied freely. */
struct options {
  char target[NAME_BYTES];
  int64_t device; /* 0 for the CPU, 1 for cuda, and 2 + N for cuda:N */
  int64_t op, threads, calls, tune, candidates, experiments, values, memory, vectors, reproducible,
      jit, cache, log, reorder, symmetry, storage, inverse, diagonal, degree;
  struct recipe wanted;

  /* These are for a solver. */
  int64_t method, preconditioner, /* The second is 0 for auto, or else one more than an inverse. */
      iterations, grid[3];
  double tolerance, restart;

  /* No option words set these. */
  bool from_command_line;  /* Advice spells an option as --name=value. */
  bool waits_for_compiler; /* jit=auto compiles before the first product, as the tool does. */
  bool only_loads;         /* A kernel is taken from the cache, or not at all. */
  bool renumbers_once;     /* The caller will work in the plan's numbering, as a solver does. */
  bool localises; /* The product is for use beside multigrid, and is reordered as that needs. */
  bool trusts_symmetry; /* ic0 need not check it, since a solver checks its own answer. */
};

static inline int64_t named_inverse(const struct options *options) {
  return options->preconditioner ? options->preconditioner - 1 : INVERSE_NONE;
}

static inline enum device_kind device_kind_of(const struct options *options) {
  return options->device ? DEVICE_CUDA : DEVICE_CPU;
}

/* The GPU asked for by number, or -1 for the current one. */
static inline int gpu_ordinal(const struct options *options) { return (int)options->device - 2; }

/* Writes one line to standard error, under log=on. */
void log_line(const struct options *options, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
