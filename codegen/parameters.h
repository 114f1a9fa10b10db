/* The parameters of strategies. Each is declared beside the format that uses it, and listed in its
 * strategy. That makes it an option of the library and a flag of the tool. */
#ifndef SPMV_CODEGEN_PARAMETERS_H
#define SPMV_CODEGEN_PARAMETERS_H

#include "base/option_row.h"
#include "base/options.h"

/* The values of a parameter whose words are "auto|off|on". For every parameter, 0 is "auto". */
enum { OFF = 1, ON };

struct parameter {
  struct option_row row; /* Its first word must be "auto". */
  int position;          /* A recipe's words are written in ascending order of this. */

  bool first_is_off; /* A strategy without this parameter counts as having its value 1. */
  bool compresses; /* Its values above 1 depend on the matrix's values, so an update may void them.
                    */

  /* The cost model sets some parameters by a rule, because their worth depends mostly on the
   * machine. For those, this returns the value that a tuner should try in place of the recipe's, or
   * 0 if there is none. For the others it is NULL. */
  int (*alternative)(const struct recipe *recipe);

  int slot; /* its place in a recipe, which is assigned when the library is loaded */
};

/* The parameters that belong to no one format. The encoding's is in encodings/encoding.h. */
extern struct parameter simd_parameter, streams_parameter, prefetch_parameter;

/* Every strategy's parameters, each once and in order. */
extern struct parameter *all_parameters[MOST_PARAMETERS];
extern int parameter_count;

/* This is NULL unless there are more than MOST_PARAMETERS. The build stops if it is not. */
extern const struct parameter *parameter_without_room;

static inline int recipe_get(const struct recipe *recipe, const struct parameter *parameter) {
  return recipe->value[parameter->slot];
}

static inline void recipe_set(struct recipe *recipe, const struct parameter *parameter, int value) {
  recipe->value[parameter->slot] = (int16_t)value;
}

/* Sets the parameter as `wanted` has it, or to `otherwise` if that leaves it to the planner. */
static inline void recipe_choose(struct recipe *recipe, const struct recipe *wanted,
                                 const struct parameter *parameter, int otherwise) {
  recipe_set(recipe, parameter,
             recipe_get(wanted, parameter) ? recipe_get(wanted, parameter) : otherwise);
}

/* Whether `recipe` has everything that `wanted` asks for. */
bool recipe_grants(const struct recipe *recipe, const struct recipe *wanted);

/* recipe_compresses says whether the recipe is valid only for the matrix's present values.
 * recipe_forget_values resets the parameters that make it so to "auto". */
bool recipe_compresses(const struct recipe *recipe);
void recipe_forget_values(struct recipe *recipe);

/* Appends the option words that ask for the recipe. The second leaves out the strategy. */
void recipe_print(const struct recipe *recipe, struct buffer *text);
void parameters_print(const struct recipe *recipe, struct buffer *text, size_t start);

#endif
