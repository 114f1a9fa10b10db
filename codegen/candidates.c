/* The parameters that strategies share: each proposes its structure, and this adds the rest. */
#include "codegen/encodings/encoder.h"
#include "codegen/strategy.h"

/* A layout may have this many slots an entry, and beyond that only while it is small anyway. */
enum { MOST_SLOTS_PER_ENTRY = 4, HARMLESS_SLOTS = 1 << 18 };

bool refuses_padding(struct candidates *candidates, const struct problem *problem, double slots) {
  if (slots <= (double)(MOST_SLOTS_PER_ENTRY * problem->matrix->entries + HARMLESS_SLOTS))
    return false;
  decline(candidates, "padding would take more than four slots for each entry");
  return true;
}

void add_candidate(struct candidates *candidates, const struct problem *problem,
                   const struct candidate *candidate) {
  if (recipe_grants(&candidate->recipe, &problem->options->wanted))
    buffer_append(&candidates->list, candidate, sizeof *candidate);
}

void add_recipe(struct candidates *candidates, const struct problem *problem, struct recipe recipe,
                const struct tally *tally) {
  add_candidate(candidates, problem,
                &(struct candidate){recipe, estimate_product(problem, &recipe, tally), *tally});
}

static void add_encoded(struct candidates *candidates, const struct problem *problem,
                        struct recipe recipe, const struct tally *tally, unsigned allowed) {
  const struct recipe *wanted = &problem->options->wanted;
  bool real = !(problem->matrix->flags & SPMV_COMPLEX);
  /* The gather instruction is not chosen unasked. Where microcode guards against the Downfall
   * attack it takes four times as long as loads, and a virtual machine does not say whether it
   * does. */
  bool can_gather = real && (recipe.simd == SIMD_AVX2 || recipe.simd == SIMD_AVX512);
  if (allowed & WITH_GATHERS)
    recipe.gather = can_gather && wanted->gather ? wanted->gather : GATHER_LOADS;
  bool can_skip = real && recipe.simd == SIMD_AVX512 && recipe.encoding <= ENCODING_FLOAT;
  for (int other = 0; other < 2; other++) {
    if (allowed & WITH_HOT_FIRST)
      recipe.columns = other ? COLUMNS_HOT_FIRST : COLUMNS_NATURAL;
    else if ((allowed & WITH_SKIPPED_PADDING) && (can_skip || !other))
      recipe.padding = other ? PADDING_SKIPPED : PADDING_STORED;
    else if (other)
      break;
    bool whole_units = slot_bytes(problem->matrix, &recipe) && recipe.padding != PADDING_SKIPPED;
    recipe.streams = !whole_units      ? 0
                     : wanted->streams ? wanted->streams
                                       : streams_that_pay(problem, &recipe, tally);
    if (allowed & WITH_GATHERS)
      recipe.stores = wanted->stores                                 ? wanted->stores
                      : streamed_stores_pay(problem, &recipe, tally) ? STORES_STREAMED
                                                                     : STORES_CACHED;
    recipe.prefetch = wanted->prefetch                         ? wanted->prefetch
                      : prefetch_pays(problem, &recipe, tally) ? PREFETCH_ON
                                                               : PREFETCH_OFF;
    add_recipe(candidates, problem, recipe, tally);
  }
}

void add_variants(struct candidates *candidates, const struct problem *problem,
                  struct recipe recipe, const struct tally *tally, unsigned allowed) {
  if (refuses_padding(candidates, problem, tally->count[SLOTS]))
    return;
  for (recipe.simd = SIMD_NEON; recipe.simd >= SIMD_SSE2; recipe.simd--) {
    /* AVX2 can beat AVX-512 where a CPU has both. SSE2 never beats AVX2. */
    bool wanted = recipe.simd == problem->options->wanted.simd ||
                  recipe.simd == problem->target.simd || recipe.simd == SIMD_AVX2;
    if (!wanted || !target_runs(&problem->target, (enum simd)recipe.simd))
      continue;
    for (recipe.encoding = ENCODING_PLAIN; recipe.encoding <= ENCODING_BY_ROW; recipe.encoding++)
      if (encoding_applies(problem, &recipe) &&
          ((allowed & WITHOUT_SLOTS) || slot_bytes(problem->matrix, &recipe)))
        add_encoded(candidates, problem, recipe, tally, allowed);
  }
}
