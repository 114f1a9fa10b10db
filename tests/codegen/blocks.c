/* Blocks of vectors whose width the plan was not told. */
#include "files/generate.h"
#include "runtime/calls/plan.h"
#include "runtime/operators/product.h"
#include "runtime/plan/widths.h"
#include "tests/support/products.h"

static const char *const kinds[][2] = {{"mesh:500", "strategy=csr"},
                                       {"mesh:150:unknowns=2", "strategy=bsr block=2x2"},
                                       {"mesh:100:unknowns=3", "strategy=bsr block=3x3"},
                                       {"laplace3d:60x4x3:variable", "coefficients=stored"},
                                       {"stencil27:200x4x3", "coefficients=constant"}};

static struct product *product_of(spmv_plan *plan) {
  return (struct product *)operator_numbering(plan->root).inner;
}

static struct executor *executor_of(spmv_plan *plan, int64_t width) {
  struct product *product = product_of(plan);
  return executor_for_width(&product->decision, &product->problem, width, false);
}

static const char *recipe_for(spmv_plan *plan, int64_t width) {
  struct buffer words = {0};
  recipe_print(&executor_of(plan, width)->choice.recipe, &words);
  const char *kept = text("%s", buffer_text(&words));
  buffer_free(&words);
  return kept;
}

START_TEST(every_width_is_right_in_both_orders) {
  const unsigned type = (unsigned)_i / COUNT_OF(kinds);
  spmv_matrix *given = matrix_generate(kinds[_i % COUNT_OF(kinds)][0]),
              *A = matrix_with_type(given, type);
  spmv_plan *plan = spmv_jit_compile(A);
  assert_made(plan);
  for (int64_t width = 2; width <= 70; width += width < 20 ? 1 : 7)
    check_spmm(plan, A, width, kinds[_i % COUNT_OF(kinds)][0]);
  if (!(type & SPMV_COMPLEX) && host_target().simd != SIMD_SSE2)
    assert_contains(recipe_for(plan, 8), kinds[_i % COUNT_OF(kinds)][1]);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(given);
}
END_TEST

/* The kernel for repeated rows would take these a column of X at a time, five times as slowly. */
START_TEST(rows_that_do_not_repeat_are_not_taken_for_a_stencil) {
  spmv_plan *plan = checked_plan("gen:rmat:10:degree=64:variable", "");
  for (int64_t width = 2; width <= 9; width++)
    assert_contains(recipe_for(plan, width), "strategy=csr");
  spmv_plan_free(plan);
}
END_TEST

static struct arrangement opposite_order(struct linop *self, const struct request *request) {
  (void)self;
  return (struct arrangement){is_row_major(request) ? SPMV_COLUMN_MAJOR : SPMV_ROW_MAJOR,
                              request->vectors};
}

/* The model would choose only some of these for so small a matrix. */
START_TEST(either_kernel_serves_either_order_through_copies) {
  enum { WIDTH = 5, LD = 700 };
  const unsigned type = (unsigned)_i;
  spmv_matrix *given = matrix_generate("rmat:9:variable"), *A = matrix_with_type(given, type);
  spmv_plan *plan = spmv_jit_compile_with(A, "strategy=sliced columns=hot-first");
  assert_made(plan);
  struct linop *product = operator_numbering(plan->root).inner;
  static struct operator_kind contrary;
  contrary = product_kind;
  contrary.arrange = opposite_order;
  product->kind = &contrary;
  for (int by_rows = 0; by_rows < 2; by_rows++) {
    const int64_t row_stride = by_rows ? WIDTH : 1, vector_stride = by_rows ? 1 : LD,
                  size = (int64_t)value_size(type);
    struct guarded x = guarded_vector((int64_t)LD * WIDTH, type, true, &(uint64_t){1}),
                   y = guarded_vector((int64_t)LD * WIDTH, type, true, &(uint64_t){2}),
                   before = guarded_vector((int64_t)LD * WIDTH, type, true, &(uint64_t){2});
    const int64_t ld = by_rows ? WIDTH : LD;
    assert_ok(plan_apply(plan, type,
                         &(struct request){{2},
                                           {-3},
                                           x.data,
                                           y.data,
                                           WIDTH,
                                           ld,
                                           ld,
                                           by_rows ? SPMV_ROW_MAJOR : SPMV_COLUMN_MAJOR}));
    for (int64_t v = 0; v < WIDTH; v++) {
      const int64_t at = v * vector_stride * size;
      ck_assert_double_le(
          worst_error(
              A,
              &(struct claim){
                  {2}, {-3}, x.data + at, before.data + at, y.data + at, row_stride, row_stride},
              &(int64_t){0}),
          1);
    }
    guarded_free(&x);
    guarded_free(&y);
    guarded_free(&before);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(given);
}
END_TEST

/* A run of repeated rows reads only its first row's values. */
START_TEST(a_block_follows_new_values) {
  static const char *const options[] = {"", "values=changing", "memory=in-place", "vectors=8"};
  spmv_matrix *A = matrix_generate("stencil27:200x4x3"),
              *lent = spmv_matrix_csr(A->rows, A->cols, A->offsets, A->columns, A->values, 0);
  spmv_plan *plan = spmv_jit_compile_with(lent, options[_i]);
  assert_made(plan);
  for (int pass = 0; pass < 3; pass++) {
    check_spmm(plan, A, 8, options[_i]);
    for (int64_t k = pass; k < A->entries; k += 101)
      ((double *)A->values)[k] += 1;
    if (plan->options.memory != MEMORY_IN_PLACE)
      assert_ok(spmv_update_values(plan, A->values));
  }
  spmv_plan_free(plan);
  spmv_matrix_free(lent);
  spmv_matrix_free(A);
}
END_TEST

/* Rows of 0 to 7 entries, half of them in pairs, with a few far from the diagonal and a few long.
 */
static struct test_matrix uneven_matrix(enum filling filling) {
  enum { SIZE = 70001 };
  struct test_matrix sample = {"uneven", SIZE, SIZE + 300};
  uint64_t random = 1;
  for (int64_t row = 0; row < SIZE; row++) {
    int64_t column = row;
    for (int64_t left = row % 9001 ? random_below(&random, 8) : 90; left > 0; left--)
      test_matrix_add(&sample, row, column += left % 2 ? 1 : 1 + random_below(&random, 4));
    if (row % 50 == 7)
      test_matrix_add(&sample, row, SIZE - row);
  }
  test_matrix_fill(&sample, filling);
  return sample;
}

static const enum filling fillings[] = {ANY_VALUES,     ONE_VALUE,    EXACT_FLOATS,
                                        SMALL_INTEGERS, THREE_VALUES, FORTY_VALUES};

/* Under values=changing the borrowed layout is refilled, and otherwise it is made anew. */
START_TEST(a_narrow_block_borrows_the_slices_of_many_uneven_rows) {
  const unsigned type = _i % 3 == 1 ? SPMV_FLOAT : 0;
  struct test_matrix sample = uneven_matrix(_i % 3 == 2 ? ANY_VALUES : fillings[_i / 3]);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, type);
  spmv_plan *plan = spmv_jit_compile_with(A, _i % 3 == 2 ? "values=changing" : "");
  const int64_t widest = 32 / (int64_t)value_size(type);
  assert_made(plan);
  if (host_target().simd >= SIMD_AVX2 && (!type || _i / 3 < 2))
    ck_assert(executor_of(plan, widest)->borrows);
  ck_assert(!executor_of(plan, widest + 1)->borrows);
  for (int64_t width = 2; width <= widest; width++)
    check_spmm(plan, A, width, "uneven rows");
  test_matrix_fill(&sample, ANY_VALUES);
  spmv_matrix *changed = test_matrix_build(&sample, FORMAT_CSR, type);
  assert_ok(spmv_update_values(plan, changed->values));
  check_spmm(plan, changed, 3, "uneven rows with new values");
  spmv_plan_free(plan);
  spmv_matrix_free(changed);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

static bool has_any_values(int index) { return index < 3; }

static spmv_matrix *square_uneven_matrix(void) {
  struct test_matrix sample = uneven_matrix(ANY_VALUES);
  sample.rows = sample.cols;
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0);
  test_matrix_free(&sample);
  return A;
}

/* A plan that seems to have chosen this layout by itself, as it would for some larger matrix. */
static spmv_plan *plan_on_slices(const spmv_matrix *A, const char *options) {
  spmv_plan *plan = spmv_jit_compile_with(A, text("strategy=sliced %s", options));
  assert_made(plan);
  product_of(plan)->options.wanted = (struct recipe){0};
  return plan;
}

START_TEST(a_narrow_block_borrows_streamed_and_reordered_slices) {
  static const char *const layouts[] = {"streams=2", "reorder=on", "streams=2 reorder=on"};
  spmv_matrix *A = square_uneven_matrix();
  spmv_plan *plan = plan_on_slices(A, layouts[_i]);
  for (int64_t width = 2; width <= 4; width++) {
    ck_assert(executor_of(plan, width)->borrows == (host_target().simd >= SIMD_AVX2));
    check_spmm(plan, A, width, layouts[_i]);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* A core learns a period of row lengths, and then takes a row at a time faster. */
START_TEST(a_batch_with_one_pattern_does_not_borrow) {
  enum { SIZE = 60000 };
  const int64_t side = (int64_t[]){20, 600, 7500}[_i];
  struct test_matrix sample = {"batch", SIZE, SIZE};
  for (int64_t row = 0; row < SIZE; row++) {
    uint64_t random = (uint64_t)(row % side);
    for (int64_t left = 1 + random_below(&random, 8); left > 0; left--)
      test_matrix_add(&sample, row, row / side * side + random_below(&random, side));
  }
  test_matrix_fill(&sample, ANY_VALUES);
  spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, 0), *uneven = square_uneven_matrix();
  ck_assert(row_lengths_recur(A) && !row_lengths_recur(uneven));
  spmv_plan *plan = plan_on_slices(A, "");
  ck_assert(!executor_of(plan, 2)->borrows);
  spmv_plan_free(plan);
  spmv_matrix_free(uneven);
  spmv_matrix_free(A);
  test_matrix_free(&sample);
}
END_TEST

/* The kernel that borrows uses fused multiply-adds. */
START_TEST(a_reproducible_block_does_not_borrow) {
  spmv_matrix *A = square_uneven_matrix();
  spmv_plan *plan = plan_on_slices(A, "reproducible=yes");
  ck_assert(!executor_of(plan, 2)->borrows);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* A plan would stream only a Y that is larger than the caches, so this calls the kernel itself.
 * Some of the rows of Y are not aligned as a streamed store needs. */
START_TEST(a_streamed_block_has_the_same_bits) {
  const unsigned type = (unsigned)_i % 2;
  const int64_t size = (int64_t)value_size(type);
  spmv_matrix *given = matrix_generate(kinds[_i / 2][0]), *A = matrix_with_type(given, type);
  spmv_plan *plan = spmv_jit_compile(A);
  assert_made(plan);
  for (int64_t width = 28; width <= 76; width += 6 + (width == 52)) {
    const struct executor *executor = executor_of(plan, width);
    struct guarded x = guarded_vector(A->cols * width, type, true, &(uint64_t){1}), y[2];
    for (int cached = 0; cached < 2; cached++) {
      y[cached] = guarded_vector(A->rows * width + (width == 40), type, true, &(uint64_t){cached});
      const struct call call = {{1},   {0},   x.data, y[cached].data,
                                width, width, width,  .rereads_y = cached};
      for (int64_t part = 0; part < executor->layout.view.parts; part++)
        executor->function(&executor->layout.view, &call, layout_parts(&executor->layout) + part);
    }
    ck_assert(memcmp(y[0].data, y[1].data, (size_t)(A->rows * width * size)) == 0);
    guarded_free(&x);
    guarded_free(&y[0]);
    guarded_free(&y[1]);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(given);
}
END_TEST

/* Each kind of matrix meets one type every day. */
static bool is_everyday(int index) {
  return index / COUNT_OF(kinds) == index % COUNT_OF(kinds) % 4;
}

const char *add_tests(TCase *tests) {
  add_sampled_loop(tests, every_width_is_right_in_both_orders, 4 * COUNT_OF(kinds), is_everyday);
  tcase_add_test(tests, rows_that_do_not_repeat_are_not_taken_for_a_stencil);
  tcase_add_loop_test(tests, either_kernel_serves_either_order_through_copies, 0, 4);
  tcase_add_loop_test(tests, a_block_follows_new_values, 0, 4);
  add_sampled_loop(tests, a_narrow_block_borrows_the_slices_of_many_uneven_rows,
                   3 * COUNT_OF(fillings), has_any_values);
  tcase_add_loop_test(tests, a_narrow_block_borrows_streamed_and_reordered_slices, 0, 3);
  tcase_add_loop_test(tests, a_batch_with_one_pattern_does_not_borrow, 0, 3);
  tcase_add_test(tests, a_reproducible_block_does_not_borrow);
  tcase_add_loop_test(tests, a_streamed_block_has_the_same_bits, 0, 2 * COUNT_OF(kinds));
  return NULL;
}
