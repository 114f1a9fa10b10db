/* Lists the combinations of a strategy, a value type and an instruction set that can run here. With
 * SPMV_JIT_TEST_DEVICE set, the strategies and plans are the GPU's. */
#ifndef SPMV_TESTS_COMBINATIONS_H
#define SPMV_TESTS_COMBINATIONS_H

#include "codegen/strategy.h"
#include "tests/support/products.h"

struct combination {
  const struct strategy *strategy;
  unsigned type;
  int variant;      /* the index of the instruction set */
  char options[96]; /* the words that ask for the strategy and the instruction set */
};

bool testing_gpu(void);
const char *on_tested_device(const char *options);

/* Scalar code is the same for every instruction set, and a classic format borrows the template of
 * another strategy. */
bool has_own_vector_code(const struct strategy *strategy);

int count_strategies(void);
const struct strategy *nth_strategy(int n);

/* This also prints which instruction sets are skipped on this machine. */
int count_combinations(void);
struct combination nth_combination(int n);

/* Whether a combination is in the sample that the everyday suite runs. That sample has every
 * strategy, type and instruction set. */
bool is_everyday_combination(int n);

/* Returns a specialised plan for the caller to free, or NULL if the strategy declines the
 * matrix. */
spmv_plan *plan_for(const spmv_matrix *A, const char *options);

#endif
