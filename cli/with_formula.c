#include "cli/with_formula.h"

#include "base/memory.h"
#include "base/number.h"

/* Copies the NAME of "NAME=...", and returns what follows; or NULL if the word does not begin so.
 */
static const char *split_name(const char *word, identifier name) {
  const size_t length =
      strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
  if (word[length] != '=' || length >= sizeof(identifier))
    return NULL;
  snprintf(name, sizeof(identifier), "%.*s", (int)length, word);
  return word + length + 1;
}

/* The text is parsed first, so that a fault in it is reported before any large file is read. */
static spmv_status parse_and_load(const struct invocation *invocation,
                                  struct analysed_formula *formula) {
  const char *words[MOST_REPEATS + 1] = {invocation->operands[0]}, *names[MOST_MATRICES] = {0};
  identifier spellings[MOST_MATRICES] = {"A"};
  const int count = 1 + flag_values(invocation, "with", words + 1);
  for (int m = 0; m < count && m < MOST_MATRICES; m++) {
    const char *path = split_name(words[m], spellings[m]);
    if (m > 0 && !path)
      return FAIL(SPMV_ERROR_ARGUMENT, "--with takes NAME=MATRIX");
    names[m] = spellings[m];
    words[m] = path ? path : words[m];
  }
  TRY(parse_formula(&formula->syntax, flag_value(invocation, "formula"), count, names));
  for (int m = 0; m < count; m++) {
    if (!(formula->matrices[m] = load_matrix(invocation, words[m])))
      return spmv_last_status();
    if ((formula->matrices[m]->flags ^ formula->matrices[0]->flags) & TYPE_FLAGS)
      return FAIL(SPMV_ERROR_ARGUMENT, "the matrices have different types, so give --type");
  }
  return SPMV_OK;
}

static spmv_status read_given(const struct syntax *syntax, const char *list,
                              struct signature *signature) {
  for (const char *word = list; *word; word += *word == ',') {
    identifier spelling, value = "";
    const char *rest = split_name(word, spelling);
    if (rest)
      snprintf(value, sizeof value, "%.*s", (int)strcspn(rest, ","), rest);
    int64_t length = SCALAR;
    if (strcmp(value, "scalar") != 0 &&
        (!parse_integer(value, &length) || length < 0 || length > MOST_ROWS))
      return FAIL(SPMV_ERROR_ARGUMENT, "--given takes words such as dt=scalar,x=100");
    const int name = find_identifier(syntax->names, syntax->name_count, spelling);
    if (name == NONE)
      return FAIL(SPMV_ERROR_ARGUMENT, "--given has %s, but the formula does not", spelling);
    signature->lengths[name] = length;
    word += strcspn(word, ",");
  }
  return SPMV_OK;
}

/* A name that is read before it is assigned must be an argument. A vector that is never read can
 * only be meant as a result, and its length comes from a first analysis. */
static spmv_status analyse(struct analysed_formula *formula, struct signature *signature) {
  const struct syntax *syntax = &formula->syntax;
  bool is_read[MOST_NAMES] = {0}, is_assigned[MOST_NAMES] = {0};
  for (const struct term *term = syntax->terms; term < syntax->terms + syntax->term_count; term++) {
    is_read[term->name] |= term->code == DO_NAME;
    is_assigned[term->name] |= term->code == DO_ASSIGN;
    if (term->code == DO_NAME && !is_assigned[term->name] &&
        signature->lengths[term->name] == NOT_GIVEN)
      signature->lengths[term->name] = formula->matrices[0]->rows;
  }
  struct schedule *first = make_schedule(syntax, signature);
  if (!first)
    return spmv_last_status();
  for (int name = 0; name < syntax->name_count; name++)
    if (!is_read[name] && !is_returned(&first->graph, name))
      signature->lengths[name] = first->graph.values[first->graph.last[name]].length;
  free(first);
  if (!(formula->schedule = make_schedule(syntax, signature)))
    return spmv_last_status();
  return write_routines(&formula->routines, formula->schedule);
}

static spmv_status prepare(const struct invocation *invocation, bool expands_products,
                           struct analysed_formula *formula) {
  const char *lists[MOST_REPEATS];
  struct signature signature;
  if (!flag_value(invocation, "formula"))
    return FAIL(SPMV_ERROR_ARGUMENT, "--with and --given need --formula");
  if (invocation->options.op || invocation->options.inverse || invocation->options.values)
    return FAIL(SPMV_ERROR_ARGUMENT, "--formula cannot be used with --op, --inverse or --values");
  TRY(parse_and_load(invocation, formula));
  start_signature(&signature, formula->syntax.matrix_count,
                  (const spmv_matrix *const *)formula->matrices);
  signature.expands_products = expands_products;
  for (int n = 0, count = flag_values(invocation, "given", lists); n < count; n++)
    TRY(read_given(&formula->syntax, lists[n], &signature));
  return analyse(formula, &signature);
}

spmv_status with_formula(const struct invocation *invocation, bool expands_products,
                         formula_user *use, json_t *report) {
  struct analysed_formula *formula = allocate_zeroed(1, sizeof *formula);
  if (!formula)
    return SPMV_ERROR_MEMORY;
  spmv_status status = prepare(invocation, expands_products, formula);
  if (!status) {
    if (invocation->json)
      report_count(report, "passes", formula->schedule->pass_count);
    status = use(invocation, formula, report);
  }
  routines_free(&formula->routines);
  free(formula->schedule);
  for (int m = 0; m < MOST_MATRICES; m++)
    spmv_matrix_free(formula->matrices[m]);
  free(formula);
  return status;
}
