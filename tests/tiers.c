/* A default plan starts on a prebuilt kernel and never waits for the compiler. When its own kernel
 * is swapped in, nothing changes but the speed. */
#include "base/clock.h"
#include "codegen/option_words.h"
#include "files/generate.h"
#include "jit/compiler.h"
#include "runtime/backends/product.h"
#include "runtime/plan/analysis.h"
#include "runtime/plan/plan.h"
#include "tests/support/products.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- The same bits from both kernels ---- */

static const char *const instruction_sets[] = {"avx2", "avx512", "sse2", "neon"};
enum { TYPES = TYPE_FLAGS + 1, CASES = TYPES * COUNT_OF(instruction_sets) };

static void compare_kernels(const struct problem *problem, const struct candidate *choice) {
  const spmv_matrix *A = problem->matrix;
  const int64_t vectors = problem->vectors;
  struct provenance provenance = {0};
  struct product *products[] = {product_prebuilt(problem, choice, false),
                                product_compile(problem, choice, &provenance)};
  struct guarded x = guarded_vector(A->cols * vectors, A->flags, true, &(uint64_t){1}), y[2];
  struct buffer recipe = {0};
  recipe_print(&choice->recipe, &recipe);
  for (int i = 0; i < 2; i++) {
    assert_made(products[i]);
    y[i] = guarded_vector(A->rows * vectors, A->flags, true, &(uint64_t){2});
    const struct call call = {{0.3}, {-1.7}, x.data, y[i].data, vectors, vectors, vectors};
    assert_ok(product_run(products[i], &call, NULL, NULL));
    product_free(products[i]);
  }
  ck_assert_msg(memcmp(y[0].data, y[1].data, (size_t)(A->rows * vectors) * value_size(A->flags)) ==
                    0,
                "%s, %d vectors, \"%s\": the kernels differ", type_name(A->flags), (int)vectors,
                buffer_text(&recipe));
  guarded_free(&x);
  guarded_free(&y[0]);
  guarded_free(&y[1]);
  buffer_free(&recipe);
  provenance_free(&provenance);
}

/* Compares each prebuilt kernel that can serve the matrix, unless `seen` has it with that strategy
 * already. Returns how many it compared. */
static int compare_candidates(const spmv_matrix *A, const char *words, struct buffer *seen) {
  struct options options;
  struct problem problem;
  int count = 0;
  assert_ok(options_read(&options, words));
  assert_ok(pose_problem(&problem, A, &options));
  struct analysis *analysis = analyse_problem(&problem);
  for (int i = 0; analysis && i < analysis->ranking.count; i++) {
    const struct candidate *choice = &analysis->ranking.candidates[i];
    struct kernel_description general;
    describe_kernel(&general, &analysis->problem, choice, FOR_PREBUILDING);
    const char *key = text("<%s %zx>", choice->strategy->name, (size_t)description_key(&general));
    if (!has_prebuilt(&analysis->problem, choice) || strstr(buffer_text(seen), key))
      continue;
    buffer_print(seen, "%s", key);
    compare_kernels(&analysis->problem, choice);
    count++;
  }
  analysis_free(analysis);
  return count;
}

static bool runs_here(const char *instruction_set) {
  struct options options;
  const struct target host = host_target();
  assert_ok(options_read(&options, text("simd=%s", instruction_set)));
  if (target_runs(&host, simd_of(&options.wanted)))
    return true;
  printf("Comparing the tiers for %s is skipped: this CPU does not have it\n", instruction_set);
  return false;
}

START_TEST(prebuilt_and_compiled_products_have_the_same_bits) {
  static const enum filling fillings[] = {
      ANY_VALUES,          EXACT_FLOATS,     SMALL_INTEGERS,
      THREE_VALUES,        FORTY_VALUES,     ONE_VALUE,
      ONE_FOR_EACH_COLUMN, ONE_FOR_EACH_ROW, NEARLY_ONE_FOR_EACH_DIAGONAL,
      NEARLY_SYMMETRIC};
  const char *simd = instruction_sets[_i / TYPES];
  if (!runs_here(simd))
    return;
  struct buffer seen = {0};
  int count = 0;
  for (int i = 0; i < COUNT_OF(fillings); i++) {
    struct test_matrix sample = i % 2 ? box_matrix((uint64_t)i) : stencil_matrix((uint64_t)i);
    test_matrix_fill(&sample, fillings[i]);
    spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, (unsigned)_i % TYPES);
    count += compare_candidates(A, text("simd=%s", simd), &seen);
    if (i < 5)
      count += compare_candidates(A, text("simd=%s strategy=bsr block=%d", simd, 2 + i), &seen);
    spmv_matrix_free(A);
    test_matrix_free(&sample);
  }
  spmv_matrix *mesh = matrix_generate("mesh:60:unknowns=6"),
              *typed = matrix_with_type(mesh, (unsigned)_i % TYPES);
  for (int side = 2; side <= 6; side += side == 2 ? 1 : 3)
    count += compare_candidates(
        typed, text("simd=%s strategy=bsr block=%d mirror=on storage=float", simd, side), &seen);
  spmv_matrix_free(typed);
  spmv_matrix_free(mesh);
  ck_assert_int_ge(count, 3);
  buffer_free(&seen);
}
END_TEST

START_TEST(prebuilt_and_compiled_blocks_have_the_same_bits) {
  static const int widths[] = {2, 3, 7, 8, 9, 37, 66};
  const char *simd = instruction_sets[_i / TYPES];
  if (!runs_here(simd))
    return;
  static const char *const matrices[] = {"mesh:40:unknowns=6", "laplace2d:30x5"};
  for (int i = 0; i < COUNT_OF(widths); i++) {
    spmv_matrix *given = matrix_generate(matrices[i % 2]),
                *A = matrix_with_type(given, (unsigned)_i % TYPES);
    struct options options;
    struct problem first;
    struct ranking ranking;
    assert_ok(options_read(&options, text("simd=%s vectors=%d", simd, widths[i])));
    assert_ok(pose_problem(&first, A, &options));
    struct analysis *analysis = analyse_problem(&first);
    assert_made(analysis);
    const struct problem problem = problem_for(&analysis->given, OPERATION_SPMM);
    assert_ok(rank_candidates(&ranking, &problem));
    int count = 0;
    /* Plain CSR always has a prebuilt kernel, and so may the two best formats for this matrix. */
    for (int c = 0; c < ranking.count; c++)
      if ((c < 2 || ranking.candidates[c].strategy->in_place) &&
          has_prebuilt(&problem, &ranking.candidates[c])) {
        compare_kernels(&problem, &ranking.candidates[c]);
        count++;
      }
    ck_assert_int_ge(count, 1);
    ranking_free(&ranking);
    analysis_free(analysis);
    spmv_matrix_free(A);
    spmv_matrix_free(given);
  }
}
END_TEST

/* ---- A plan's life ---- */

static const char matrix[] = "gen:laplace2d:150:variable";
enum { HEIGHT = 150 * 150, MOST_SECONDS = 60 };
static double x[HEIGHT], first_y[HEIGHT];

static bool has_origin(spmv_plan *plan, const char *origin) {
  return strcmp(spmv_plan_info(plan, "origin"), origin) == 0;
}

static spmv_plan *start_plan(void) {
  spmv_plan *plan = checked_plan(matrix, "");
  uint64_t random = 1;
  ck_assert_str_eq(spmv_plan_info(plan, "origin"), "prebuilt");
  for (int i = 0; i < HEIGHT; i++)
    x[i] = random_unit(&random);
  assert_ok(spmv_apply(plan, 1, x, 0, first_y));
  return plan;
}

/* Multiplies until `is_over` says to stop. Every product must have the bits of the first. */
static void keep_busy(spmv_plan *plan, bool (*is_over)(spmv_plan *)) {
  static double y[HEIGHT];
  const double deadline = clock_seconds() + MOST_SECONDS;
  for (bool over = false; !over;) {
    over = is_over(plan);
    for (int call = 0; call < 200; call++)
      if (spmv_apply(plan, 1, x, 0, y) || memcmp((char *)y, (char *)first_y, sizeof y) != 0)
        ck_abort_msg("a product has changed");
    ck_assert_msg(clock_seconds() < deadline, "%s", spmv_plan_info(plan, "reason"));
  }
}

static bool has_swapped(spmv_plan *plan) { return !has_origin(plan, "prebuilt"); }
static bool has_given_up(spmv_plan *plan) {
  return strstr(spmv_plan_info(plan, "reason"), "stays on");
}
static bool compiler_has_started(spmv_plan *plan) { return plan && access("started", F_OK) == 0; }

/* The compiler notes its start, and then waits until a file called "go" exists. */
static void hold_the_compiler(void) {
  struct compiler real;
  start_afresh();
  assert_ok(find_clang(&real));
  save_text(
      "held",
      text("#!/bin/sh\ntouch started\nuntil [ -e go ]; do sleep 0.05; done\nexec '%s' \"$@\"\n",
           real.name));
  shell(0, "chmod +x held");
  setenv("SPMV_JIT_CLANG", "./held", 1);
}

START_TEST(a_busy_plan_swaps_its_kernel_and_keeps_its_bits) {
  static double cold_y[HEIGHT];
  start_afresh();
  for (int warm = 0; warm < 2; warm++) {
    spmv_plan *plan = start_plan();
    keep_busy(plan, has_swapped);
    ck_assert_str_eq(spmv_plan_info(plan, "origin"), warm ? "cache" : "compiled");
    if (warm)
      ck_assert_mem_eq(first_y, cold_y, sizeof cold_y);
    memcpy(cold_y, first_y, sizeof cold_y);
    spmv_plan_free(plan);
  }
}
END_TEST

START_TEST(a_short_job_touches_neither_the_compiler_nor_the_cache) {
  hold_the_compiler();
  spmv_matrix *A = matrix_load(matrix);
  spmv_plan *plan = checked_plan(matrix, _i ? "vectors=6" : "");
  check_spmm(plan, A, 6, "a short job");
  ck_assert(has_origin(plan, "prebuilt"));
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  ck_assert_str_eq(shell(0, "find . -type f; grep -c LLVM /proc/%d/maps || true", getpid()),
                   "./held\n0\n");
}
END_TEST

START_TEST(without_a_compiler_a_busy_plan_carries_on_and_says_why) {
  start_afresh();
  setenv("SPMV_JIT_CLANG", "/no/such/clang", 1);
  spmv_plan *plan = start_plan();
  keep_busy(plan, has_given_up);
  ck_assert(has_origin(plan, "prebuilt"));
  assert_contains(spmv_plan_info(plan, "reason"), "which is not a program");
  spmv_plan_free(plan);
}
END_TEST

/* The compiler is never let go, so these two would hang if they waited for it. */
START_TEST(freeing_a_plan_stops_its_compiler) {
  hold_the_compiler();
  spmv_plan *plan = start_plan();
  keep_busy(plan, compiler_has_started);
  spmv_plan_free(plan);
  ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}
END_TEST

static void expect_clean_exit(pid_t child) {
  int status = 0;
  ck_assert_int_eq(waitpid(child, &status, 0), child);
  ck_assert_int_eq(status, 0);
}

START_TEST(a_program_may_exit_in_mid_compile) {
  hold_the_compiler();
  const pid_t child = fork();
  if (child == 0) {
    keep_busy(start_plan(), compiler_has_started);
    exit(0);
  }
  expect_clean_exit(child);
  ck_assert_str_eq(shell(0, "find . -path './cache/*' -type f -size +0"), "");
}
END_TEST

START_TEST(both_sides_of_a_fork_in_mid_compile_get_their_kernel) {
  hold_the_compiler();
  spmv_plan *plan = start_plan();
  keep_busy(plan, compiler_has_started);
  const pid_t child = fork();
  if (child)
    save_text("go", "");
  keep_busy(plan, has_swapped);
  spmv_plan_free(plan);
  if (child == 0)
    _exit(0);
  expect_clean_exit(child);
}
END_TEST

/* A plan that is made again counts one more decision. */
START_TEST(only_the_first_update_plans_again) {
  spmv_matrix *A = matrix_load("gen:laplace2d:150"), *B = matrix_load(matrix);
  spmv_plan *plan = spmv_jit_compile(A);
  assert_made(plan);
  assert_contains(spmv_plan_info(plan, "recipe"), "coefficients=constant");
  assert_ok(spmv_update_values(plan, B->values));
  const int64_t decisions = plan->decisions;
  for (int i = 0; i < 4; i++) {
    const spmv_matrix *current = i % 2 ? B : A;
    assert_ok(spmv_update_values(plan, current->values));
    check_products(plan, current, "after an update");
  }
  ck_assert_int_eq(plan->decisions, decisions);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

const char *add_tests(TCase *tests) {
  add_loop_sampling_every(tests, CASES, prebuilt_and_compiled_products_have_the_same_bits, CASES);
  add_loop_sampling_every(tests, 7, prebuilt_and_compiled_blocks_have_the_same_bits, CASES);
  tcase_add_test(tests, a_busy_plan_swaps_its_kernel_and_keeps_its_bits);
  tcase_add_loop_test(tests, a_short_job_touches_neither_the_compiler_nor_the_cache, 0, 2);
  tcase_add_test(tests, without_a_compiler_a_busy_plan_carries_on_and_says_why);
  tcase_add_test(tests, freeing_a_plan_stops_its_compiler);
  tcase_add_test(tests, a_program_may_exit_in_mid_compile);
  tcase_add_test(tests, both_sides_of_a_fork_in_mid_compile_get_their_kernel);
  tcase_add_test(tests, only_the_first_update_plans_again);
  return NULL;
}
