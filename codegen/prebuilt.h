/* The list of the kernels that come with the library. Each strategy's method names its own. */
#ifndef SPMV_CODEGEN_PREBUILT_H
#define SPMV_CODEGEN_PREBUILT_H

#include "codegen/strategy.h"

/* A recipe, with all else that its prebuilt kernel may depend on. */
struct prebuilt {
  struct candidate choice;
  enum operation_id operation;
  unsigned flags;  /* a matrix's type, and the widths of its offsets and indices */
  int vectors;     /* as in a problem */
  bool built_in;   /* It is for reproducible=yes. */
  bool few_values; /* The matrix has so few distinct values that their table fits in a register. */
};

/* ---- For strategies ---- */

/* Adds the kernel to the list, unless that has one with the same description. */
void add_prebuilt(struct buffer *list, struct prebuilt kernel);

/* Returns a copy that has this parameter too. */
static inline struct prebuilt prebuilt_with(struct prebuilt kernel,
                                            const struct parameter *parameter, int value) {
  recipe_set(&kernel.choice.recipe, parameter, value);
  return kernel;
}

static inline enum simd prebuilt_simd(const struct prebuilt *kernel) {
  return simd_of(&kernel->choice.recipe);
}

/* Adds the kernel for any number of streams, if has_prebuilt_streams says that there is one. */
void add_prebuilt_streams(struct buffer *list, struct prebuilt kernel);

/* Whether every packed format that has this recipe prebuilt for one stream has it for several. */
bool has_prebuilt_streams(const struct recipe *recipe);

/* Adds the built-in kernel, if the instruction set is the lowest of its architecture. */
void add_built_in(struct buffer *list, struct prebuilt kernel);

/* ---- For the build ---- */

/* The list is an array of these. */
struct listed_kernel {
  struct prebuilt kernel;
  uint64_t key; /* of its description */
};

/* Appends every strategy's kernels for one instruction set. */
void list_prebuilt(struct buffer *list, enum simd simd);

void describe_prebuilt(struct kernel_description *description, const struct prebuilt *kernel);

#endif
