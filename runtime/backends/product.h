/* A layout and its kernel, ready to run. */
#ifndef SPMV_RUNTIME_BACKENDS_PRODUCT_H
#define SPMV_RUNTIME_BACKENDS_PRODUCT_H

#include "runtime/backends/backend.h"
#include "runtime/backends/program.h"

struct product {
  struct candidate choice;
  const struct strategy *strategy;
  struct host_layout layout;
  struct digest key; /* of its kernel; empty if that is built in */
  size_t value_size;
  int64_t vectors; /* 1, unless it is a kernel for many */
  bool many;
  const struct backend *backend;

  /* On the CPU. */
  kernel_function *function;
  struct kernel *kernel;
  _Atomic(void *) scratch; /* kept for the next call; NULL while a call has it */
  atomic_bool backward;

  /* On a GPU. */
  struct device *device;
  struct resident *resident;
};

/* What the built-in kernel would do, and cost; and the kernel for options->vectors vectors. */
struct candidate built_in_candidate(const struct problem *problem);
struct candidate candidate_for_many(const struct problem *problem);

/* These return NULL on failure. The built-in kernel for many vectors takes any number of them. */
struct product *product_compile(const struct problem *problem, const struct candidate *choice,
                                struct provenance *provenance);
struct product *product_compile_many(const struct problem *problem, struct provenance *provenance);
struct product *product_built_in(const struct problem *problem);
struct product *product_built_in_spmm(const struct problem *problem);

/* product_compile in two steps, for the CPU, which may follow obtain_in_advance. */
struct product *product_pack(const struct problem *problem, const struct candidate *choice,
                             bool many);
spmv_status product_link(struct product *product, const struct problem *problem,
                         struct provenance *provenance);

static inline bool product_is_built_in(const struct product *product) {
  return !*product->key.text;
}

/* Gives the layout the problem's values. False if it would have to be packed anew. */
bool product_update(struct product *product, const struct problem *problem);

static inline spmv_status product_run(struct product *product, struct call *call, double dot[2],
                                      void *stream) {
  return product->backend->run(product, call, dot, stream);
}

void product_free(struct product *product);

#endif
