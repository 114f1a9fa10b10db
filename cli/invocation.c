/* The command line: a command's own flags, the library's options, and the help for both. */
#include "base/memory.h"
#include "base/output.h"
#include "cli/command.h"
#include "cli/tables/read.h"
#include "codegen/option_words.h"
#include "files/generate.h"
#include "files/market.h"

#include <strings.h>

static int find_flag(const struct command *command, const char *name) {
  for (int i = 0; i < MOST_FLAGS && command->flags[i].name; i++)
    if (strcmp(command->flags[i].name, name) == 0)
      return i;
  return -1;
}

int flag_values(const struct invocation *invocation, const char *name,
                const char *values[MOST_REPEATS]) {
  int count = 0;
  for (int i = 0; i < invocation->given_count; i++)
    if (invocation->given[i].flag == find_flag(invocation->command, name))
      values[count++] = invocation->given[i].value;
  return count;
}

const char *flag_value(const struct invocation *invocation, const char *name) {
  const char *values[MOST_REPEATS];
  int count = flag_values(invocation, name, values);
  return count ? values[count - 1] : NULL;
}

static spmv_status add_given(struct invocation *invocation, int flag, const char *value) {
  if (invocation->given_count == MOST_REPEATS)
    return FAIL(SPMV_ERROR_ARGUMENT, "a command takes at most %d options", MOST_REPEATS);
  invocation->given[invocation->given_count++] = (struct given_flag){flag, value};
  return SPMV_OK;
}

/* Returns the number of a plan's option, or of a solver's; or -1 if there is none of that name. */
static int find_option(const char *name, bool of_solver) {
  for (int n = 0; nth_option(n); n++)
    if (strcmp(nth_option(n)->key, name) == 0 && is_solver_option(n) == of_solver)
      return n;
  return -1;
}

static spmv_status set_type(struct invocation *invocation, const char *name) {
  for (invocation->type = 0; invocation->type <= TYPE_FLAGS; invocation->type++)
    if (strcmp(name, type_name((unsigned)invocation->type)) == 0)
      return SPMV_OK;
  return FAIL(SPMV_ERROR_ARGUMENT,
              "--type %s is not valid; it takes double, float, complex-double or complex-float",
              name);
}

/* Takes --name, --name=value or --name value, and moves *word to the last that it used. A command
 * takes those of a solver's options that it lists among its own flags. */
static spmv_status parse_flag(struct invocation *invocation, char ***word) {
  const struct command *command = invocation->command;
  char *value = **word + 2, *name = strsep(&value, "=");
  const int own = find_flag(command, name),
            option = command->plans ? find_option(name, own >= 0) : -1;
  bool json = strcmp(name, "json") == 0, type = strcmp(name, "type") == 0;
  if (own < 0 && !json && option < 0 && !(command->plans && type))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s has no option --%s", command->name, name);
  if (json || (own >= 0 && !command->flags[own].value)) {
    if (json)
      invocation->json = true;
    else
      TRY(add_given(invocation, own, ""));
    return value ? FAIL(SPMV_ERROR_ARGUMENT, "--%s takes no value", name) : SPMV_OK;
  }
  if (!value)
    value = *++*word;
  if (!value || !*value)
    return FAIL(SPMV_ERROR_ARGUMENT, "--%s needs a value", name);
  if (option >= 0)
    return set_nth_option(&invocation->options, option, value);
  return own < 0 ? set_type(invocation, value) : add_given(invocation, own, value);
}

spmv_status parse_invocation(struct invocation *invocation, int count, char **words) {
  const struct command *command = invocation->command;
  bool only_operands = false;
  invocation->operands = words;
  invocation->type = -1;
  if (command->plans)
    TRY(options_read(&invocation->options, NULL));
  invocation->options.from_command_line = true;
  for (char **word = words; word < words + count; word++) {
    if (only_operands || **word != '-' || !(*word)[1])
      words[invocation->operand_count++] = *word;
    else if (strcmp(*word, "--") == 0)
      only_operands = true;
    else if ((*word)[1] == '-')
      TRY(parse_flag(invocation, &word));
    else
      return FAIL(SPMV_ERROR_ARGUMENT, "%s has no option %s; options begin with two dashes",
                  command->name, *word);
  }
  if (invocation->operand_count < command->least_operands)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s needs %s", command->name, command->operands);
  if (invocation->operand_count > command->most_operands)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s does not expect \"%s\"", command->name,
                words[command->most_operands]);
  return SPMV_OK;
}

static void print_flag(const char *name, const char *value, const char *help) {
  enum { HELP_COLUMN = 32 };
  int width = printf("  --%s %s", name, value ? value : "");
  if (width >= HELP_COLUMN)
    width = printf("\n") - 1;
  printf("%*s%s\n", HELP_COLUMN - width, "", help);
}

void print_command_help(const struct command *command) {
  printf("usage: spmv-jit %s %s%s[OPTIONS]\n\n%s\n\n", command->name, command->operands,
         *command->operands ? " " : "", command->summary);
  for (const struct flag *flag = command->flags; flag < command->flags + MOST_FLAGS && flag->name;
       flag++)
    print_flag(flag->name, flag->value, flag->help);
  print_flag("json", NULL, "report in JSON");
  if (command->plans) {
    print_flag("type", "double|float|complex-double|complex-float", "convert the matrix");
    printf("\nThe library's options, defaults first:\n");
  }
  for (int i = 0; command->plans && nth_option(i); i++) {
    struct buffer values = {0};
    if (is_solver_option(i))
      continue;
    option_describe(nth_option(i), &values);
    print_flag(nth_option(i)->key, buffer_text(&values), nth_option(i)->help);
    buffer_free(&values);
  }
  if (strstr(command->operands, "MATRIX"))
    printf("\nMATRIX is a Matrix Market file, which may be compressed or in an archive; - for "
           "standard\ninput; or a generator.\n");
  if (strstr(command->operands, "MATRIX") || strstr(command->operands, "SPEC"))
    printf("\n%s", generator_help);
}

spmv_matrix *load_matrix(const struct invocation *invocation, const char *name) {
  show_progress(is_spec(name) ? "generating" : "reading");
  spmv_matrix *A = is_spec(name) ? matrix_generate(name)
                                 : market_read(name, (unsigned)larger(invocation->type, 0));
  if (!A || invocation->type < 0 || (unsigned)invocation->type == (A->flags & TYPE_FLAGS))
    return A;
  spmv_matrix *converted = matrix_with_type(A, (unsigned)invocation->type);
  spmv_matrix_free(A);
  return converted;
}

spmv_status read_decimal_flag(const struct invocation *invocation, char *decimal) {
  const char *word = flag_value(invocation, "decimal");
  *decimal = !word ? '\0' : strcmp(word, "comma") == 0 ? ',' : '.';
  return *decimal == '.' && strcmp(word, "point") != 0
             ? FAIL(SPMV_ERROR_ARGUMENT, "--decimal takes point or comma")
             : SPMV_OK;
}

void *load_vector(const struct invocation *invocation, const char *flag, int64_t length,
                  unsigned type, double otherwise) {
  const char *path = flag_value(invocation, flag);
  char decimal = 0;
  if (read_decimal_flag(invocation, &decimal))
    return NULL;
  if (path)
    return read_vector(path, decimal, length, type);
  void *vector = allocate_zeroed(length, value_size(type));
  for (int64_t j = 0; vector && j < length; j++)
    set_real(vector, type, j * components(type), otherwise);
  return vector;
}

bool names_csv(const char *path) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, ".csv") == 0;
}

spmv_status save_vector(const char *path, const char *title, const void *vector, int64_t length,
                        unsigned type) {
  if (!names_csv(path))
    return market_write_array(path, vector, length, 1, type);
  struct output output;
  TRY(output_open(&output, path));
  fprintf(output.file, "%s\n", type & SPMV_COMPLEX ? "real,imaginary" : title);
  for (int64_t i = 0; i < length * components(type); i++)
    fprintf(output.file, "%.17g%c", real_at(vector, type, i),
            (i + 1) % components(type) ? ',' : '\n');
  return output_commit(&output);
}
