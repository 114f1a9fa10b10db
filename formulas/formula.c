/* The public functions that make, run and update a formula. Traps are masked while they work, since
 * both branches of a `where` are computed, and so is padding. */
#include "formulas/formula.h"

#include "base/memory.h"
#include "matrix/pattern.h"
#include "runtime/calls/plan.h"

#include <fenv.h>
#include <inttypes.h>

spmv_status check_formula(const spmv_formula *formula) {
  return formula ? SPMV_OK : FAIL(SPMV_ERROR_ARGUMENT, "the formula is NULL");
}

static spmv_status set_up(spmv_formula *formula, const char *text, int count,
                          const char *const names[], const spmv_matrix *const matrices[],
                          const char *options) {
  if (!text)
    return FAIL(SPMV_ERROR_ARGUMENT, "the formula's text is NULL");
  formula->repeats = NONE;
  formula->matrices.syntax = &formula->syntax;
  TRY(parse_formula(&formula->syntax, text, count, names));
  TRY(options_read(&formula->matrices.options, options));
  return matrices_open(&formula->matrices, matrices);
}

spmv_formula *spmv_formula_create(const char *text, int count, const char *const names[],
                                  const spmv_matrix *const matrices[], const char *options) {
  spmv_formula *formula = allocate_zeroed(1, sizeof *formula);
  fenv_t host;
  feholdexcept(&host);
  if (formula && set_up(formula, text, count, names, matrices, options)) {
    spmv_formula_free(formula);
    formula = NULL;
  }
  fesetenv(&host);
  return formula;
}

void spmv_formula_free(spmv_formula *formula) {
  if (!formula)
    return;
  runner_free(formula->runner);
  matrices_close(&formula->matrices);
  buffer_free(&formula->answer);
  free(formula);
}

/* ---- Running ---- */

static spmv_status take_argument(const struct syntax *syntax, const spmv_argument *argument,
                                 struct signature *signature, void *data[]) {
  if (!argument->name)
    return FAIL(SPMV_ERROR_ARGUMENT, "an argument's name is NULL");
  if (find_identifier(syntax->matrices, syntax->matrix_count, argument->name) != NONE)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is a matrix, so it cannot be an argument", argument->name);
  const int name = find_identifier(syntax->names, syntax->name_count, argument->name);
  if (name == NONE)
    return SPMV_OK;
  if (signature->lengths[name] != NOT_GIVEN)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is given twice", argument->name);
  if (argument->length < SPMV_SCALAR || argument->length > MOST_ROWS)
    return FAIL(SPMV_ERROR_ARGUMENT, "%s cannot have length %" PRId64, argument->name,
                argument->length);
  if (argument->length &&
      (!argument->data || (uintptr_t)argument->data % real_size(signature->type)))
    return FAIL(SPMV_ERROR_ARGUMENT, "the data of %s is NULL, or is not aligned", argument->name);
  data[name] = argument->data;
  signature->lengths[name] = argument->length;
  signature->is_real[name] = argument->length == SPMV_SCALAR && signature->type & SPMV_COMPLEX &&
                             real_at(argument->data, signature->type, 1) == 0;
  return SPMV_OK;
}

static spmv_status check_overlaps(const struct syntax *syntax, const struct signature *signature,
                                  void *const data[]) {
  const int64_t *lengths = signature->lengths;
  const size_t size = value_size(signature->type);
  for (int a = 0; a < syntax->name_count; a++)
    for (int b = 0; syntax->is_assigned[a] && lengths[a] > 0 && b < syntax->name_count; b++)
      if (b != a && lengths[b] > 0 &&
          (uintptr_t)data[a] < (uintptr_t)data[b] + (size_t)lengths[b] * size &&
          (uintptr_t)data[b] < (uintptr_t)data[a] + (size_t)lengths[a] * size)
        return FAIL(SPMV_ERROR_ARGUMENT, "%s is assigned, so it must not overlap %s",
                    syntax->names[a], syntax->names[b]);
  return SPMV_OK;
}

/* The runner is kept for as long as the arguments have the same lengths. */
static spmv_status find_runner(spmv_formula *formula, const struct signature *signature) {
  const struct signature *known =
      formula->runner ? &formula->runner->schedule->graph.signature : NULL;
  if (known && !memcmp(known->lengths, signature->lengths, sizeof known->lengths) &&
      !memcmp(known->is_real, signature->is_real, sizeof known->is_real))
    return SPMV_OK;
  struct runner *runner = runner_create(&formula->matrices, signature);
  if (!runner)
    return spmv_last_status();
  runner_free(formula->runner);
  formula->runner = runner;
  return SPMV_OK;
}

static spmv_status run(spmv_formula *formula, int64_t repeats, int count,
                       const spmv_argument arguments[]) {
  const struct syntax *syntax = &formula->syntax;
  struct signature signature;
  void *data[MOST_NAMES] = {0};
  if (repeats < 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "the number of repeats is %" PRId64, repeats);
  if (count < 0 || (count && !arguments))
    return FAIL(SPMV_ERROR_ARGUMENT, "the arguments are NULL, or their number is negative");
  for (int m = 0; m < syntax->matrix_count; m++)
    if (formula->matrices.is_stale[m])
      return FAIL(SPMV_ERROR_ARGUMENT, "the last update of %s failed, so it has no values",
                  syntax->matrices[m]);
  start_signature(&signature, syntax->matrix_count,
                  (const spmv_matrix *const *)formula->matrices.given);
  for (int a = 0; a < count; a++)
    TRY(take_argument(syntax, &arguments[a], &signature, data));
  TRY(check_overlaps(syntax, &signature, data));
  TRY(find_runner(formula, &signature));
  return runner_run(formula->runner, data, repeats, formula->progress);
}

spmv_status spmv_formula_run(spmv_formula *formula, int64_t repeats, int count,
                             const spmv_argument arguments[]) {
  TRY(check_formula(formula));
  fenv_t host;
  feholdexcept(&host);
  const spmv_status status = run(formula, repeats, count, arguments);
  fesetenv(&host);
  formula->repeats = status ? NONE : repeats;
  return status;
}

/* With no repeats, a temporary has no value, and an argument has the one that it was given. */
const void *result_for(const spmv_formula *formula, int name) {
  if (formula->repeats == NONE || name == NONE)
    return NULL;
  const struct schedule *schedule = formula->runner->schedule;
  const int v = (formula->repeats ? schedule->graph.last : schedule->graph.first)[name];
  return is_returned(&schedule->graph, name) && v != NONE
             ? scalar_in(formula->runner, schedule->of[v].cell)
             : NULL;
}

spmv_status spmv_formula_scalar(const spmv_formula *formula, const char *name, void *value) {
  TRY(check_formula(formula));
  if (!name || !value)
    return FAIL(SPMV_ERROR_ARGUMENT, "the name or the place for its value is NULL");
  const void *result =
      result_for(formula, find_identifier(formula->syntax.names, formula->syntax.name_count, name));
  if (!result)
    return FAIL(SPMV_ERROR_ARGUMENT, "the last run assigned no scalar called %s", name);
  copy_value(value, result, value_size(formula->matrices.type));
  return SPMV_OK;
}

spmv_status spmv_formula_set_progress(spmv_formula *formula, spmv_formula_progress *report,
                                      void *context) {
  TRY(check_formula(formula));
  formula->progress = (struct progress_report){report, context};
  return SPMV_OK;
}

/* ---- New values ---- */

/* They come from `matrix` if there is one. */
static spmv_status update(spmv_formula *formula, const char *name, const void *values,
                          const spmv_matrix *matrix) {
  TRY(check_formula(formula));
  const struct syntax *syntax = &formula->syntax;
  const int m = find_identifier(syntax->matrices, syntax->matrix_count, name);
  if (m == NONE)
    return FAIL(SPMV_ERROR_ARGUMENT, "the formula has no matrix called %s", name ? name : "NULL");
  const spmv_matrix *old = formula->matrices.given[m];
  if (!matrix && !values && old->entries)
    return FAIL(SPMV_ERROR_ARGUMENT, "the new values are NULL");
  fenv_t host;
  feholdexcept(&host);
  spmv_matrix *given =
      matrix ? matrix_with_values_of(old, matrix, false) : matrix_with_values(old, values, true);
  const spmv_status status =
      given ? matrices_update(&formula->matrices, m, given) : spmv_last_status();
  fesetenv(&host);
  return status;
}

spmv_status spmv_formula_update_values(spmv_formula *formula, const char *name,
                                       const void *values) {
  return update(formula, name, values, NULL);
}

spmv_status spmv_formula_update_matrix(spmv_formula *formula, const char *name,
                                       const spmv_matrix *matrix) {
  if (!matrix)
    return record_missing_matrix(), SPMV_ERROR_ARGUMENT;
  return update(formula, name, NULL, matrix);
}
