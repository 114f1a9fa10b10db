/* What strategies share in proposing candidates: encodings, instruction sets, and prices. */
#include "codegen/encodings/encoding.h"
#include "codegen/prebuilt.h"

/* A layout may have this many slots for each entry, and more only while it is small anyway. */
enum { MOST_SLOTS_PER_ENTRY = 4, HARMLESS_SLOTS = 1 << 18 };

bool refuses_padding(struct candidates *candidates, const struct problem *problem, double slots) {
  if (slots <= (double)(MOST_SLOTS_PER_ENTRY * problem->matrix->entries + HARMLESS_SLOTS))
    return false;
  decline(candidates, "padding would take more than four slots for each entry");
  return true;
}

bool next_encoding(const struct problem *problem, struct recipe *recipe) {
  int next = recipe_get(recipe, &encoding_parameter);
  while (next < encoding_count && !encodings[next].applies(&problem->profile->values))
    next++;
  recipe_set(recipe, &encoding_parameter, next < encoding_count ? next + 1 : 0);
  return next < encoding_count;
}

/* AVX2 can beat AVX-512 where a CPU has both. SSE2 never beats AVX2. */
bool is_worth_considering(const struct problem *problem, enum simd simd) {
  return (simd == simd_of(&problem->wanted) || simd == problem->target.simd || simd == SIMD_AVX2) &&
         target_runs(&problem->target, simd);
}

bool next_variant(const struct problem *problem, struct recipe *recipe) {
  for (enum simd simd = simd_of(recipe) ? simd_of(recipe) : SIMD_NEON; simd >= SIMD_SSE2; simd--) {
    recipe_set(recipe, &simd_parameter, (int)simd);
    if (is_worth_considering(problem, simd) && next_encoding(problem, recipe))
      return true;
  }
  return false;
}

void add_candidate(struct candidates *candidates, const struct problem *problem,
                   const struct candidate *candidate) {
  if (recipe_grants(&candidate->recipe, &problem->wanted))
    buffer_append(&candidates->list, candidate, sizeof *candidate);
}

void add_for_cpu(struct candidates *candidates, const struct problem *problem,
                 struct candidate candidate) {
  candidate.estimate = estimate_product(problem, &candidate.recipe, &candidate.tally);
  add_candidate(candidates, problem, &candidate);
}

void add_packed(struct candidates *candidates, const struct problem *problem,
                struct candidate candidate, bool whole_units) {
  struct recipe *recipe = &candidate.recipe;
  if (whole_units && encoding_of(recipe)->fill_slots)
    recipe_choose(recipe, &problem->wanted, &streams_parameter,
                  streams_that_pay(problem, recipe, &candidate.tally));
  recipe_choose(recipe, &problem->wanted, &prefetch_parameter,
                waits_for_memory(problem, recipe, &candidate.tally) ? ON : OFF);
  add_for_cpu(candidates, problem, candidate);
  /* A plan that would not wait for the compiler may have to make do with one stream. */
  if (recipe_get(recipe, &streams_parameter) > 1 && !has_prebuilt_streams(recipe)) {
    recipe_set(recipe, &streams_parameter, 1);
    add_for_cpu(candidates, problem, candidate);
  }
}
