/* Every strategy in the table keeps every promise, for each value type and each instruction set
 * that this machine can run. A new strategy is tested here without a new test. */
#include "tests/support/combinations.h"
#include "tests/support/solves.h"

/* A strategy may decline a matrix only for a cause that the manual gives, and that this test can
 * see to be true of it. */
static void assert_refusal_is_fair(const spmv_matrix *A, const char *name) {
  const char *cause = spmv_last_error();
  const double padded = (double)A->rows * (double)A->longest;
  const bool fair = (strstr(cause, "share their diagonals") && strstr(cause, "=stencil") &&
                     strcmp(name, "stencil") != 0) ||
                    (strstr(cause, "narrower than a block") && A->cols < 6) ||
                    (strstr(cause, "padding would take") &&
                     (A->entries > 4096 || padded > 1 << 18 || A->rows > 1 << 13)) ||
                    ((strstr(cause, "a row is too long") || strstr(cause, "a row has more than")) &&
                     A->longest > 4096);
  ck_assert_msg(fair, "%s, of %lld entries: %s", name, (long long)A->entries, cause);
}

static bool conforms(struct test_matrix sample, enum filling filling, unsigned flags,
                     const char *options) {
  test_matrix_fill(&sample, filling);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, flags);
  spmv_plan *plan = plan_for(A, options);
  if (plan) {
    check_products(plan, A, sample.name);
    check_dot(plan, A, sample.name);
  } else {
    assert_refusal_is_fair(A, sample.name);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
  return plan;
}

/* Each stencil is a kernel of its own, so that strategy gets fewer of them. */
static int random_trials(const struct strategy *strategy) {
  return strcmp(strategy->name, "stencil") == 0 ? 5 : testing_gpu() ? 12 : 40;
}

START_TEST(awkward_and_random_matrices_multiply_rightly) {
  const struct combination with = nth_combination(_i);
  const unsigned type = with.type;
  char options[128];
  snprintf(options, sizeof options, "%s threads=%d", with.options, 1 + _i % 3);
  ck_assert(conforms(stencil_matrix(1), SOME_NOT_FINITE, type, options));
  /* The edges of a layout do not depend on the type, so each type takes a share of them. */
  for (int index = 0; index < awkward_count; index++)
    if (type == 0 || (index + with.variant) % 3 == (int)type - 1)
      conforms(awkward_matrix(index), ANY_VALUES, type, options);
  for (int seed = 0; seed < random_trials(with.strategy); seed++)
    conforms(random_matrix((uint64_t)seed + 100 * (uint64_t)_i, seed % 4 ? 300 : 6000),
             seed % 3 ? ANY_VALUES : SOME_NOT_FINITE, type, options);
}
END_TEST

START_TEST(every_width_and_base_of_index_is_read) {
  static const unsigned widths[] = {SPMV_OFFSETS_64 | SPMV_ONE_BASED, SPMV_INDICES_64,
                                    SPMV_OFFSETS_64 | SPMV_INDICES_64 | SPMV_ONE_BASED};
  const char *options = text("strategy=%s", nth_strategy(_i)->name);
  for (int i = 0; i < COUNT_OF(widths); i++) {
    options = text("%s", options);
    ck_assert(conforms(stencil_matrix(1), ANY_VALUES, widths[i], options));
    conforms(random_matrix(1, 2000), ANY_VALUES, widths[i], options);
  }
}
END_TEST

/* The new values are of another class, so whatever was compressed must be undone. */
START_TEST(updates_replace_every_value) {
  static const enum filling fillings[] = {ONE_VALUE, ANY_VALUES, ONE_FOR_EACH_DIAGONAL,
                                          SOME_NOT_FINITE};
  const bool changing = _i % 2;
  const unsigned type = changing ? (unsigned)_i / 2 % 4 : 0;
  struct test_matrix sample = stencil_matrix(1);
  for (int64_t k = 0; k < sample.count; k++)
    sample.terms[k].value[0] = 0;
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, type);
  spmv_plan *plan = plan_for(A, text("strategy=%s values=%s", nth_strategy(_i / 2)->name,
                                     changing ? "changing" : "fixed"));
  assert_made(plan);
  if (changing)
    setenv("SPMV_JIT_CLANG", "/no/compiler", 1);
  for (int i = 0; i < COUNT_OF(fillings); i++) {
    spmv_matrix_free(A);
    test_matrix_fill(&sample, fillings[i]);
    A = test_matrix_build(&sample, FORMAT_CSR, type);
    assert_ok(spmv_update_values(plan, A->values));
    check_products(plan, A, "after an update");
    check_spmm(plan, A, 3, "after an update");
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

static bool solves(struct test_matrix sample, enum filling filling, unsigned type, int variant,
                   const char *options) {
  const bool upper = variant & 1, unit = variant % 3 == 2;
  test_matrix_fill(&sample, filling);
  add_pivots(&sample);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, type);
  spmv_plan *plan =
      spmv_jit_compile_with(A, text("%s inverse=%s diagonal=%s", options, upper ? "upper" : "lower",
                                    unit ? "unit" : "stored"));
  if (plan)
    check_solves(plan, A, upper, unit, sample.name);
  else
    assert_contains(spmv_last_error(), "diagonal");
  if (plan && filling == SMALL_INTEGERS)
    check_exact_solve(plan, A, upper, unit, sample.name);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
  return plan;
}

/* A band of diagonals with holes. An even seed leaves out the two that are nearest the main one. */
static struct test_matrix banded_matrix(uint64_t seed) {
  const int64_t n = 150 + (int64_t)seed % 7, distances[] = {8 + (int64_t)seed % 5, 23, 1};
  struct test_matrix sample = {"banded", n, n, .random = seed};
  for (int64_t i = 0; i < n; i++)
    for (int d = 0; d < 2 + (int)(seed % 2); d++)
      if (i >= distances[d] && (i + d) % 13) {
        test_matrix_add(&sample, i, i - distances[d]);
        test_matrix_add(&sample, i - distances[d], i);
      }
  return sample;
}

/* The index counts through the strategies that have a sweep, the types, and two kinds of kernel. */
START_TEST(awkward_and_random_triangles_are_solved_rightly) {
  static const char *const names[] = {"csr", "sliced", "stencil"};
  const unsigned type = (unsigned)_i / 3 % 4;
  const bool portable = _i >= 12;
  char options[128];
  snprintf(options, sizeof options, "strategy=%s %s", names[_i % 3],
           portable && host_target().simd != SIMD_NEON ? "simd=sse2" : "");
  for (int seed = 0; seed < 12; seed++)
    ck_assert(solves(banded_matrix((uint64_t)seed / 2), seed < 6 ? ANY_VALUES : SMALL_INTEGERS,
                     type, seed, options));
  for (int index = 0; index < awkward_count; index++)
    if (_i == 1 || index % 12 == _i % 12)
      solves(awkward_matrix(index), index % 2 ? ANY_VALUES : SMALL_INTEGERS, type, index / 2,
             options);
  for (int seed = 0; seed < 24; seed++)
    solves(random_matrix((uint64_t)seed + 100 * (uint64_t)_i, seed % 6 ? 300 : 3000),
           seed % 4 < 2 ? ANY_VALUES : SMALL_INTEGERS, type, seed, options);
}
END_TEST

START_TEST(triangles_are_solved_rightly_in_each_encoding) {
  static const char *const encodings[] = {"float", "byte", "table"};
  for (int variant = 0; variant < 4; variant++)
    ck_assert(solves(_i % 2 ? banded_matrix(1) : stencil_matrix(1), SMALL_INTEGERS, 0, variant,
                     text("encoding=%s", encodings[_i / 2])));
}
END_TEST

const char *add_tests(TCase *tests) {
  add_sampled_loop(tests, awkward_and_random_matrices_multiply_rightly, count_combinations(),
                   is_everyday_combination);
  tcase_add_loop_test(tests, every_width_and_base_of_index_is_read, 0, count_strategies());
  tcase_add_loop_test(tests, updates_replace_every_value, 0, 2 * count_strategies());
  if (testing_gpu())
    return NULL;
  tcase_add_loop_test(tests, awkward_and_random_triangles_are_solved_rightly, 0, 24);
  tcase_add_loop_test(tests, triangles_are_solved_rightly_in_each_encoding, 0, 6);
  return NULL;
}
