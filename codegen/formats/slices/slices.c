#include "codegen/formats/slices/slices.h"

#include "codegen/emit.h"
#include "codegen/formats/slices/slicer.h"

/* With fewer of the entries in pairs, their loop costs more than it saves. */
static const double least_paired = 0.15;

struct cut slice_cut(const struct problem *problem) {
  struct cut cut = default_cut(problem);
  cut.most_rows = WINDOW_ROWS;
  cut.multiple = SLICE_LANES;
  return cut;
}

static struct packer packer_of(const struct problem *problem, const struct slicing *slicing) {
  return (struct packer){slice_cut(problem), sizeof(struct slicer), slicing, slice_part};
}

spmv_status add_slices(struct candidates *candidates, const struct problem *problem,
                       struct recipe recipe, const struct slicing *slicing, unsigned allowed,
                       struct tally *tally) {
  struct tally counted;
  struct packer packer = packer_of(problem, slicing);
  if (!packer.cut.splits_rows && problem->matrix->longest > MOST_PART_WORK)
    return decline(candidates,
                   "a row is too long for one lane, and reproducible=yes forbids splitting it");
  const struct options *options = problem->options;
  bool can_pair = !options->reproducible && !(problem->matrix->flags & SPMV_COMPLEX) &&
                  !recipe.coefficients && !slicing->form;
  if (can_pair)
    recipe.pairs = options->wanted.pairs ? options->wanted.pairs : PAIRS_ON;
  TRY(sample_parts(&counted, problem, &recipe, &packer));
  if (can_pair && !options->wanted.pairs &&
      2 * SLICE_LANES * counted.count[PAIR_STEPS] <
          least_paired * (double)problem->matrix->entries) {
    recipe.pairs = PAIRS_OFF;
    TRY(sample_parts(&counted, problem, &recipe, &packer));
  }
  add_variants(candidates, problem, recipe, &counted, allowed | WITHOUT_SLOTS | WITH_GATHERS);
  if (tally)
    *tally = counted;
  return SPMV_OK;
}

spmv_status pack_slices(struct host_layout *layout, const struct problem *problem,
                        const struct recipe *recipe, const struct slicing *slicing) {
  struct packer packer = packer_of(problem, slicing);
  return pack_parts(layout, problem, recipe, &packer);
}

void emit_slices(const struct problem *problem, const struct recipe *recipe, bool shapes,
                 struct buffer *source) {
  emit_constant(source, "RUNS", recipe->fill > 0, "there may be diagonal and broadcast steps");
  emit_constant(source, "PAIRS", recipe->pairs == PAIRS_ON, "there may be steps that gather pairs");
  emit_constant(source, "WIDE", problem->matrix->cols > NARROW_SPAN,
                "a column may need more than 16 bits");
  emit_preludes(problem, recipe, SLICE_LANES, source);
  emit_template(source, "cpu/values.h");
  emit_template(source, "cpu/gather.h");
  emit_template(source, "cpu/groups.h");
  emit_template(source, "cpu/steps.h");
  if (shapes)
    emit_template(source, "cpu/shapes.h");
  else
    buffer_print(
        source,
        "\n#define multiply_shapes(...) __builtin_unreachable() /* there is no stencil */\n");
  emit_template(source, "cpu/slices.h");
  emit_template(source, "cpu/phases.h");
}
