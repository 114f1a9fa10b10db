/* The interpreter, for the type of value whose flags are FLAGS. */
#include "base/common.h"
#include "formulas/interpreter.h"
#include "formulas/vector_math.h"

#include <tgmath.h>

#define FLOAT (FLAGS & 1)
#define COMPLEX (FLAGS & 2)
#define LANES 1
#include "templates/formula/arithmetic.h"

#define FOR_EACH_ELEMENT(k, count) _Pragma("omp simd") for (int k = 0; k < (count); k++)
#define OPERANDS_1 a[k]
#define OPERANDS_2 a[k], b[k]
#define OPERANDS_3 a[k], b[k], c[k]
#define CALL(function, ...) function(__VA_ARGS__)
#define CASE_OF(ID, function, spelling, operands, traits)                                          \
  case DO_##ID: FOR_EACH_ELEMENT(k, count) out[k] = CALL(function, OPERANDS_##operands); break;

/* ---- Operations on a strip ---- */

#if COMPLEX && FLOAT
typedef float complex c_number;
#elif COMPLEX
typedef double complex c_number;
#else
typedef real c_number;
#endif

static void library(int code, void *result, const void *first, const void *second, int count) {
  if (!COMPLEX && apply_vector_function(code, FLOAT, result, first, second, count))
    return;
  c_number *out = result;
  const c_number *a = first, *b = second;
  if (COMPLEX && code == DO_POWER) { /* C leaves 0^0 undefined, where NumPy gives 1. */
    for (int k = 0; k < count; k++)
      out[k] = b[k] == 0 ? 1 : pow(a[k], b[k]);
    return;
  }
  switch (code) { FOR_EACH_FUNCTION(CASE_OF) }
}

INLINE void apply_plainly(enum opcode code, void *result, const void *const operands[MOST_OPERANDS],
                          int count) {
  number *out = result;
  const number *a = operands[0], *b = operands[1], *c = operands[2];
  switch (code) {
    FOR_EACH_ARITHMETIC(CASE_OF)
  default: library((int)code, out, a, b, count);
  }
}

/* The wider instructions halve the time, and change no bit. */
#ifdef __x86_64__
static __attribute__((target("avx2"))) void
apply_with_avx2(enum opcode code, void *result, const void *const operands[MOST_OPERANDS],
                int count) {
  apply_plainly(code, result, operands, count);
}
#endif

static void apply(enum opcode code, void *result, const void *const operands[MOST_OPERANDS],
                  int count) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2"))
    apply_with_avx2(code, result, operands, count);
  else
#endif
    apply_plainly(code, result, operands, count);
}

#define IDENTITY_OF(ID, function, spelling, identity) [DO_##ID] = (identity),
static const real identities[] = {FOR_EACH_REDUCTION(IDENTITY_OF)};

static void fill(number *out, number a, int count) { FOR_EACH_ELEMENT(k, count) out[k] = a; }

static void reduce(enum opcode reduction, void *result, void *values, int64_t count) {
  number *a = values;
  for (; count > 1; count -= count / 2)
    apply(reduction, a, (const void *[MOST_OPERANDS]){a, a + count - count / 2}, (int)(count / 2));
  *(number *)result = count ? *a : constant(identities[reduction]);
}

/* Adds value k to the total of lane k % SLICE_ROWS. The totals are copied, so that they can stay in
 * the processor's registers. */
#define ACCUMULATION_BY(ID, function, spelling, identity)                                          \
  case DO_##ID:                                                                                    \
    for (; count >= SLICE_ROWS; count -= SLICE_ROWS, a += SLICE_ROWS)                              \
      FOR_EACH_ELEMENT(k, SLICE_ROWS) own[k] = function(a[k], own[k]);                             \
    for (int k = 0; k < count; k++)                                                                \
      totals[k] = function(a[k], own[k]);                                                          \
    break;
static void accumulate(enum opcode reduction, number *totals, const number *a, int count) {
  number own[SLICE_ROWS];
  memcpy(own, totals, sizeof own);
  switch (reduction) {
    FOR_EACH_REDUCTION(ACCUMULATION_BY)
  default: break;
  }
  memcpy(totals + count, own + count, (size_t)(SLICE_ROWS - count) * sizeof *own);
}

/* ---- Routines ---- */

/* A longer strip would gain little, and would push its registers out of the first cache. */
enum { LONGEST_STRIP = 2048 / sizeof(number), FILE_BYTES = MOST_REGISTERS * SLICE_ROWS * 16 };

struct machine {
  const struct routine *routine;
  const struct operands *on;
  const struct entries *A;
  int strip;                              /* the values in a register */
  const number *contents[MOST_REGISTERS]; /* A load only points its register at the vector. */
  _Alignas(64) number file[FILE_BYTES / sizeof(number)];
};

static const number *contents_of(const struct machine *machine, int instruction) {
  return machine->contents[machine->routine->instructions[instruction].result_register];
}

static void gather(number *out, const number *x, const int32_t *index, int count) {
  for (int k = 0; k < count; k++)
    out[k] = x[index[k]];
}

/* Adds some steps of a slice to its totals. Its rows are sorted, so its padding is in the last
 * lanes. */
static void accumulate_entries(enum opcode reduction, number *totals, number *terms,
                               const struct row_slice *slice, int64_t first_step, int count) {
  for (int lane = SLICE_ROWS - 1; lane >= 0 && slice->lengths[lane] < slice->steps; lane--)
    for (int64_t k = larger(slice->lengths[lane] - first_step, 0) * SLICE_ROWS + lane; k < count;
         k += SLICE_ROWS)
      terms[k] = constant(identities[reduction]);
  accumulate(reduction, totals, terms, count);
}

/* Runs the routine on `count` rows from `first` on, or else on so many of a slice's slots. */
static void run_strip(struct machine *machine, const struct row_slice *slice, int64_t first,
                      int count, number *totals) {
  const struct instruction *next = machine->routine->instructions;
  void *const *vectors = machine->on->vectors;
  for (const struct instruction *end = next + machine->routine->count; next < end; next++) {
    number *out = next->stores_at_once ? (number *)vectors[next->cell] + first
                                       : machine->file + next->result_register * machine->strip;
    const number *a = contents_of(machine, next->operand[0]), *result = out;
    switch (next->code) {
    case DO_SCALAR: break;
    case DO_LOAD: result = (const number *)vectors[next->cell] + first; break;
    case DO_STORE:
      if (a != (number *)vectors[next->cell] + first)
        memcpy((number *)vectors[next->cell] + first, a, (size_t)count * sizeof *a);
      break;
    case DO_ENTRY: result = (const number *)machine->A->values + first; break;
    case DO_AT_COLUMN: gather(out, vectors[next->cell], machine->A->columns + first, count); break;
    case DO_AT_ROW:
      gather(out, vectors[next->cell], slice->rows, SLICE_ROWS);
      for (int k = SLICE_ROWS; k < count; k += SLICE_ROWS)
        memcpy(out + k, out, SLICE_ROWS * sizeof *out);
      break;
    case DO_REDUCE:
      accumulate(next->reduction, totals, a, count);
      totals += SLICE_ROWS;
      break;
    case DO_REDUCE_ROW:
      if (a != out)
        memcpy(out, a, (size_t)count * sizeof *a);
      accumulate_entries(next->reduction, totals, out, slice,
                         (first - slice->first_slot) / SLICE_ROWS, count);
      break;
    default:
      apply(next->code, out,
            (const void *[]){a, contents_of(machine, next->operand[1]),
                             contents_of(machine, next->operand[2])},
            count);
    }
    machine->contents[next->result_register] = result;
  }
}

static void run_strips(struct machine *machine, const struct row_slice *slice, int64_t begin,
                       int64_t end, number *totals) {
  for (int64_t first = begin; first < end; first += machine->strip)
    run_strip(machine, slice, first, (int)smaller(machine->strip, end - first), totals);
}

static void run_slice(struct machine *machine, const struct row_slice *slice) {
  const struct instruction *last = last_instruction(machine->routine);
  number totals[SLICE_ROWS], *y = machine->on->vectors[last->cell];
  fill(totals, constant(identities[last->reduction]), SLICE_ROWS);
  run_strips(machine, slice, slice->first_slot,
             slice->first_slot + (int64_t)slice->steps * SLICE_ROWS, totals);
  if (slice->spread)
    reduce(last->reduction, y + slice->rows[0], totals, SLICE_ROWS);
  for (int lane = 0; !slice->spread && lane < SLICE_ROWS; lane++)
    y[slice->rows[lane]] = totals[lane];
}

static void run(const struct routine *routine, const struct operands *on, const struct entries *A,
                int64_t begin, int64_t end, void *totals, bool resumes) {
  struct machine machine;
  machine.routine = routine;
  machine.on = on;
  machine.A = A;
  machine.strip =
      (int)smaller(COUNT_OF(machine.file) / larger(routine->registers, 1) & -SLICE_ROWS,
                   A ? LONGEST_STRIP : smaller(LONGEST_STRIP, round_up(end - begin, SLICE_ROWS)));
  machine.contents[0] = machine.file;
  for (int i = 0, total = 0; i < routine->count; i++) {
    const struct instruction *next = &routine->instructions[i];
    if (next->code == DO_SCALAR)
      fill(machine.file + next->result_register * machine.strip,
           ((const number *)on->scalars)[next->cell], machine.strip);
    if (next->code == DO_REDUCE && !resumes)
      fill((number *)totals + SLICE_ROWS * total++, constant(identities[next->reduction]),
           SLICE_ROWS);
  }
  if (!A)
    run_strips(&machine, NULL, begin, end, totals);
  for (int64_t s = begin; A && s < end; s++)
    run_slice(&machine, A->slices + s);
}

const struct interpreter NAME = {apply, library, run, reduce};
