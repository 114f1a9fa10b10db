/* Each prebuilt kernel gives the same bits as the one that is compiled to replace it. */
#include "codegen/prebuilt.h"
#include "codegen/option_words.h"
#include "files/generate.h"
#include "runtime/backends/executor.h"
#include "runtime/backends/prebuilt.h"
#include "runtime/calls/plan.h"
#include "runtime/plan/analysis.h"
#include "tests/support/products.h"

static const char *const instruction_sets[] = {"avx2", "avx512", "sse2", "neon"};
enum { TYPES = TYPE_FLAGS + 1, CASES = TYPES * COUNT_OF(instruction_sets) };

static void compare_kernels(const struct problem *problem, const struct candidate *choice) {
  const spmv_matrix *A = problem->matrix;
  const int64_t vectors = problem->vectors;
  struct provenance provenance = {0};
  struct executor *executors[] = {executor_prebuilt(problem, choice, false),
                                  executor_compile(problem, choice, &provenance)};
  struct guarded x = guarded_vector(A->cols * vectors, A->flags, true, &(uint64_t){1}), y[2];
  struct buffer recipe = {0};
  recipe_print(&choice->recipe, &recipe);
  for (int i = 0; i < 2; i++) {
    assert_made(executors[i]);
    y[i] = guarded_vector(A->rows * vectors, A->flags, true, &(uint64_t){2});
    const struct request request = {
        {0.3},   {-1.7},  x.data,        y[i].data, vectors > 1 ? vectors : 0,
        vectors, vectors, SPMV_ROW_MAJOR};
    assert_ok(executor_run(executors[i], &request));
    executor_free(executors[i]);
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
  static const int widths[] = {2, 3, 7, 8, 9, 16, 17, 37, 66};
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

static int copies_in_library(uint64_t key) {
  int count = 0;
  for (const struct prebuilt_kernel *const *table = prebuilt_tables; *table; table++)
    for (const struct prebuilt_kernel *next = *table; next->function; next++)
      count += next->key == key;
  return count;
}

/* That includes the kernels for instruction sets that this CPU lacks. */
START_TEST(the_library_has_each_kernel_that_the_strategies_list) {
  const bool arm = host_target().simd == SIMD_NEON;
  for (enum simd simd = arm ? SIMD_NEON : SIMD_SSE2; simd <= (arm ? SIMD_NEON : SIMD_AVX512);
       simd++) {
    struct buffer list = {0};
    list_prebuilt(&list, simd);
    const struct listed_kernel *listed = (const struct listed_kernel *)list.data;
    ck_assert_uint_gt(list.size, 0);
    for (size_t i = 0; i < list.size / sizeof *listed; i++)
      ck_assert_int_eq(copies_in_library(listed[i].key), 1);
    buffer_free(&list);
  }
}
END_TEST

/* The last two cases have a convection term, so that a point's two neighbours have unlike values.
 */
START_TEST(prebuilt_and_compiled_box_stencils_have_the_same_bits) {
  spmv_matrix *box = matrix_generate("stencil27:43x6x5");
  for (int64_t row = 0; _i / 2 && row < box->rows; row++)
    for (int64_t k = row_begin(box, row); k < row_begin(box, row + 1); k++)
      ((double *)box->values)[k] += column_of(box, k) == row + 1 ? 0.3 : 0;
  spmv_matrix *A = matrix_with_type(box, _i % 2 ? SPMV_FLOAT : 0);
  struct buffer seen = {0};
  ck_assert_int_ge(
      compare_candidates(A, "strategy=stencil coefficients=constant encoding=plain", &seen), 1);
  buffer_free(&seen);
  spmv_matrix_free(A);
  spmv_matrix_free(box);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, the_library_has_each_kernel_that_the_strategies_list);
  tcase_add_loop_test(tests, prebuilt_and_compiled_box_stencils_have_the_same_bits, 0, 4);
  add_loop_sampling_every(tests, CASES, prebuilt_and_compiled_products_have_the_same_bits, CASES);
  add_loop_sampling_every(tests, 7, prebuilt_and_compiled_blocks_have_the_same_bits, CASES);
  return NULL;
}
