#include "formulas/storage.h"

#include <limits.h>

/* How well a cell that holds the value `held` would suit the value v, or 0 if it is not free. A
 * cell that the pass touches anyway costs no more traffic, and one that it writes costs least. */
static int suitability(const struct schedule *schedule, int held, int v) {
  const struct graph *graph = &schedule->graph;
  const struct placement *old = &schedule->of[held];
  const int pass = schedule->of[v].pass;
  const int last_use =
      is_traversal(graph->values[v].term.code) ? old->last_read + 1 : old->last_read;
  if (graph->values[held].length != graph->values[v].length || last_use > pass ||
      old->last_traversed >= pass)
    return 0;
  bool is_home = false;
  for (int name = 0; name < graph->syntax->name_count; name++)
    is_home |=
        graph->last[name] == v && is_carried(graph, name) && home_of(schedule, name) == old->cell;
  return 1 + is_home + 2 * (old->last_read == pass) + 4 * (old->pass == pass);
}

/* `holders` has the latest value in each cell. */
static void assign_vector(struct schedule *schedule, int holders[MOST_TERMS], int v) {
  const struct value *value = &schedule->graph.values[v];
  int best = schedule->vector_count;
  for (int cell = 0, most = 0; value->term.code != DO_NAME && cell < schedule->vector_count;
       cell++) {
    const int score = suitability(schedule, holders[cell], v);
    best = score > most ? cell : best;
    most = (int)larger(most, score);
  }
  schedule->vector_count += best == schedule->vector_count;
  schedule->vector_lengths[best] = value->length;
  schedule->of[v].cell = best;
  holders[best] = v;
}

void assign_cells(struct schedule *schedule) {
  const struct graph *graph = &schedule->graph;
  int holders[MOST_TERMS] = {0};
  for (int name = 0; name < graph->syntax->name_count; name++)
    if (graph->first[name] != NONE)
      schedule->of[graph->last[name]].last_read = INT_MAX - 1; /* It outlives the repeat. */
  for (int v = 0; v < graph->count; v++) {
    const bool is_argument = graph->values[v].term.code == DO_NAME;
    if (graph->values[v].length == SCALAR && (is_argument || schedule->of[v].is_needed))
      schedule->of[v].cell = schedule->scalar_count++;
    else if (is_argument)
      assign_vector(schedule, holders, v);
  }
  for (int pass = 0; pass < schedule->pass_count; pass++) {
    for (int v = 0; v < graph->count; v++)
      if (schedule->of[v].pass == pass && is_traversal(graph->values[v].term.code))
        assign_vector(schedule, holders, v);
    for (int v = 0; v < graph->count; v++)
      if (schedule->of[v].pass == pass && schedule->of[v].cell == NONE &&
          schedule->of[v].last_read > pass)
        assign_vector(schedule, holders, v);
  }
}

int list_trades(const struct schedule *schedule, struct trade trades[MOST_NAMES]) {
  const struct graph *graph = &schedule->graph;
  int count = 0;
  for (int name = 0; name < graph->syntax->name_count; name++) {
    if (!is_carried(graph, name) || graph->signature.lengths[name] == SCALAR)
      continue;
    int cell = schedule->of[graph->last[name]].cell;
    for (const struct trade *made = trades; made < trades + count; made++)
      cell = cell == made->cell ? made->other : cell;
    if (cell != home_of(schedule, name))
      trades[count++] = (struct trade){home_of(schedule, name), cell};
  }
  return count;
}
