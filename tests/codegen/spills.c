/* The hot loops keep their sums in registers, under every Clang on this machine. A sum on the stack
 * gives the right answer, but waits for a store and a load at each term. The code is for AVX2,
 * which has the fewest registers of the instruction sets that matter most. */
#include "codegen/emit.h"
#include "codegen/formats/slices/block.h"
#include "codegen/option_words.h"
#include "files/generate.h"
#include "jit/compiler.h"
#include "matrix/convert.h"
#include "runtime/plan/analysis.h"
#include "tests/support/harness.h"

/* Clang's assembly names each block's innermost loop, in the comments after its label. This prints
 * how many of the loops with no loop inside have a multiply-add, and then each place on the stack
 * that one of those both writes from a vector register and reads again. */
static const char find_spills[] =
    "/^(\\.LBB[0-9_]+:|# %bb)/ { label = substr($1, 3, length($1) - 3); loop = \"\" }\n"
    "/in Loop: Header=/ { loop = $0; sub(/.*Header=/, \"\", loop); sub(/ .*/, \"\", loop) }\n"
    "/Inner Loop Header/ { loop = label; inner[loop] = 1 }\n"
    "$1 ~ /^vfn?madd/ { sums[loop] = 1 }\n"
    "$1 ~ /^v/ && match($0, /-?[0-9]*\\(%rsp[^)]*\\)/) {\n"
    "  place = loop \" \" substr($0, RSTART, RLENGTH)\n"
    "  if (substr($0, RSTART + RLENGTH, 1) == \",\") read[place] = 1; else written[place] = loop\n"
    "}\n"
    "END {\n"
    "  for (loop in inner) hot += loop in sums\n"
    "  print hot + 0\n"
    "  for (place in written)\n"
    "    if (place in read && written[place] in inner && written[place] in sums) print place\n"
    "}\n";

/* Returns the spills in the source, as lines that last until the next shell command. */
static const char *spills_in(const char *source, const char *clang, const char *more_flags) {
  struct buffer flags = {0};
  char *rest = NULL;
  clang_flags(SIMD_AVX2, &flags);
  save_text("kernel.c", source);
  save_text("spills.awk", find_spills);
  const char *report =
      shell(0, "%s %s %s -fomit-frame-pointer -w -S kernel.c && awk -f spills.awk kernel.s", clang,
            buffer_text(&flags), more_flags);
  ck_assert_msg(strtol(report, &rest, 10) > 0, "%s made no loop of multiply-adds", clang);
  buffer_free(&flags);
  return rest + 1;
}

/* Returns the nth Clang that was here when the tests were built, or NULL. The one without a version
 * in its name is a link to another, if there is another. */
static const char *nth_clang(int n) {
  const char *list = SPMV_JIT_TESTED_CLANGS, *unversioned = "/usr/bin/clang ";
  n += strncmp(list, unversioned, strlen(unversioned)) == 0;
  for (; n > 0 && *list; list++)
    n -= *list == ' ';
  return *list ? text("%.*s", (int)strcspn(list, " "), list) : NULL;
}

START_TEST(sums_that_do_not_fit_in_the_registers_are_noticed) {
  static const char source[] =
      "typedef double packet __attribute__((vector_size(32)));\n"
      "void kernel(const packet *x, packet *y, long n) {\n"
      "#pragma clang fp contract(on)\n  packet sum[20] = {0};\n"
      "  for (long k = 0; k < n; k++)\n#pragma unroll\n"
      "    for (int s = 0; s < 20; s++)\n      sum[s] += x[k] * x[k + s];\n#pragma unroll\n"
      "  for (int s = 0; s < 20; s++)\n    y[s] = sum[s];\n}\n";
  start_afresh();
  for (int c = 0; nth_clang(c); c++)
    ck_assert_str_ne(spills_in(source, nth_clang(c), ""), "");
}
END_TEST

/* A prebuilt kernel for blocks has a loop for every width that its lanes serve. */
static const struct {
  const char *matrix, *options;
  unsigned type;
  bool borrows; /* A block of three is multiplied by the layout that the options give. */
} kernels[] = {
    {"mesh:100", "strategy=csr vectors=3"},
    {"mesh:100", "strategy=csr vectors=12", SPMV_FLOAT},
    {"mesh:100", "strategy=csr vectors=45"},
    {"mesh:100:unknowns=3", "strategy=bsr block=3 vectors=16"},
    {"laplace2d:40:variable", "strategy=stencil coefficients=stored vectors=24", SPMV_FLOAT},
    {"laplace2d:40", "strategy=stencil coefficients=constant vectors=8"},
    {"stencil27:20", "strategy=stencil coefficients=constant"},
    {"laplace3d:20:symmetric", "strategy=stencil coefficients=symmetric", SPMV_FLOAT},
    {"mesh:40000", "strategy=sliced columns=natural", .borrows = true},
    {"mesh:100", "strategy=runs encoding=plain pairs=on"},
    {"mesh:100:unknowns=3", "strategy=bsr block=3 encoding=plain"}};

START_TEST(no_sum_is_kept_on_the_stack) {
  spmv_matrix *given = matrix_generate(kernels[_i].matrix),
              *A = matrix_with_type(given, kernels[_i].type);
  struct options options;
  struct problem problem;
  struct profile profile;
  struct candidate choice;
  start_afresh();
  assert_ok(options_read(&options, text("target=x86-64-v3 %s", kernels[_i].options)));
  assert_ok(pose_problem(&problem, A, &options));
  assert_ok(profile_problem(&profile, &problem));
  problem.profile = &profile;
  if (options.vectors > 1)
    problem = problem_for(&problem, OPERATION_SPMM);
  assert_ok(best_candidate(&problem, &choice));
  if (kernels[_i].borrows) {
    const struct candidate for_one = choice;
    problem = problem_for(&problem, OPERATION_SPMM);
    problem.vectors = 3;
    ck_assert(borrow_slices(&choice, &problem, &for_one, &(struct host_layout){.view.streams = 1}));
  }
  for (int prebuilt = 0; prebuilt < 2; prebuilt++) {
    struct kernel_description kernel;
    struct buffer source = {0};
    describe_kernel(&kernel, &problem, &choice, prebuilt ? FOR_PREBUILDING : FOR_JIT);
    emit_code(&kernel, NULL, &source);
    for (int c = 0; nth_clang(c); c++) {
      const char *spills = spills_in(buffer_text(&source), nth_clang(c), "");
      ck_assert_msg(!*spills, "%s spills in the %s kernel for \"%s\":\n%.200s", nth_clang(c),
                    prebuilt ? "prebuilt" : "compiled", kernels[_i].options, spills);
    }
    buffer_free(&source);
  }
  profile_free(&profile);
  spmv_matrix_free(A);
  spmv_matrix_free(given);
}
END_TEST

/* These are compiled with the library, and with flags of their own. */
START_TEST(the_kernels_for_tiles_keep_their_sums_in_registers) {
  start_afresh();
  for (int c = 0; nth_clang(c); c++)
    ck_assert_str_eq(
        spills_in("#include \"runtime/tiles/kernels_of_type.h\"\n", nth_clang(c),
                  text("-O2 -ffp-contract=fast -fhosted -DFLAGS=%d -DNAME=kernels "
                       "-I%s -I%s/include",
                       c % 2 ? SPMV_COMPLEX : SPMV_FLOAT, SPMV_JIT_SOURCE, SPMV_JIT_SOURCE)),
        "");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, sums_that_do_not_fit_in_the_registers_are_noticed);
  tcase_add_loop_test(tests, no_sum_is_kept_on_the_stack, 0, COUNT_OF(kernels));
  tcase_add_test(tests, the_kernels_for_tiles_keep_their_sums_in_registers);
  return nth_clang(0) ? NULL : "there is no Clang in /usr/bin";
}
