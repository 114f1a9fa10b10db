#include "formulas/source.h"

#include "codegen/emit.h"
#include "formulas/explain.h"
#include "templates/formula/operands.h"

struct printer {
  const struct graph *graph;
  const struct routine *routine;
  const struct instruction *instructions;
  bool for_reader;
  struct buffer *text;

  /* The operations that are written out where each instruction is used; 0 if it has a variable. */
  uint8_t inlined[MOST_INSTRUCTIONS];
};

#define PRINT(printer, ...) buffer_print((printer)->text, __VA_ARGS__)

/* ---- Expressions ---- */

enum precedence { ANY, SUM, PRODUCT, SIGN, CALL };

/* Real arithmetic is written with C's own operators, and all else as calls. */
static enum precedence precedence_of(const struct printer *printer, enum opcode code) {
  if (printer->graph->signature.type & SPMV_COMPLEX || code < DO_NEGATE || code > DO_DIVIDE)
    return CALL;
  return code == DO_NEGATE ? SIGN : code <= DO_SUBTRACT ? SUM : PRODUCT;
}

/* An operation is written where it is used if that is in one place, and it has no name. A long
 * chain is broken up, for the sake of readers and of the compiler's limit on nesting. */
static void choose_variables(struct printer *printer) {
  enum { MOST_OPERATIONS = 8 };
  for (int i = 0; i < printer->routine->count; i++) {
    const struct instruction *instruction = &printer->instructions[i];
    int count = 1;
    for (int k = 0; k < operands_in_routine(instruction->code); k++)
      count += printer->inlined[instruction->operand[k]];
    const bool is_named =
        printer->for_reader && printer->graph->values[instruction->value].name != NONE;
    const bool is_inlined = is_elementwise(instruction->code) && instruction->uses == 1 &&
                            !is_named && count < MOST_OPERATIONS;
    printer->inlined[i] = (uint8_t)(is_inlined ? count : 0);
  }
}

static bool has_variable(const struct printer *printer, int i) { return !printer->inlined[i]; }

static void print_variable(const struct printer *printer, int i) {
  const struct instruction *instruction = &printer->instructions[i];
  if (instruction->code == DO_SCALAR)
    PRINT(printer, "s%d", instruction->cell);
  else
    PRINT(printer, "v%d", i);
}

static void print_operation(const struct printer *printer, int i);

/* Brackets keep C from regrouping anything that binds less tightly than `least`. */
static void print_operand(const struct printer *printer, int i, enum precedence least) {
  const bool brackets = precedence_of(printer, printer->instructions[i].code) < least;
  if (has_variable(printer, i)) {
    print_variable(printer, i);
    return;
  }
  PRINT(printer, "%s", brackets ? "(" : "");
  print_operation(printer, i);
  PRINT(printer, "%s", brackets ? ")" : "");
}

static void print_operation(const struct printer *printer, int i) {
  const struct instruction *instruction = &printer->instructions[i];
  const struct elementwise *operation = &elementwise[instruction->code];
  const enum precedence precedence = precedence_of(printer, instruction->code);
  if (precedence == CALL) {
    for (int k = 0; k < operation->operands; k++) {
      PRINT(printer, "%s%s", k ? "," : operation->function, k ? " " : "(");
      print_operand(printer, instruction->operand[k], ANY);
    }
    PRINT(printer, ")");
    return;
  }
  if (precedence != SIGN)
    print_operand(printer, instruction->operand[0], precedence);
  PRINT(printer, precedence == SIGN ? "%s" : " %s ", operation->spelling);
  print_operand(printer, instruction->operand[operation->operands - 1], precedence + 1);
}

/* ---- Statements ---- */

/* Ends a statement. For a reader, it says what the formula calls the value. */
static void end_line(const struct printer *printer, int v) {
  const struct value *value = &printer->graph->values[v];
  const struct term *term = &value->term;
  const struct syntax *syntax = printer->graph->syntax;
  const bool is_element = term->code == DO_AT_ROW || term->code == DO_AT_COLUMN;
  const int name = is_element ? printer->graph->values[term->operand[0]].name : value->name;
  PRINT(printer, ";");
  if (printer->for_reader && term->code == DO_NUMBER)
    PRINT(printer, " /* %g%s */", term->number[0] + term->number[1], term->number[1] ? "j" : "");
  else if (printer->for_reader && name != NONE)
    PRINT(printer, " /* %s%s */", syntax->names[name],
          !is_element               ? ""
          : term->code == DO_AT_ROW ? "[i]"
                                    : "[j]");
  else if (printer->for_reader && (is_traversal(term->code) || term->code == DO_ENTRY))
    PRINT(printer, " /* %s%s%s%s */", term->code == DO_REDUCE_ROW ? "from the entries of " : "",
          syntax->matrices[term->side / 2], term->side % 2 ? ".T" : "",
          term->code == DO_PRODUCT ? " @ ..."
          : term->code == DO_ENTRY ? "[i,j]"
                                   : "");
  PRINT(printer, "\n");
}

static void print_definition(const struct printer *printer, int i, const char *indent) {
  const struct instruction *instruction = &printer->instructions[i];
  PRINT(printer, "%sconst number ", indent);
  print_variable(printer, i);
  PRINT(printer, " = ");
  switch (instruction->code) {
  case DO_SCALAR: PRINT(printer, "scalar(on, %d)", instruction->cell); break;
  case DO_LOAD: PRINT(printer, "load(vector%d, i)", instruction->cell); break;
  case DO_ENTRY: PRINT(printer, "entry(A, slot)"); break;
  case DO_AT_ROW: PRINT(printer, "at_row(vector%d, slice)", instruction->cell); break;
  case DO_AT_COLUMN: PRINT(printer, "at_column(vector%d, A, slot)", instruction->cell); break;
  default: print_operation(printer, i);
  }
  end_line(printer, instruction->value);
}

static void print_definitions(const struct printer *printer, enum opcode code, const char *indent) {
  for (int i = 0; i < printer->routine->count; i++)
    if (printer->instructions[i].code == code)
      print_definition(printer, i, indent);
}

static void print_totals(const struct printer *printer, const char *indent) {
  for (int i = 0; i < printer->routine->count; i++) {
    const struct instruction *instruction = &printer->instructions[i];
    if (instruction->code != DO_REDUCE && instruction->code != DO_REDUCE_ROW)
      continue;
    PRINT(printer, "%snumber total%d = constant(%s)", indent, i,
          reductions[instruction->reduction].identity);
    end_line(printer, instruction->value);
  }
}

/* Prints all that is done in the innermost loop. */
static void print_body(const struct printer *printer, const char *indent) {
  for (int i = 0; i < printer->routine->count; i++) {
    const struct instruction *instruction = &printer->instructions[i];
    const bool masks = instruction->code == DO_REDUCE_ROW;
    if (instruction->code == DO_STORE) {
      PRINT(printer, "%sstore(vector%d, i, ", indent, instruction->cell);
      print_operand(printer, instruction->operand[0], ANY);
      PRINT(printer, ");\n");
    } else if (instruction->code == DO_REDUCE || masks) {
      PRINT(printer, "%sconst number term%d = ", indent, i);
      print_operand(printer, instruction->operand[0], ANY);
      PRINT(printer, ";\n%stotal%d = %s(", indent, i, elementwise[instruction->reduction].function);
      if (masks)
        PRINT(printer, "either(has_entry(slice, step), term%d, constant(%s))", i,
              reductions[instruction->reduction].identity);
      else
        PRINT(printer, "term%d", i);
      PRINT(printer, ", total%d);\n", i);
    } else if (instruction->code != DO_SCALAR && instruction->code != DO_AT_ROW &&
               has_variable(printer, i)) {
      print_definition(printer, i, indent);
    }
  }
}

/* ---- Routines ---- */

static void print_vectors(const struct printer *printer) {
  bool is_used[MOST_TERMS] = {0};
  for (int i = 0; i < printer->routine->count; i++) {
    const enum opcode code = printer->instructions[i].code;
    if (!is_elementwise(code) && code != DO_SCALAR && code != DO_ENTRY && code != DO_REDUCE)
      is_used[printer->instructions[i].cell] = true;
  }
  for (int cell = 0; cell < MOST_TERMS; cell++)
    if (is_used[cell])
      PRINT(printer, "  real *const vector%d = (real *)on.vectors[%d];\n", cell, cell);
}

static void print_row_loop(const struct printer *printer) {
  print_totals(printer, "  ");
  PRINT(printer, "  FOR_EACH_ROW (i) {\n");
  print_body(printer, "    ");
  PRINT(printer, "  }\n");
  for (int i = 0, total = 0; i < printer->routine->count; i++)
    if (printer->instructions[i].code == DO_REDUCE)
      PRINT(printer, "  STORE_TOTAL(%d, total%d, %s);\n", total++, i,
            elementwise[printer->instructions[i].reduction].function);
}

static void print_entry_loop(const struct printer *printer) {
  const struct instruction *last = last_instruction(printer->routine);
  PRINT(printer, "  FOR_EACH_SLICE (slice) {\n");
  print_definitions(printer, DO_AT_ROW, "    ");
  print_totals(printer, "    ");
  PRINT(printer, "    FOR_EACH_STEP {\n");
  print_body(printer, "      ");
  PRINT(printer, "    }\n    store_rows(vector%d, slice, total%d, %s);\n  }\n", last->cell,
        printer->routine->count - 1, elementwise[last->reduction].function);
}

void print_routine_name(const struct routines *routines, int r, struct buffer *text) {
  const struct routine *routine = &routines->list[r];
  if (routine->side == NONE)
    buffer_print(text, "pass%d_rows", routine->pass + 1);
  else
    buffer_print(text, "pass%d_entries%d", routine->pass + 1, r);
}

static void print_routine(struct printer printer, const struct routines *routines, int r,
                          const char *head) {
  printer.routine = &routines->list[r];
  printer.instructions = printer.routine->instructions;
  choose_variables(&printer);
  PRINT(&printer, "\n%s ", head);
  print_routine_name(routines, r, printer.text);
  PRINT(&printer, "(const struct operands on, const struct entries A,\n"
                  "    const int64_t begin, const int64_t end, real *const totals) {\n");
  print_vectors(&printer);
  print_definitions(&printer, DO_SCALAR, "  ");
  (printer.routine->side == NONE ? print_row_loop : print_entry_loop)(&printer);
  PRINT(&printer, "}\n");
}

/* ---- The whole source ---- */

static void print_library(struct buffer *text) {
  buffer_print(text, "\n/* ---- The C library's functions ---- */\n\n");
  for (int code = DO_POWER; code < ELEMENTWISE_COUNT; code++)
    buffer_print(text,
                 elementwise[code].operands == 1
                     ? "#define %s(a) from_library(on, %d, a, constant(0))\n"
                     : "#define %s(a, b) from_library(on, %d, a, b)\n",
                 elementwise[code].function, code);
}

static void print_entry_point(const struct routines *routines, struct buffer *text) {
  buffer_print(
      text, "\nvoid KERNEL_NAME(int routine, const struct operands *on, const struct entries *A,\n"
            "    int64_t begin, int64_t end, void *totals) {\n  switch (routine) {\n");
  for (int r = 0; r < routines->count; r++) {
    if (!has_code(&routines->list[r]))
      continue;
    buffer_print(text, "  case %d: ", r);
    print_routine_name(routines, r, text);
    buffer_print(text, "(*on, *A, begin, end, totals); break;\n");
  }
  buffer_print(text, "  }\n}\n");
}

static void print_complex_library(struct buffer *text) {
  buffer_print(text, "\n");
  for (const struct elementwise *row = elementwise + DO_POWER;
       row < elementwise + ELEMENTWISE_COUNT; row++)
    buffer_print(text,
                 row->operands == 1 ? "#define %s(a) from_c(c%s(to_c(a)))\n"
                                    : "#define %s(a, b) from_c(c%s(to_c(a), to_c(b)))\n",
                 row->function, row->function);
}

/* What goes round the routines. */
struct frame {
  int lanes;
  const char *routine_head;
  const char *templates[7];
  bool is_loaded; /* The library calls it through one function, and lends it the C library's. */
};

static const struct frame frames[] = {
    [DEVICE_CPU] = {SLICE_ROWS,
                    "static void",
                    {"abi.h", "formula/prelude.h", "formula/arithmetic.h", "formula/operands.h",
                     "formula/cpu.h"},
                    true},
    [DEVICE_CUDA] = {1,
                     "KERNEL",
                     {"abi.h", "cuda/geometry.h", "formula/prelude.h", "formula/arithmetic.h",
                      "formula/operands.h", "formula/gpu.cuh"}}};
static const struct frame aot_frame = {
    1, "static void", {"formula/prelude.h", "formula/arithmetic.h", "formula/plain.h"}};

static void describe(struct kernel_description *kernel, const struct schedule *schedule,
                     const struct frame *frame) {
  const unsigned type = schedule->graph.signature.type;
  describe_language(kernel);
  describe_constant(kernel, "AOT", frame == &aot_frame, "the source is a whole program's");
  describe_constant(kernel, "X86_VERSION", 0, "the compiler's flags choose the instructions");
  describe_constant(kernel, "FLOAT", (type & SPMV_FLOAT) != 0, "single precision");
  describe_constant(kernel, "COMPLEX", (type & SPMV_COMPLEX) != 0, "values have two components");
  describe_constant(kernel, "COMPONENTS", components(type), "reals in a value");
  describe_constant(kernel, "LANES", frame->lanes, "rows that are done together");
  describe_constant(kernel, "VECTORS", larger(schedule->vector_count, 1), "vectors in memory");
  describe_constant(kernel, "SCALARS", larger(schedule->scalar_count, 1), "scalars in memory");
  for (const char *const *path = frame->templates; *path; path++)
    describe_template(kernel, *path);
}

static void print_heading(const struct schedule *schedule, const struct routines *routines,
                          struct buffer *source) {
  const struct signature *signature = &schedule->graph.signature;
  buffer_print(source, "/* A formula for %s, written by spmv-jit " SPMV_JIT_VERSION ".%s\n *\n",
               type_name(signature->type),
               signature->expands_products ? "" : " A product has its matrix's own kernel.");
  print_passes(schedule, routines, " * ", source);
  buffer_print(source, " */\n\n");
}

void write_source(const struct schedule *schedule, const struct routines *routines,
                  struct dialect dialect, struct buffer *source) {
  struct kernel_description kernel = {FOR_JIT, dialect.device};
  struct buffer code = {0};
  const struct frame *frame = dialect.ending ? &aot_frame : &frames[dialect.device];
  describe(&kernel, schedule, frame);
  if (frame->is_loaded)
    print_library(&code);
  else if (dialect.ending && schedule->graph.signature.type & SPMV_COMPLEX)
    print_complex_library(&code);
  buffer_print(&code, "\n/* ---- The formula ---- */\n");
  for (int r = 0; r < routines->count; r++)
    if (has_code(&routines->list[r]))
      print_routine((struct printer){&schedule->graph, .for_reader = dialect.for_reader, &code},
                    routines, r, frame->routine_head);
  if (frame->is_loaded)
    print_entry_point(routines, &code);
  buffer_print(&code, "%s", dialect.ending ? dialect.ending : "");
  if (dialect.for_reader)
    print_heading(schedule, routines, source);
  source->failed |= code.failed;
  emit_code(&kernel, buffer_text(&code), source);
  buffer_free(&code);
}
