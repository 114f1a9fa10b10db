/* spmv-jit aot: writes ahead-of-time source, which needs nothing from this project. */
#include "codegen/aot.h"
#include "base/output.h"
#include "cli/with_analysis.h"
#include "cli/with_formula.h"
#include "codegen/option_words.h"
#include "formulas/aot.h"
#include "matrix/factors.h"

/* Both files are written in full before either is renamed into place. */
static spmv_status write_both(char paths[2][PATH_MAX], const struct buffer texts[2]) {
  struct output outputs[2];
  TRY(output_open(&outputs[0], paths[0]));
  if (output_open(&outputs[1], paths[1])) {
    output_abandon(&outputs[0]);
    return SPMV_ERROR_FILE;
  }
  for (int i = 0; i < 2; i++)
    fwrite(texts[i].data, 1, texts[i].size, outputs[i].file);
  /* If the header could not be written, it goes first, so that the source is not replaced alone. */
  const int first = fflush(outputs[1].file) != 0 || ferror(outputs[1].file);
  if (output_commit(&outputs[first]) == SPMV_OK)
    return output_commit(&outputs[!first]);
  output_abandon(&outputs[!first]);
  return SPMV_ERROR_FILE;
}

/* `texts` are the source and the header, which were made with this status. They are freed. */
static spmv_status save(const struct invocation *invocation, struct buffer texts[2],
                        spmv_status status, json_t *report) {
  const char *name = flag_value(invocation, "name"), *folder = flag_value(invocation, "output");
  char paths[2][PATH_MAX];
  if (snprintf(paths[0], PATH_MAX, "%s/%s.%s", folder, name,
               aot_language_for(&invocation->options)->extension) >= PATH_MAX ||
      snprintf(paths[1], PATH_MAX, "%s/%s.h", folder, name) >= PATH_MAX)
    status = FAIL(SPMV_ERROR_FILE, "the output's path is too long");
  if (!status)
    status = make_folder(folder, 0777);
  if (!status)
    status = write_both(paths, texts);
  if (!status) {
    report_text(report, "source", paths[0]);
    report_text(report, "header", paths[1]);
    report_count(report, "source_bytes", (int64_t)texts[0].size);
  }
  buffer_free(&texts[0]);
  buffer_free(&texts[1]);
  return status;
}

static spmv_status write_files(const struct invocation *invocation, const spmv_matrix *A,
                               const struct aot_contents *contents, json_t *report) {
  struct buffer texts[2] = {{0}};
  show_progress("writing");
  report_matrix(report, invocation->operands[0], A);
  report_recipe(report, &contents->choice->recipe);
  return save(invocation, texts,
              write_aot(contents, flag_value(invocation, "name"), &texts[1], &texts[0]), report);
}

static spmv_status write_formula(const struct invocation *invocation,
                                 const struct analysed_formula *formula, json_t *report) {
  struct buffer texts[2] = {{0}};
  show_progress("writing");
  const spmv_status status = write_formula_aot(
      formula->schedule, &formula->routines, (const spmv_matrix *const *)formula->matrices,
      flag_value(invocation, "name"), &texts[1], &texts[0]);
  return save(invocation, texts, status, report);
}

static spmv_status write_product(const struct invocation *invocation, const char *matrix,
                                 const struct analysis *analysis, json_t *report) {
  const spmv_matrix *A = analysis->problem.matrix;
  (void)matrix;
  TRY(check_aot_size(A));
  const struct candidate *choice =
      choose_for_aot(&analysis->problem, analysis->ranking.candidates, analysis->ranking.count);
  if (!choice)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "that recipe needs more scratch than the stack should hold, or skips padding among "
                "changing values; leave out --columns, --encoding and --padding");
  return write_files(invocation, A, &(struct aot_contents){A, choice, 1, {&analysis->problem}},
                     report);
}

static spmv_status write_sweeps(const struct invocation *invocation, const spmv_matrix *A,
                                const struct sweep_analysis *sweeps, int count, json_t *report) {
  TRY(check_aot_size(A));
  return write_files(
      invocation, A,
      &(struct aot_contents){
          A, sweeps->ranking.candidates, count, {&sweeps[0].problem, &sweeps[1].problem}},
      report);
}

/* A file holds one kernel, so two sweeps must have a recipe that does not depend on the triangle.
 */
static spmv_status run_for_inverse(struct invocation *invocation, json_t *report) {
  struct options *options = &invocation->options;
  if (options->values == VALUES_CHANGING)
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "an inverse is factored ahead of time, so --values changing cannot be used");
  if (count_factors(options) == 2) {
    const struct recipe asked = options->wanted;
    const char *strategy = options->reproducible ? "csr" : "sliced";
    TRY(option_set(options, "strategy", strategy));
    TRY(option_set(options, "encoding", "plain"));
    if (!recipe_grants(&options->wanted, &asked))
      return FAIL(SPMV_ERROR_UNSUPPORTED,
                  "two sweeps share one kernel, so this inverse can have only "
                  "--strategy %s and --encoding plain",
                  strategy);
  }
  return with_sweeps(invocation, write_sweeps, report);
}

static spmv_status run(const struct invocation *given, json_t *report) {
  struct invocation invocation = *given;
  struct options *options = &invocation.options;
  if (!flag_value(given, "name") || !flag_value(given, "output"))
    return FAIL(SPMV_ERROR_ARGUMENT, "aot needs --name NAME and --output FOLDER");
  TRY(check_aot_name(flag_value(given, "name")));
  if (asks_for_formula(given))
    return aot_language_for(options)->has_device_form
               ? FAIL(SPMV_ERROR_UNSUPPORTED, "aot writes a formula only for the CPU")
               : with_formula(given, true, write_formula, report);
  if (options->tune != TUNE_MODEL || options->vectors > 1)
    return FAIL(SPMV_ERROR_ARGUMENT, "aot chooses by the cost model, and for one vector; to use a "
                                     "measured recipe, give its words as options");
  /* The default target is x86's baseline, whose source names no instruction set and so builds for
   * any CPU. */
  if (!*options->target && !simd_of(&options->wanted))
    TRY(option_set(options, "target", aot_language_for(options)->default_target));
  if (options->reorder == REORDER_ON)
    return FAIL(SPMV_ERROR_UNSUPPORTED, "ahead-of-time output has no room for renumbered copies of "
                                        "x and y, so --reorder on cannot be used");
  options->reorder = REORDER_OFF;
  if (asks_for_sweeps(options))
    return run_for_inverse(&invocation, report);
  if (options->values == VALUES_CHANGING) {
    if (options->op != OP_NONE)
      return FAIL(
          SPMV_ERROR_ARGUMENT,
          "with --values changing the values are in the file's CSR order, so --op cannot be used");
    /* Any other strategy must gather the caller's values too, so it is used only if asked for. */
    if (!asks_for_recipe(options))
      options->memory = MEMORY_IN_PLACE;
  }
  return with_analysis(&invocation, invocation.operands[0], write_product, report);
}

const struct command aot_command = {
    "aot",
    "MATRIX",
    "Write NAME.c and NAME.h, which need nothing from this project",
    1,
    1,
    true,
    run,
    {{"name", "NAME", "a C identifier, for the files and the function"},
     {"output", "FOLDER", "where to write them"},
     FORMULA_FLAGS}};
