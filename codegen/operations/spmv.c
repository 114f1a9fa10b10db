/* SpMV: y = alpha A x + beta y, and if asked, an epilogue in the same pass.
 *
 * It has three phases. x is copied if the layout wants it reordered or scaled, the kernel runs on
 * each part, and the rows that were split into fragments are joined. Several
 * column-major vectors may be given at once. */
#include "base/threads/parallel.h"
#include "codegen/encodings/encoding.h"
#include "codegen/operations/operation.h"
#include "codegen/operations/spmv_phases.h"

static int64_t planned_vectors(const struct options *options) {
  (void)options;
  return 1;
}

/* The scratch holds the prepared x, then the shares of the epilogue's sums for each part and split
 * row, and then the fragments. */
static int64_t prepared_bytes(const struct host_layout *layout) {
  return round_up(layout->view.prepared * (int64_t)value_size(layout->type), 64);
}

static int64_t split_rows(const struct layout *layout) {
  return layout->array[SPLIT_ROWS].bytes / (int64_t)sizeof(struct split_row);
}

static int64_t shares_bytes(const struct host_layout *layout) {
  return (layout->view.parts + split_rows(&layout->view)) * (int64_t)sizeof(double[MOST_SUMS]);
}

static int64_t scratch_bytes(const struct host_layout *layout, bool with_epilogue) {
  if (!with_epilogue && !layout->view.prepared && !layout->view.fragments)
    return 0;
  return prepared_bytes(layout) + shares_bytes(layout) +
         layout->view.fragments * (int64_t)value_size(layout->type);
}

struct phased_run {
  struct cpu_run run; /* Its x is the prepared one, once there is one. */
  const struct spmv_phases *phases;
  double *shares;
};

static void prepare_x(void *context, int64_t chunk, int thread) {
  const struct phased_run *on = context;
  const struct host_layout *layout = on->run.layout;
  const bool scales = layout->encoding && layout->encoding->scales_x;
  (void)thread;
  on->phases->prepare(&layout->view, &on->run.call, layout->view.array[ORDERING].data,
                      scales ? layout->view.array[TABLE].data : NULL, chunk);
}

static void run_epilogue(const struct phased_run *on, int64_t first, int64_t end, int64_t share) {
  const struct pass *pass = on->run.epilogue;
  pass->code->of_type[on->run.layout->type](pass->operands, first, end,
                                            on->shares + share * pass->code->sum_count);
}

static void run_part_and_epilogue(void *context, int64_t index, int thread) {
  const struct phased_run *on = context;
  const struct part *part = layout_parts(on->run.layout) + index;
  (void)thread;
  on->run.kernel(&on->run.layout->view, &on->run.call, part);
  run_epilogue(on, part->first_row, part->fragment < 0 ? part->end_row : part->first_row, index);
}

static void run_laps_and_epilogue(void *context, int64_t index, int thread) {
  const struct phased_run *on = context;
  const struct host_layout *layout = on->run.layout;
  const struct pass *pass = on->run.epilogue;
  const struct lap *lap = layout->laps + index * layout->laps_per_part;
  double sums[MOST_SUMS], totals[MOST_SUMS] = {0};
  (void)thread;
  for (int64_t n = 0, done = lap->rows.first_row; n < layout->laps_per_part; n++, lap++) {
    on->run.kernel(&layout->view, &on->run.call, &lap->rows);
    pass->code->of_type[layout->type](pass->operands, done, lap->finished, sums);
    done = lap->finished;
    for (int s = 0; s < pass->code->sum_count; s++)
      totals[s] += sums[s];
  }
  memcpy(on->shares + index * pass->code->sum_count, totals, pass->code->sum_count * sizeof *sums);
}

/* The parts' shares are added in order, and the split rows come last. */
static void finish_epilogue(const struct phased_run *on) {
  const struct layout *layout = &on->run.layout->view;
  const struct split_row *splits = layout->array[SPLIT_ROWS].data;
  for (int64_t i = 0; i < split_rows(layout); i++)
    run_epilogue(on, splits[i].row, splits[i].row + 1, layout->parts + i);
  pass_add_shares(on->run.epilogue, on->run.layout->type, on->shares,
                  layout->parts + split_rows(layout));
}

static void run_in_phases(const struct cpu_run *given) {
  const struct layout *layout = &given->layout->view;
  char *shares = (char *)given->scratch + prepared_bytes(given->layout);
  struct phased_run on = {*given, spmv_phases[given->layout->type], (double *)shares};
  on.run.call.prepared = given->scratch;
  on.run.call.fragments = shares + shares_bytes(given->layout);
  const bool has_epilogue = given->epilogue;
  on.run.call.rereads_y |= has_epilogue;
  if (layout->prepared) {
    parallel_for(divide_up(layout->prepared, on.phases->chunk),
                 governed_threads(given->governor, given->threads), prepare_x, &on);
    on.run.call.x = on.run.call.prepared;
  }
  if (has_epilogue)
    parallel_run(&(struct loop){given->layout->laps ? run_laps_and_epilogue : run_part_and_epilogue,
                                &on, layout->parts, given->threads, given->first_part,
                                given->backward, given->governor});
  else
    run_independent_parts(&on.run);
  if (layout->fragments)
    on.phases->join(layout, &on.run.call);
  if (has_epilogue)
    finish_epilogue(&on);
}

static struct call column_of_call(const struct cpu_run *run, int64_t v) {
  const int64_t size = (int64_t)value_size(run->layout->type);
  struct call call = run->call;
  call.x = (const char *)call.x + v * call.ldx * size;
  call.y = (char *)call.y + v * call.ldy * size;
  return call;
}

static void run_part_for_columns(void *context, int64_t index, int thread) {
  const struct cpu_run *run = context;
  (void)thread;
  for (int64_t v = 0; v < run->call.vectors; v++) {
    const struct call call = column_of_call(run, v);
    run->kernel(&run->layout->view, &call, layout_parts(run->layout) + index);
  }
}

/* A part serves every column while it is in the cache, unless the columns need scratch. */
static void run_columns(const struct cpu_run *given) {
  struct cpu_run column = *given;
  if (!given->scratch)
    parallel_run(&(struct loop){run_part_for_columns, &column, given->layout->view.parts,
                                given->threads, given->first_part, given->backward,
                                given->governor});
  for (int64_t v = 0; given->scratch && v < given->call.vectors; v++) {
    column.call = column_of_call(given, v);
    column.backward = given->backward ^ (v & 1);
    run_in_phases(&column);
  }
}

/* A tiny product is one part, and would take a tenth longer as a parallel loop. */
static void run(const struct cpu_run *given) {
  const struct layout *layout = &given->layout->view;
  if (given->call.vectors > 1)
    run_columns(given);
  else if (given->scratch)
    run_in_phases(given);
  else if (layout->parts == 1)
    given->kernel(layout, &given->call, layout_parts(given->layout));
  else
    run_independent_parts(given);
}

const struct operation spmv_operation = {.formula = "y = alpha A x + beta y",
                                         .subject = "products",
                                         .planned_vectors = planned_vectors,
                                         .run = run,
                                         .scratch_bytes = scratch_bytes};
