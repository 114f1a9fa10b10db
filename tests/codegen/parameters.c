/* The other half of conformance: every parameter and encoding that a strategy offers. */
#include "codegen/option_words.h"
#include "files/generate.h"
#include "matrix/walk.h"
#include "runtime/plan/analysis.h"
#include "tests/support/combinations.h"

/* How many of the recipe's words have not been seen. Notes them if told. */
static int new_words(const struct recipe *recipe, struct buffer *seen, bool note) {
  struct buffer words = {0};
  int count = 0;
  recipe_print(recipe, &words);
  for (char *rest = words.data, *word = NULL; (word = strsep(&rest, " "));) {
    char key[96];
    snprintf(key, sizeof key, "<%s>", word);
    count += !strstr(buffer_text(seen), key);
    if (note)
      buffer_print(seen, "%s", key);
  }
  buffer_free(&words);
  return count;
}

/* Runs those of the planner's candidates that have a parameter not yet seen. */
static void try_new_candidates(const spmv_matrix *A, const char *words, struct buffer *seen) {
  struct options options;
  struct problem problem;
  assert_ok(options_read(&options, on_tested_device(words)));
  assert_ok(pose_problem(&problem, A, &options));
  struct analysis *analysis = analyse_problem(&problem);
  for (int least = 3; analysis && least > 0; least--)
    for (const struct candidate *c = analysis->ranking.candidates;
         c < analysis->ranking.candidates + analysis->ranking.count; c++) {
      if (new_words(&c->recipe, seen, false) < least)
        continue;
      struct buffer recipe = {0};
      new_words(&c->recipe, seen, true);
      recipe_print(&c->recipe, &recipe);
      spmv_plan *plan = plan_for(A, buffer_text(&recipe));
      assert_made(plan);
      const char *own = spmv_plan_info(plan, "recipe");
      ck_assert_msg(strncmp(own, buffer_text(&recipe), recipe.size) == 0 &&
                        strchr(" ", own[recipe.size]),
                    "asked for \"%s\", and got \"%s\"", buffer_text(&recipe), own);
      check_products(plan, A, "a candidate");
      spmv_plan_free(plan);
      buffer_free(&recipe);
    }
  analysis_free(analysis);
}

static void assert_every_encoding_was_seen(const struct combination *with, const char *seen) {
  const bool real = !(with->type & SPMV_COMPLEX), blocks = strstr(seen, "<block=");
  const struct {
    const char *name;
    bool applies;
  } encodings[] = {{"plain", true},
                   {"float", !(with->type & SPMV_FLOAT)},
                   {"byte", true},
                   {"table", real},
                   {"constant", !blocks},
                   {"by-column", real && !blocks},
                   {"by-row", real && !blocks}};
  for (int i = 0; i < COUNT_OF(encodings); i++)
    ck_assert_msg(!encodings[i].applies || strstr(seen, text("<encoding=%s>", encodings[i].name)),
                  "%s, %s, never tried encoding=%s", with->options, type_name(with->type),
                  encodings[i].name);
}

START_TEST(every_parameter_and_encoding_is_lossless) {
  static const char *const switches[] = {"",
                                         "gather=hardware prefetch=on",
                                         "streams=4 prefetch=on",
                                         "streams=2 pairs=on stores=streamed",
                                         "block=2x3",
                                         "block=5x5"};
  const struct combination with = nth_combination(_i);
  const struct strategy *strategy = with.strategy;
  struct buffer seen = {0};
  for (int trial = 0; trial < FILLINGS + COUNT_OF(switches); trial++) {
    /* ell may refuse a random matrix for its padding. */
    bool stencil = strcmp(strategy->name, "stencil") == 0 || strcmp(strategy->name, "ell") == 0;
    struct test_matrix sample =
        stencil || trial == ONE_FOR_EACH_COLUMN || trial == ONE_FOR_EACH_ROW
            ? stencil_matrix(1)
            : random_matrix(2 + (uint64_t)trial % 3 + 5 * (uint64_t)_i, 1500);
    test_matrix_fill(&sample, trial < FILLINGS ? (enum filling)trial : FORTY_VALUES);
    spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, with.type);
    try_new_candidates(A, text("%s %s", with.options, switches[larger(0, trial - FILLINGS)]),
                       &seen);
    spmv_matrix_free(A);
    test_matrix_free(&sample);
  }
  assert_contains(buffer_text(&seen), strategy->name);
  if (!strategy->in_place)
    assert_every_encoding_was_seen(&with, buffer_text(&seen));
  buffer_free(&seen);
}
END_TEST

/* A walk on a grid is at once a constant stencil, a symmetric one, a table, and one value for each
 * column or row. Every pairing of those is tried. */
START_TEST(classes_of_values_that_overlap_are_not_applied_twice) {
  spmv_matrix *A = matrix_generate("laplace2d:90x70");
  for (struct walk w = walk_start(A); walk_next(&w);)
    ((double *)A->values)[w.entry] = 1 / (double)row_length(A, _i ? w.row : w.column);
  for (const char *const *from = (const char *[]){"stored", "constant", "symmetric", NULL}; *from;
       from++) {
    struct buffer seen = {0};
    try_new_candidates(A, text("strategy=stencil coefficients=%s", *from), &seen);
    if (strcmp(*from, "stored") == 0)
      assert_contains(buffer_text(&seen), _i ? "by-row" : "by-column");
    buffer_free(&seen);
  }
  spmv_matrix_free(A);
}
END_TEST

START_TEST(points_that_share_a_load_keep_to_their_own_rows) {
  const struct combination with = nth_combination(_i);
  for (uint64_t seed = 2 * (uint64_t)_i; seed < 2 * (uint64_t)_i + 2; seed++) {
    struct test_matrix sample = box_matrix(seed);
    test_matrix_fill(&sample, NEARLY_ONE_FOR_EACH_DIAGONAL);
    spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, with.type);
    spmv_plan *plan = plan_for(A, text("%s coefficients=constant", with.options));
    assert_made(plan);
    assert_contains(spmv_plan_info(plan, "source"), "2, 1, 0,"); /* three shifted accumulators */
    check_products(plan, A, sample.name);
    spmv_plan_free(plan);
    spmv_matrix_free(A);
    test_matrix_free(&sample);
  }
}
END_TEST

/* Eight elements of x add up to more than the largest float, but the terms of a row do not. */
START_TEST(one_value_for_each_row_overflows_no_sooner_than_plain_values) {
  enum { HEIGHT = 64, LENGTH = 8 };
  struct test_matrix sample = {"by row", HEIGHT, HEIGHT + LENGTH};
  float x[HEIGHT + LENGTH], y[HEIGHT];
  for (int64_t k = 0; k < HEIGHT * LENGTH; k++) {
    test_matrix_add(&sample, k / LENGTH, k / LENGTH + k % LENGTH);
    sample.terms[k].value[0] = 0.05 + 1e-4 * (double)sample.terms[k].row;
    x[sample.terms[k].column] = 1e38F;
  }
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, SPMV_FLOAT);
  spmv_plan *plan = plan_for(A, text("strategy=%s encoding=by-row", _i == 0         ? "sliced"
                                                                    : _i == 1       ? "stencil"
                                                                    : testing_gpu() ? "csr5"
                                                                                    : "runs"));
  assert_ok(spmv_apply_s(plan, 1, x, 0, y));
  for (int i = 0; i < HEIGHT; i++)
    ck_assert_double_eq_tol(y[i] / 1e38, LENGTH * (0.05 + 1e-4 * i), 1e-6);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

const char *add_tests(TCase *tests) {
  add_sampled_loop(tests, every_parameter_and_encoding_is_lossless, count_combinations(),
                   is_everyday_combination);
  tcase_add_loop_test(tests, classes_of_values_that_overlap_are_not_applied_twice, 0, 2);
  tcase_add_loop_test(tests, one_value_for_each_row_overflows_no_sooner_than_plain_values, 0, 3);
  for (int i = 0; i < count_combinations() && !testing_gpu(); i++)
    if (strcmp(nth_combination(i).strategy->name, "stencil") == 0)
      tcase_add_loop_test(is_everyday_combination(i) ? tests : slow_tests(),
                          points_that_share_a_load_keep_to_their_own_rows, i, i + 1);
  return NULL;
}
