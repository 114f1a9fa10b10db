/* A layout and its kernel, ready to run. */
#ifndef SPMV_RUNTIME_PRODUCT_H
#define SPMV_RUNTIME_PRODUCT_H

#include "codegen/strategy.h"
#include "jit/kernel.h"

struct product {
  struct candidate choice;
  struct host_layout layout;
  kernel_function *function;
  struct kernel *kernel; /* NULL if the function is built in */
  size_t value_size;

  _Atomic(void *) scratch; /* kept for the next call; NULL while a call has it */
  atomic_bool backward;
};

/* Source and the flags to compile it with. */
struct program {
  struct buffer code, flags;
};

/* `vectors` is 0 for the recipe's own kernel, and else the width of the kernel for many vectors. */
spmv_status program_write(struct program *program, const struct problem *problem,
                          const struct recipe *recipe, int64_t vectors);
static inline struct job program_job(const struct program *program) {
  return (struct job){buffer_text(&program->code), buffer_text(&program->flags)};
}
void program_free(struct program *program);

/* What the built-in kernel would do, and cost. */
struct candidate built_in_candidate(const struct problem *problem);

/* These return NULL on failure. The built-in kernel for many vectors takes any number of them. */
struct product *product_compile(const struct problem *problem, const struct candidate *choice,
                                struct provenance *provenance);
struct product *product_built_in(const struct problem *problem);
struct product *product_compile_many(const struct problem *problem, int64_t vectors,
                                     struct provenance *provenance);
struct product *product_built_in_many(const struct problem *problem);

/* Fills in the call's scratch. If `dot` is given, it receives conj(x) . y. */
spmv_status product_run(struct product *product, struct call *call, double dot[2]);

void product_free(struct product *product);

#endif
