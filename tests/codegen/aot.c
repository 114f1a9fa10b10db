/* Ahead-of-time output, built by other compilers and for other CPUs. This is also how source for
 * AArch64 and AVX-512 is run on a machine that has neither. With SPMV_JIT_TEST_THOROUGH set, each
 * strategy meets every type and awkward matrix there, which takes much longer. */
#include "files/generate.h"
#include "files/market.h"
#include "jit/compiler.h"
#include "tests/support/combinations.h"

#define STRICT " -std=c11 -O2 -Wall -Wextra -Werror "
#define DOUBLES SPMV_JIT_SOURCE "/tests/cuda/doubles"

struct way {
  const char *needs, *options, *build, *run;
};

static const struct way cpu_ways[] = {
    {"true", "", "gcc" STRICT "-fopenmp k.c $DRIVER", ""},
    {"true", "--target host", "$CLANG" STRICT "k.c $DRIVER", ""},
    {"true", "--target host", "gcc" STRICT "k.c $DRIVER", ""},
    {"command -v qemu-aarch64 aarch64-linux-gnu-gcc", "",
     "aarch64-linux-gnu-gcc" STRICT "-static k.c $DRIVER", "qemu-aarch64"},
    {"command -v qemu-aarch64 aarch64-linux-gnu-gcc", "--target aarch64",
     "$CLANG --target=aarch64-linux-gnu" STRICT
     "-c k.c && aarch64-linux-gnu-gcc -static k.o $DRIVER",
     "qemu-aarch64"},
    /* Clang turns AVX-512's masks and expanding loads into portable IR, which AVX2 can then run. */
    {"grep -q avx2 /proc/cpuinfo", "--target x86-64-v4 --simd avx512",
     "gcc" STRICT "-c k.c && $CLANG" STRICT
     "-Xclang -disable-llvm-passes -S -emit-llvm k.c -o - | sed -E "
     "'s/\"target-(cpu|features)\"=\"[^\"]*\"//g' > k.ll && "
     "$CLANG -O1 -march=x86-64-v3 -c k.ll && gcc k.o $DRIVER",
     ""}};
enum { LOWERED_AVX512 = 5 };

static const struct way gpu_way = {
    "true", "--device cuda",
    "g++ -std=c++17 -O1 -w -I\"$SPMV_JIT_TEST_CUDA/include\" -include '" DOUBLES
    "/threads.h' -include '" DOUBLES "/runtime.cuh' -include '" DOUBLES
    "/language.cuh' -x c++ -c k.cu && "
    "g++ -w k.o $DRIVER -L\"$LD_LIBRARY_PATH\" -lcuda",
    ""};

enum { TRIALS = 3 };
static const double alphas[TRIALS][2] = {{1}, {-1.5, 0.5}, {0}},
                    betas[TRIALS][2] = {{0}, {0.75, 2}, {-1}};

static void write_trial(FILE *file, const spmv_matrix *A, int trial, const struct claim *claim,
                        bool changing) {
  char scalars[32];
  for (int c = 0; c < components(A->flags); c++) {
    set_real(scalars, A->flags, c, alphas[trial][c]);
    set_real(scalars, A->flags, components(A->flags) + c, betas[trial][c]);
  }
  fwrite(scalars, value_size(A->flags), 2, file);
  fwrite(claim->x, value_size(A->flags), (size_t)A->cols, file);
  fwrite(claim->y_before, value_size(A->flags), (size_t)A->rows, file);
  fwrite(A->values, value_size(A->flags), changing ? (size_t)A->entries : 0, file);
}

/* Leaves the program's result in the claim's y. */
static void run_trial(const spmv_matrix *A, const struct way *way, int trial,
                      const struct claim *claim, bool changing) {
  FILE *file = fopen("input", "we");
  ck_assert_ptr_nonnull(file);
  write_trial(file, A, trial, claim, changing);
  fclose(file);
  shell(0, "%s ./a.out < input > output", way->run);
  ck_assert((file = fopen("output", "re")) &&
            fread((void *)claim->y, value_size(A->flags), (size_t)A->rows, file) ==
                (size_t)A->rows &&
            fclose(file) == 0);
}

static void run_trials(const spmv_matrix *A, const struct way *way, bool changing,
                       const char *context) {
  uint64_t random = 1;
  struct guarded x = guarded_vector(A->cols, A->flags, true, &random),
                 before = guarded_vector(A->rows, A->flags, true, &random),
                 y = guarded_vector(A->rows, A->flags, true, &random);
  const bool complex = A->flags & SPMV_COMPLEX;
  for (int t = 0; t < TRIALS; t++) {
    const struct claim claim = {{alphas[t][0], complex * alphas[t][1]},
                                {betas[t][0], complex * betas[t][1]},
                                x.data,
                                before.data,
                                y.data,
                                1,
                                1};
    for (int64_t j = 0; t == 1 && j < A->cols; j += 97)
      set_real(x.data, A->flags, j * components(A->flags), j % 2 ? NAN : INFINITY);
    run_trial(A, way, t, &claim, changing);
    ck_assert_msg(worst_error(A, &claim, &(int64_t){0}) <= 1, "trial %d of %s", t, context);
  }
  guarded_free(&x);
  guarded_free(&before);
  guarded_free(&y);
}

static void build_driver(const struct way *way, unsigned type, bool changing) {
  shell(0,
        "DRIVER='-I. -DDRIVER_REAL=%s -DDRIVER_PARTS=%d -DCHANGING=%d driver.c'; cp "
        "'" SPMV_JIT_SOURCE "/tests/support/aot_driver.h' driver.c; %s",
        type & SPMV_FLOAT ? "float" : "double", components(type), changing, way->build);
}

/* False if the strategy declines. */
static bool check_output(struct test_matrix sample, enum filling filling, unsigned type,
                         const struct way *way, const char *options) {
  const bool changing = strstr(options, "changing");
  char context[512];
  snprintf(context, sizeof context, "%s --type %s %s", way->options, type_name(type), options);
  test_matrix_fill(&sample, filling);
  spmv_matrix *made = test_matrix_build(&sample, FORMAT_CSR, type & SPMV_COMPLEX);
  assert_ok(market_write_matrix("a.mtx", made));
  spmv_matrix *sorted = spmv_matrix_read("a.mtx"), *A = matrix_with_type(sorted, type);
  bool accepted = !strstr(shell(0,
                                "spmv-jit aot a.mtx --name k --output . %s > report 2> error || "
                                "grep 'cannot be honoured' error",
                                context),
                          "honoured");
  for (int64_t i = 0; changing && i < A->entries * components(type); i++)
    set_real((void *)A->values, type, i, (double)(i % 19) - 7);
  if (accepted) {
    build_driver(way, type, changing);
    run_trials(A, way, changing, context);
  }
  spmv_matrix_free(made);
  spmv_matrix_free(sorted);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
  return accepted;
}

static const struct way *way_if_possible(int index) {
  const struct way *way = testing_gpu() ? &gpu_way : &cpu_ways[index];
  if (*shell(0, "%s > /dev/null || echo no", way->needs) == '\0')
    return way;
  printf("This is skipped, since \"%s\" fails: %s\n", way->needs, way->build);
  return NULL;
}

START_TEST(every_strategy_builds_cleanly_and_is_right) {
  const int ways = testing_gpu() ? 2 : COUNT_OF(cpu_ways), strategy = _i / ways,
            turn = strategy + _i % ways;
  const struct way *way = way_if_possible(_i % ways);
  char options[64];
  snprintf(options, sizeof options, "--strategy %s%s", nth_strategy(strategy)->name,
           turn % 3 == 2 ? " --values changing" : "");
  if (!way)
    return;
  ck_assert(check_output(stencil_matrix(1), (enum filling)(_i * 5 % FILLINGS), (unsigned)turn % 4,
                         way, options));
  *strchrnul(options + strlen("--strategy "), ' ') = '\0';
  for (int index = 0;
       getenv("SPMV_JIT_TEST_THOROUGH") && _i % ways > 3 && index < awkward_count + FILLINGS;
       index++)
    check_output(index < awkward_count ? awkward_matrix(index)
                                       : random_matrix((uint64_t)index, 3000),
                 (enum filling)(index % FILLINGS), (unsigned)(index + turn) % 4, way, options);
}
END_TEST

static const struct {
  const char *options;
  unsigned type;
  enum filling filling;
} wide_recipes[] = {{"runs --padding skipped --encoding plain --fill 1", 0, SOME_NOT_FINITE},
                    {"runs --padding skipped --encoding float", 0, EXACT_FLOATS},
                    {"runs --padding skipped --encoding plain", SPMV_FLOAT, ANY_VALUES},
                    {"runs --encoding table", 0, THREE_VALUES},
                    {"runs --encoding constant", 0, ONE_VALUE},
                    {"sliced --pairs on --streams 4", 0, ANY_VALUES},
                    {"stencil --coefficients constant", 0, ONE_FOR_EACH_DIAGONAL},
                    {"stencil --coefficients symmetric", 0, NEARLY_SYMMETRIC},
                    {"bsr --block 6x6", 0, ANY_VALUES}};

START_TEST(the_parameters_of_avx512_are_right) {
  const struct way *way = way_if_possible(LOWERED_AVX512);
  if (way)
    ck_assert(check_output(stencil_matrix(1), wide_recipes[_i].filling, wide_recipes[_i].type, way,
                           text("--strategy %s", wide_recipes[_i].options)));
}
END_TEST

/* The templates spell these differently for each compiler. */
START_TEST(shuffles_pairs_and_tables_are_right_with_each_compiler) {
  const struct way *way = way_if_possible(_i);
  if (!way)
    return;
  for (unsigned type = 0; type <= TYPE_FLAGS; type++)
    ck_assert(check_output(box_matrix(type), NEARLY_ONE_FOR_EACH_DIAGONAL, type, way,
                           "--strategy stencil --coefficients constant"));
  ck_assert(check_output(box_matrix(1), SMALL_INTEGERS, 0, way,
                         "--strategy sliced --pairs on --encoding byte"));
  for (unsigned type = 0; type <= SPMV_FLOAT; type++)
    ck_assert(
        check_output(box_matrix(1), THREE_VALUES, type, way, "--strategy runs --encoding table"));
}
END_TEST

START_TEST(clang_does_not_choose_the_gather_instruction_unasked) {
  shell(0,
        "spmv-jit aot gen:rmat:10 --strategy sliced --target x86-64-v4 --simd avx512 --name k "
        "--output . && "
        "$CLANG --target=x86_64-linux-gnu -O2 -S k.c && grep -q zmm k.s && ! grep -q vgather k.s");
}
END_TEST

START_TEST(two_outputs_link_into_one_program_and_need_nothing) {
  save_text(
      "main.cpp",
      "#include \"BLOCK.h\"\n#include \"b.h\"\ndouble x[999], y[999];\nint main() { x[0] = 1; "
      "BLOCK_apply(1, x, 0, y); b_apply(1, y, 0, x); return !(x[0] != 0 && B_ROWS == 900); }\n");
  shell(0, "spmv-jit aot gen:mesh:300:unknowns=3 --strategy bsr --name BLOCK --output out/new && "
           "spmv-jit aot gen:laplace2d:30 --name b --output out/new");
  ck_assert_str_eq(
      shell(0, "gcc -O2 -c out/new/*.c && g++ -Iout/new main.cpp *.o && ./a.out && nm -g -j *.o | "
               "grep -v -e ^mem -e ^__stack -e ^_GLOBAL -e : -e ^$ | sort"),
      "BLOCK_apply\nb_apply\n");
}
END_TEST

START_TEST(bad_names_and_huge_matrices_leave_no_files) {
  assert_contains(shell(2, "spmv-jit aot gen:rmat:3 --name 'a*/b' --output out"),
                  "is not a C identifier");
  shell(2, "spmv-jit aot gen:rmat:3 --name 3d --output out");
  assert_contains(shell(2, "spmv-jit aot gen:rmat:3 --name spmv --output out"), "would clash");
  assert_contains(shell(2, "spmv-jit aot gen:rmat:3 --name __builtin --output out"), "underscores");
  shell(2, "spmv-jit aot gen:rmat:3 --output out");
  assert_contains(shell(1, "spmv-jit aot gen:stencil27:60 --name a --output out"), "cache warm");
  shell(1, "mkdir -p full/a.h && spmv-jit aot gen:rmat:3 --name a --output full");
  ck_assert_str_eq(shell(0, "find . -type f -o -name out"), "");
  save_text("evil *.mtx",
            "%%MatrixMarket matrix coordinate real general\n% */ evil\n1 1 1\n1 1 2\n");
  shell(0, "spmv-jit aot evil* --name a --output out && ! grep evil out/*");
}
END_TEST

START_TEST(nvcc_builds_and_links_two_outputs) {
  save_text("main.c", "#include \"a.h\"\n#include \"b.h\"\nint main(void) { return a_apply(0, 0, "
                      "0, 0) + b_apply_values_device(0, 0, 0, 0, 0, 0); }\n");
  shell(0, "spmv-jit aot gen:laplace2d:40 --device cuda --name a --output . && spmv-jit aot "
           "gen:rmat:9 --device cuda --values changing --type float --name b --output . && "
           "\"$SPMV_JIT_TEST_CUDA/bin/nvcc\" -Werror all-warnings a.cu b.cu main.c");
}
END_TEST

START_TEST(reproducible_output_has_no_fused_multiply_add_under_plain_nvcc) {
  for (int reproducible = 0; reproducible < 2; reproducible++)
    shell(reproducible,
          "spmv-jit aot gen:mesh:99 --device cuda --strategy sliced --type %s --reproducible %s "
          "--name a --output . && "
          "\"$SPMV_JIT_TEST_CUDA/bin/nvcc\" -ptx a.cu || exit 2; grep -qE 'fma\\.|mul\\.f(32|64)' "
          "a.ptx",
          _i ? "complex-float" : "double", reproducible ? "yes" : "no");
}
END_TEST

START_TEST(an_upload_that_failed_is_tried_again) {
  save_text("main.c",
            "#include \"k.h\"\n#include <stdlib.h>\nint main(void) {\n"
            "  static double x[81] = {1}, y[81];\n  setenv(\"DOUBLE_MEMORY\", \"1400\", 1);\n"
            "  int refused = k_apply(1, x, 0, y);\n  unsetenv(\"DOUBLE_MEMORY\");\n"
            "  return !refused || k_apply(1, x, 0, y) || y[0] != 4;\n}\n");
  shell(0,
        "spmv-jit aot gen:laplace2d:9 --device cuda --name k --output . && DRIVER=main.c && %s && "
        "./a.out",
        gpu_way.build);
}
END_TEST

/* Each strategy is built in one of the ways that need no cross compiler. */
static bool is_everyday_build(int index) {
  static const int ways[] = {0, 1, 2, LOWERED_AVX512};
  return index % COUNT_OF(cpu_ways) == ways[index / COUNT_OF(cpu_ways) % COUNT_OF(ways)];
}

/* The reference is the library's plain loop, which tests/runtime/inverses.c checks. */
START_TEST(inverses_build_cleanly_and_are_right) {
  static const char *const cases[][2] = {{"mesh:150:unknowns=3", "lower"},
                                         {"laplace2d:95:variable", "upper"},
                                         {"mesh:300", "ilu0"},
                                         {"laplace2d:12", "jacobi"},
                                         {"laplace3d:9", "lower"},
                                         {"mesh:90:unknowns=2:symmetric", "ic0"},
                                         {"laplace2d:20", "sgs"}};
  const struct way *way = way_if_possible(_i % 5);
  const char *spec = cases[_i % 7][0], *inverse = cases[_i % 7][1];
  const unsigned type = (unsigned)_i / 2 % 4;
  if (!way)
    return;
  spmv_matrix *made = matrix_generate(spec), *A = matrix_with_type(made, type);
  spmv_plan *plan = spmv_jit_compile_with(A, text("inverse=%s jit=off", inverse));
  shell(0, "spmv-jit aot gen:%s --name k --output . --inverse %s --type %s %s", spec, inverse,
        type_name(type), way->options);
  build_driver(way, type, false);
  for (int t = 0; t < TRIALS; t++) {
    uint64_t random = 1;
    struct guarded x = guarded_vector(A->rows, type, true, &random),
                   wanted = guarded_vector(A->rows, type, true, &random),
                   y = guarded_vector(A->rows, type, true, &random);
    run_trial(A, way, t, &(struct claim){.x = x.data, wanted.data, y.data}, false);
    assert_ok(apply_as(plan, type, alphas[t], x.data, betas[t], wanted.data));
    for (int64_t i = 0; i < A->rows * components(type); i++)
      if (!(fabs(real_at(y.data, type, i) - real_at(wanted.data, type, i)) <
            (type & SPMV_FLOAT ? 1e-4 : 1e-12)))
        ck_abort_msg("trial %d of %s is wrong in element %lld", t, inverse, (long long)i);
    guarded_free(&x);
    guarded_free(&wanted);
    guarded_free(&y);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(made);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  struct compiler clang;
  if (find_clang(&clang))
    return "there is no Clang";
  setenv("CLANG", clang.name, 1);
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_checked_fixture(slow_tests(), start_afresh, NULL);
  const int ways = testing_gpu() ? 2 : COUNT_OF(cpu_ways);
  for (int i = 0; i < count_strategies() * ways; i++)
    tcase_add_loop_test(is_everyday_build(i) ? tests : slow_tests(),
                        every_strategy_builds_cleanly_and_is_right, i, i + 1);
  if (testing_gpu()) {
    tcase_add_loop_test(tests, reproducible_output_has_no_fused_multiply_add_under_plain_nvcc, 0,
                        2);
    tcase_add_test(tests, an_upload_that_failed_is_tried_again);
    tcase_add_test(tests, nvcc_builds_and_links_two_outputs);
    return NULL;
  }
  tcase_add_loop_test(tests, the_parameters_of_avx512_are_right, 0, COUNT_OF(wide_recipes));
  tcase_add_loop_test(slow_tests(), shuffles_pairs_and_tables_are_right_with_each_compiler, 0,
                      COUNT_OF(cpu_ways));
  add_loop_sampling_every(tests, 6, inverses_build_cleanly_and_are_right, 14);
  tcase_add_test(tests, clang_does_not_choose_the_gather_instruction_unasked);
  tcase_add_test(tests, two_outputs_link_into_one_program_and_need_nothing);
  tcase_add_test(tests, bad_names_and_huge_matrices_leave_no_files);
  return NULL;
}
