/* Emitted source holds only live code, and compiles by itself. */
#include "codegen/conditionals.h"
#include "codegen/live_code.h"
#include "tests/support/harness.h"

START_TEST(conditionals_on_constants_are_resolved_and_the_rest_are_kept) {
  struct kernel_description kernel = {0};
  struct buffer source = {0};
  describe_constant(&kernel, "WIDTH", 4, "");
  describe_constant(&kernel, "FLOAT", 1, "");
  resolve_conditionals("#pragma once\n#if WIDTH == 2 || ABSENT\na\n#elif WIDTH >= 4 && !FLOAT\nb\n"
                       "#elif WIDTH > 2 && FLOAT\n#ifdef __clang__\nc\n#else\n#if WIDTH <= 3\nd\n"
                       "#else\ne\n#endif\n#endif\n#else\n#ifdef __clang__\nf\n#endif\n#endif\ng\n",
                       &kernel, &source);
  ck_assert_str_eq(buffer_text(&source), "#ifdef __clang__\nc\n#else\ne\n#endif\ng\n");
  buffer_free(&source);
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
  tcase_add_test(tests, definitions_that_nothing_uses_are_dropped_with_their_comments);
  tcase_add_loop_test(tests, nothing_is_left_that_the_recipe_has_decided, 0, COUNT_OF(requests));
  return NULL;
}
