/* Other people's files: real matrices in matrices/, and Matrix Market oddities in mmformat/, whose
 * MANIFEST.tsv says what SciPy reads. */
#include "tests/support/products.h"

#include <glob.h>

static glob_t matrices;

START_TEST(a_real_matrix_is_multiplied_at_once_and_by_its_own_kernel_and_by_the_cached_one) {
  static const char *const options[] = {"", "jit=required", "jit=required"};
  spmv_matrix *A = spmv_matrix_read(matrices.gl_pathv[_i]);
  assert_made(A);
  for (int run = 0; run < COUNT_OF(options); run++) {
    spmv_plan *plan = spmv_jit_compile_with(A, options[run]);
    assert_made(plan);
    ck_assert_str_ne(spmv_plan_info(plan, "origin"), "built-in");
    if (run == 2)
      ck_assert_str_eq(spmv_plan_info(plan, "origin"), "cache");
    else
      check_products(plan, A, matrices.gl_pathv[_i]);
    if (run == 0)
      check_spmm(plan, A, 2 + _i % 5, matrices.gl_pathv[_i]);
    spmv_plan_free(plan);
  }
  spmv_matrix_free(A);
}
END_TEST

enum { FILE_NAME, ROWS = 6, COLS, ENTRIES, SUM, FIELDS };

static void check_against_manifest(char *const *field) {
  spmv_matrix *A = spmv_matrix_read(test_data(text("mmformat/%s", field[FILE_NAME])));
  if (strncmp(field[FILE_NAME], "invalid/", 8) == 0) {
    assert_refused(!A, SPMV_ERROR_FILE, text("%s:", field[FILE_NAME]));
    return;
  }
  /* SciPy reads this file's 1E310 as infinity. */
  if (strstr(field[FILE_NAME], "value_gt_float64")) {
    assert_refused(!A, SPMV_ERROR_FILE, "too large for a double");
    return;
  }
  assert_made(A);
  if (*field[ROWS]) {
    ck_assert_str_eq(text("%s %lld %lld %lld", *field, (long long)A->rows, (long long)A->cols,
                          (long long)A->entries),
                     text("%s %s %s %s", *field, field[ROWS], field[COLS], field[ENTRIES]));
    char *rest = field[SUM] + (*field[SUM] == '(');
    for (int c = 0; c < components(A->flags); c++) {
      double sum = 0, size = 0, expected = strtod(rest, &rest);
      for (int64_t k = 0; k < A->entries; k++) {
        sum += real_at(value_of(A, k), A->flags, c);
        size += fabs(real_at(value_of(A, k), A->flags, c));
      }
      /* SciPy sums integers modulo 2^64. */
      double difference =
          size > 0x1p62 && isfinite(size) ? remainder(sum - expected, 0x1p64) : sum - expected;
      ck_assert_msg(sum == expected || (isnan(sum) && isnan(expected)) ||
                        fabs(difference) <= 1e-14 * size,
                    "%s sums to %.17g, not %s", *field, sum, field[SUM]);
    }
  }
  spmv_matrix_free(A);
}

START_TEST(each_oddity_reads_as_the_manifest_says) {
  char line[2048];
  int files = 0;
  FILE *manifest = fopen(test_data("mmformat/MANIFEST.tsv"), "re");
  ck_assert(manifest && fgets(line, sizeof line, manifest));
  for (; fgets(line, sizeof line, manifest); files++) {
    char *rest = line, *field[FIELDS];
    for (int i = 0; i < FIELDS; i++)
      field[i] = strsep(&rest, "\t");
    check_against_manifest(field);
  }
  fclose(manifest);
  ck_assert_int_gt(files, 0);
}
END_TEST

const char *add_tests(TCase *tests) {
  if (!test_data(""))
    return "SPMV_JIT_TEST_DATA is not set";
  if (glob(test_data("matrices/*.mtx*"), 0, NULL, &matrices) != 0)
    return "SPMV_JIT_TEST_DATA has no matrices/";
  tcase_add_loop_test(
      tests, a_real_matrix_is_multiplied_at_once_and_by_its_own_kernel_and_by_the_cached_one, 0,
      (int)matrices.gl_pathc);
  tcase_add_test(tests, each_oddity_reads_as_the_manifest_says);
  return NULL;
}
