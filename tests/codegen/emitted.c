/* Emitted source holds only live code, and compiles by itself. */
#include "codegen/conditionals.h"
#include "codegen/emit.h"
#include "codegen/live_code.h"
#include "codegen/merge.h"
#include "codegen/option_words.h"
#include "files/generate.h"
#include "runtime/plan/analysis.h"
#include "tests/support/harness.h"

START_TEST(conditionals_on_constants_are_resolved_and_the_rest_are_kept) {
  struct kernel_description kernel = {0};
  struct buffer source = {0};
  describe_constant(&kernel, "WIDTH", 4, "");
  describe_constant(&kernel, "FLOAT", 1, "");
  resolve_conditionals("#pragma once\n#if WIDTH == 2 || !FLOAT\na\n#elif WIDTH >= 4 && !FLOAT\nb\n"
                       "#elif WIDTH > 2 && FLOAT\n#ifdef __clang__\nc\n#else\n#if WIDTH <= 3\nd\n"
                       "#else\ne\n#endif\n#endif\n#else\n#ifdef __clang__\nf\n#endif\n#endif\ng\n",
                       &kernel, &source);
  ck_assert_str_eq(buffer_text(&source), "#ifdef __clang__\nc\n#else\ne\n#endif\ng\n");
  buffer_free(&source);
}
END_TEST

#define NEST(text) "#if WIDTH\n#if WIDTH\n#if WIDTH\n" text "#endif\n#endif\n#endif\n"
static const struct {
  const char *template, *error;
} mistakes[] = {{"#if WIDHT == 4\n#endif\n", "tests WIDHT,"},
                {"#if WIDTH || !FLAOT\n#endif\n", "tests FLAOT,"},
                {"#if WIDTH < 2\n#elif WIDTH > LANSE\n#endif\n", "tests LANSE,"},
                {"#if WIDTH != 2\n#endif\n", "cannot read"},
                {"#if WIDTH\n", "unpaired"},
                {"#endif\n#endif\n", "unpaired"},
                {NEST(NEST(NEST(NEST("")))), "too deep"}};

START_TEST(a_mistake_in_a_template_is_an_error_in_the_source) {
  struct kernel_description kernel = {0};
  struct buffer source = {0};
  describe_constant(&kernel, "WIDTH", 4, "");
  resolve_conditionals(mistakes[_i].template, &kernel, &source);
  assert_contains(buffer_text(&source), "#error");
  assert_contains(buffer_text(&source), mistakes[_i].error);
  buffer_free(&source);
}
END_TEST

START_TEST(a_description_that_outgrows_its_arrays_is_an_error_in_the_source) {
  static char names[MOST_CONSTANTS + 1][NAME_BYTES];
  const int room[] = {MOST_CONSTANTS, MOST_TYPES, MOST_TABLES, MOST_TEMPLATES};
  struct kernel_description kernel = {.device = DEVICE_CUDA};
  for (int i = 0; i <= room[_i]; i++) {
    struct buffer source = {0};
    snprintf(names[i], sizeof names[i], "N%d", i);
    switch (_i) {
    case 0: describe_constant(&kernel, names[i], i, ""); break;
    case 1: describe_type(&kernel, names[i], "int"); break;
    case 2: describe_table(&kernel, names[i], ""); break;
    default: describe_template(&kernel, "cuda/geometry.h");
    }
    emit_code(&kernel, NULL, &source);
    ck_assert_int_eq(strstr(buffer_text(&source), "#error") != NULL, i == room[_i]);
    buffer_free(&source);
  }
}
END_TEST

/* Emits each candidate's source, and returns how many there were. */
static int emit_candidates(const struct problem *problem) {
  struct ranking ranking;
  const int count = rank_candidates(&ranking, problem) ? 0 : ranking.count;
  for (int i = 0; i < count; i++) {
    struct buffer source = {0};
    emit_source(problem, &ranking.candidates[i], &source);
    const char *error = strstr(buffer_text(&source), "#error");
    ck_assert_msg(!error, "%s: %.80s", ranking.candidates[i].strategy->name, error);
    buffer_free(&source);
  }
  ranking_free(&ranking);
  return count;
}

START_TEST(a_strategy_describes_every_constant_that_its_templates_test) {
  static const char *const matrices[] = {"laplace2d:30", "mesh:40:unknowns=2"};
  const struct strategy *strategy = strategies[_i];
  struct options options;
  int count = 0;
  if (!strategy->methods[OPERATION_SPMV].describe)
    return;
  assert_ok(options_read(&options, text("strategy=%s vectors=4 %s", strategy->name,
                                        strategy->device == DEVICE_CUDA ? "device=cuda target=sm_90"
                                                                        : "target=x86-64-v4")));
  for (int i = 0; i < COUNT_OF(matrices); i++) {
    spmv_matrix *A = matrix_generate(matrices[i]);
    struct problem problem;
    struct profile profile;
    assert_ok(pose_problem(&problem, A, &options));
    assert_ok(profile_problem(&profile, &problem));
    problem.profile = &profile;
    const struct problem blocks = problem_for(&problem, OPERATION_SPMM);
    count += emit_candidates(&problem) + emit_candidates(&blocks);
    profile_free(&profile);
    spmv_matrix_free(A);
  }
  ck_assert_int_gt(count, 0);
}
END_TEST

START_TEST(definitions_that_nothing_uses_are_dropped_with_their_comments) {
  struct buffer source = {0};
  keep_live_code(
      "#define USED 1\n#define IDLE 2\n\n/* ---- Idle ---- */\n\n/* It names used(). */\n"
      "static int idle(void) {\n  return IDLE;\n}\n\n/* ---- Live ---- */\n\n"
      "enum { FIRST, SECOND = USED };\ntypedef struct {\n  int a;\n} pair;\n"
      "typedef int other __attribute__((aligned(1)));\n\n/* It stays. */\n"
      "int kernel(pair p) { return p.other + SECOND; }\n",
      &source);
  ck_assert_str_eq(buffer_text(&source),
                   "#define USED 1\n\n/* ---- Live ---- */\n\nenum { FIRST, SECOND = USED };\n"
                   "typedef struct {\n  int a;\n} pair;\n\n/* It stays. */\n"
                   "int kernel(pair p) { return p.other + SECOND; }\n");
  buffer_free(&source);
}
END_TEST

/* The second kernel's `get` has the text of the first's, but another `box` and so another meaning.
 */
START_TEST(merged_kernels_share_a_definition_only_if_it_means_the_same) {
  static const char *const types[] = {"char", "int", "char"};
  struct merger merger = {0};
  start_afresh();
  for (int i = 0; i < COUNT_OF(types); i++)
    merge_kernel(&merger, text("static int twice(int n) { return 2 * n; }\n"
                               "struct box {\n  %s get;\n};\n"
                               "static int get(struct box *b) { return twice(sizeof b->get); }\n"
                               "int kernel%d(void) { return get(0); }\n",
                               types[i], i));
  buffer_print(&merger.source,
               "int main(void) { return 10 * kernel1() + kernel0() + kernel2(); }\n");
  save_text("merged.c", buffer_text(&merger.source));
  shell(84, "cc merged.c && ./a.out");
  ck_assert_str_eq(shell(0, "grep -o '^static int [a-z_0-9]*' merged.c"),
                   "static int twice\nstatic int get\nstatic int get_1\n");
  merger_free(&merger);
}
END_TEST

static const char *const requests[] = {"laplace2d:50",
                                       "stencil27:12 --type complex-float",
                                       "laplace3d:20:symmetric --coefficients symmetric",
                                       "rmat:9 --columns hot-first",
                                       "mesh:300:unknowns=3",
                                       "mesh:300 --strategy runs",
                                       "mesh:300 --unroll 8",
                                       "mesh:300 --vectors 12"};

/* Without the attribute that excuses them, the compiler warns of any function that is not used. */
START_TEST(nothing_is_left_that_the_recipe_has_decided) {
  start_afresh();
  shell(0,
        "spmv-jit emit gen:%s > k.c && cc -std=c11 -Wall -Wextra -Werror -DINLINE=static "
        "-fsyntax-only k.c",
        requests[_i]);
  ck_assert_str_eq(shell(1, "grep -E '^#(el)?if ' k.c | grep -v 'defined(__'"), "");
  if (_i == 0)
    ck_assert_int_le(strtol(shell(0, "wc -l < k.c"), NULL, 10), 400);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, conditionals_on_constants_are_resolved_and_the_rest_are_kept);
  tcase_add_loop_test(tests, a_mistake_in_a_template_is_an_error_in_the_source, 0,
                      COUNT_OF(mistakes));
  tcase_add_loop_test(tests, a_description_that_outgrows_its_arrays_is_an_error_in_the_source, 0,
                      4);
  tcase_add_loop_test(tests, a_strategy_describes_every_constant_that_its_templates_test, 0,
                      strategy_count);
  tcase_add_test(tests, definitions_that_nothing_uses_are_dropped_with_their_comments);
  tcase_add_test(tests, merged_kernels_share_a_definition_only_if_it_means_the_same);
  tcase_add_loop_test(tests, nothing_is_left_that_the_recipe_has_decided, 0, COUNT_OF(requests));
  return NULL;
}
