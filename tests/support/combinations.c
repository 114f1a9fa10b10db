#include "tests/support/combinations.h"

enum { TYPES = 4 };

static int list_variants(const char *names[SIMD_NEON]) {
  static const char *const all[] = {
      [SIMD_SSE2] = "sse2", [SIMD_AVX2] = "avx2", [SIMD_AVX512] = "avx512", [SIMD_NEON] = "neon"};
  struct target host = host_target();
  int count = 0;
  for (enum simd simd = SIMD_SSE2; simd <= SIMD_NEON; simd++)
    if (target_runs(&host, simd))
      names[count++] = all[simd];
  return count;
}

int count_combinations(void) {
  const char *names[SIMD_NEON];
  if (host_target().simd < SIMD_AVX512)
    puts("AVX-512 is skipped: this CPU does not have it");
  return strategy_count * TYPES * list_variants(names);
}

struct combination nth_combination(int n) {
  const char *names[SIMD_NEON] = {0};
  int variants = (int)larger(list_variants(names), 1);
  struct combination combination = {strategies[n / variants / TYPES],
                                    (unsigned)(n / variants % TYPES), n % variants};
  snprintf(combination.options, sizeof combination.options, "strategy=%s simd=%s",
           combination.strategy->name, names[n % variants]);
  return combination;
}

spmv_plan *plan_for(const spmv_matrix *A, const char *options) {
  spmv_plan *plan = spmv_jit_compile_with(A, text("jit=required %s", options));
  ck_assert_msg(plan || spmv_last_status() == SPMV_ERROR_UNSUPPORTED, "%s: %s", options,
                spmv_last_error());
  if (plan)
    ck_assert_str_ne(spmv_plan_info(plan, "origin"), "built-in");
  return plan;
}
