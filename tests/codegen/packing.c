/* The packers find the structure that is there, and a large layout is right in its one block. */
#include "codegen/option_words.h"
#include "codegen/room.h"
#include "files/generate.h"
#include "runtime/backends/executor.h"
#include "runtime/plan/analysis.h"
#include "tests/support/products.h"

static double checked_bytes(const spmv_matrix *A, const char *options) {
  spmv_plan *plan = spmv_jit_compile_with(A, options);
  assert_made(plan);
  check_products(plan, A, options);
  const double bytes = strtod(spmv_plan_info(plan, "bytes"), NULL);
  spmv_plan_free(plan);
  return bytes;
}

/* Each row has `length` adjacent columns, from its own on, which ascend or descend. */
static spmv_matrix *band_of(int64_t rows, int64_t length, bool descends) {
  spmv_matrix *A = matrix_allocate(rows, rows + length, rows * length, 0);
  uint64_t random = 1;
  for (int64_t i = 0; i <= rows; i++)
    set_row_begin(A, i, i * length);
  for (int64_t k = 0; k < A->entries; k++) {
    ((int32_t *)A->columns)[k] =
        (int32_t)(k / length + (descends ? length - 1 - k % length : k % length));
    ((double *)A->values)[k] = random_unit(&random);
  }
  return A;
}

/* The lengths lie on both sides of 56 and 112, where the search for pairs starts afresh. */
static const int lengths[] = {6, 55, 56, 57, 113};

/* A run has 4 bytes of index for 8 entries, a pair 2 for 2, and any other entry 2 to itself. */
START_TEST(runs_are_found_in_either_order_and_pairs_in_rows_of_any_length) {
  spmv_matrix *up = band_of(512, lengths[_i], false), *down = band_of(512, lengths[_i], true);
  const double entries = (double)up->entries, padding = 2000;
  ck_assert_double_lt(checked_bytes(up, "strategy=runs"), 8.5 * entries + padding);
  ck_assert_double_lt(checked_bytes(down, "strategy=runs"), 8.5 * entries + padding);
  ck_assert_double_lt(checked_bytes(up, "strategy=sliced pairs=on"), 9 * entries + padding);
  ck_assert_double_gt(checked_bytes(down, "strategy=sliced pairs=on"), 10 * entries);
  spmv_matrix_free(up);
  spmv_matrix_free(down);
}
END_TEST

/* Blocks of 6x6 on a narrow band are mostly padding, so they have far more slots than entries. */
START_TEST(a_large_layout_is_right_on_any_number_of_threads) {
  static const char *const recipes[] = {"strategy=sliced", "strategy=stencil",
                                        "strategy=bsr block=6x6"};
  spmv_matrix *A = band_of(20000, 5, false);
  for (int threads = 1; threads <= 5; threads += 2)
    ck_assert_double_gt(checked_bytes(A, text("%s threads=%d", recipes[_i], threads)), 1 << 19);
  spmv_matrix_free(A);
}
END_TEST

/* Packs for a candidate whose sample saw only this share of one thing, and checks a product.
 * Returns how many bytes of the values' array were left over. */
static int64_t spare_bytes(const struct analysis *analysis, enum event misjudged, double share) {
  const spmv_matrix *A = analysis->problem.matrix;
  struct candidate choice = *fastest_prebuilt(&analysis->ranking, &analysis->problem);
  choice.tally.count[misjudged] *= share;
  struct executor *executor = executor_prebuilt(&analysis->problem, &choice, false);
  assert_made(executor);
  struct guarded x = guarded_vector(A->cols, 0, true, &(uint64_t){1}),
                 y = guarded_vector(A->rows, 0, true, &(uint64_t){2});
  const struct host_layout *layout = &executor->layout;
  for (int64_t part = 0; part < layout->view.parts; part++)
    executor->function(&layout->view, &(struct call){{1}, {0}, x.data, y.data, 1},
                       layout_parts(layout) + part);
  ck_assert_double_le(
      worst_error(A, &(struct claim){{1}, {0}, x.data, NULL, y.data, 1, 1}, &(int64_t){0}), 1);
  const int64_t spare = layout->unused[VALUES];
  guarded_free(&x);
  guarded_free(&y);
  executor_free(executor);
  return spare;
}

START_TEST(a_layout_that_outgrows_its_room_is_packed_again) {
  spmv_matrix *A = matrix_generate(_i % 2 ? "mesh:20000" : "mesh:2000");
  struct options options;
  struct problem problem;
  assert_ok(options_read(&options, text("strategy=sliced columns=natural threads=%d", 1 + _i / 2)));
  assert_ok(pose_problem(&problem, A, &options));
  struct analysis *analysis = analyse_problem(&problem);
  assert_made(analysis);
  ck_assert_int_gt(spare_bytes(analysis, SLOTS, 1), 0);
  ck_assert_int_eq(spare_bytes(analysis, SLOTS, 0.3), 0);
  ck_assert_int_eq(spare_bytes(analysis, STRUCTURE_BYTES, 0.1), 0);
  analysis_free(analysis);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(pieces_of_room_never_overlap_and_little_is_wasted) {
  enum { THREADS = 3, EXPECTED = 30000, CAPACITY = 39000, UNIT = 4 };
  static bool taken[CAPACITY];
  struct room room = {0, EXPECTED, CAPACITY, UNIT, THREADS};
  struct room_claim own[THREADS] = {0};
  uint64_t random = 1;
  int64_t used = 0;
  for (;;) {
    const int64_t size = UNIT * (1 + random_below(&random, 40)),
                  at = claim_room(&room, &own[random_below(&random, THREADS)], size);
    if (at < 0)
      break;
    ck_assert(at % UNIT == 0 && at + size <= CAPACITY && !memchr(taken + at, true, (size_t)size));
    memset(taken + at, true, (size_t)size);
    used += size;
  }
  ck_assert_int_gt(used, CAPACITY - EXPECTED / 10);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, runs_are_found_in_either_order_and_pairs_in_rows_of_any_length, 0,
                      COUNT_OF(lengths));
  tcase_add_loop_test(tests, a_large_layout_is_right_on_any_number_of_threads, 0, 3);
  tcase_add_loop_test(tests, a_layout_that_outgrows_its_room_is_packed_again, 0, 4);
  tcase_add_test(tests, pieces_of_room_never_overlap_and_little_is_wasted);
  return NULL;
}
