#include "formulas/routine.h"

#include "base/error.h"
#include "base/memory.h"

struct writer {
  const struct schedule *schedule;
  struct routine routine;
  int instruction_of[MOST_TERMS];
  struct instruction instructions[MOST_INSTRUCTIONS];
};

static int append(struct writer *writer, struct instruction instruction) {
  for (int k = 0; k < operands_in_routine(instruction.code); k++)
    writer->instructions[instruction.operand[k]].uses++;
  writer->instructions[writer->routine.count] = instruction;
  return writer->routine.count++;
}

/* Returns the instruction that has a value, after adding whatever is needed to make or fetch it. */
static int obtain(struct writer *writer, int v);

/* Adds the instruction that makes a value from its operands. */
static int compute(struct writer *writer, int v) {
  const struct term *term = &writer->schedule->graph.values[v].term;
  const struct placement *of = writer->schedule->of;
  struct instruction instruction = {term->code, term->reduction, .value = v, .cell = of[v].cell};
  if (term->code == DO_AT_ROW || term->code == DO_AT_COLUMN)
    instruction.cell = of[term->operand[0]].cell;
  for (int k = 0; k < operands_in_routine(term->code); k++)
    instruction.operand[k] = obtain(writer, term->operand[k]);
  return append(writer, instruction);
}

static int obtain(struct writer *writer, int v) {
  const struct value *value = &writer->schedule->graph.values[v];
  if (writer->instruction_of[v] != NONE)
    return writer->instruction_of[v];
  const struct instruction fetch = {value->length == SCALAR ? DO_SCALAR : DO_LOAD, .value = v,
                                    .cell = writer->schedule->of[v].cell};
  return writer->instruction_of[v] =
             value->length == PER_ENTRY ? compute(writer, v) : append(writer, fetch);
}

/* Whether an instruction after number i reads what is now in this cell. */
static bool is_read_after(const struct writer *writer, int i, int cell) {
  for (int later = i + 1; later < writer->routine.count; later++)
    for (int k = 0; k < operands_in_routine(writer->instructions[later].code); k++) {
      const struct instruction *operand =
          &writer->instructions[writer->instructions[later].operand[k]];
      if (operand->code == DO_LOAD && operand->cell == cell)
        return true;
    }
  return false;
}

static void add_store(struct writer *writer, int v) {
  const int i = obtain(writer, v), cell = writer->schedule->of[v].cell;
  writer->instructions[i].stores_at_once = !is_read_after(writer, i, cell);
  append(writer, (struct instruction){DO_STORE, .operand = {i}, .value = v, .cell = cell});
}

/* The values are made in the sequence of the text. */
static void write_rows(struct writer *writer) {
  const struct schedule *schedule = writer->schedule;
  int stored[MOST_TERMS], stores = 0;
  for (int v = 0; v < schedule->graph.count; v++) {
    const enum opcode code = schedule->graph.values[v].term.code;
    if (schedule->of[v].pass != writer->routine.pass || is_traversal(code))
      continue;
    writer->instruction_of[v] = compute(writer, v);
    if (code == DO_REDUCE)
      writer->routine.totals++;
    else if (schedule->of[v].cell != NONE)
      stored[stores++] = v;
  }
  for (int n = 0; n < stores; n++)
    add_store(writer, stored[n]);
}

/* A scalar has a register to itself, since it is filled once for many rounds of the loop. Any other
 * is free again after its last use. */
static spmv_status assign_registers(struct writer *writer) {
  struct routine *routine = &writer->routine;
  int uses_left[MOST_REGISTERS] = {0};
  for (struct instruction *next = writer->instructions;
       next < writer->instructions + routine->count; next++) {
    for (int k = 0; k < operands_in_routine(next->code); k++) {
      const struct instruction *operand = &writer->instructions[next->operand[k]];
      uses_left[operand->result_register] -= operand->code != DO_SCALAR;
    }
    int chosen = next->code == DO_SCALAR ? routine->registers : 0;
    while (chosen < routine->registers && uses_left[chosen])
      chosen++;
    if (chosen == MOST_REGISTERS)
      return fault_at(writer->schedule->graph.values[next->value].term.at,
                      "a pass may need at most %d values at the same time", MOST_REGISTERS);
    if (next->code == DO_REDUCE && routine->totals > MOST_TOTALS)
      return fault_at(writer->schedule->graph.values[next->value].term.at,
                      "a pass may have at most %d reductions", MOST_TOTALS);
    routine->registers += chosen == routine->registers;
    next->result_register = chosen;
    uses_left[chosen] = next->uses;
  }
  return SPMV_OK;
}

/* Adds the routine that makes the traversal v, or the one for rows if v is NONE. */
static spmv_status add_routine(struct routines *routines, struct writer *writer, int pass, int v) {
  const struct graph *graph = &writer->schedule->graph;
  writer->routine = (struct routine){pass, v == NONE ? NONE : graph->values[v].term.side};
  for (int other = 0; other < graph->count; other++)
    writer->instruction_of[other] = NONE;
  if (v == NONE)
    write_rows(writer);
  else
    compute(writer, v);
  TRY(assign_registers(writer));
  writer->routine.instructions =
      allocate_copy(writer->instructions, writer->routine.count, sizeof(struct instruction));
  routines->list[routines->count++] = writer->routine;
  return writer->routine.instructions ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static spmv_status add_routines(struct routines *routines, struct writer *writer) {
  const struct schedule *schedule = writer->schedule;
  for (int pass = 0; pass < schedule->pass_count; pass++) {
    for (int v = 0; v < schedule->graph.count; v++)
      if (schedule->of[v].pass == pass && is_traversal(schedule->graph.values[v].term.code))
        TRY(add_routine(routines, writer, pass, v));
    TRY(add_routine(routines, writer, pass, NONE));
  }
  return SPMV_OK;
}

spmv_status write_routines(struct routines *routines, const struct schedule *schedule) {
  routines->list = allocate(schedule->pass_count + schedule->graph.count, sizeof *routines->list);
  struct writer *writer = routines->list ? allocate(1, sizeof *writer) : NULL;
  if (!writer)
    return SPMV_ERROR_MEMORY;
  writer->schedule = schedule;
  const spmv_status status = add_routines(routines, writer);
  free(writer);
  return status;
}

void routines_free(struct routines *routines) {
  for (int r = 0; r < routines->count; r++)
    free(routines->list[r].instructions);
  free(routines->list);
}
