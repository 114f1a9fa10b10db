#include "codegen/parameters.h"

#include "codegen/encodings/encoding.h"
#include "codegen/strategy.h"

/* The number of streams matters only for a layout that is read from main memory. The model gives
 * such a layout several streams or prefetching, so any other has no alternative. */
static int other_streams(const struct recipe *recipe) {
  if (recipe_get(recipe, &streams_parameter) > 1)
    return 1;
  return recipe_get(recipe, &prefetch_parameter) == ON ? 4 : 0;
}

static int other_prefetch(const struct recipe *recipe) {
  return OFF + ON - recipe_get(recipe, &prefetch_parameter);
}

struct parameter streams_parameter = {
    {"streams", OPTION_POWER, "auto", 1, 4, "stretches of memory to read values from at once"},
    .position = 110,
    .first_is_off = true,
    .alternative = other_streams};
struct parameter prefetch_parameter = {
    {"prefetch", OPTION_WORD, "auto|off|on", .help = "fetch the matrix ahead of its use"},
    .position = 130,
    .first_is_off = true,
    .alternative = other_prefetch};
struct parameter simd_parameter = {
    {"simd", OPTION_WORD, "auto|sse2|avx2|avx512|neon", .help = "the instruction set"},
    .position = 140};

struct parameter *all_parameters[MOST_PARAMETERS];
int parameter_count;
const struct parameter *parameter_without_room;

static void enrol(struct parameter *parameter) {
  int at = 0;
  for (; at < parameter_count && all_parameters[at]->position <= parameter->position; at++)
    if (all_parameters[at] == parameter)
      return;
  if (parameter_count == MOST_PARAMETERS) {
    parameter_without_room = parameter;
    return;
  }
  for (int i = parameter_count++; i > at; i--)
    all_parameters[i] = all_parameters[i - 1];
  all_parameters[at] = parameter;
}

__attribute__((constructor)) static void enrol_parameters(void) {
  list_encoding_words();
  enrol(&encoding_parameter);
  enrol(&streams_parameter);
  enrol(&prefetch_parameter);
  enrol(&simd_parameter);
  for (int s = 0; s < strategy_count; s++)
    for (int i = 0; i < COUNT_OF(strategies[s]->parameters) && strategies[s]->parameters[i]; i++)
      enrol(strategies[s]->parameters[i]);
  for (int i = 0; i < parameter_count; i++)
    all_parameters[i]->slot = i;
}

bool recipe_grants(const struct recipe *recipe, const struct recipe *wanted) {
  for (int i = 0; i < parameter_count; i++) {
    const int given = recipe->value[i] ? recipe->value[i] : all_parameters[i]->first_is_off;
    if (wanted->value[i] && wanted->value[i] != given)
      return false;
  }
  return !*wanted->strategy || strcmp(wanted->strategy, recipe->strategy) == 0;
}

bool recipe_compresses(const struct recipe *recipe) {
  for (int i = 0; i < parameter_count; i++)
    if (all_parameters[i]->compresses && recipe->value[i] > 1)
      return true;
  return false;
}

void recipe_forget_values(struct recipe *recipe) {
  for (int i = 0; i < parameter_count; i++)
    if (all_parameters[i]->compresses)
      recipe->value[i] = 0;
}

void parameters_print(const struct recipe *recipe, struct buffer *text, size_t start) {
  for (int i = 0; i < parameter_count; i++)
    if (recipe->value[i])
      option_print(&all_parameters[i]->row, recipe->value[i], text, start);
}

void recipe_print(const struct recipe *recipe, struct buffer *text) {
  const size_t start = text->size;
  if (*recipe->strategy)
    buffer_print(text, "strategy=%s", recipe->strategy);
  parameters_print(recipe, text, start);
}
