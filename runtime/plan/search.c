#include "runtime/plan/search.h"

#include <stdio.h>

enum { MOST_RANKED = 8, RANKED_PER_STRATEGY = 3 };

/* The model is seldom wrong by more than this factor. */
static const double plausible = 1.8;

static bool next_ranked(struct search *search, struct candidate *next) {
  const struct ranking *ranking = &search->analysis->ranking;
  while (search->position < ranking->count && search->yielded < MOST_RANKED) {
    int index = search->position++;
    *next = ranking->candidates[index];
    if (better_of_strategy(ranking, index) < RANKED_PER_STRATEGY &&
        next->estimate.seconds <= plausible * ranking->candidates->estimate.seconds)
      return ++search->yielded;
  }
  return false;
}

/* The model sets these by rule, since their worth depends most on the machine. Streams matter only
 * for a layout that comes from memory, which is one that has several or is prefetched. */
static bool next_switch(struct search *search, const struct recipe *champion,
                        struct candidate *next) {
  enum { GATHER, STREAMS, PREFETCH, SWITCHES };
  while (search->switches < SWITCHES) {
    struct recipe recipe = *champion;
    const int which = search->switches++;
    if (which == GATHER && recipe.gather)
      recipe.gather = GATHER_LOADS + GATHER_HARDWARE - recipe.gather;
    else if (which == STREAMS && recipe.streams &&
             (recipe.streams > 1 || recipe.prefetch == PREFETCH_ON))
      recipe.streams = recipe.streams > 1 ? 1 : 4;
    else if (which == PREFETCH && recipe.prefetch)
      recipe.prefetch = PREFETCH_OFF + PREFETCH_ON - recipe.prefetch;
    else
      continue;
    if (find_candidate(search->analysis, &recipe, next) == SPMV_OK)
      return true;
  }
  return false;
}

/* The formats of Suda's study: five plain ones, and two in every block from 2x2 to 4x4. The model
 * chooses their other parameters. */
static bool next_classic(struct search *search, struct candidate *next) {
  static const char *const names[] = {"csr", "coo", "ell", "jds", "dia", "bsr", "bsc"};
  enum { PLAIN = 5, SIDES = 3, BLOCK_SHAPES = SIDES * SIDES, FORMATS = PLAIN + 2 * BLOCK_SHAPES };
  _Static_assert(FORMATS - LONGEST_SEARCH <= 0, "a search must fit in a list");
  while (search->position < FORMATS) {
    struct recipe recipe = search->analysis->problem.options->wanted;
    int index = search->position++, shape = index - PLAIN;
    snprintf(recipe.strategy, NAME_BYTES, "%s",
             names[clamp(index, 0, PLAIN) + (shape >= BLOCK_SHAPES)]);
    if (shape >= 0)
      recipe.block = 10 * (2 + shape / SIDES % SIDES) + 2 + shape % SIDES;
    if (find_candidate(search->analysis, &recipe, next) == SPMV_OK)
      return true;
  }
  return false;
}

static bool is_classic(const struct search *search) {
  const struct options *options = search->analysis->problem.options;
  return options->candidates == CANDIDATES_CLASSIC && options->tune != TUNE_MODEL;
}

struct candidate search_start(struct search *search, const struct analysis *analysis) {
  struct candidate first;
  *search = (struct search){analysis};
  bool found = is_classic(search) ? next_classic(search, &first) : next_ranked(search, &first);
  return found ? first : analysis->ranking.candidates[0];
}

bool search_next(struct search *search, const struct recipe *champion, struct candidate *next) {
  search->exhausted = is_classic(search)
                          ? !next_classic(search, next)
                          : !next_ranked(search, next) && !next_switch(search, champion, next);
  return !search->exhausted;
}
