#include "formulas/aot.h"

#include "base/error.h"
#include "base/options.h"
#include "codegen/aot.h"
#include "formulas/entries.h"
#include "formulas/source.h"
#include "formulas/storage.h"
#include "matrix/convert.h"

#include <inttypes.h>
#include <math.h>

static void print_real(double number, struct buffer *text) {
  if (isfinite(number))
    buffer_print(text, "%.17g%s", number, number == 0 && signbit(number) ? ".0" : "");
  else
    buffer_print(text, "%s", isnan(number) ? "NAN" : number < 0 ? "-INFINITY" : "INFINITY");
}

/* ---- The matrices ---- */

/* Each array ends with a zero, so that none is empty. */
static void print_arrays(const spmv_matrix *A, int side, struct buffer *text) {
  enum { PER_LINE = 8 };
  buffer_print(text, "\nstatic const int32_t offsets%d[] = {", side);
  for (int64_t i = 0; i <= A->rows; i++)
    buffer_print(text, "%s%" PRId64 ",", i % PER_LINE ? " " : "\n  ", row_begin(A, i));
  buffer_print(text, " 0};\nstatic const int32_t columns%d[] = {", side);
  for (int64_t k = 0; k < A->entries; k++)
    buffer_print(text, "%s%" PRId64 ",", k % PER_LINE ? " " : "\n  ", column_of(A, k));
  buffer_print(text, " 0};\nstatic const real values%d[] = {", side);
  for (int64_t k = 0; k < A->entries * components(A->flags); k++) {
    buffer_print(text, "%s", k % (PER_LINE / 2) ? " " : "\n  ");
    print_real(real_at(A->values, A->flags, k), text);
    buffer_print(text, ",");
  }
  buffer_print(text,
               " 0};\nstatic const struct entries side%d = {offsets%d, columns%d, values%d};\n",
               side, side, side, side);
}

static spmv_status print_side(const spmv_matrix *given, int side, struct buffer *text) {
  TRY(check_aot_size(given));
  spmv_matrix *csr = matrix_to_csr(given, side % 2 ? OP_TRANSPOSE : OP_NONE, false);
  spmv_matrix *A = csr ? without_repeats(csr, 1) : NULL;
  const spmv_status status = A ? SPMV_OK : SPMV_ERROR_MEMORY;
  if (A)
    print_arrays(A, side, text);
  spmv_matrix_free(A);
  spmv_matrix_free(csr);
  return status;
}

/* ---- The function ---- */

static bool is_parameter(const struct graph *graph, int name) {
  return graph->first[name] != NONE || is_returned(graph, name);
}

/* The prefix keeps the formula's names apart from C's own. */
static void print_prototype(const struct graph *graph, const char *function, struct buffer *text) {
  const char *real = graph->signature.type & SPMV_FLOAT ? "float" : "double";
  buffer_print(text, "void %s_run(long repeats,\n", function);
  for (int name = 0; name < graph->syntax->name_count; name++) {
    if (!is_parameter(graph, name))
      continue;
    buffer_print(text, "    %s%s *the_%s, /* ", graph->syntax->is_assigned[name] ? "" : "const ",
                 real, graph->syntax->names[name]);
    if (graph->signature.lengths[name] >= 0)
      buffer_print(text, "%" PRId64 " values */\n", graph->signature.lengths[name]);
    else
      buffer_print(text, "one value%s */\n", graph->first[name] == NONE ? ", only written" : "");
  }
  buffer_print(text, "    %s *work)", real);
}

/* Returns the reals of work that the cells take. The arguments have the first cells. */
static int64_t print_cells(const struct schedule *schedule, struct buffer *text) {
  const struct graph *graph = &schedule->graph;
  int64_t work = 0;
  int cell = 0;
  for (int name = 0; name < graph->syntax->name_count; name++)
    if (graph->signature.lengths[name] >= 0)
      buffer_print(text, "  on.vectors[%d] = (real *)the_%s;\n", cell++,
                   graph->syntax->names[name]);
    else if (graph->signature.lengths[name] == SCALAR)
      buffer_print(text, "  on.scalars[%d] = load(the_%s, 0);\n", home_of(schedule, name),
                   graph->syntax->names[name]);
  for (; cell < schedule->vector_count; cell++) {
    buffer_print(text, "  on.vectors[%d] = work + %" PRId64 ";\n", cell, work);
    work += schedule->vector_lengths[cell] * components(graph->signature.type);
  }
  for (int v = 0; v < graph->count; v++) {
    const double *number = graph->values[v].term.number;
    if (graph->values[v].term.code != DO_NUMBER || !schedule->of[v].is_needed)
      continue;
    buffer_print(text, "  on.scalars[%d] = %s", schedule->of[v].cell,
                 number[1] ? "pair_of(0, " : "constant(");
    print_real(number[0] + number[1], text);
    buffer_print(text, ");\n");
  }
  return work;
}

static void print_scalar_operations(const struct schedule *schedule, int depth,
                                    struct buffer *text) {
  for (int v = 0; v < schedule->graph.count; v++) {
    const struct term *term = &schedule->graph.values[v].term;
    if (!is_scalar_operation(schedule, v) || schedule->of[v].depth != depth)
      continue;
    buffer_print(text, "    on.scalars[%d] = %s(", schedule->of[v].cell,
                 elementwise[term->code].function);
    for (int k = 0; k < operand_count(term->code); k++)
      buffer_print(text, "%son.scalars[%d]", k ? ", " : "", schedule->of[term->operand[k]].cell);
    buffer_print(text, ");\n");
  }
}

/* `next` is the pass's first routine. Returns the first of the pass after it. */
static int print_pass(const struct schedule *schedule, const struct routines *routines, int next,
                      struct buffer *text) {
  const struct routine *routine = &routines->list[next];
  const struct scheduled_pass *pass = &schedule->passes[routine->pass];
  buffer_print(text, "    %sFOR_EACH_STRETCH (%" PRId64 ") {\n",
               pass->every_repeat ? "" : "if (repeats == 1) ", pass->length);
  for (bool is_last = false; !is_last; next++) {
    routine = &routines->list[next];
    is_last = routine->side == NONE;
    if (!has_code(routine))
      continue;
    buffer_print(text, "      ");
    print_routine_name(routines, next, text);
    if (is_last)
      buffer_print(text, "(on, no_entries, begin, end, totals);\n");
    else
      buffer_print(text, "(on, side%d, begin, end, totals);\n", routine->side);
  }
  buffer_print(text, "    }\n");
  for (int i = 0, total = 0; i < routine->count; i++)
    if (routine->instructions[i].code == DO_REDUCE)
      buffer_print(text, "    on.scalars[%d] = load(totals, %d);\n", routine->instructions[i].cell,
                   total++);
  return next;
}

static void print_repeat(const struct schedule *schedule, const struct routines *routines,
                         struct buffer *text) {
  const struct graph *graph = &schedule->graph;
  struct trade trades[MOST_NAMES];
  for (int depth = 0, r = 0; depth <= schedule->pass_count; depth++) {
    print_scalar_operations(schedule, depth, text);
    while (r < routines->count && schedule->passes[routines->list[r].pass].depth == depth)
      r = print_pass(schedule, routines, r, text);
  }
  for (int t = 0, count = list_trades(schedule, trades); t < count; t++)
    buffer_print(text, "    trade(&on, %d, %d);\n", trades[t].cell, trades[t].other);
  for (int name = 0; name < graph->syntax->name_count; name++) {
    if (!is_returned(graph, name))
      continue;
    const int cell = schedule->of[graph->last[name]].cell;
    buffer_print(text, "    store(the_%s, 0, on.scalars[%d]);\n", graph->syntax->names[name], cell);
    if (is_carried(graph, name))
      buffer_print(text, "    on.scalars[%d] = on.scalars[%d];\n", home_of(schedule, name), cell);
  }
}

/* Returns the reals of work that it needs. */
static int64_t print_function(const struct schedule *schedule, const struct routines *routines,
                              const char *function, struct buffer *text) {
  const struct graph *graph = &schedule->graph;
  buffer_print(text, "\n");
  print_prototype(graph, function, text);
  buffer_print(
      text,
      " {\n  static const struct entries no_entries;\n  static const struct operands empty;\n"
      "  struct operands on = empty;\n  real totals[%d * COMPONENTS] = {0};\n"
      "  (void)no_entries, (void)totals, (void)work;\n",
      MOST_TOTALS);
  const int64_t work = print_cells(schedule, text);
  buffer_print(text, "  for (; repeats > 0; repeats--) {\n");
  print_repeat(schedule, routines, text);
  buffer_print(text, "  }\n");
  for (int name = 0; name < graph->syntax->name_count; name++)
    if (is_carried(graph, name) && graph->signature.lengths[name] >= 0)
      buffer_print(text, "  bring_home(&on, %d, the_%s, %" PRId64 ");\n", home_of(schedule, name),
                   graph->syntax->names[name], graph->signature.lengths[name]);
  buffer_print(text, "}\n");
  return work;
}

static void print_header(const struct graph *graph, const char *name, int64_t work,
                         struct buffer *text) {
  buffer_print(
      text,
      "/* A formula for %s, written by spmv-jit " SPMV_JIT_VERSION ". */\n"
      "#pragma once\n\n#define %s_WORK %" PRId64 "\n\n"
      "/* Runs the statements `repeats` times. `work` has room for %s_WORK reals. What is\n"
      " * written must overlap nothing else.%s */\n"
      "#ifdef __cplusplus\nextern \"C\"\n#endif\n",
      type_name(graph->signature.type), name, larger(work, 1), name,
      graph->signature.type & SPMV_COMPLEX ? " A value is a pair of reals." : "");
  print_prototype(graph, name, text);
  buffer_print(text, ";\n");
}

spmv_status write_formula_aot(const struct schedule *schedule, const struct routines *routines,
                              const spmv_matrix *const matrices[], const char *name,
                              struct buffer *header, struct buffer *source) {
  struct buffer function = {0};
  print_header(&schedule->graph, name, print_function(schedule, routines, name, &function), header);
  source->failed |= function.failed;
  struct buffer data = {0};
  spmv_status status = SPMV_OK;
  for (int side = 0; side < MOST_SIDES; side++) {
    bool is_used = false;
    for (int r = 0; r < routines->count; r++)
      is_used |= routines->list[r].side == side;
    if (is_used && !status)
      status = print_side(matrices[side / 2], side, &data);
  }
  buffer_print(&data, "%s", buffer_text(&function));
  source->failed |= data.failed;
  write_source(schedule, routines,
               (struct dialect){.for_reader = true, .ending = buffer_text(&data)}, source);
  buffer_free(&function);
  buffer_free(&data);
  TRY(status);
  TRY(buffer_status(header));
  return buffer_status(source);
}
