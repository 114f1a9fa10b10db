/* Walking the strategy table, with each value type and each instruction set that can run here.
 * With SPMV_JIT_TEST_DEVICE set, the strategies and plans are the GPU's. */
#ifndef SPMV_TESTS_COMBINATIONS_H
#define SPMV_TESTS_COMBINATIONS_H

#include "codegen/strategy.h"
#include "tests/support/products.h"

struct combination {
  const struct strategy *strategy;
  unsigned type;
  int variant;      /* counts the instruction sets */
  char options[96]; /* that ask for the strategy and the instruction set */
};

bool testing_gpu(void);
const char *on_tested_device(const char *options);

int count_strategies(void);
const struct strategy *nth_strategy(int n);

/* Also says which instruction sets are skipped. */
int count_combinations(void);
struct combination nth_combination(int n);

/* The sample that the everyday suite runs. It has every strategy, type and instruction set. */
bool is_everyday_combination(int n);

/* A specialised plan, or NULL if the strategy declines the matrix. */
spmv_plan *plan_for(const spmv_matrix *A, const char *options);

#endif
