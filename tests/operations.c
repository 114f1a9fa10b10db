/* The rest of conformance: other formats, transposes, many vectors, and the same bits. */
#include "files/generate.h"
#include "tests/support/combinations.h"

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

/* Each strategy meets a different third of the 27 ways, from all-zero values through two updates.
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
  for (int trial = 0; trial < 2; trial++) {
    spmv_matrix *generated =
        matrix_generate(testing_gpu() ? "rmat:10:variable" : "rmat:14:variable");
    struct test_matrix sample = stencil_matrix(1);
    test_matrix_fill(&sample, with.type == 0 ? ONE_FOR_EACH_COLUMN : ONE_FOR_EACH_DIAGONAL);
    spmv_matrix *A = trial ? matrix_with_type(generated, with.type)
                           : test_matrix_build(&sample, FORMAT_CSR, with.type);
    struct buffer expected = {0};
    record_bits(spmv_jit_compile_with(A, "jit=off threads=1 reproducible=yes"), A, &expected);
    for (int threads = 1; threads <= (testing_gpu() || !trial ? 1 : 7); threads++) {
      struct buffer bits = {0};
      spmv_plan *plan = plan_for(A, text("%s reproducible=yes threads=%d vectors=%d", with.options,
                                         threads, 1 + 2 * (threads % 2)));
      ck_assert(plan || trial);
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

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, every_format_triangle_and_op_multiplies_and_updates, 0,
                      count_strategies());
  add_loop_sampling_every(tests, 3, many_vectors_are_right_for_the_planned_count_and_for_any_other,
                          testing_gpu() ? 14 : 28);
  add_sampled_loop(tests, reproducible_bits_are_those_of_the_built_in_kernel_on_one_thread,
                   count_combinations(), is_everyday_combination);
  return NULL;
}
