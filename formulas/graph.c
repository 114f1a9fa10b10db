#include "formulas/graph.h"

#include "base/error.h"

#include <inttypes.h>
#include <math.h>

/* A whole power up to this is multiplied out, and loses only a few bits by that. */
enum { MOST_MULTIPLIED_POWER = 16 };

void start_signature(struct signature *signature, int count, const spmv_matrix *const matrices[]) {
  *signature = (struct signature){count ? matrices[0]->flags & TYPE_FLAGS : 0};
  for (int side = 0; side < 2 * count; side++)
    signature->rows[side] = side % 2 ? matrices[side / 2]->cols : matrices[side / 2]->rows;
  for (int name = 0; name < MOST_NAMES; name++)
    signature->lengths[name] = NOT_GIVEN;
}

static const struct value *operand_of(const struct graph *graph, const struct term *term, int k) {
  return &graph->values[term->operand[k]];
}

static bool same_term(const struct term *a, const struct term *b) {
  return a->code == b->code && !memcmp(a->operand, b->operand, sizeof a->operand) &&
         a->reduction == b->reduction && a->name == b->name && a->side == b->side &&
         a->number[0] == b->number[0] && a->number[1] == b->number[1] &&
         !signbit(a->number[0]) == !signbit(b->number[0]);
}

static spmv_status append(struct graph *graph, struct value value, int *result) {
  if (graph->count == MOST_TERMS)
    return too_many_terms(value.term.at);
  value.name = NONE;
  value.is_real |= !(graph->signature.type & SPMV_COMPLEX);
  graph->values[ *result = graph->count++] = value;
  return SPMV_OK;
}

/* ---- The length and the type of each kind of term ---- */

static spmv_status refuse_complex(const struct term *term, const char *spelling) {
  return fault_at(term->at, "%s has no meaning for complex numbers; take real or abs first",
                  spelling);
}

static spmv_status refuse_whole_vector(const struct term *term) {
  return fault_at(term->at, "a vector in a reduction over entries needs an index, as in x[j]");
}

static spmv_status check_elementwise(const struct graph *graph, struct value *value) {
  const struct term *term = &value->term;
  const struct elementwise *operation = &elementwise[term->code];
  bool all_real = true;
  for (int k = 0; k < operand_count(term->code); k++) {
    const int64_t length = operand_of(graph, term, k)->length;
    all_real &= operand_of(graph, term, k)->is_real || (term->code == DO_WHERE && k == 0);
    if (value->length == SCALAR)
      value->length = length;
    else if (length != SCALAR && length != value->length)
      return length == PER_ENTRY || value->length == PER_ENTRY
                 ? refuse_whole_vector(term)
                 : fault_at(term->at, "%s has vectors of lengths %" PRId64 " and %" PRId64,
                            operation->spelling, value->length, length);
  }
  value->is_real = operation->traits & GIVES_REAL || (operation->traits & KEEPS_REAL && all_real);
  return operation->traits & NEEDS_REAL && !all_real ? refuse_complex(term, operation->spelling)
                                                     : SPMV_OK;
}

/* The operand must have an element for each column of the term's side, or else for each row. */
static spmv_status check_fit(const struct graph *graph, const struct term *term, bool by_columns) {
  const int64_t wanted = graph->signature.rows[term->side ^ by_columns],
                length = operand_of(graph, term, 0)->length;
  if (length < 0)
    return fault_at(term->at, "%s needs a whole vector",
                    term->code == DO_PRODUCT ? "a product" : "an index");
  if (length == wanted)
    return SPMV_OK;
  return fault_at(term->at, "%s%s has %" PRId64 " %s, but the vector has length %" PRId64,
                  graph->syntax->matrices[term->side / 2], term->side % 2 ? ".T" : "", wanted,
                  by_columns ? "columns" : "rows", length);
}

static spmv_status check_reduction(const struct graph *graph, struct value *value) {
  const struct term *term = &value->term;
  const struct value *operand = operand_of(graph, term, 0);
  const char *spelling = reductions[term->reduction].spelling;
  if (term->code == DO_REDUCE && operand->length < 0)
    return fault_at(term->at, "%s needs a whole vector, or else \"for j in A\"", spelling);
  if (term->code == DO_REDUCE_ROW && operand->length >= 0)
    return refuse_whole_vector(term);
  if (term->code == DO_REDUCE_ROW)
    value->length = graph->signature.rows[term->side];
  value->is_real = operand->is_real;
  return elementwise[term->reduction].traits & NEEDS_REAL && !operand->is_real
             ? refuse_complex(term, spelling)
             : SPMV_OK;
}

/* Sets the length and the type of a value that starts as a complex scalar. */
static spmv_status check(const struct graph *graph, struct value *value) {
  const struct term *term = &value->term;
  switch (term->code) {
  case DO_NUMBER:
    value->is_real = term->number[1] == 0;
    return value->is_real || graph->signature.type & SPMV_COMPLEX
               ? SPMV_OK
               : fault_at(term->at, "an imaginary number needs complex matrices");
  case DO_PRODUCT:
    value->length = graph->signature.rows[term->side];
    return check_fit(graph, term, true);
  case DO_REDUCE:
  case DO_REDUCE_ROW: return check_reduction(graph, value);
  case DO_ENTRY: value->length = PER_ENTRY; return SPMV_OK;
  case DO_AT_ROW:
  case DO_AT_COLUMN:
    value->length = PER_ENTRY;
    value->is_real = operand_of(graph, term, 0)->is_real;
    return check_fit(graph, term, term->code == DO_AT_COLUMN);
  default: return check_elementwise(graph, value);
  }
}

/* Finds the value of a term, and makes it if it is new. */
static spmv_status value_for(struct graph *graph, struct term term, int *result) {
  for (*result = 0; *result < graph->count; ++*result)
    if (same_term(&graph->values[*result].term, &term))
      return SPMV_OK;
  struct value value = {term, SCALAR};
  TRY(check(graph, &value));
  return append(graph, value, result);
}

/* ---- Terms that have another form ---- */

static spmv_status combine(struct graph *graph, enum opcode code, int a, int b, struct position at,
                           int *result) {
  return value_for(graph, (struct term){code, {a, b}, .at = at}, result);
}

/* base^n by repeated squaring, for a positive n. */
static spmv_status multiply_out(struct graph *graph, int base, int n, struct position at,
                                int *result) {
  const struct term inner = graph->values[base].term;
  *result = base;
  if (n == 2 && inner.code == DO_MODULUS) { /* |z|^2 needs no square root. */
    TRY(combine(graph, DO_CONJ, inner.operand[0], 0, at, result));
    TRY(combine(graph, DO_MULTIPLY, inner.operand[0], *result, at, result));
    return combine(graph, DO_REAL, *result, 0, at, result);
  }
  for (int bit = bit_length((uint64_t)n) - 2; bit >= 0; bit--) {
    TRY(combine(graph, DO_MULTIPLY, *result, *result, at, result));
    if (n >> bit & 1)
      TRY(combine(graph, DO_MULTIPLY, *result, base, at, result));
  }
  return SPMV_OK;
}

static spmv_status power_for(struct graph *graph, struct term term, int *result) {
  const struct term *exponent = &operand_of(graph, &term, 1)->term;
  const double n = exponent->code == DO_NUMBER && exponent->number[1] == 0 ? *exponent->number : 0;
  if (n == 0.5)
    return combine(graph, DO_SQRT, term.operand[0], 0, term.at, result);
  if (n == 0 || n != floor(n) || fabs(n) > MOST_MULTIPLIED_POWER)
    return value_for(graph, term, result);
  TRY(multiply_out(graph, term.operand[0], (int)fabs(n), term.at, result));
  if (n > 0)
    return SPMV_OK;
  int one = 0;
  TRY(value_for(graph, (struct term){DO_NUMBER, .number = {1}, .at = term.at}, &one));
  return combine(graph, DO_DIVIDE, one, *result, term.at, result);
}

static spmv_status expand_product(struct graph *graph, struct term term, int *result) {
  int entry = 0;
  TRY(check_fit(graph, &term, true));
  TRY(value_for(graph, (struct term){DO_ENTRY, .side = term.side, .at = term.at}, &entry));
  term.code = DO_AT_COLUMN;
  TRY(value_for(graph, term, result));
  TRY(combine(graph, DO_MULTIPLY, entry, *result, term.at, result));
  return value_for(
      graph, (struct term){DO_REDUCE_ROW, {*result}, DO_ADD, .side = term.side, .at = term.at},
      result);
}

/* ---- Names ---- */

static spmv_status copy_for(struct graph *graph, int from, int64_t length, int *result) {
  const struct value *original = &graph->values[from];
  const struct term copy = {DO_COPY, {from}, .at = original->term.at};
  return append(graph, (struct value){copy, length, original->is_real}, result);
}

/* An argument keeps its length, and a scalar fills it. A temporary takes any length. */
static spmv_status assign(struct graph *graph, const struct term *term) {
  const int64_t wanted = graph->signature.lengths[term->name],
                length = operand_of(graph, term, 0)->length;
  const char *name = graph->syntax->names[term->name];
  int *last = &graph->last[term->name];
  *last = term->operand[0];
  if (wanted == SCALAR && length != SCALAR)
    return fault_at(term->at, "%s was given as a scalar, but is assigned a vector", name);
  if (wanted >= 0 && length == SCALAR)
    TRY(copy_for(graph, *last, wanted, last));
  else if (wanted >= 0 && length != wanted)
    return fault_at(term->at, "%s has length %" PRId64 ", but is assigned a vector of %" PRId64,
                    name, wanted, length);
  if (graph->values[*last].name == NONE)
    graph->values[*last].name = term->name;
  return SPMV_OK;
}

/* The term's operands are values. */
static spmv_status add_term(struct graph *graph, struct term term, int *result) {
  const struct value *first = operand_of(graph, &term, 0);
  if (term.scales_matrix && first->length != SCALAR)
    return fault_at(term.at, "Python would apply this * to the matrix; write v * (A @ x)");
  switch (term.code) {
  case DO_NAME:
    *result = graph->last[term.name];
    return *result != NONE
               ? SPMV_OK
               : fault_at(term.at, "%s is unknown: it is neither given nor assigned yet",
                          graph->syntax->names[term.name]);
  case DO_ASSIGN: return assign(graph, &term);
  case DO_POWER: return power_for(graph, term, result);
  case DO_PRODUCT:
    if (graph->signature.expands_products)
      return expand_product(graph, term, result);
    break;
  case DO_ABS: term.code = first->is_real ? DO_ABS : DO_MODULUS; break;
  case DO_NEGATE:
    if (first->term.code == DO_NUMBER)
      term = (struct term){DO_NUMBER, .number = {-first->term.number[0], 0 - first->term.number[1]},
                           .at = term.at};
    break;
  default: break;
  }
  return value_for(graph, term, result);
}

static spmv_status add_arguments(struct graph *graph) {
  for (int name = 0; name < graph->syntax->name_count; name++) {
    const struct value given = {{DO_NAME, .name = name, .at = {1, 1}},
                                graph->signature.lengths[name],
                                graph->signature.is_real[name] &&
                                    !graph->syntax->is_assigned[name]};
    graph->first[name] = NONE;
    if (given.length != NOT_GIVEN) {
      TRY(append(graph, given, &graph->first[name]));
      graph->values[graph->first[name]].name = name;
    }
    graph->last[name] = graph->first[name];
  }
  return SPMV_OK;
}

/* Two vectors trade places by their addresses, but a scalar must be copied before it is replaced.
 */
static bool needs_own_copy(const struct graph *graph, int name) {
  const struct value *last = &graph->values[graph->last[name]];
  if (last->length == SCALAR)
    return is_returned(graph, name) && last->term.code == DO_NAME;
  for (int other = 0; other < name; other++)
    if (is_carried(graph, other) && graph->last[other] == graph->last[name])
      return is_carried(graph, name);
  return is_carried(graph, name) && last->term.code == DO_NAME &&
         !is_carried(graph, last->term.name);
}

spmv_status build_graph(struct graph *graph) {
  const struct syntax *syntax = graph->syntax;
  int value_of_term[MOST_TERMS];
  graph->count = 0;
  TRY(add_arguments(graph));
  for (int t = 0; t < syntax->term_count; t++) {
    struct term term = syntax->terms[t];
    for (int k = 0; k < operand_count(term.code); k++)
      term.operand[k] = value_of_term[term.operand[k]];
    TRY(add_term(graph, term, &value_of_term[t]));
  }
  for (int name = 0; name < syntax->name_count; name++) {
    int *last = &graph->last[name];
    if (needs_own_copy(graph, name))
      TRY(copy_for(graph, *last, graph->values[*last].length, last));
  }
  return SPMV_OK;
}
