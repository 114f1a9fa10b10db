/* spmv-jit cache warm: compiles the kernels that a later run under jit=cached will need. */
#include "cli/with_analysis.h"
#include "jit/cache.h"
#include "runtime/calls/plan.h"
#include "runtime/plan/tuning_cache.h"

/* Compiles one kernel into the cache. A plan only remarks on trouble with the cache, but here that
 * is a failure, since filling the cache is the whole purpose. */
static spmv_status warm_compilation(const struct compilation *compilation, const char *what,
                                    json_t *report) {
  struct provenance provenance = {0};
  struct buffer object = {0};
  struct cache cache;
  struct entry kept = {0};
  show_progress("compiling");
  spmv_status status = cache_open(&cache, true);
  if (!status)
    status = obtain_object(compilation, &(struct options){0}, &object, &provenance);
  if (!status && cache_read(&cache, ENTRY_KERNEL, compilation_key(compilation), false, &kept))
    status = FAIL(SPMV_ERROR_FILE, "the kernel could not be kept: %s",
                  provenance.remarks.size ? buffer_text(&provenance.remarks)
                                          : "it is larger than SPMV_JIT_CACHE_LIMIT");
  if (!status) {
    json_t *row = report_row(json_object_get(report, "warmed"));
    cache_remove(&cache, ENTRY_PENDING, compilation_key(compilation));
    report_text(row, "for", what);
    report_text(row, "kernel", compilation_key(compilation).text);
    report_text(row, "origin", provenance.compiled ? "compiled" : "cache");
  }
  entry_free(&kept);
  buffer_free(&object);
  provenance_free(&provenance);
  return status;
}

static spmv_status warm_candidate(const struct analysis *analysis, const struct problem *problem,
                                  const struct candidate *choice, const char *name,
                                  json_t *report) {
  struct program program = {0};
  spmv_status status = program_write(&program, problem, choice);
  struct compilation compilation = program_compilation(&program);
  if (!status)
    status = warm_compilation(&compilation, name, report);
  /* Only the model's choice is recorded here, since a tuner has already recorded its own. */
  if (!status && problem->operation == 0 && problem->options->tune == TUNE_MODEL)
    tuning_cache_write(analysis, &choice->recipe, compilation_key(&compilation), true);
  program_free(&program);
  return status;
}

static spmv_status warm_matrix(const struct invocation *invocation, const char *name,
                               const struct analysis *analysis, json_t *report) {
  struct candidate choice = analysis->ranking.candidates[0];
  if (invocation->options.tune != TUNE_MODEL) {
    struct options options = invocation->options;
    options.op = OP_NONE; /* It has been applied already. */
    options.jit = JIT_REQUIRED;
    options.tune = TUNE_MEASURE;
    spmv_plan *plan = plan_create(analysis->given.matrix, &options);
    if (!plan)
      return spmv_last_status();
    choice = operator_decision(plan->root)->executors[0]->choice;
    spmv_plan_free(plan);
  }
  TRY(warm_candidate(analysis, &analysis->problem, &choice, name, report));
  for (enum operation_id operation = 1; operation < OPERATION_COUNT; operation++) {
    const struct problem problem = problem_for(&analysis->given, operation);
    if (!problem.vectors)
      continue;
    TRY(best_candidate(&problem, &choice));
    TRY(warm_candidate(analysis, &problem, &choice, name, report));
  }
  return SPMV_OK;
}

static spmv_status warm_pending(json_t *report) {
  struct cache cache;
  struct buffer list = {0};
  char failure[MESSAGE_BYTES] = "";
  TRY(cache_open(&cache, false));
  spmv_status status = cache_list(&cache, &list);
  for (size_t at = 0; at < list.size && !list.failed; at += sizeof(struct listed_entry)) {
    const struct listed_entry *listed = (const struct listed_entry *)(list.data + at);
    struct entry entry = {0};
    char flags[1024];
    if (listed->kind != ENTRY_PENDING || listed->unfinished ||
        cache_read(&cache, ENTRY_PENDING, listed->key, false, &entry))
      continue;
    /* One that this machine cannot compile must not hold up the rest. */
    if (warm_compilation(&(struct compilation){buffer_text(&entry.source),
                                               entry_note(&entry, "flags", flags, sizeof flags)},
                         "a pending run", report))
      snprintf(failure, sizeof failure, "%s", spmv_last_error());
    entry_free(&entry);
  }
  buffer_free(&list);
  return *failure ? FAIL(SPMV_ERROR_COMPILER, "%s", failure) : status;
}

static spmv_status run(const struct invocation *given, json_t *report) {
  struct invocation invocation = *given;
  /* SPMV_JIT_OPTIONS may well hold the jit=cached and cache=read-only of the runs to come. */
  invocation.options.jit = JIT_AUTO;
  invocation.options.cache = CACHE_ON;
  if (!given->operand_count && !flag_value(given, "pending"))
    return FAIL(SPMV_ERROR_ARGUMENT, "cache warm needs a MATRIX, or --pending");
  report_list(report, "warmed");
  for (int i = 0; i < given->operand_count; i++)
    TRY(with_analysis(&invocation, given->operands[i], warm_matrix, report));
  return flag_value(given, "pending") ? warm_pending(report) : SPMV_OK;
}

const struct command cache_warm_command = {
    "cache warm",
    "[MATRIX...]",
    "Compile kernels into the cache, for this machine or for --target",
    0,
    ANY_NUMBER,
    true,
    run,
    {{"pending", NULL, "compile what runs under jit=cached found missing"}}};
