#include "formulas/arguments.h"

#include "base/threads/parallel.h"
#include "runtime/backends/copying.h"

static bool is_vector(const struct runner *runner, int name) {
  return runner->schedule->graph.signature.lengths[name] >= 0;
}

static bool is_lent(const struct runner *runner, int name) {
  return is_vector(runner, name) && runner->workspace.place.backend->shares_memory &&
         !ordering_for(runner->matrices, runner->schedule->graph.signature.lengths[name]);
}

bool is_lent_by_caller(const struct runner *runner, int cell) {
  for (int name = 0; name < runner->matrices->syntax->name_count; name++)
    if (is_lent(runner, name) && home_of(runner->schedule, name) == cell)
      return true;
  return false;
}

static int threads_for_copy(const struct runner *runner, int64_t length) {
  return threads_for_pass(runner->matrices->options.threads, 2 * length);
}

/* Copies a vector that is not lent between the caller's array and its cell. */
static spmv_status transfer(struct runner *runner, int name, void *array,
                            enum direction direction) {
  const int64_t length = runner->schedule->graph.signature.lengths[name];
  const int32_t *ordering = ordering_for(runner->matrices, length);
  void *own = runner->operands.vectors[home_of(runner->schedule, name)];
  void *to = direction == TO_DEVICE ? own : array, *from = direction == TO_DEVICE ? array : own;
  if (!ordering)
    return vector_copy(&runner->workspace, to, from, length, direction);
  copy_block(&(struct block_copy){{to, 1, length},
                                  {from, 1, length},
                                  direction == TO_DEVICE ? ordering : ordering + length,
                                  length,
                                  1},
             runner->matrices->type, threads_for_copy(runner, length));
  return SPMV_OK;
}

spmv_status bring_in(struct runner *runner, void *const data[]) {
  const struct schedule *schedule = runner->schedule;
  for (int name = 0; name < schedule->graph.syntax->name_count; name++)
    if (is_lent(runner, name))
      runner->operands.vectors[home_of(schedule, name)] = data[name];
    else if (is_vector(runner, name))
      TRY(transfer(runner, name, data[name], TO_DEVICE));
    else if (schedule->graph.first[name] != NONE)
      copy_value(scalar_in(runner, home_of(schedule, name)), data[name],
                 value_size(runner->matrices->type));
  return SPMV_OK;
}

spmv_status send_back(struct runner *runner, void *const data[]) {
  const struct graph *graph = &runner->schedule->graph;
  for (int name = 0; name < graph->syntax->name_count; name++)
    if (is_carried(graph, name) && is_vector(runner, name) && !is_lent(runner, name))
      TRY(transfer(runner, name, data[name], TO_HOST));
  return SPMV_OK;
}

struct move {
  char *to, *from;
  size_t size;
  bool exchanges; /* `from` gets what `to` had. */
};

static void move_elements(void *context, int64_t begin, int64_t end, int thread) {
  const struct move *move = context;
  char kept[4096];
  (void)thread;
  for (size_t at = (size_t)begin * move->size, stop = (size_t)end * move->size; at < stop;
       at += sizeof kept) {
    const size_t bytes = stop - at < sizeof kept ? stop - at : sizeof kept;
    if (move->exchanges)
      memcpy(kept, move->to + at, bytes);
    memcpy(move->to + at, move->from + at, bytes);
    if (move->exchanges)
      memcpy(move->from + at, kept, bytes);
  }
}

/* If the array now holds another argument's value, that moves to where this one's was. */
static void reclaim(const struct runner *runner, int name, void *array) {
  const struct schedule *schedule = runner->schedule;
  const int64_t length = schedule->graph.signature.lengths[name];
  void **vectors = runner->operands.vectors, **home = &vectors[home_of(schedule, name)];
  int cell = 0;
  if (*home == array || length == 0)
    return;
  while (vectors[cell] != array || schedule->vector_lengths[cell] != length)
    cell++;
  parallel_ranges(length, threads_for_copy(runner, length), move_elements,
                  &(struct move){array, *home, value_size(runner->matrices->type),
                                 is_lent_by_caller(runner, cell)});
  vectors[cell] = *home;
  *home = array;
}

void reclaim_cells(const struct runner *runner, void *const data[]) {
  for (int name = 0; name < runner->matrices->syntax->name_count; name++)
    if (is_lent(runner, name))
      reclaim(runner, name, data[name]);
}
