/* A command of the spmv-jit tool, and the command line that it is given. */
#ifndef SPMV_CLI_COMMAND_H
#define SPMV_CLI_COMMAND_H

#include "base/error.h"
#include "base/options.h"
#include "cli/report.h"
#include "matrix/matrix.h"

enum { MOST_FLAGS = 16, MOST_REPEATS = 256, ANY_NUMBER = INT32_MAX };

/* An option that belongs to one command, as --output does. */
struct flag {
  const char *name;
  const char *value; /* what to call its value in the help, or NULL if it takes none */
  const char *help;
};

/* A parsed command line. Its strings point into argv. */
struct invocation {
  const struct command *command;
  char **operands;
  int operand_count;
  struct given_flag {
    int flag;
    const char *value;
  } given[MOST_REPEATS]; /* the command's own flags, in order */
  int given_count;
  struct options options;
  int type; /* from --type, or -1 */
  bool json;
};

/* Each command's file defines one of these, and main.c lists them. */
struct command {
  const char *name; /* one word, or two */
  const char *operands, *summary;
  int least_operands, most_operands;
  bool plans; /* it takes a matrix, --type and the library's options */

  /* Adds to `report`, which is printed even after a failure. SPMV_ERROR_ARGUMENT is wrong usage. */
  spmv_status (*run)(const struct invocation *invocation, json_t *report);
  struct flag flags[MOST_FLAGS];
};

/* Parses the words that follow the command's name. It moves the operands to the front of
 * `words`. */
spmv_status parse_invocation(struct invocation *invocation, int count, char **words);
void print_command_help(const struct command *command);

/* The value given to one of the command's own flags; "" if it takes none; NULL if it is absent. */
const char *flag_value(const struct invocation *invocation, const char *name);

/* Every value of a flag that may be repeated, and their number. */
int flag_values(const struct invocation *invocation, const char *name,
                const char *values[MOST_REPEATS]);

/* The flag of each command that reads tables, and its value: '.' or ',', or 0 if it is absent. */
#define DECIMAL_FLAG {"decimal", "point|comma", "the decimal mark in tables; detected by default"}
spmv_status read_decimal_flag(const struct invocation *invocation, char *decimal);

/* Reads the vector that a flag names, or fills one with `otherwise` if the flag is absent. */
void *load_vector(const struct invocation *invocation, const char *flag, int64_t length,
                  unsigned type, double otherwise);

/* Whether a file's name ends in .csv. */
bool names_csv(const char *path);

/* Writes a vector as CSV under this title if the file's name asks for that, or else as Matrix
 * Market. */
spmv_status save_vector(const char *path, const char *title, const void *vector, int64_t length,
                        unsigned type);

/* Reads or generates a matrix, in the type asked for. */
spmv_matrix *load_matrix(const struct invocation *invocation, const char *name);

/* Says what is being done, and for how long, if standard error is a terminal. NULL clears it. */
void show_progress(const char *activity);

#endif
