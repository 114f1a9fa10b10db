#include "tests/support/combinations.h"

#include "jit/device.h"

enum { TYPES = 4 };

bool testing_gpu(void) { return getenv("SPMV_JIT_TEST_DEVICE"); }

/* Tiles have no layout for the planner to pack, and have tests of their own. */
static bool is_tested(const struct strategy *strategy) {
  return (strategy->device == DEVICE_CUDA) == testing_gpu() &&
         strategy->methods[OPERATION_SPMV].pack;
}

int count_strategies(void) {
  int count = 0;
  for (int i = 0; i < strategy_count; i++)
    count += is_tested(strategies[i]);
  return count;
}

const struct strategy *nth_strategy(int n) {
  int i = 0;
  while (!is_tested(strategies[i]) || n-- > 0)
    i++;
  return strategies[i];
}

static int list_variants(const char *names[SIMD_NEON]) {
  static const char *const all[] = {
      [SIMD_SSE2] = "sse2", [SIMD_AVX2] = "avx2", [SIMD_AVX512] = "avx512", [SIMD_NEON] = "neon"};
  struct target host = host_target();
  int count = 0;
  names[0] = "auto";
  for (enum simd simd = SIMD_SSE2; simd <= SIMD_NEON && !testing_gpu(); simd++)
    if (target_runs(&host, simd))
      names[count++] = all[simd];
  return count ? count : 1;
}

bool has_own_vector_code(const struct strategy *strategy) {
  return strategy->device == DEVICE_CPU && !strategy->in_place && !strategy->by_name;
}

/* A sanitized kernel is slow to compile, and the optimised build tests all the combinations. */
#ifdef __SANITIZE_ADDRESS__
static const bool sanitized = true;
#else
static const bool sanitized = false;
#endif

/* The number of instruction sets that the strategy is tested with, for each type. Where that is
 * one, each type gets a different one. */
static int variants_for(const struct strategy *strategy, int sets) {
  const bool once = !has_own_vector_code(strategy) || sanitized;
  return once && !getenv("SPMV_JIT_TEST_THOROUGH") ? 1 : sets;
}

static int combinations_of(const struct strategy *strategy, int sets) {
  return TYPES * variants_for(strategy, sets);
}

int count_combinations(void) {
  const char *names[SIMD_NEON];
  int count = 0;
  if (host_target().simd < SIMD_AVX512 && !testing_gpu())
    puts("AVX-512 is skipped: this CPU does not have it");
  for (int s = 0; s < count_strategies(); s++)
    count += combinations_of(nth_strategy(s), list_variants(names));
  return count;
}

struct combination nth_combination(int n) {
  const char *names[SIMD_NEON];
  int sets = list_variants(names), s = 0;
  for (; n >= combinations_of(nth_strategy(s), sets); s++)
    n -= combinations_of(nth_strategy(s), sets);
  int variants = variants_for(nth_strategy(s), sets);
  struct combination combination = {nth_strategy(s), (unsigned)(n / variants), (n + s) % sets};
  snprintf(combination.options, sizeof combination.options, "strategy=%s simd=%s",
           combination.strategy->name, names[combination.variant]);
  return combination;
}

/* A strategy with vector code is tested once with each type, and double gets the widest instruction
 * set. Any other strategy is tested with one type. */
bool is_everyday_combination(int n) {
  const char *names[SIMD_NEON];
  const struct combination with = nth_combination(n);
  const int sets = list_variants(names), type = (int)with.type;
  int s = 0;
  while (nth_strategy(s) != with.strategy)
    s++;
  if (!has_own_vector_code(with.strategy))
    return type == s % TYPES;
  return with.variant == (type == 0 ? sets - 1 : (s + type) % sets);
}

const char *on_tested_device(const char *options) {
  /* The device is held open to the end of the test, or else each plan would make and destroy the
   * primary context. */
  static struct device *held;
  if (testing_gpu() && !held)
    ck_assert_msg(!start_driver() && !driver->open(-1, &held), "%s", spmv_last_error());
  return text("device=%s %s", testing_gpu() ? "cuda" : "cpu", options);
}

spmv_plan *plan_for(const spmv_matrix *A, const char *options) {
  spmv_plan *plan = spmv_jit_compile_with(A, text("jit=required %s", on_tested_device(options)));
  ck_assert_msg(plan || spmv_last_status() == SPMV_ERROR_UNSUPPORTED, "%s: %s", options,
                spmv_last_error());
  if (plan)
    ck_assert_str_ne(spmv_plan_info(plan, "origin"), "built-in");
  return plan;
}
