#include "formulas/schedule.h"

#include "base/memory.h"
#include "formulas/storage.h"

#include <limits.h>

/* The depths that must pass between the making of an operand and this use of it. */
static int delay(const struct graph *graph, const struct term *term, int k) {
  return term->code == DO_REDUCE ||
         (reads_whole_vector(term->code) && graph->values[term->operand[k]].term.code != DO_NAME);
}

static void find_earliest(struct schedule *schedule) {
  const struct graph *graph = &schedule->graph;
  for (int v = 0; v < graph->count; v++) {
    const struct term *term = &graph->values[v].term;
    int earliest = 0;
    for (int k = 0; k < operand_count(term->code); k++)
      earliest =
          (int)larger(earliest, schedule->of[term->operand[k]].earliest + delay(graph, term, k));
    schedule->of[v] = (struct placement){false, false, earliest, INT_MAX, NONE, NONE, NONE, NONE};
  }
}

/* Results and scalars are made as early as they can be. Other values are made where they are first
 * used, so that few of them need be stored. */
static void find_depths(struct schedule *schedule) {
  const struct graph *graph = &schedule->graph;
  for (int name = 0; name < graph->syntax->name_count; name++)
    if (is_carried(graph, name) || is_returned(graph, name)) {
      struct placement *result = &schedule->of[graph->last[name]];
      result->is_needed = true;
      result->every_repeat |= is_carried(graph, name);
      result->depth = result->earliest;
    }
  for (int v = graph->count - 1; v >= 0; v--) {
    const struct term *term = &graph->values[v].term;
    struct placement *user = &schedule->of[v];
    if (graph->values[v].length == SCALAR)
      user->depth = user->earliest;
    for (int k = 0; user->is_needed && k < operand_count(term->code); k++) {
      struct placement *used = &schedule->of[term->operand[k]];
      used->is_needed = true;
      used->every_repeat |= user->every_repeat;
      used->depth = (int)smaller(used->depth, user->depth - delay(graph, term, k));
    }
  }
}

/* Puts a value in the pass for its depth and length, and adds that pass if it is new. */
static void join_pass(struct schedule *schedule, int v, int depth, int64_t length) {
  struct placement *placement = &schedule->of[v];
  int p = 0;
  while (p < schedule->pass_count &&
         (schedule->passes[p].depth != depth || schedule->passes[p].length != length))
    p++;
  if (p == schedule->pass_count)
    schedule->passes[schedule->pass_count++] = (struct scheduled_pass){depth, length};
  placement->pass = p;
  schedule->passes[p].every_repeat |= placement->every_repeat;
  schedule->passes[p].reduces_every_repeat |=
      placement->every_repeat && schedule->graph.values[v].term.code == DO_REDUCE;
}

static void find_passes(struct schedule *schedule) {
  const struct graph *graph = &schedule->graph;
  for (int depth = 0, deepest = 0; depth <= deepest; depth++)
    for (int v = 0; v < graph->count; v++) {
      const struct value *value = &graph->values[v];
      const bool reduces = value->term.code == DO_REDUCE;
      if (!schedule->of[v].is_needed || value->term.code == DO_NAME)
        continue;
      deepest = (int)larger(deepest, schedule->of[v].depth);
      if (schedule->of[v].depth - reduces == depth && (reduces || value->length >= 0))
        join_pass(schedule, v, depth,
                  reduces ? graph->values[value->term.operand[0]].length : value->length);
    }
}

/* A value for each entry is never stored, so every traversal that needs it reads its operands. */
static void find_last_reads(struct schedule *schedule) {
  const struct graph *graph = &schedule->graph;
  for (int v = graph->count - 1; v >= 0; v--) {
    const struct term *term = &graph->values[v].term;
    const struct placement *user = &schedule->of[v];
    const int pass = graph->values[v].length == PER_ENTRY ? user->last_read : user->pass;
    for (int k = 0; k < operand_count(term->code); k++) {
      struct placement *used = &schedule->of[term->operand[k]];
      used->last_read = (int)larger(used->last_read, pass);
      if (reads_whole_vector(term->code))
        used->last_traversed = (int)larger(used->last_traversed, pass);
    }
  }
}

struct schedule *make_schedule(const struct syntax *syntax, const struct signature *signature) {
  struct schedule *schedule = allocate(1, sizeof *schedule);
  if (!schedule)
    return NULL;
  schedule->graph.syntax = syntax;
  schedule->graph.signature = *signature;
  schedule->pass_count = schedule->scalar_count = schedule->vector_count = 0;
  if (build_graph(&schedule->graph)) {
    free(schedule);
    return NULL;
  }
  find_earliest(schedule);
  find_depths(schedule);
  find_passes(schedule);
  find_last_reads(schedule);
  assign_cells(schedule);
  return schedule;
}
