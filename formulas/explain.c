#include "formulas/explain.h"

#include <inttypes.h>

static void print_count(int count, const char *one, const char *many, struct buffer *text) {
  if (count)
    buffer_print(text, ", %d %s", count, count == 1 ? one : many);
}

static void print_work(const struct routines *routines, int pass, struct buffer *text) {
  int counts[DO_STORE + 1] = {0};
  for (const struct routine *routine = routines->list; routine < routines->list + routines->count;
       routine++)
    for (int i = 0; routine->pass == pass && i < routine->count; i++)
      counts[routine->instructions[i].code]++;
  print_count(counts[DO_PRODUCT], "product", "products", text);
  print_count(counts[DO_REDUCE_ROW], "reduction over entries", "reductions over entries", text);
  print_count(counts[DO_REDUCE], "reduction to a scalar", "reductions to scalars", text);
  print_count(counts[DO_STORE], "vector stored", "vectors stored", text);
}

/* Only a reduction, or the reading of a whole vector, takes a value to a greater depth than its
 * operands.
 */
static void print_cause(const struct schedule *schedule, int depth, struct buffer *text) {
  for (int v = 0; v < schedule->graph.count; v++) {
    const struct term *term = &schedule->graph.values[v].term;
    if (!schedule->of[v].is_needed || schedule->of[v].earliest != depth)
      continue;
    if (term->code == DO_REDUCE)
      buffer_print(text, "; it waits for the %s", reductions[term->reduction].spelling);
    else
      buffer_print(text, "; it waits for the whole vector of the %s",
                   term->code == DO_PRODUCT ? "product" : "index");
    buffer_print(text, " at line %d, column %d", term->at.line, term->at.column);
    return;
  }
}

void print_passes(const struct schedule *schedule, const struct routines *routines,
                  const char *indent, struct buffer *text) {
  for (int p = 0; p < schedule->pass_count; p++) {
    const struct scheduled_pass *pass = &schedule->passes[p];
    buffer_print(text, "%spass %d: %" PRId64 " rows", indent, p + 1, pass->length);
    print_work(routines, p, text);
    if (p > 0 && pass[-1].depth == pass->depth)
      buffer_print(text, "; its vectors have another length");
    else if (p > 0)
      print_cause(schedule, pass->depth, text);
    buffer_print(text, "%s\n", pass->every_repeat ? "" : "; only the last repeat needs it");
  }
}
