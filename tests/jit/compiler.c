/* Whatever the compiler does, the answer is right and the plan says why. */
#include "jit/compiler.h"
#include "files/generate.h"
#include "tests/support/products.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

static const char matrix[] = "gen:laplace2d:120";

static void use_script(const char *body) {
  save_text("my clang", text("#!/bin/sh\n%s\n", body));
  shell(0, "chmod +x 'my clang'");
  setenv("SPMV_JIT_CLANG", "./my clang", 1);
}

static const char *const faults[][2] = {
    {NULL, "which is not a program"},
    {"kill -SEGV $$", "crashed: Segmentation fault"},
    {"echo 'no licence' >&2; exit 3", "failed with status 3: no licence"},
    {"sleep 100", "did not finish in 1 seconds"},
    {"yes", "wrote more than"},
    {"echo nonsense", "is not a whole object"},
    {"\"$REAL\" \"$@\" | head -c 900", "is not a whole object"},
    {"echo 'void absent(void); void KERNEL_NAME(void) { absent(); }' | \"$REAL\" \"$@\"",
     "absent"}};

/* No prebuilt kernel serves these options, so the plan waits for the compiler. */
static const char compiles[] = "reproducible=yes strategy=sliced";

START_TEST(a_faulty_compiler_leads_to_the_built_in_kernel) {
  struct compiler real;
  start_afresh();
  assert_ok(find_clang(&real));
  setenv("REAL", real.name, 1);
  setenv("SPMV_JIT_CLANG", "/no/such/clang", 1);
  if (faults[_i][0])
    use_script(faults[_i][0]);
  if (strstr(faults[_i][1], "finish"))
    setenv("SPMV_JIT_COMPILE_SECONDS", "1", 1);
  spmv_plan *plan = checked_plan(matrix, compiles);
  ck_assert_str_eq(spmv_plan_info(plan, "origin"), "built-in");
  assert_contains(spmv_plan_info(plan, "reason"), faults[_i][1]);
  spmv_plan_free(plan);
  spmv_matrix *A = matrix_load(matrix);
  assert_refused(!spmv_jit_compile_with(A, "jit=required"), SPMV_ERROR_COMPILER, faults[_i][1]);
  spmv_matrix_free(A);
  ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}
END_TEST

static void expect_origin(const char *options, const char *origin) {
  spmv_plan *plan = checked_plan(matrix, options);
  ck_assert_msg(strcmp(spmv_plan_info(plan, "origin"), origin) == 0, "%s: %s",
                spmv_plan_info(plan, "origin"), spmv_plan_info(plan, "reason"));
  spmv_plan_free(plan);
}

START_TEST(a_second_plan_starts_no_compiler_until_the_compiler_changes) {
  struct compiler real;
  start_afresh();
  assert_ok(find_clang(&real));
  use_script(text("echo run >> runs; exec '%s' \"$@\"", real.name));
  expect_origin(compiles, "compiled");
  expect_origin(compiles, "cache");
  ck_assert_str_eq(shell(0, "cat runs"), "run\n");
  unsetenv("SPMV_JIT_CLANG");
  expect_origin(compiles, "compiled");
  setenv("PATH", "/no/programs", 1);
  expect_origin(compiles, "cache");
}
END_TEST

START_TEST(the_newest_clang_is_preferred) {
  struct compiler found;
  start_afresh();
  const char *folder = text("%s", shell(0, "mkdir a b && touch a/clang a/clang-15 b/clang-21 && "
                                           "chmod +x a/* b/* && printf %%s \"$PWD\""));
  setenv("PATH", text("%s/a:%s/b", folder, folder), 1);
  unsetenv("SPMV_JIT_CLANG");
  assert_ok(find_clang(&found));
  assert_contains(found.name, "b/clang-21");
}
END_TEST

START_TEST(a_compiler_that_hangs_is_waited_for_once) {
  start_afresh();
  use_script("echo run >> runs; sleep 100");
  setenv("SPMV_JIT_COMPILE_SECONDS", "1", 1);
  spmv_matrix *A = matrix_load(matrix);
  for (int i = 0; i < 2; i++)
    assert_refused(!spmv_jit_compile_with(A, i ? "jit=required strategy=csr" : "jit=required"),
                   SPMV_ERROR_COMPILER, "did not finish in 1 seconds");
  ck_assert_str_eq(shell(0, "cat runs"), "run\n");
  spmv_matrix_free(A);
}
END_TEST

/* The compiler's own child holds a pipe open, so reading that ends only when both are gone. */
START_TEST(a_compiler_does_not_outlive_a_killed_host) {
  start_afresh();
  use_script(
      "cat > /dev/null; sleep 60 > alive"); /* It is tied to the host before it gets input. */
  shell(0,
        "mkfifo alive; spmv-jit run %s --jit required >/dev/null 2>&1 & exec 3< alive; "
        "kill -9 $!; timeout 10 cat <&3",
        matrix);
}
END_TEST

START_TEST(an_object_that_does_not_link_is_never_cached) {
  struct compiler real;
  start_afresh();
  assert_ok(find_clang(&real));
  setenv("REAL", real.name, 1);
  use_script(faults[COUNT_OF(faults) - 1][0]);
  assert_contains(shell(1, "spmv-jit run %s --jit required", matrix), "absent");
  assert_contains(shell(1, "spmv-jit cache warm %s --target aarch64", matrix), "absent");
  ck_assert_str_eq(shell(0, "find . -name '*.kernel'"), "");
}
END_TEST

START_TEST(a_plan_that_uses_no_cache_does_not_say_that_it_did) {
  start_afresh();
  spmv_plan *first = checked_plan(matrix, "jit=required cache=off");
  expect_origin("jit=required cache=off", "compiled");
  expect_origin("jit=required", "compiled");
  expect_origin("jit=required", "cache");
  shell(0, "ls cache/*.kernel");
  spmv_plan_free(first);
}
END_TEST

START_TEST(a_host_may_ignore_its_children) {
  start_afresh();
  signal(SIGCHLD, SIG_IGN);
  expect_origin(compiles, "compiled");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_faulty_compiler_leads_to_the_built_in_kernel, 0, COUNT_OF(faults));
  tcase_add_test(tests, a_second_plan_starts_no_compiler_until_the_compiler_changes);
  tcase_add_test(tests, the_newest_clang_is_preferred);
  tcase_add_test(tests, a_compiler_that_hangs_is_waited_for_once);
  tcase_add_test(tests, a_compiler_does_not_outlive_a_killed_host);
  tcase_add_test(tests, an_object_that_does_not_link_is_never_cached);
  tcase_add_test(tests, a_plan_that_uses_no_cache_does_not_say_that_it_did);
  tcase_add_test(tests, a_host_may_ignore_its_children);
  return NULL;
}
