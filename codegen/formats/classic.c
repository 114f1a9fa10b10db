/* ell, jds and dia: the classic formats for vector machines, as slices with fewer choices. Each is
 * stored a slice of rows at a time, so that a sum stays in its register. With four lanes:
 *
 *     a . b . .     ell  every row as long as the longest    a c d g | b 0 e 0 | 0 0 f 0
 *     . c . . .     jds  rows 2 0 1 3, longest first         d a c g | e b 0 0 | f 0 0 0
 *     . d e f .     dia  diagonals 0, +2, -1 and +1          a c e g | b 0 0 0 | 0 0 d 0 | 0 0 f 0
 *     . . . g .
 *
 * What a diagonal cannot hold (a repeated entry, or one whose load would leave x) is gathered. */
#include "codegen/formats/slices/slices.h"

static struct slicing slicing_of(const struct recipe *recipe) {
  return (struct slicing){.form = strcmp(recipe->strategy, "ell") == 0   ? FORM_ELL
                                  : strcmp(recipe->strategy, "jds") == 0 ? FORM_JDS
                                                                         : FORM_DIA};
}

static spmv_status propose(const struct problem *problem, struct recipe recipe,
                           struct candidates *candidates) {
  const spmv_matrix *A = problem->matrix;
  const struct slicing slicing = slicing_of(&recipe);
  if (slicing.form == FORM_ELL &&
      refuses_padding(candidates, problem, (double)A->rows * (double)A->longest))
    return SPMV_OK;
  if (slicing.form == FORM_ELL && A->longest > MOST_PART_WORK)
    return decline(candidates, "a row is too long for one lane");
  recipe.fill = slicing.form == FORM_DIA;
  return add_slices(candidates, problem, recipe, &slicing, 0, NULL);
}

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
                        struct host_layout *layout) {
  const struct slicing slicing = slicing_of(recipe);
  TRY(partition(layout, problem->matrix, slice_cut(problem)));
  return pack_slices(layout, problem, recipe, &slicing);
}

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  emit_slices(problem, recipe, false, source);
}

const struct strategy ell_strategy = {
    "ell",          "rows in order, all padded to the longest", false, true, propose, pack, emit,
    .by_name = true};
const struct strategy jds_strategy = {
    "jds",          "rows sorted by length, as jagged diagonals", false, true, propose, pack, emit,
    .by_name = true};
const struct strategy dia_strategy = {
    "dia",          "a step for each diagonal that has an entry", false, false, propose, pack, emit,
    .by_name = true};
