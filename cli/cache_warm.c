/* spmv-jit cache warm: compiling now what a run under jit=cached will want. */
#include "cli/with_analysis.h"
#include "jit/cache.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/tuning_cache.h"

/* To a plan, trouble with the cache is a remark. Here it is the whole job that has failed. */
static spmv_status warm_job(const struct job *job, const char *what, json_t *report) {
  struct provenance provenance = {0};
  struct buffer object = {0};
  struct cache cache;
  struct entry kept = {0};
  show_progress("compiling");
  spmv_status status = cache_open(&cache, true);
  if (!status)
    status = obtain_object(job, &(struct options){0}, &object, &provenance);
  if (!status && cache_read(&cache, ENTRY_KERNEL, job_key(job), false, &kept))
    status = FAIL(SPMV_ERROR_FILE, "the kernel could not be kept: %s",
                  provenance.remarks.size ? buffer_text(&provenance.remarks)
                                          : "it is larger than SPMV_JIT_CACHE_LIMIT");
  if (!status) {
    json_t *row = report_row(json_object_get(report, "warmed"));
    cache_remove(&cache, ENTRY_PENDING, job_key(job));
    report_text(row, "for", what);
    report_text(row, "kernel", job_key(job).text);
    report_text(row, "origin", provenance.compiled ? "compiled" : "cache");
  }
  entry_free(&kept);
  buffer_free(&object);
  provenance_free(&provenance);
  return status;
}

static spmv_status warm_recipe(const struct analysis *analysis, const struct recipe *recipe,
                               bool many, const char *name, json_t *report) {
  struct program program = {0};
  spmv_status status = program_write(&program, &analysis->problem, recipe, many);
  struct job job = program_job(&program);
  if (!status)
    status = warm_job(&job, name, report);
  if (!status && !many && analysis->problem.options->tune == TUNE_MODEL) /* a tuner keeps its own */
    tuning_cache_write(analysis, recipe, job_key(&job), true);
  program_free(&program);
  return status;
}

static spmv_status warm_matrix(const struct invocation *invocation, const char *name,
                               const struct analysis *analysis, json_t *report) {
  struct recipe recipe = analysis->ranking.candidates->recipe;
  if (invocation->options.tune != TUNE_MODEL) {
    struct options options = invocation->options;
    options.op = OP_NONE; /* it has been applied */
    options.jit = JIT_REQUIRED;
    options.tune = TUNE_MEASURE;
    spmv_plan *plan = plan_create(analysis->problem.matrix, &options);
    if (!plan)
      return spmv_last_status();
    recipe = plan->decision.product->choice.recipe;
    spmv_plan_free(plan);
  }
  TRY(warm_recipe(analysis, &recipe, false, name, report));
  if (invocation->options.vectors <= 1)
    return SPMV_OK;
  recipe = candidate_for_many(&analysis->problem).recipe;
  return warm_recipe(analysis, &recipe, true, name, report);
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
    if (warm_job(&(struct job){buffer_text(&entry.source),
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
