#include "runtime/plan/tuning_cache.h"

#include "codegen/model/ledger.h"
#include "codegen/option_words.h"
#include "jit/cache.h"

#include <inttypes.h>

/* A measurement holds only for the machine and threads that it was made with. The model's choice is
 * kept for a whole instruction set, so that a cache can be warmed on one machine for another. */
static struct digest key_of(const struct analysis *analysis, enum simd simd, int64_t calls) {
  const struct problem *problem = &analysis->problem;
  const struct options *given = problem->options;
  struct options relevant = {.tune = given->tune == TUNE_MODEL ? TUNE_MODEL : TUNE_MEASURE,
                             .candidates = given->tune == TUNE_MODEL ? 0 : given->candidates,
                             .calls = calls,
                             .values = given->values,
                             .memory = given->memory,
                             .reproducible = given->reproducible,
                             .reorder = analysis->reordered ? REORDER_ON : 0,
                             .symmetry = given->symmetry,
                             .storage = given->storage,
                             .wanted = given->wanted};
  struct buffer text = {0};
  buffer_print(&text, SPMV_JIT_VERSION " %s ", target_architecture(&problem->target, simd));
  if (given->tune != TUNE_MODEL)
    buffer_print(&text, "%d %" PRId64 " %" PRId64 " ", problem->threads, problem->target.core_cache,
                 problem->target.shared_cache);
  options_print(&relevant, &text, text.size);
  struct digest key = digest_pair(analysis->profile.fingerprint, digest_text(buffer_text(&text)));
  buffer_free(&text);
  return key;
}

static void add_notes(struct entry *entry, const struct analysis *analysis,
                      const struct recipe *recipe, struct digest kernel) {
  const spmv_matrix *A = analysis->problem.matrix;
  struct buffer words = {0}, histogram = {0};
  recipe_print(recipe, &words);
  for (int bin = 0; bin <= bit_length((uint64_t)A->longest) && bin < HISTOGRAM_BINS; bin++)
    buffer_print(&histogram, "%s%" PRId64 ":%" PRId64, bin ? " " : "", bin_floor(bin),
                 analysis->profile.histogram[bin]);
  entry_add_note(entry, "fingerprint", "%s", analysis->profile.fingerprint.text);
  entry_add_note(entry, "rows", "%" PRId64, A->rows);
  entry_add_note(entry, "cols", "%" PRId64, A->cols);
  entry_add_note(entry, "entries", "%" PRId64, A->entries);
  entry_add_note(entry, "type", "%s", type_name(A->flags));
  entry_add_note(entry, "longest_row", "%" PRId64, A->longest);
  entry_add_note(entry, "histogram", "%s", buffer_text(&histogram));
  entry_add_note(entry, "target", "%s", analysis->problem.target.name);
  entry_add_note(entry, "strategy", "%s", recipe->strategy);
  entry_add_note(entry, "recipe", "%s", buffer_text(&words));
  entry_add_note(entry, "kernel", "%s", kernel.text);
  entry->notes.failed |= words.failed || histogram.failed;
  buffer_free(&words);
  buffer_free(&histogram);
}

void tuning_cache_write(const struct analysis *analysis, const struct recipe *recipe,
                        struct digest kernel, bool whole) {
  const struct options *options = analysis->problem.options;
  /* Without a compiler, a search skips most of its candidates, so its winner is not worth
   * keeping. */
  const bool starved = options->tune != TUNE_MODEL && options->jit == JIT_CACHED;
  struct cache cache;
  if (options->cache != CACHE_ON || starved || (!whole && !stated_calls(options)) ||
      cache_open(&cache, true))
    return;
  struct digest key = key_of(analysis, analysis->problem.target.simd, whole ? 0 : options->calls);
  struct entry old = {0}, entry = {0};
  add_notes(&entry, analysis, recipe, kernel);
  if (cache_read(&cache, ENTRY_RECIPE, key, true, &old) ||
      strcmp(buffer_text(&old.notes), buffer_text(&entry.notes)) != 0)
    cache_write(&cache, ENTRY_RECIPE, key, &entry);
  entry_free(&old);
  entry_free(&entry);
}

bool tuning_cache_read(const struct analysis *analysis, enum simd simd, struct candidate *choice) {
  struct cache cache;
  struct entry entry = {0};
  struct options remembered = {0};
  char words[512];
  const int64_t use = analysis->problem.options->cache,
                calls = stated_calls(analysis->problem.options);
  bool found =
      use != CACHE_OFF && !cache_open(&cache, false) &&
      (!cache_read(&cache, ENTRY_RECIPE, key_of(analysis, simd, 0), use == CACHE_ON, &entry) ||
       (calls && !cache_read(&cache, ENTRY_RECIPE, key_of(analysis, simd, calls), use == CACHE_ON,
                             &entry))) &&
      !options_parse(&remembered, entry_note(&entry, "recipe", words, sizeof words)) &&
      !find_candidate(&analysis->problem, &remembered.wanted, choice);
  entry_free(&entry);
  return found;
}
