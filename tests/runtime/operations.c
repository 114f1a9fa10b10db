/* The rest of conformance: other formats, transposes, many vectors, the same bits, and series. */
#include "files/generate.h"
#include "matrix/number.h"
#include "tests/support/combinations.h"
#include "tests/support/dense.h"

static struct test_matrix test_matrix_stored_as(unsigned flags, bool upper) {
  struct test_matrix sample = stencil_matrix(1);
  int64_t kept = 0;
  for (int64_t k = 0; k < sample.count; k++) {
    struct term term = sample.terms[k];
    if (flags & MIRROR_FLAGS ? (upper ? term.row <= term.column : term.row >= term.column)
                             : term.column < sample.rows - 9)
      sample.terms[kept++] = term;
  }
  sample.count = kept;
  if (!(flags & MIRROR_FLAGS))
    sample.cols -= 9;
  return sample;
}

/* Each strategy meets a third of the 27 ways, from all-zero values through two updates.
 */
START_TEST(every_format_triangle_and_op_multiplies_and_updates) {
  static const unsigned triangles[] = {0, SPMV_SYMMETRIC, SPMV_HERMITIAN};
  const unsigned type = (unsigned)(_i + 2) % 4;
  for (int way = 0; way < 9; way++) {
    const enum format format = (enum format)(way % 3);
    const int op = (way + way / 3 + _i) % 3;
    const unsigned flags = type | triangles[way / 3] | (way % 2 ? SPMV_ONE_BASED : 0);
    struct test_matrix stored = test_matrix_stored_as(flags, (way + _i) % 2);
    for (int64_t k = 0; k < stored.count; k++)
      stored.terms[k].value[0] = 0;
    spmv_matrix *given = test_matrix_build(&stored, format, flags);
    spmv_plan *plan = plan_for(given, text("strategy=%s op=%s values=%s", nth_strategy(_i)->name,
                                           op_words[op], way == _i % 9 ? "fixed" : "changing"));
    assert_made(plan);
    for (int update = 0; update < 2; update++) {
      spmv_matrix_free(given);
      test_matrix_fill(&stored, ANY_VALUES);
      given = test_matrix_build(&stored, format, flags);
      assert_ok(spmv_update_values(plan, given->values));
      spmv_matrix *A = test_matrix_operator(&stored, flags, op);
      check_products(plan, A, text("way %d", way));
      spmv_matrix_free(A);
    }
    spmv_plan_free(plan);
    spmv_matrix_free(given);
    test_matrix_free(&stored);
  }
}
END_TEST

START_TEST(many_vectors_are_right_for_the_planned_count_and_for_any_other) {
  static const int counts[] = {2, 3, 4, 8, 13, 32, 75};
  const int vectors = counts[_i % COUNT_OF(counts)];
  const char *strategy = !testing_gpu()              ? "csr"
                         : _i / COUNT_OF(counts) % 2 ? "merge-path"
                                                     : "row-split";
  for (int index = 0; index < awkward_count + 4; index++) {
    struct test_matrix sample = index < awkward_count
                                    ? awkward_matrix(index)
                                    : random_matrix((uint64_t)index + (uint64_t)_i, 200);
    test_matrix_fill(&sample, ANY_VALUES);
    if ((sample.rows + sample.cols + sample.count) * vectors < 150000) {
      spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR,
                                         (unsigned)(_i / COUNT_OF(counts) + _i) % 4 |
                                             (_i % 2 ? SPMV_ONE_BASED : 0));
      spmv_plan *plan = plan_for(A, text("strategy=%s vectors=%d", strategy, vectors));
      assert_contains(spmv_plan_info(plan, "reason"), text("many vectors use %s", strategy));
      check_spmm(plan, A, vectors, sample.name);
      check_spmm(plan, A, index % 7, sample.name);
      spmv_plan_free(plan);
      spmv_matrix_free(A);
    }
    test_matrix_free(&sample);
  }
}
END_TEST

/* y, three more of them at once, and a dot, by one plan. */
static void record_bits(spmv_plan *plan, const spmv_matrix *A, struct buffer *bits) {
  static const double alpha[] = {1.3, -0.7}, beta[] = {0.9, 0.1};
  const size_t size = value_size(A->flags), bytes = (size_t)A->rows * size;
  struct guarded x = guarded_vector(3 * A->cols, A->flags, true, &(uint64_t){1}),
                 y = guarded_vector(3 * A->rows, A->flags, true, &(uint64_t){2});
  double dot[2] = {0};
  assert_ok(apply_as(plan, A->flags, alpha, x.data, beta, y.data));
  buffer_append(bits, y.data, bytes);
  assert_ok(apply_many_as(
      plan, A->flags, SPMV_ROW_MAJOR, 3,
      &(struct claim){{alpha[0], alpha[1]}, {beta[0], beta[1]}, x.data, NULL, y.data}, 3, 3));
  buffer_append(bits, y.data, 3 * bytes);
  assert_ok(apply_dot_as(plan, A->flags, x.data, y.data, dot));
  buffer_append(bits, dot, size);
  guarded_free(&x);
  guarded_free(&y);
  spmv_plan_free(plan);
}

START_TEST(reproducible_bits_are_those_of_the_built_in_kernel_on_one_thread) {
  const struct combination with = nth_combination(_i);
  if (!with.strategy->reproducible) {
    spmv_matrix *A = matrix_generate("rmat:2");
    assert_refused(
        !spmv_jit_compile_with(A, on_tested_device(text("%s reproducible=yes", with.options))),
        SPMV_ERROR_ARGUMENT, "reproducible=yes forbids");
    spmv_matrix_free(A);
    return;
  }
  static const int thread_counts[] = {1, 2, 7};
  const bool needs_grid = strstr("stencil ell dia", with.strategy->name);
  for (int trial = 0; trial < 2; trial++) {
    spmv_matrix *generated = matrix_generate(testing_gpu() ? "rmat:10:variable"
                                             : needs_grid  ? "laplace2d:200:variable"
                                                           : "rmat:14:variable");
    struct test_matrix sample = stencil_matrix(1);
    test_matrix_fill(&sample, with.type == 0 ? ONE_FOR_EACH_COLUMN : ONE_FOR_EACH_DIAGONAL);
    spmv_matrix *A = trial ? matrix_with_type(generated, with.type)
                           : test_matrix_build(&sample, FORMAT_CSR, with.type);
    struct buffer expected = {0};
    record_bits(spmv_jit_compile_with(A, "jit=off threads=1 reproducible=yes"), A, &expected);
    for (int i = 0; i < (testing_gpu() || !trial ? 1 : COUNT_OF(thread_counts)); i++) {
      const int threads = thread_counts[i];
      struct buffer bits = {0};
      spmv_plan *plan = plan_for(A, text("%s reproducible=yes threads=%d vectors=%d", with.options,
                                         threads, 1 + 2 * (threads % 2)));
      ck_assert(plan || (trial && testing_gpu()));
      if (plan)
        record_bits(plan, A, &bits);
      ck_assert_msg(!plan || memcmp(bits.data, expected.data, expected.size) == 0,
                    "%s, %s, %d threads", with.options, type_name(with.type), threads);
      buffer_free(&bits);
    }
    buffer_free(&expected);
    test_matrix_free(&sample);
    spmv_matrix_free(A);
    spmv_matrix_free(generated);
  }
}
END_TEST

START_TEST(a_chebyshev_series_follows_the_recurrence) {
  enum { N = DENSE_MOST };
  static const char *const options[][4] = {
      {"", "reorder=on", "strategy=bsr block=2", "inverse=jacobi"},
      {"", "reorder=on", "strategy=csr5", "strategy=merge-path"}};
  const unsigned type = (unsigned)_i % 4;
  const struct dense A = dense_random(N, 4, 1, type, false), identity = dense_identity(N);
  spmv_matrix *sparse = dense_to_sparse(&A, FORMAT_CSR, type);
  spmv_plan *plan =
      spmv_jit_compile_with(sparse, on_tested_device(options[testing_gpu()][(_i + _i / 4) % 4]));
  assert_made(plan);
  const struct dense applied = dense_of_plan(plan, type),
                     B = dense_sum(2.0 / 64, &applied, -1 + 2.0 / 64, &identity);
  double c[16], x[2 * N], y[2 * N];
  struct dense column = {N, 1}, sum = {N, 1}, found = {N, 1};
  for (int i = 0; i < N; i++) {
    set_number(x, type, i, sin(i) + cos(i) * I);
    column.at[i][0] = number_at(x, type, i);
  }
  struct dense before = dense_product(&B, &column);
  for (int terms = 0; terms < 8; terms++) {
    assert_ok(type == 0 ? spmv_apply_chebyshev(plan, terms, c, -1, 63, x, y)
              : type == 1
                  ? spmv_apply_chebyshev_s(plan, terms, (float *)c, -1, 63, (float *)x, (float *)y)
              : type == 2 ? spmv_apply_chebyshev_z(plan, terms, c, -1, 63, x, y)
                          : spmv_apply_chebyshev_c(plan, terms, c, -1, 63, x, y));
    for (int i = 0; i < N; i++)
      found.at[i][0] = number_at(y, type, i);
    assert_dense_near(&found, &sum, type & SPMV_FLOAT ? 1e-3 : 1e-12);
    set_number(c, type, terms, 1 - 0.375 * terms + 0.5 * I);
    sum = dense_sum(1, &sum, number_at(c, type, terms), &column);
    const struct dense product = dense_product(&B, &column),
                       next = dense_sum(2, &product, -1, &before);
    before = column;
    column = next;
  }
  spmv_plan_free(plan);
  spmv_matrix_free(sparse);
}
END_TEST

/* The eigenvalues reach 7.96. */
START_TEST(a_series_is_refused_if_its_interval_is_too_narrow_unless_it_is_a_filter) {
  enum { POINTS = 20 * 20, LENGTH = 60 };
  spmv_matrix *A = matrix_generate("laplace2d:20");
  spmv_plan *plan = spmv_jit_compile_with(A, on_tested_device(""));
  double decaying[LENGTH], filter[LENGTH] = {[LENGTH - 1] = 1}, x[POINTS] = {[210] = 1}, y[POINTS];
  for (int k = 0; k < LENGTH; k++)
    decaying[k] = 1.0 / (1 + k * k);
  assert_ok(spmv_apply_chebyshev(plan, LENGTH, decaying, 0, 8, x, y));
  assert_refused(spmv_apply_chebyshev(plan, LENGTH, decaying, _i ? 0.2 : 0, _i ? 8 : 7.8, x, y),
                 SPMV_ERROR_ARGUMENT, "an eigenvalue outside the interval");
  assert_ok(spmv_apply_chebyshev(plan, LENGTH, filter, 0, 7.8, x, y));
  ck_assert_double_gt(y[210], 1e3);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* The second matrix has the same terms with other values, backward, and one of them in two halves.
 */
START_TEST(an_update_takes_a_matrix_in_any_format_and_refuses_another_pattern) {
  const unsigned type = (unsigned)_i % 4;
  const int op = _i % 3;
  struct test_matrix first = random_matrix((uint64_t)_i, 60), second = {"second"};
  first.rows = larger(first.rows, 1);
  second.rows = first.rows;
  second.cols = ++first.cols;
  test_matrix_add(&first, 0, first.cols - 1);
  test_matrix_fill(&first, SMALL_INTEGERS);
  for (int64_t k = first.count - 1; k >= 0; k--)
    test_matrix_add(&second, first.terms[k].row, first.terms[k].column);
  test_matrix_add(&second, 0, first.cols - 1);
  test_matrix_fill(&second, SMALL_INTEGERS);
  spmv_matrix *A = test_matrix_build(&first, (enum format)(_i % 3), type),
              *B = test_matrix_build(&second, (enum format)(_i / 3), type | SPMV_INDICES_64),
              *expected = test_matrix_operator(&second, type, op);
  spmv_plan *plan = spmv_jit_compile_with(A, on_tested_device(text("op=%s", op_words[op])));
  assert_ok(spmv_update_matrix(plan, B));
  spmv_matrix_free(B);
  first.count--;
  B = test_matrix_build(&first, FORMAT_CSR, type);
  assert_refused(spmv_update_matrix(plan, B), SPMV_ERROR_MATRIX, "lacks the entry in row 1");
  struct guarded x = guarded_vector(expected->cols, type, true, &(uint64_t){1}),
                 y = guarded_vector(expected->rows, type, true, &(uint64_t){2});
  int64_t row = 0;
  assert_ok(apply_as(plan, type, (double[2]){1}, x.data, (double[2]){0}, y.data));
  ck_assert_double_le(
      worst_error(expected, &(struct claim){{1}, {0}, x.data, NULL, y.data, 1, 1}, &row), 1);
  guarded_free(&x);
  guarded_free(&y);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
  spmv_matrix_free(expected);
  test_matrix_free(&first);
  test_matrix_free(&second);
}
END_TEST

START_TEST(a_triangle_is_updated_from_a_whole_matrix_only_if_that_is_symmetric) {
  const int32_t offsets[] = {0, 2, 4}, columns[] = {0, 1, 0, 1};
  spmv_matrix *half = spmv_matrix_csr(2, 2, (int32_t[]){0, 1, 3}, (int32_t[]){0, 0, 1},
                                      (double[]){1, 1, 1}, SPMV_SYMMETRIC),
              *whole = spmv_matrix_csr(2, 2, offsets, columns, (double[]){2, 3, 3, 5}, SPMV_COPY),
              *skewed = spmv_matrix_csr(2, 2, offsets, columns, (double[]){2, 3, 4, 5}, SPMV_COPY),
              *diagonal = spmv_matrix_coo(2, 2, 2, columns, columns, (double[]){1, 1}, SPMV_COPY);
  spmv_plan *plan = spmv_jit_compile(half), *narrow = spmv_jit_compile(diagonal);
  double y[2];
  assert_ok(spmv_update_matrix(plan, whole));
  assert_refused(spmv_update_matrix(plan, skewed), SPMV_ERROR_MATRIX, "mirror image");
  assert_refused(spmv_update_matrix(narrow, half), SPMV_ERROR_MATRIX, "adds an entry in row 1");
  assert_ok(spmv_apply(plan, 1, (double[]){1, 10}, 0, y));
  ck_assert(y[0] == 32 && y[1] == 53);
  spmv_plan_free(plan);
  spmv_plan_free(narrow);
  spmv_matrix *const all[] = {half, whole, skewed, diagonal};
  for (int i = 0; i < COUNT_OF(all); i++)
    spmv_matrix_free(all[i]);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, every_format_triangle_and_op_multiplies_and_updates, 0,
                      count_strategies());
  add_loop_sampling_every(tests, 3, many_vectors_are_right_for_the_planned_count_and_for_any_other,
                          testing_gpu() ? 14 : 28);
  add_sampled_loop(tests, reproducible_bits_are_those_of_the_built_in_kernel_on_one_thread,
                   count_combinations(), is_everyday_combination);
  tcase_add_loop_test(
      tests, a_series_is_refused_if_its_interval_is_too_narrow_unless_it_is_a_filter, 0, 2);
  tcase_add_loop_test(tests, an_update_takes_a_matrix_in_any_format_and_refuses_another_pattern, 0,
                      testing_gpu() ? 1 : 9);
  tcase_add_test(tests, a_triangle_is_updated_from_a_whole_matrix_only_if_that_is_symmetric);
  tcase_add_loop_test(tests, a_chebyshev_series_follows_the_recurrence, 0, testing_gpu() ? 4 : 8);
  return NULL;
}
