/* Every strategy in the table keeps every promise, for each value type and each instruction set
 * that this machine can run. A new strategy is tested here without a new test. */
#include "tests/support/combinations.h"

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

const char *add_tests(TCase *tests) {
  add_sampled_loop(tests, awkward_and_random_matrices_multiply_rightly, count_combinations(),
                   is_everyday_combination);
  tcase_add_loop_test(tests, every_width_and_base_of_index_is_read, 0, count_strategies());
  tcase_add_loop_test(tests, updates_replace_every_value, 0, 2 * count_strategies());
  return NULL;
}
