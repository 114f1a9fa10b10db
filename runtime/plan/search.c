#include "runtime/plan/search.h"

#include "codegen/option_words.h"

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

/* Tries the other value of each of the champion's parameters that the model sets by rule. */
static bool next_alternative(struct search *search, const struct recipe *champion,
                             struct candidate *next) {
  while (search->parameter < parameter_count) {
    const struct parameter *parameter = all_parameters[search->parameter++];
    const int value = parameter->alternative && recipe_get(champion, parameter)
                          ? parameter->alternative(champion)
                          : 0;
    struct recipe recipe = *champion;
    recipe_set(&recipe, parameter, value);
    if (value && find_candidate(&search->analysis->problem, &recipe, next) == SPMV_OK)
      return true;
  }
  return false;
}

/* These are the formats that Suda compared. The model chooses their other parameters. */
static const char *const classic_formats[] = {
    "strategy=csr",           "strategy=coo",           "strategy=ell",
    "strategy=jds",           "strategy=dia",           "strategy=bsr block=2x2",
    "strategy=bsr block=2x3", "strategy=bsr block=2x4", "strategy=bsr block=3x2",
    "strategy=bsr block=3x3", "strategy=bsr block=3x4", "strategy=bsr block=4x2",
    "strategy=bsr block=4x3", "strategy=bsr block=4x4", "strategy=bsc block=2x2",
    "strategy=bsc block=2x3", "strategy=bsc block=2x4", "strategy=bsc block=3x2",
    "strategy=bsc block=3x3", "strategy=bsc block=3x4", "strategy=bsc block=4x2",
    "strategy=bsc block=4x3", "strategy=bsc block=4x4"};
_Static_assert(COUNT_OF(classic_formats) <= LONGEST_SEARCH, "a search must fit in a list");

static bool next_classic(struct search *search, struct candidate *next) {
  const struct problem *problem = &search->analysis->problem;
  while (search->position < COUNT_OF(classic_formats)) {
    struct options asked = {.wanted = problem->wanted};
    if (!options_parse(&asked, classic_formats[search->position++]) &&
        !find_candidate(problem, &asked.wanted, next))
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
                          : !next_ranked(search, next) && !next_alternative(search, champion, next);
  return !search->exhausted;
}
