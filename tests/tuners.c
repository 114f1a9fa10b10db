/* Each tuner keeps the faster kernel, and remembers it. A compiler that makes all but one of the
 * kernels a hundred times slower settles which that is, whatever else the machine is doing. */
#include "files/generate.h"
#include "jit/compiler.h"
#include "tests/support/products.h"

static void slow_down_all_but(int unroll) {
  struct compiler real;
  assert_ok(find_clang(&real));
  save_text("clang",
            text("#!/bin/sh\n"
                 "cat > source.c\n"
                 "grep -q 'define UNROLL  *%d ' source.c || sed -i '/^void KERNEL_NAME.*{$/a "
                 "for (volatile int i = 0; i < 100000; i++);' source.c\n"
                 "exec '%s' \"$@\" < source.c\n",
                 unroll, real.name));
  shell(0, "chmod +x clang");
  setenv("SPMV_JIT_CLANG", "./clang", 1);
}

static spmv_plan *tuned_plan(const spmv_matrix *A, const char *tune) {
  spmv_plan *plan =
      spmv_jit_compile_with(A, text("strategy=duff-csr threads=1 jit=required tune=%s", tune));
  assert_made(plan);
  do
    check_products(plan, A, tune);
  while (strcmp(spmv_plan_info(plan, "tuning"), "running") == 0);
  return plan;
}

/* Scattered timings are rightly not remembered, so on a busy machine a tuner may need more tries.
 */
START_TEST(the_faster_kernel_is_kept_and_remembered) {
  enum { MOST_TRIES = 30 };
  const char *tune = _i % 2 ? "online" : "measure";
  const int fastest = _i / 2 ? 4 : 16;
  start_afresh();
  slow_down_all_but(fastest);
  spmv_matrix *A = matrix_load("gen:mesh:150");
  spmv_plan *plan = NULL;
  for (int tries = 0; !plan || !strstr(spmv_plan_info(plan, "reason"), "last measured"); tries++) {
    ck_assert_int_lt(tries, MOST_TRIES);
    spmv_plan_free(plan);
    plan = tuned_plan(A, tune);
  }
  assert_contains(spmv_plan_info(plan, "recipe"), text("unroll=%d ", fastest));
  ck_assert_str_eq(spmv_plan_info(plan, "rounds"), "0");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, the_faster_kernel_is_kept_and_remembered, 0, 4);
  return NULL;
}
