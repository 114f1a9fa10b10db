/* Arrays at the door, and the generators. */
#include "base/random.h"
#include "files/generate.h"
#include "matrix/convert.h"
#include "matrix/profile.h"
#include "matrix/walk.h"
#include "tests/support/products.h"

static const int32_t offsets[] = {0, 2, 2, 3}, columns[] = {0, 2, 1};
static const double values[] = {1, 2, 3};

START_TEST(a_small_product_is_what_arithmetic_says) {
  spmv_matrix *A = spmv_matrix_csr(3, 3, offsets, columns, values, 0);
  ck_assert(spmv_matrix_rows(A) == 3 && spmv_matrix_cols(A) == 3 && spmv_matrix_entries(A) == 3 &&
            spmv_matrix_flags(A) == 0);
  spmv_plan *plan = spmv_jit_compile_with(A, _i ? "jit=required" : NULL);
  spmv_matrix_free(A);
  double y[] = {1, 1, 1};
  assert_ok(spmv_apply(plan, 2, (double[]){10, 100, 1000}, -1, y));
  ck_assert(y[0] == 4019 && y[1] == -1 && y[2] == 599);
  spmv_plan_free(plan);
}
END_TEST

START_TEST(invalid_arrays_are_refused_by_row_and_value) {
  assert_refused(!spmv_matrix_csr(3, 2, offsets, columns, values, 0), SPMV_ERROR_MATRIX,
                 "row 0: column 2 is outside 0..1");
  assert_refused(!spmv_matrix_csr(3, 3, offsets, (int32_t[]){0, 2, -1}, values, 0),
                 SPMV_ERROR_MATRIX, "row 2: column -1 is outside");
  assert_refused(
      !spmv_matrix_csr(3, 3, offsets, (int64_t[]){0, 1LL << 32, 1}, values, SPMV_INDICES_64),
      SPMV_ERROR_MATRIX, "column 4294967296");
  assert_refused(!spmv_matrix_csr(3, 3, (int32_t[]){1, 3, 3, 4}, columns, values, SPMV_ONE_BASED),
                 SPMV_ERROR_MATRIX, "row 1: column 0 is outside 1..3");
  assert_refused(!spmv_matrix_csr(3, 3, (int32_t[]){0, 2, 1, 3}, columns, values, 0),
                 SPMV_ERROR_MATRIX, "row 1 ends at offset 1, before it begins at 2");
  assert_refused(!spmv_matrix_csr(3, 3, offsets, columns, values, SPMV_ONE_BASED),
                 SPMV_ERROR_MATRIX, "the first offset is 0");
  assert_refused(!spmv_matrix_csc(2, 3, offsets, columns, values, 0), SPMV_ERROR_MATRIX,
                 "column 0: row 2 is outside 0..1");
  assert_refused(!spmv_matrix_coo(2, 3, 3, columns, columns, values, 0), SPMV_ERROR_MATRIX,
                 "entry 1: row 2 is outside 0..1");
  assert_refused(!spmv_matrix_coo(3, 3, -1, columns, columns, values, 0), SPMV_ERROR_MATRIX,
                 "-1 entries");
  assert_refused(!spmv_matrix_csr(-1, 3, offsets, columns, values, 0), SPMV_ERROR_MATRIX,
                 "cannot be -1 x 3");
  assert_refused(!spmv_matrix_csr(3, 1LL << 31, offsets, columns, values, 0), SPMV_ERROR_MATRIX,
                 "0..2147483647");
  assert_refused(!spmv_matrix_csr(3, 3, offsets, columns, values, 1 << 20), SPMV_ERROR_ARGUMENT,
                 "unknown bits");
  assert_refused(!spmv_matrix_csr(3, 3, offsets, NULL, values, 0), SPMV_ERROR_ARGUMENT,
                 "column indices are NULL");
  assert_refused(!spmv_matrix_csr(3, 3, offsets, columns, NULL, 0), SPMV_ERROR_ARGUMENT,
                 "values are NULL");
  assert_refused(!spmv_matrix_csr(3, 3, NULL, columns, values, 0), SPMV_ERROR_ARGUMENT,
                 "offsets are NULL");
  assert_refused(!spmv_jit_compile(NULL), SPMV_ERROR_ARGUMENT,
                 "the matrix is NULL; the error before was: the offsets are NULL");
}
END_TEST

START_TEST(a_stored_triangle_must_be_one_triangle) {
  assert_refused(!spmv_matrix_csr(3, 3, offsets, columns, values, SPMV_SYMMETRIC),
                 SPMV_ERROR_MATRIX, "both triangles, (0, 2) and (2, 1)");
  assert_refused(!spmv_matrix_csc(3, 3, offsets, columns, values, SPMV_HERMITIAN),
                 SPMV_ERROR_MATRIX, "SPMV_HERMITIAN means that only one is stored");
  assert_refused(!spmv_matrix_csr(3, 4, offsets, columns, values, SPMV_SYMMETRIC),
                 SPMV_ERROR_MATRIX, "must be square");
  assert_refused(!spmv_matrix_csr(3, 3, offsets, columns, values, SPMV_SYMMETRIC | SPMV_HERMITIAN),
                 SPMV_ERROR_ARGUMENT, "cannot be combined");
}
END_TEST

START_TEST(an_empty_matrix_needs_no_arrays) {
  spmv_matrix *A =
      _i == 2 ? spmv_matrix_coo(2, 0, 0, NULL, NULL, NULL, 0)
              : (_i ? spmv_matrix_csc : spmv_matrix_csr)(2, 0, NULL, NULL, NULL, SPMV_ONE_BASED);
  spmv_plan *plan = spmv_jit_compile(A);
  double y[] = {1, 2};
  assert_ok(spmv_apply(plan, 1, NULL, 3, y));
  ck_assert(y[0] == 3 && y[1] == 6);
  assert_ok(spmv_update_values(plan, NULL));
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_plan_free(NULL);
  spmv_matrix_free(NULL);
}
END_TEST

static double entry_at(const spmv_matrix *A, int64_t row, int64_t column) {
  double sum = 0;
  for (int64_t k = row_begin(A, row); k < row_begin(A, row + 1); k++)
    sum += column_of(A, k) == column ? real_at(A->values, 0, k) : 0;
  return sum;
}

START_TEST(generators_make_what_their_specs_say) {
  static const struct {
    const char *spec;
    int64_t rows, entries; /* 0 where it is random */
    bool symmetric;
  } cases[] = {{"laplace2d:7x5", 35, 5 * 35 - 2 * 12, true},
               {"laplace3d:4:variable", 64, 7 * 64 - 6 * 16, false},
               {"stencil27:3x4x5:symmetric", 60, 7 * 10 * 13, true},
               {"mesh:500", 500, 0, true},
               {"gen:mesh:200:unknowns=3", 600, 0, true},
               {"rmat:8", 256, 0, false}};
  spmv_matrix *A = matrix_generate(cases[_i].spec), *again = matrix_generate(cases[_i].spec);
  assert_made(A);
  ck_assert(A->rows == cases[_i].rows && A->cols == A->rows && A->entries > 3 * A->rows);
  ck_assert(!cases[_i].entries || A->entries == cases[_i].entries);
  ck_assert(again->entries == A->entries &&
            memcmp(again->values, A->values, (size_t)A->entries * 8) == 0 &&
            memcmp(again->columns, A->columns, (size_t)A->entries * 4) == 0);
  bool symmetric = true;
  for (struct walk w = walk_start(A); walk_next(&w);)
    symmetric &= entry_at(A, w.row, w.column) == entry_at(A, w.column, w.row);
  ck_assert_int_eq(symmetric, cases[_i].symmetric);
  if (_i == 0)
    ck_assert(entry_at(A, 8, 8) == 4 && entry_at(A, 8, 1) == -1 && entry_at(A, 7, 6) == 0);
  spmv_matrix_free(A);
  spmv_matrix_free(again);
}
END_TEST

START_TEST(bad_specs_are_refused_at_once) {
  assert_refused(!matrix_generate("cube:3"), SPMV_ERROR_ARGUMENT, "the generators are laplace2d");
  assert_refused(!matrix_generate("laplace2d:0"), SPMV_ERROR_ARGUMENT, "needs a positive size");
  assert_refused(!matrix_generate("laplace2d:4:wavy"), SPMV_ERROR_ARGUMENT,
                 "is not constant, variable");
  ck_assert(!matrix_generate("laplace3d:9999999999999") && !matrix_generate("rmat:64") &&
            !matrix_generate("mesh:9000000000"));
  assert_contains(spmv_last_error(), "limit");
}
END_TEST

static struct profile *profile_of(const char *spec, int threads) {
  static struct profile profiles[2];
  static int turn;
  struct profile *profile = &profiles[turn ^= 1];
  spmv_matrix *A = matrix_generate(spec);
  assert_ok(profile_measure(profile, A, false, true, 1 << 20, threads));
  assert_ok(take_fingerprint(profile, A, threads));
  profile_free(profile);
  spmv_matrix_free(A);
  return profile;
}

START_TEST(the_analyser_finds_the_structure) {
  const struct profile *grid = profile_of("laplace2d:200", 1);
  ck_assert(grid->histogram[2] == 4 && grid->histogram[3] == 200 * 200 - 4);
  ck_assert(grid->constant_stencil.shapes == 1 && grid->constant_stencil.shape->points == 5 &&
            grid->constant_stencil.shape->offset[0] == -200);
  ck_assert(grid->values.exact_byte && !grid->values.constant && grid->symmetry == 1);
  const struct profile *mesh = profile_of("mesh:2000:unknowns=3", 1);
  ck_assert(mesh->block == 3 && mesh->stencil.shapes == 0 && !mesh->values.exact_float);
  ck_assert(profile_of("rmat:10", 1)->values.constant);
}
END_TEST

START_TEST(a_fingerprint_is_of_the_pattern_and_the_class_of_values) {
  ck_assert_str_eq(profile_of("laplace2d:300:variable", 1)->fingerprint.text,
                   profile_of("laplace2d:300:variable:seed=2", 3)->fingerprint.text);
  ck_assert_str_ne(profile_of("laplace2d:30:variable", 1)->fingerprint.text,
                   profile_of("laplace2d:30", 1)->fingerprint.text);
  ck_assert_str_ne(profile_of("laplace2d:30x20", 1)->fingerprint.text,
                   profile_of("laplace2d:20x30", 1)->fingerprint.text);
}
END_TEST

/* A conversion on several threads must equal that on one, in which no stretch begins inside a row.
 */
START_TEST(a_conversion_does_not_depend_on_its_threads) {
  enum { SIDE = 3000, ENTRIES = 200000 };
  static int32_t starts[SIDE + 1], rows[ENTRIES], minor[ENTRIES];
  static double numbers[2 * ENTRIES];
  static const unsigned kinds[] = {0, SPMV_FLOAT, SPMV_COMPLEX, SPMV_SYMMETRIC};
  uint64_t random = 1;
  for (int k = 0; k < ENTRIES; k++) {
    rows[k] = (int32_t)((int64_t)k * SIDE / ENTRIES) & ~1; /* The odd rows are empty. */
    minor[k] = (int32_t)random_below(&random, rows[k] + 1);
    starts[rows[k] + 1] = starts[rows[k] + 2] = k + 1;
    numbers[k] = numbers[ENTRIES + k] = k;
  }
  spmv_matrix *coo = spmv_matrix_coo(SIDE, SIDE, ENTRIES, rows, minor, numbers, kinds[_i]),
              *csr = spmv_matrix_csr(SIDE, SIDE, starts, minor, numbers, kinds[_i]),
              *csc = spmv_matrix_csc(SIDE, SIDE, starts, minor, numbers, kinds[_i]);
  spmv_matrix *one = matrix_to_csr(coo, OP_TRANSPOSE, true),
              *many[] = {matrix_to_csr_on(coo, OP_TRANSPOSE, true, 3),
                         matrix_to_csr_on(csr, OP_TRANSPOSE, true, 5),
                         matrix_to_csr_on(csc, OP_NONE, true, 4)};
  const size_t entries = (size_t)one->entries;
  for (int i = 0; i < COUNT_OF(many); i++) {
    ck_assert_int_eq(many[i]->longest, one->longest);
    ck_assert(!memcmp(many[i]->offsets, one->offsets, sizeof starts));
    ck_assert(!memcmp(many[i]->columns, one->columns, entries * sizeof *minor));
    ck_assert(!memcmp(many[i]->values, one->values, entries * value_size(kinds[_i])));
    ck_assert(!memcmp(many[i]->origin, one->origin, entries * sizeof *one->origin));
    spmv_matrix_free(many[i]);
  }
  spmv_matrix_free(one);
  spmv_matrix_free(coo);
  spmv_matrix_free(csr);
  spmv_matrix_free(csc);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_conversion_does_not_depend_on_its_threads, 0, 4);
  tcase_add_loop_test(tests, a_small_product_is_what_arithmetic_says, 0, 2);
  tcase_add_test(tests, invalid_arrays_are_refused_by_row_and_value);
  tcase_add_test(tests, a_stored_triangle_must_be_one_triangle);
  tcase_add_loop_test(tests, an_empty_matrix_needs_no_arrays, 0, 3);
  tcase_add_loop_test(tests, generators_make_what_their_specs_say, 0, 6);
  tcase_add_test(tests, bad_specs_are_refused_at_once);
  tcase_add_test(tests, the_analyser_finds_the_structure);
  tcase_add_test(tests, a_fingerprint_is_of_the_pattern_and_the_class_of_values);
  return NULL;
}
