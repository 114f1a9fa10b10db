/* A kernel is right wherever the linker puts its code and its constants, with every Clang and every
 * LLVM that is installed. */
#include "jit/compiler.h"
#include "tests/support/products.h"

#include <sys/mman.h>
#include <unistd.h>

/* Leaves no gap of more than a page above a reserved stretch of 8 GiB, and many single pages. A
 * kernel's constants fit in one of those, and its code must go below the stretch. */
static void scatter_free_pages(void) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), stretch = (size_t)8 << 30;
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  char *bottom = mmap(NULL, stretch, PROT_NONE, flags, -1, 0);
  ck_assert(bottom != MAP_FAILED);
  while ((char *)mmap(NULL, 2 * page, PROT_NONE, flags, -1, 0) > bottom)
    continue;
  for (size_t i = 1; i < 64; i++)
    munmap(bottom + stretch - 2 * i * page, page);
}

START_TEST(code_and_constants_may_lie_far_apart) {
  spmv_plan *first = checked_plan("gen:mesh:900", "jit=required cache=off strategy=duff-csr");
  scatter_free_pages();
  spmv_plan_free(checked_plan("gen:stencil27:12", "jit=required cache=off"));
  spmv_plan_free(first);
}
END_TEST

/* The newest linker that is installed is the one used, so each is given a copy of this program. */
START_TEST(every_clang_works_with_every_linker) {
  start_afresh();
  shell(0, "set -e; bin=$(dirname \"$(command -v spmv-jit)\"); plugins=" SPMV_JIT_LIBDIR
           "/spmv-jit; mkdir bin; cp \"$bin/test-loading\" bin; "
           "for linker in \"$bin\"/../$plugins/orc-*.so; do "
           "rm -rf $plugins; mkdir -p $plugins; cp \"$linker\" $plugins; "
           "for clang in $(realpath " SPMV_JIT_TESTED_CLANGS " | sort -u); do "
           "echo $clang $linker; SPMV_JIT_TEST_COPY=1 SPMV_JIT_CLANG=$clang bin/test-loading; "
           "done; done");
}
END_TEST

START_TEST(without_a_linker_the_reason_says_what_to_install) {
  start_afresh();
  assert_contains(shell(0, "mkdir bin && cp \"$(command -v spmv-jit)\" bin && "
                           "bin/spmv-jit run gen:laplace2d:40 --strategy duff-csr"),
                  "LLVM's linker is missing");
}
END_TEST

/* This compiler undoes the flags that make code right at any distance from its constants. */
START_TEST(an_object_with_short_offsets_is_refused) {
  static const char *const targets[] = {"x86-64-v3", "aarch64"};
  struct compiler real;
  start_afresh();
  assert_ok(find_clang(&real));
  const char *warm = text("spmv-jit cache warm gen:stencil27:12 --target %s", targets[_i]);
  shell(0, "%s", warm);
  save_text("clang", text("#!/bin/sh\nexec '%s' \"$@\" -mcmodel=small -fPIC\n", real.name));
  assert_contains(shell(1, "chmod +x clang; SPMV_JIT_CLANG=./clang %s", warm),
                  "would be wrong at some addresses");
}
END_TEST

const char *add_tests(TCase *tests) {
  if (getenv("SPMV_JIT_TEST_COPY")) {
    tcase_add_test(tests, code_and_constants_may_lie_far_apart);
    return NULL;
  }
  tcase_add_test(tests, every_clang_works_with_every_linker);
  tcase_add_test(tests, without_a_linker_the_reason_says_what_to_install);
  tcase_add_loop_test(tests, an_object_with_short_offsets_is_refused, 0, 2);
  return NULL;
}
