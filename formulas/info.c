/* spmv_formula_info. */
#include "formulas/explain.h"
#include "formulas/formula.h"
#include "formulas/source.h"

#include <fenv.h>
#include <inttypes.h>

static void print_names(const spmv_formula *formula, struct buffer *text) {
  for (int name = 0; name < formula->syntax.name_count; name++)
    buffer_join(text, " ", formula->syntax.names[name]);
}

static void print_assigned(const spmv_formula *formula, struct buffer *text) {
  for (int name = 0; name < formula->syntax.name_count; name++)
    if (formula->syntax.is_assigned[name])
      buffer_join(text, " ", formula->syntax.names[name]);
}

static void print_fact(struct linop *product, enum fact fact, struct buffer *text) {
  struct question question = {fact};
  product->kind->describe(product, &question);
  buffer_print(text, "%s", buffer_text(&question.text));
  text->failed |= question.text.failed;
  buffer_free(&question.text);
}

static void print_matrices(const spmv_formula *formula, struct buffer *text) {
  const struct matrices *matrices = &formula->matrices;
  for (int s = 0; s < 2 * formula->syntax.matrix_count; s++) {
    const struct side *side = &matrices->sides[s];
    const spmv_matrix *A = matrices->given[s / 2];
    if (matrices->is_stale[s / 2] || (!side->product && !side->layout.columns))
      continue;
    buffer_print(text, "%s%s:%s", formula->syntax.matrices[s / 2], s % 2 ? ".T" : "",
                 ordering_for(matrices, A->rows) || ordering_for(matrices, A->cols) ? " reordered;"
                                                                                    : "");
    if (side->layout.columns)
      buffer_print(text, " entries in %" PRId64 " slots%s", side->layout.slots,
                   side->product ? ";" : "");
    if (side->product) {
      buffer_print(text, " products by ");
      print_fact(side->product, FACT_RECIPE, text);
      buffer_print(text, ", ");
      print_fact(side->product, FACT_ORIGIN, text);
    }
    buffer_print(text, "\n");
  }
}

static void print_scalars(const spmv_formula *formula, struct buffer *text) {
  for (int name = 0; name < formula->syntax.name_count; name++)
    if (result_for(formula, name))
      buffer_join(text, " ", formula->syntax.names[name]);
}

static void print_pass_count(const spmv_formula *formula, struct buffer *text) {
  buffer_print(text, "%d", formula->runner->schedule->pass_count);
}

static void print_schedule(const spmv_formula *formula, struct buffer *text) {
  print_passes(formula->runner->schedule, &formula->runner->routines, "", text);
}

static void print_origin(const spmv_formula *formula, struct buffer *text) {
  struct buffer reason = {0};
  buffer_print(text, "%s", formula->runner->device->origin(formula->runner, &reason));
  buffer_free(&reason);
}

static void print_reason(const spmv_formula *formula, struct buffer *text) {
  formula->runner->device->origin(formula->runner, text);
}

static void print_source(const spmv_formula *formula, struct buffer *text) {
  write_source(
      formula->runner->schedule, &formula->runner->routines,
      (struct dialect){device_kind_of(&formula->runner->matrices->options), .for_reader = true},
      text);
}

static const struct key {
  const char *name;
  void (*print)(const spmv_formula *formula, struct buffer *text);
  bool needs_run;
} keys[] = {{"names", print_names},
            {"assigned", print_assigned},
            {"matrices", print_matrices},
            {"scalars", print_scalars, true},
            {"passes", print_pass_count, true},
            {"schedule", print_schedule, true},
            {"origin", print_origin, true},
            {"reason", print_reason, true},
            {"source", print_source, true}};

static spmv_status answer(spmv_formula *formula, const char *name) {
  TRY(check_formula(formula));
  const struct key *key = keys;
  while (name && key < keys + COUNT_OF(keys) && strcmp(key->name, name) != 0)
    key++;
  if (!name || key == keys + COUNT_OF(keys))
    return FAIL(SPMV_ERROR_ARGUMENT, "a formula has no information called \"%s\"",
                name ? name : "NULL");
  if (key->needs_run && !formula->runner)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "\"%s\" depends on the arguments, so run the formula first; 0 repeats will do",
                name);
  fenv_t host;
  feholdexcept(&host);
  buffer_free(&formula->answer);
  key->print(formula, &formula->answer);
  fesetenv(&host);
  return buffer_status(&formula->answer);
}

const char *spmv_formula_info(spmv_formula *formula, const char *key) {
  return answer(formula, key) ? NULL : buffer_text(&formula->answer);
}
