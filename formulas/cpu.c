/* Runs routines on the CPU: by the interpreter at first, and then by their compiled kernel. The two
 * give the same bits, so the kernel can arrive at any moment. */
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "formulas/runner.h"
#include "formulas/source.h"
#include "runtime/backends/upgrade.h"

#include <stdio.h>

struct cpu_state {
  _Atomic(formula_kernel *) function;
  struct kernel *kernel;
  struct upgrade *upgrade;
  const char *origin; /* unless the upgrade has another */
  char reason[MESSAGE_BYTES];

  struct buffer shares;        /* of the reductions, for each stretch */
  struct governor governors[]; /* for each routine */
};

/* ---- Compiling ---- */

static spmv_status load_kernel(void *subject, const struct options *options,
                               struct provenance *provenance) {
  const struct runner *runner = subject;
  struct cpu_state *state = runner->state;
  struct program program = {0};
  write_source(runner->schedule, &runner->routines, (struct dialect){DEVICE_CPU}, &program.code);
  clang_flags(host_target().simd, &program.flags);
  program.code.failed |= program.flags.failed;
  const struct compilation compilation = program_compilation(&program);
  spmv_status status = buffer_status(&program.code);
  if (!status)
    status = kernel_acquire(&compilation, options, &state->kernel, provenance);
  if (!status)
    state->function = (formula_kernel *)state->kernel->address;
  program_free(&program);
  return status;
}

static int64_t elements_of(const struct runner *runner, const struct routine *routine) {
  return routine->side == NONE ? rows_of_routine(runner, routine)
                               : runner->matrices->sides[routine->side].layout.slots;
}

/* The interpreter's time for a routine on one thread, which is roughly what compiling saves. */
static double seconds_for(const struct runner *runner, const struct routine *routine) {
  static const double for_instruction = 0.5e-9, for_call = 100e-9;
  return for_call + for_instruction * routine->count * (double)elements_of(runner, routine);
}

static spmv_status compile_now(struct runner *runner) {
  const struct options *options = &runner->matrices->options;
  struct cpu_state *state = runner->state;
  struct provenance provenance = {0};
  const spmv_status status = load_kernel(runner, options, &provenance);
  if (!status)
    state->origin = provenance.compiled ? "compiled" : "cache";
  snprintf(state->reason, MESSAGE_BYTES, "%s",
           status ? spmv_last_error() : "the option jit asked for its kernel at once");
  provenance_free(&provenance);
  return options->jit == JIT_REQUIRED ? status : SPMV_OK;
}

static spmv_status open_cpu(struct runner *runner) {
  const struct options *options = &runner->matrices->options;
  struct cpu_state *state = runner->state =
      allocate_zeroed(1, sizeof *state + (size_t)runner->routines.count * sizeof(struct governor));
  double seconds = 0;
  if (!state)
    return SPMV_ERROR_MEMORY;
  for (int r = 0; r < runner->routines.count; r++) {
    state->governors[r].follows_host = !options->threads;
    if (has_code(&runner->routines.list[r]))
      seconds += seconds_for(runner, &runner->routines.list[r]);
  }
  state->origin = "interpreter";
  snprintf(state->reason, MESSAGE_BYTES, "%s",
           options->jit == JIT_OFF ? "jit=off was asked for"
           : seconds == 0          ? "it has nothing to compile but products"
                                   : "a formula is compiled once it has proved busy");
  if (options->jit == JIT_OFF || seconds == 0)
    return SPMV_OK;
  if (options->jit != JIT_AUTO)
    return compile_now(runner);
  state->upgrade = upgrade_create(load_kernel, runner, options, seconds, true);
  return state->upgrade ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static void close_cpu(struct runner *runner) {
  struct cpu_state *state = runner->state;
  upgrade_free(state->upgrade);
  kernel_release(state->kernel);
  buffer_free(&state->shares);
  free(state);
}

/* No repeat is timed, so a formula never goes back to the interpreter. */
static void begin_repeat(struct runner *runner) {
  const struct cpu_state *state = runner->state;
  if (state->upgrade)
    upgrade_begin_run(state->upgrade);
}

static const char *origin(const struct runner *runner, struct buffer *reason) {
  const struct cpu_state *state = runner->state;
  const char *failure = state->upgrade ? upgrade_failure(state->upgrade) : NULL;
  buffer_print(reason, "%s", failure ? failure : state->reason);
  const char *upgraded =
      state->upgrade && !failure ? upgrade_outcome(state->upgrade, reason) : NULL;
  return upgraded ? upgraded : state->origin;
}

/* ---- Running ---- */

/* The routines that are run on each stretch. Either may be NULL. */
struct stretch_work {
  const struct runner *runner;
  const struct routine *entries, *rows;
  char *shares; /* NULL if the totals are not wanted */
  int64_t stretches;
};

/* The kernel does whole slices' worth of rows, and leaves any others to the interpreter. */
static void run_range(const struct runner *runner, const struct routine *routine, int64_t begin,
                      int64_t end, void *totals) {
  static const struct entries no_entries;
  formula_kernel *function = ((struct cpu_state *)runner->state)->function;
  const struct entries *A =
      routine->side == NONE ? NULL : &runner->matrices->sides[routine->side].entries;
  const int64_t middle = !function ? begin : A ? end : end - (end - begin) % SLICE_ROWS;
  if (function)
    function((int)(routine - runner->routines.list), &runner->operands, A ? A : &no_entries, begin,
             middle, totals);
  if (middle < end)
    runner->interpreter->run(routine, &runner->operands, A, middle, end, totals, function);
}

/* Room for a routine's totals, of any type. */
struct totals {
  double parts[MOST_TOTALS * SLICE_ROWS * 2];
};

static void run_stretch(void *context, int64_t index, int thread) {
  const struct stretch_work *work = context;
  const struct runner *runner = work->runner;
  const size_t bytes = SLICE_ROWS * value_size(runner->matrices->type);
  int64_t begin = index * STRETCH_ROWS, end = begin + STRETCH_ROWS;
  struct totals totals;
  (void)thread;
  if (work->entries) {
    const struct stretch *own =
        stretch_at(&runner->matrices->sides[work->entries->side].layout, index);
    run_range(runner, work->entries, own[0].first_slice, own[1].first_slice, NULL);
    begin = own[0].first_row;
    end = own[1].first_row;
  }
  if (!work->rows)
    return;
  run_range(runner, work->rows, begin, smaller(end, rows_of_routine(runner, work->rows)), &totals);
  for (int t = 0; work->shares && t < work->rows->totals; t++)
    memcpy(work->shares + (size_t)(t * work->stretches + index) * bytes,
           (char *)&totals + (size_t)t * bytes, bytes);
}

/* The stretches do not depend on the threads, so neither do the totals. */
static spmv_status run_stretches(struct runner *runner, const struct routine *entries,
                                 const struct routine *rows, bool reduces) {
  struct cpu_state *state = runner->state;
  const struct routine *first = entries ? entries : rows;
  struct stretch_work work = {runner, entries, rows};
  work.stretches = entries ? stretch_count(&runner->matrices->sides[entries->side].layout)
                           : divide_up(rows_of_routine(runner, rows), STRETCH_ROWS);
  if (reduces) {
    state->shares.size = state->shares.failed = 0;
    work.shares =
        buffer_extend(&state->shares, (size_t)(rows->totals * work.stretches) * SLICE_ROWS *
                                          value_size(runner->matrices->type));
    TRY(buffer_status(&state->shares));
  }
  const int threads = threads_for_pass(runner->matrices->options.threads,
                                       first->count * elements_of(runner, first));
  parallel_run(&(struct loop){run_stretch, &work, work.stretches, threads, NULL,
                              runner->workspace.backward ^= true,
                              &state->governors[first - runner->routines.list]});
  if (reduces)
    take_totals(runner, rows, work.shares, work.stretches * SLICE_ROWS);
  return SPMV_OK;
}

static spmv_status run(struct runner *runner, const struct routine *routine, bool reduces) {
  return routine->side == NONE ? run_stretches(runner, NULL, routine, reduces)
                               : run_stretches(runner, routine, NULL, false);
}

static void run_as_epilogue(const void *operands, int64_t begin, int64_t end, double *sums) {
  const struct stretch_work *work = operands;
  struct totals unwanted;
  (void)sums;
  run_range(work->runner, work->rows, begin, end, &unwanted);
}

/* A product's parts depend on the threads, so a routine whose totals are wanted is run apart. */
static spmv_status run_fused(struct runner *runner, const struct routine *traversal, bool reduces) {
  static const struct pass_code code = {
      {run_as_epilogue, run_as_epilogue, run_as_epilogue, run_as_epilogue}};
  const struct routine *rows = traversal + 1;
  if (!is_product(traversal))
    return run_stretches(runner, traversal, rows, reduces);
  const struct pass epilogue = {&code, &(struct stretch_work){runner, .rows = rows},
                                rows_of_routine(runner, rows)};
  TRY(run_product(runner, traversal, reduces ? NULL : &epilogue));
  return reduces ? run(runner, rows, true) : SPMV_OK;
}

const struct formula_device formula_cpu = {
    .open = open_cpu, close_cpu, begin_repeat, run, run_fused, origin};
