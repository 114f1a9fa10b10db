/* From a recipe to what the compiler is given, and to its object. */
#ifndef SPMV_RUNTIME_BACKENDS_PROGRAM_H
#define SPMV_RUNTIME_BACKENDS_PROGRAM_H

#include "codegen/strategy.h"
#include "jit/kernel.h"

/* `many` asks for the kernel for options->vectors vectors. */
const struct strategy *strategy_of(const struct problem *problem, const struct recipe *recipe,
                                   bool many);

/* Source and the flags to compile it with. */
struct program {
  struct buffer code, flags;
};

spmv_status program_write(struct program *program, const struct problem *problem,
                          const struct recipe *recipe, bool many);
static inline struct job program_job(const struct program *program) {
  return (struct job){buffer_text(&program->code), buffer_text(&program->flags)};
}
void program_free(struct program *program);

/* The key of that program, or an empty one on failure. */
struct digest kernel_key(const struct problem *problem, const struct recipe *recipe, bool many);

/* Leaves the object in the provenance, where product_compile and product_link find it. */
spmv_status obtain_in_advance(const struct problem *problem, const struct recipe *recipe, bool many,
                              struct provenance *provenance);

#endif
