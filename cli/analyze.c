/* spmv-jit analyze: shows a matrix's profile, and the candidates with their predicted costs. */
#include "cli/plot.h"
#include "cli/with_analysis.h"
#include "runtime/backends/executor.h"
#include "runtime/operators/tiled.h"

/* Without --all, each strategy shows only its best few. */
enum { SHOWN_PER_STRATEGY = 2 };

static void report_values(json_t *report, const struct profile *profile) {
  const struct value_classes *values = &profile->values;
  struct buffer text = {0};
  if (profile->values_ignored)
    buffer_print(&text, "not examined");
  if (values->constant)
    buffer_join(&text, ", ", "constant");
  if (values->table.size)
    buffer_join(&text, ", ", "few distinct");
  if (values->exact_byte)
    buffer_join(&text, ", ", "small integers");
  if (values->exact_float)
    buffer_join(&text, ", ", "exact as floats");
  if (values->by_column)
    buffer_join(&text, ", ", "one for each column");
  if (values->by_row)
    buffer_join(&text, ", ", "one for each row");
  report_text(report, "values", text.size ? buffer_text(&text) : "general");
  buffer_free(&text);
}

static void report_profile(json_t *report, const spmv_matrix *A, const struct profile *profile) {
  int64_t below = 0, above = 0;
  measure_bandwidth(A, &below, &above);
  report_text(report, "fingerprint", profile->fingerprint.text);
  report_number(report, "mean_row", (double)A->entries / (double)larger(A->rows, 1));
  report_count(report, "longest_row", A->longest);
  report_count(report, "empty_rows", profile->histogram[0]);
  report_count(report, "bandwidth", larger(below, above));
  report_count(report, "lower_bandwidth", below);
  report_count(report, "upper_bandwidth", above);
  report_values(report, profile);
  if (!profile->values_ignored)
    report_number(report, "symmetric_share", sample_symmetry(A, true));
  report_count(report, "stencil_shapes", profile->stencil.shapes);
  report_number(report, "stencil_share", profile->stencil.shapes ? profile->stencil.coverage : 0);
  report_count(report, "block", profile->block);
  report_number(report, "cache_miss_share", profile->core_cache.natural);
}

static void report_histogram(json_t *report, const spmv_matrix *A, const struct profile *profile,
                             bool bars) {
  static const char bar[] = "########################################";
  const int64_t longest_bar = sizeof bar - 1;
  json_t *list = report_list(report, "histogram");
  for (int bin = 0; bin < HISTOGRAM_BINS; bin++) {
    if (!profile->histogram[bin])
      continue;
    json_t *row = report_row(list);
    report_count(row, "shortest", bin_floor(bin));
    report_count(row, "longest", bin_floor(bin + 1) - 1);
    report_count(row, "rows", profile->histogram[bin]);
    if (bars)
      report_text(row, "share",
                  bar + longest_bar - divide_up(longest_bar * profile->histogram[bin], A->rows));
  }
}

static void report_candidates(json_t *report, const struct analysis *analysis, bool all) {
  const struct ranking *ranking = &analysis->ranking;
  json_t *list = report_list(report, "candidates");
  for (int i = 0; i < ranking->count; i++) {
    const struct candidate *candidate = &ranking->candidates[i];
    if (!all && better_of_strategy(ranking, i) >= SHOWN_PER_STRATEGY)
      continue;

    json_t *row = report_row(list);

    report_text(row, "strategy", candidate->recipe.strategy);
    report_number(row, "predicted_seconds", candidate->estimate.seconds);
    report_number(row, "bytes_per_entry",
                  candidate->estimate.bytes / (double)analysis->problem.matrix->entries);
    report_count(row, "threads", candidate->estimate.threads);
    report_recipe(row, &candidate->recipe);
  }
  list = report_list(report, "declined");
  for (int i = 0; i < strategy_count; i++)
    if (ranking->refusal[i]) {
      json_t *row = report_row(list);
      report_text(row, "strategy", strategies[i]->name);
      report_text(row, "reason", ranking->refusal[i]);
    }
}

/* Tiles are chosen before the candidates are ranked. The option op has been applied already. */
static const struct strategy *best_strategy(const struct analysis *analysis) {
  struct options options = *analysis->given.options;
  options.op = OP_NONE;
  return chooses_tiles(analysis->given.matrix, &options) ? &tiled_strategy
                                                         : analysis->ranking.candidates->strategy;
}

static spmv_status analyze(const struct invocation *invocation, const char *name,
                           const struct analysis *analysis, json_t *report) {
  const spmv_matrix *A = analysis->given.matrix;
  const char *plot = flag_value(invocation, "plot");
  if (plot)
    TRY(write_plot(plot, name, A, &analysis->profile));
  if (plot && strcmp(plot, "-") == 0)
    return SPMV_OK;
  report_matrix(report, name, A);
  report_profile(report, A, &analysis->profile);
  report_text(report, "target", analysis->problem.target.name);
  report_truth(report, "reordered", analysis->reordered);
  report_text(report, "strategy", best_strategy(analysis)->name);
  report_text(report, "method", best_strategy(analysis)->summary);
  report_histogram(report, A, &analysis->profile, !invocation->json);
  if (!invocation->json)
    report_pattern(report, A);
  report_candidates(report, analysis, flag_value(invocation, "all"));
  return SPMV_OK;
}

static spmv_status run(const struct invocation *invocation, json_t *report) {
  return with_analysis(invocation, invocation->operands[0], analyze, report);
}

const struct command analyze_command = {
    "analyze",
    "MATRIX",
    "Show a matrix's profile, and the candidates with their predicted costs",
    1,
    1,
    true,
    run,
    {{"plot", "FILE.svg", "draw the pattern and the histogram"},
     {"all", NULL, "list every candidate, not the best two of each strategy"}}};
