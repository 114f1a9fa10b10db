/* The real NVRTC, which needs no GPU: it accepts every recipe, and ptxas spills nothing.
 * machine_code.sh runs this, and looks at the cubins that it leaves in SPMV_JIT_TEST_CUBINS. */
#include "codegen/formats/gpu/gpu.h"
#include "codegen/option_words.h"
#include "files/generate.h"
#include "runtime/backends/workspace.h"
#include "runtime/plan/analysis.h"
#include "tests/support/products.h"

static const char *const targets[] = {"sm_75", "sm_80", "sm_90"};

/* This keeps those for one GPU and the two wider types, which need the most registers. */
static void keep_cubin(const struct buffer *cubin, struct target target, unsigned type,
                       const char *name) {
  const char *folder = getenv("SPMV_JIT_TEST_CUBINS");
  if (!folder || !cubin->size || target.capability != 90 || (type & SPMV_FLOAT))
    return;
  FILE *file = fopen(text("%s/%s, %s.cubin", folder, name, type_name(type)), "w");
  ck_assert(file && fwrite(cubin->data, cubin->size, 1, file) == 1 && fclose(file) == 0);
}

/* The small kernels around `multiply` take nearly half of the time, and differ only with the
 * vectors and with whether x is scaled. So each set of them is compiled once, and after that they
 * are made dead code. */
static void leave_out_repeated_kernels(struct buffer *code, int64_t vectors, struct buffer *seen) {
  const char *source = buffer_text(code),
             *key = text("[%d %d]", (int)vectors, !strstr(source, "TABLE) + j)"));
  const bool is_new = !strstr(buffer_text(seen), key);
  struct buffer shorter = {0};
  buffer_print(seen, "%s", key);
  if (is_new)
    return;
  for (const char *at = NULL; (at = strstr(source, "\nKERNEL ")); source = at + strlen("\nKERNEL"))
    buffer_print(&shorter, "%.*s\n%s", (int)(at - source), source,
                 strncmp(at, "\nKERNEL multiply(", strlen("\nKERNEL multiply(")) ? "DEVICE void"
                                                                                 : "KERNEL");
  buffer_print(&shorter, "%s", source);
  buffer_free(code);
  *code = shorter;
}

static spmv_status compile_strictly(const struct problem *problem, const struct candidate *choice,
                                    const char *more, struct buffer *seen) {
  struct compiler nvrtc;
  struct program program = {0};
  struct buffer cubin = {0};
  assert_ok(find_nvrtc(&nvrtc));
  assert_ok(program_write(&program, problem, choice));
  buffer_print(&program.flags, " -Xptxas=--warn-on-spills -Xptxas=--warning-as-error%s", more);
  struct compilation job = program_compilation(&program);
  const struct digest key = compilation_key(&job);
  const bool is_new = !strstr(buffer_text(seen), key.text);
  if (is_new)
    leave_out_repeated_kernels(&program.code, problem->vectors, seen);
  job = program_compilation(&program);
  const spmv_status status = is_new ? nvrtc.compile(&nvrtc, &job, &cubin) : SPMV_OK;
  buffer_print(seen, "%s ", key.text);
  struct buffer name = {0};
  recipe_print(&choice->recipe, &name);
  buffer_print(&name, " vectors=%d, longest row %d", (int)problem->vectors,
               (int)problem->matrix->longest);
  keep_cubin(&cubin, problem->target, problem->matrix->flags, buffer_text(&name));
  buffer_free(&name);
  program_free(&program);
  buffer_free(&cubin);
  return status;
}

static struct analysis *analysis_of(const spmv_matrix *A, struct options *options,
                                    const char *words) {
  struct problem problem;
  assert_made(A);
  assert_ok(options_read(options, text("device=cuda %s", words)));
  assert_ok(pose_problem(&problem, A, options));
  struct analysis *analysis = analyse_problem(&problem);
  assert_made(analysis);
  return analysis;
}

/* Compiles the candidates whose recipes are new, and always the planner's choice. */
static void compile_candidates(spmv_matrix *A, const char *words, struct buffer *seen) {
  struct options options;
  struct analysis *analysis = analysis_of(A, &options, words);
  for (int i = 0; i < analysis->ranking.count; i++) {
    /* These matrices are small, but the deepest tiles need the most registers. */
    struct candidate *choice = &analysis->ranking.candidates[i];
    if (recipe_get(&choice->recipe, &depth_parameter))
      recipe_set(&choice->recipe, &depth_parameter, MOST_DEPTH);
    struct buffer recipe = {0};
    recipe_print(&choice->recipe, &recipe);
    const char *name = text("<%s>", buffer_text(&recipe));
    buffer_free(&recipe);
    if (i == 0 || !strstr(buffer_text(seen), name))
      ck_assert_msg(!compile_strictly(&analysis->problem, choice, "", seen), "%s %s: %s", words,
                    name, spmv_last_error());
    buffer_print(seen, "%s", name);
  }
  const struct problem spmm = problem_for(&analysis->problem, OPERATION_SPMM);
  struct candidate for_spmm;
  if (spmm.vectors) {
    assert_ok(best_candidate(&spmm, &for_spmm));
    assert_ok(compile_strictly(&spmm, &for_spmm, "", seen));
  }
  analysis_free(analysis);
  spmv_matrix_free(A);
}

START_TEST(every_recipe_compiles_without_spills) {
  static const char *const specs[] = {"stencil27:16", "stencil27:16:variable", "laplace2d:40",
                                      "rmat:10", "laplace3d:12:variable"};
  static const enum filling fillings[] = {ONE_VALUE, SMALL_INTEGERS, ONE_FOR_EACH_COLUMN,
                                          ONE_FOR_EACH_ROW};
  const unsigned type = (unsigned)_i % 4;
  struct buffer seen = {0};
  char words[64];
  snprintf(words, sizeof words, "target=%s", targets[_i / 4]);
  for (int i = 0; i < COUNT_OF(specs); i++) {
    spmv_matrix *A = matrix_generate(specs[i]);
    compile_candidates(matrix_with_type(A, type), text("%s vectors=%d", words, i % 2 ? 32 : 5),
                       &seen);
    spmv_matrix_free(A);
  }
  for (int i = 0; i < COUNT_OF(fillings); i++) {
    struct test_matrix sample = stencil_matrix(1);
    test_matrix_fill(&sample, fillings[i]);
    compile_candidates(
        test_matrix_build(&sample, FORMAT_CSR, type | (i ? 0 : SPMV_OFFSETS_64 | SPMV_INDICES_64)),
        i ? words : text("%s memory=in-place reproducible=yes", words), &seen);
    test_matrix_free(&sample);
  }
  buffer_free(&seen);
}
END_TEST

START_TEST(the_solvers_vector_operations_compile_too) {
  struct options options;
  struct program program = {0};
  struct buffer cubin = {0};
  assert_ok(options_read(&options, text("device=cuda cache=off target=%s", targets[2 - _i % 2])));
  struct target target;
  assert_ok(find_target(options.target, &target));
  assert_ok(write_passes(&program, &options, target, (unsigned)_i));
  struct compilation job = program_compilation(&program);
  assert_ok(obtain_object(&job, &options, &cubin, &(struct provenance){0}));
  ck_assert_mem_eq(cubin.data, "\177ELF", 4);
  keep_cubin(&cubin, target, (unsigned)_i, "vector operations");
}
END_TEST

START_TEST(a_gpu_that_nvrtc_does_not_list_gets_an_older_cubin_or_else_ptx) {
  struct compiler nvrtc;
  struct buffer flags = {0}, object = {0};
  assert_ok(find_nvrtc(&nvrtc));
  nvrtc_flags(_i ? 990 : 99, false, &flags);
  assert_ok(nvrtc.compile(
      &nvrtc, &(struct compilation){"__global__ void trial() {}", buffer_text(&flags)}, &object));
  if (_i)
    assert_contains(object.data, ".target sm_");
  else
    ck_assert_mem_eq(object.data, "\177ELF", 4);
}
END_TEST

START_TEST(a_spill_would_be_noticed) {
  struct options options;
  struct buffer seen = {0};
  struct analysis *analysis =
      analysis_of(matrix_with_type(matrix_generate("rmat:10:variable"), SPMV_COMPLEX), &options,
                  "target=sm_90 strategy=csr5 depth=8");
  assert_refused(compile_strictly(&analysis->problem, analysis->ranking.candidates,
                                  " -Xptxas=--maxrregcount=24 -Xptxas=--override-directive-values",
                                  &seen),
                 SPMV_ERROR_COMPILER, "spilled");
  analysis->problem.target = gpu_target(51);
  assert_refused(compile_strictly(&analysis->problem, analysis->ranking.candidates, "", &seen),
                 SPMV_ERROR_COMPILER, "cannot compile for sm_51; it knows sm_");
}
END_TEST

START_TEST(a_small_matrix_gets_shallow_tiles_and_fills_the_device) {
  struct options options;
  struct host_layout layout = {0};
  struct analysis *analysis =
      analysis_of(matrix_generate(_i / 2 ? "rmat:16" : "rmat:13"), &options,
                  text("target=sm_90 strategy=%s", _i % 2 ? "csr5" : "merge-path"));
  const struct candidate *choice = analysis->ranking.candidates;
  assert_ok(pack_layout(&layout, &analysis->problem, choice));
  ck_assert_int_ge(layout.view.blocks, 132);
  ck_assert_int_eq(recipe_get(&choice->recipe, &depth_parameter), _i / 2 ? 7 + _i % 2 : 3);
}
END_TEST

static int rank_of(const struct analysis *analysis, const char *strategy) {
  int i = 0;
  while (strcmp(analysis->ranking.candidates[i].recipe.strategy, strategy) != 0)
    i++;
  return i;
}

START_TEST(the_planner_follows_the_guideline) {
  static const struct {
    const char *spec;
    bool csr5_wins;
    const char *many;
  } cases[] = {{"mesh:3000:unknowns=6", false, "row-split"},
               {"rmat:16:variable", true, "merge-path"},
               {"rmat:18:variable:degree=3", true, "merge-path"}};
  struct options options;
  struct analysis *analysis =
      analysis_of(matrix_generate(cases[_i].spec), &options, "target=sm_90 vectors=8");
  ck_assert_int_eq(rank_of(analysis, "csr5") < rank_of(analysis, "csr-vector"),
                   cases[_i].csr5_wins);
  const struct problem spmm = problem_for(&analysis->problem, OPERATION_SPMM);
  struct candidate choice;
  assert_ok(best_candidate(&spmm, &choice));
  ck_assert_str_eq(choice.recipe.strategy, cases[_i].many);
  assert_contains(shell(0, "spmv-jit emit gen:laplace3d:40 --device cuda --target sm_90 | head"),
                  "strategy=stencil coefficients=constant");
}
END_TEST

/* The loader is run by hand, so that it ignores its cache of libraries. The tool then looks for its
 * plug-ins beside the loader, which is therefore copied here. */
START_TEST(nvrtc_compiles_when_it_is_not_on_the_loaders_path) {
  start_afresh();
  unsetenv("LD_LIBRARY_PATH");
  shell(0, "tool=$(command -v spmv-jit) && mkdir -p bin " SPMV_JIT_LIBDIR " && "
           "ln -s \"${tool%%/*}/../" SPMV_JIT_LIBDIR "/spmv-jit\" " SPMV_JIT_LIBDIR " && "
           "cp \"$(ldd \"$tool\" | awk '$1 ~ /^\\/.*ld-/ { print $1 }')\" bin/loader && "
           "bin/loader --inhibit-cache \"$tool\" cache warm gen:laplace2d:9 --device cuda "
           "--target sm_90");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, every_recipe_compiles_without_spills, 0, 4 * COUNT_OF(targets));
  tcase_add_loop_test(tests, the_solvers_vector_operations_compile_too, 0, 4);
  tcase_add_loop_test(tests, a_gpu_that_nvrtc_does_not_list_gets_an_older_cubin_or_else_ptx, 0, 2);
  tcase_add_loop_test(tests, a_small_matrix_gets_shallow_tiles_and_fills_the_device, 0, 4);
  tcase_add_test(tests, a_spill_would_be_noticed);
  tcase_add_loop_test(tests, the_planner_follows_the_guideline, 0, 3);
  tcase_add_test(tests, nvrtc_compiles_when_it_is_not_on_the_loaders_path);
  return NULL;
}
