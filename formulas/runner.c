#include "formulas/runner.h"

#include "base/clock.h"
#include "base/memory.h"
#include "formulas/arguments.h"
#include "formulas/vector_math.h"
#include "matrix/number.h"

/* ---- Making one ---- */

static void list_scalar_operations(struct runner *runner) {
  const struct schedule *schedule = runner->schedule;
  for (int depth = 0; depth <= schedule->pass_count; depth++)
    for (int v = 0; v < schedule->graph.count; v++)
      if (is_scalar_operation(schedule, v) && schedule->of[v].depth == depth)
        runner->scalar_operations[runner->scalar_operation_count++] = v;
}

static spmv_status make_scalars(struct runner *runner) {
  const struct schedule *schedule = runner->schedule;
  const unsigned type = runner->matrices->type;
  if (!(runner->operands.scalars = allocate_zeroed(schedule->scalar_count, value_size(type))))
    return SPMV_ERROR_MEMORY;
  for (int v = 0; v < schedule->graph.count; v++) {
    const struct term *term = &schedule->graph.values[v].term;
    if (term->code == DO_NUMBER && schedule->of[v].is_needed)
      set_number(runner->operands.scalars, type, schedule->of[v].cell,
                 __builtin_complex(term->number[0], term->number[1]));
  }
  list_scalar_operations(runner);
  return SPMV_OK;
}

/* The workspace only holds vectors, so it is not given the library's own passes. */
static spmv_status make_vectors(struct runner *runner) {
  const struct schedule *schedule = runner->schedule;
  const struct matrices *matrices = runner->matrices;
  struct workspace *workspace = &runner->workspace;
  *workspace = (struct workspace){{matrices->place.backend}, matrices->type};
  TRY(workspace->place.backend->open(&matrices->options, &workspace->place.device));
  if (!(runner->operands.vectors = allocate_zeroed(schedule->vector_count, sizeof(void *))))
    return SPMV_ERROR_MEMORY;
  for (int cell = 0; cell < schedule->vector_count; cell++)
    if (!is_lent_by_caller(runner, cell))
      TRY(vector_allocate(workspace,
                          larger(schedule->vector_lengths[cell], 1) *
                              (int64_t)value_size(matrices->type),
                          &runner->operands.vectors[cell]));
  return SPMV_OK;
}

static spmv_status set_up(struct runner *runner, const struct signature *signature) {
  if (!(runner->schedule = make_schedule(runner->matrices->syntax, signature)))
    return spmv_last_status();
  TRY(write_routines(&runner->routines, runner->schedule));
  runner->trade_count = list_trades(runner->schedule, runner->trades);
  TRY(make_scalars(runner));
  TRY(make_vectors(runner));
  return runner->device->open(runner);
}

struct runner *runner_create(const struct matrices *matrices, const struct signature *signature) {
  struct runner *runner = allocate_zeroed(1, sizeof *runner);
  if (!runner)
    return NULL;
  find_vector_functions();
  runner->matrices = matrices;
  runner->interpreter = interpreters[matrices->type];
  runner->operands.library = runner->interpreter->library;
  runner->device = formula_device_for(&matrices->options);
  if (set_up(runner, signature) == SPMV_OK)
    return runner;
  runner_free(runner);
  return NULL;
}

void runner_free(struct runner *runner) {
  if (!runner)
    return;
  if (runner->state)
    runner->device->close(runner);
  workspace_close(&runner->workspace);
  free((void *)runner->operands.vectors);
  free(runner->operands.scalars);
  routines_free(&runner->routines);
  free(runner->schedule);
  free(runner);
}

/* ---- One pass ---- */

spmv_status run_product(struct runner *runner, const struct routine *product,
                        const struct pass *epilogue) {
  void *const *vectors = runner->operands.vectors;
  if (!rows_of_routine(runner, product))
    return SPMV_OK;
  return operator_apply(runner->matrices->sides[product->side].product,
                        &(struct request){.alpha = {1},
                                          .x = vectors[product->instructions[0].cell],
                                          .y = vectors[last_instruction(product)->cell],
                                          .epilogue = epilogue,
                                          .workspace = &runner->workspace,
                                          .rereads_y = true,
                                          .on_device = true});
}

void take_totals(const struct runner *runner, const struct routine *routine, void *shares,
                 int64_t count) {
  char *next = shares;
  for (int i = 0; i < routine->count; i++) {
    const struct instruction *instruction = &routine->instructions[i];
    if (instruction->code != DO_REDUCE)
      continue;
    runner->interpreter->reduce(instruction->reduction, scalar_in(runner, instruction->cell), next,
                                count);
    next += (size_t)count * value_size(runner->matrices->type);
  }
}

/* A pass's routines go from `next` to `rows`. */
static spmv_status run_pass(struct runner *runner, const struct routine *next,
                            const struct routine *rows, bool reduces) {
  const struct formula_device *device = runner->device;
  for (; next < rows; next++) {
    if (next + 1 == rows && rows->count && device->run_fused)
      return device->run_fused(runner, next, reduces);
    TRY(is_product(next) ? run_product(runner, next, NULL) : device->run(runner, next, false));
  }
  return rows->count ? device->run(runner, rows, reduces) : SPMV_OK;
}

/* ---- One repeat ---- */

/* Does the operations on scalars from `*done` on, as far as those of this depth. */
static void compute_scalars(const struct runner *runner, int depth, int *done) {
  const struct schedule *schedule = runner->schedule;
  for (; *done < runner->scalar_operation_count; ++*done) {
    const int v = runner->scalar_operations[*done];
    const struct term *term = &schedule->graph.values[v].term;
    const void *operands[MOST_OPERANDS] = {0};
    if (schedule->of[v].depth > depth)
      return;
    for (int k = 0; k < operand_count(term->code); k++)
      operands[k] = scalar_in(runner, schedule->of[term->operand[k]].cell);
    runner->interpreter->apply(term->code, scalar_in(runner, schedule->of[v].cell), operands, 1);
  }
}

/* Puts each argument's new value where the next repeat will look for it. */
static void carry_over(const struct runner *runner) {
  const struct schedule *schedule = runner->schedule;
  const struct graph *graph = &schedule->graph;
  void **vectors = runner->operands.vectors;
  for (const struct trade *trade = runner->trades; trade < runner->trades + runner->trade_count;
       trade++) {
    void *kept = vectors[trade->cell];
    vectors[trade->cell] = vectors[trade->other];
    vectors[trade->other] = kept;
  }
  for (int name = 0; name < graph->syntax->name_count; name++)
    if (is_carried(graph, name) && graph->signature.lengths[name] == SCALAR)
      copy_value(scalar_in(runner, home_of(schedule, name)),
                 scalar_in(runner, schedule->of[graph->last[name]].cell),
                 value_size(runner->matrices->type));
}

/* What only the caller needs is left out of all repeats but the last. */
static spmv_status run_repeat(struct runner *runner, bool is_last) {
  const struct routine *first = runner->routines.list;
  int scalars_done = 0;
  if (runner->device->begin_repeat)
    runner->device->begin_repeat(runner);
  for (int p = 0; p < runner->schedule->pass_count; p++) {
    const struct scheduled_pass *pass = &runner->schedule->passes[p];
    const struct routine *rows = first;
    while (rows->side != NONE)
      rows++;
    compute_scalars(runner, pass->depth, &scalars_done);
    if (is_last || pass->every_repeat)
      TRY(run_pass(runner, first, rows, rows->totals && (is_last || pass->reduces_every_repeat)));
    first = rows + 1;
  }
  compute_scalars(runner, MOST_TERMS, &scalars_done);
  carry_over(runner);
  return SPMV_OK;
}

static spmv_status run_repeats(struct runner *runner, int64_t repeats,
                               struct progress_report progress) {
  static const double seconds_between_reports = 0.05;
  double reported = progress.report ? clock_seconds() : 0;
  for (int64_t done = 0; done < repeats; done++) {
    if (progress.report && clock_seconds() > reported + seconds_between_reports) {
      if (progress.report(progress.context, done))
        repeats = done + 1;
      reported = clock_seconds();
    }
    TRY(run_repeat(runner, done + 1 == repeats));
  }
  return SPMV_OK;
}

spmv_status runner_run(struct runner *runner, void *const data[], int64_t repeats,
                       struct progress_report progress) {
  TRY(bring_in(runner, data));
  const spmv_status status = run_repeats(runner, repeats, progress);
  reclaim_cells(runner, data);
  return status ? status : send_back(runner, data);
}
