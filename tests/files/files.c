/* Matrix Market files, as people really save them. */
#include "base/number.h"
#include "base/random.h"
#include "cli/tables/read.h"
#include "files/market.h"
#include "matrix/value_classes.h"
#include "matrix/walk.h"
#include "tests/support/products.h"

#include <fenv.h>
#include <float.h>
#include <sys/resource.h>
#include <unistd.h>

#define BANNER "%%MatrixMarket matrix "
#define GENERAL BANNER "coordinate real general\n"

/* The matrix written out densely, as in "1 0; 0 2". */
static const char *read_densely(const char *path) {
  static struct buffer dense;
  spmv_matrix *A = spmv_matrix_read(path);
  assert_made(A);
  double cells[4][4][2] = {{{0}}};
  for (struct walk w = walk_start(A); walk_next(&w);)
    for (int c = 0; c < components(A->flags); c++)
      cells[w.row][w.column][c] += real_at(value_of(A, w.entry), A->flags, c);
  buffer_free(&dense);
  for (int i = 0; i < A->rows; i++)
    for (int j = 0; j < A->cols; j++) {
      buffer_print(&dense, "%s%g", j ? " " : i ? "; " : "", cells[i][j][0]);
      if (cells[i][j][1] != 0)
        buffer_print(&dense, "%+gi", cells[i][j][1]);
    }
  spmv_matrix_free(A);
  return buffer_text(&dense);
}

static const char *const valid[][2] = {
    {GENERAL "% a comment\n2 3 3\n2 3 -1.5e1\n1 1 .5\n1 1 +2\n", "2.5 0 0; 0 0 -15"},
    {BANNER "coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n", "0 1; 1 1"},
    {BANNER "coordinate integer symmetric\n2 2 1\n1 2 7\n", "0 7; 7 0"},
    {BANNER "coordinate real skew-symmetric\n2 2 1\n2 1 3\n", "0 -3; 3 0"},
    {BANNER "coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 2 3\n", "1 2-3i; 2+3i 0"},
    {BANNER "array real general\n2 2\n1\n2\n3\n4\n", "1 3; 2 4"},
    {BANNER "array real symmetric\n2 2\n1\n2\n3\n", "1 2; 2 3"},
    {BANNER "array real skew-symmetric\n3 3\n1\n2\n3\n", "0 -1 -2; 1 0 -3; 2 3 0"},
    {"\xef\xbb\xbf%%MATRIXMARKET Matrix Coordinate Real General\r\n% caf\xe9\r\n\r\n 1\t2 1 \r\n1 "
     "2 1.0D+01\r\n\r\n",
     "0 10"},
    {BANNER "coordinate real general\r1 1 1\r1 1 5", "5"},
    {GENERAL "1 2 2\n1 1 inf\n1 2 -Infinity\n", "inf -inf"},
    {GENERAL "1 2 4\n1 1 1e-999\n1 2 1e308\n1 2 -1e308\n1 2 1e308\n", "0 1e+308"},
    {GENERAL "1 1 2\n1 1 inf\n1 1 1\n", "inf"}};

START_TEST(valid_files_read_as_their_matrices) {
  save_text("a.mtx", valid[_i][0]);
  ck_assert_str_eq(read_densely("a.mtx"), valid[_i][1]);
}
END_TEST

static const char *const invalid[][2] = {
    {"", "a.mtx:1: the file is empty"},
    {"1 1 1\n1 1 1\n", "a.mtx:1: this is not a Matrix Market file"},
    {BANNER "coordinate quaternion general\n", "a.mtx:1: the field \"quaternion\""},
    {GENERAL "% only\n", "the file ends before its size line"},
    {GENERAL "8 8 1\n\n1 9 1\n", "a.mtx:4: column 9 is outside 1..8"},
    {GENERAL "8 8 1\n0 1 1\n", "a.mtx:3: row 0 is outside 1..8"},
    {GENERAL "8 8 1\n1 1 1,5\n", "write a decimal point"},
    {GENERAL "8 8 1\n1 1 1e999\n", "a.mtx:3: 1e999 is too large for a double"},
    {GENERAL "8 8 1\n1 1 -.18D+309\n", "a.mtx:3: -.18D+309 is too large"},
    {GENERAL "8 8 1\n1 1 0x1p1024\n", "a.mtx:3: 0x1p1024 is too large"},
    {BANNER "array complex general\n1 1\n0 1e309\n", "a.mtx:3: 1e309 is too large"},
    {GENERAL "8 8 3\n2 5 1e308\n1 1 1\n2 5 1e308\n", "the entries at (2, 5) add up to more than"},
    {GENERAL "8 8 1\n1 1 1 2\n", "found 4 words"},
    {GENERAL "8 8 1\n1.5 1 1\n", "is not a whole number"},
    {GENERAL "8 8 2\n1 1 1.0000000\n", "the file ends after 1 of its 2 entries"},
    {GENERAL "8 8 1\n1 1 1\n2 2 2\n", "a.mtx:4: there are more entries than the 1 declared"},
    {GENERAL "8 8 900000000000\n1 1 1\n",
     "a.mtx:2: 900000000000 entries are declared, but the file has only"},
    {GENERAL "3000000000 8 0\n", "is outside 0..2147483647"},
    {BANNER "array real general\n2000000000 2000000000\n1\n", "but the file has only"},
    {BANNER "coordinate real symmetric\n2 3 0\n", "must be square"},
    {BANNER "coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "the file lists both"}};

START_TEST(invalid_files_are_refused_by_name_line_and_cause) {
  save_text("a.mtx", invalid[_i][0]);
  assert_refused(!spmv_matrix_read("a.mtx"), SPMV_ERROR_FILE, invalid[_i][1]);
}
END_TEST

/* A compressed file's size says nothing, so the claim meets the size of memory instead. */
START_TEST(a_header_beyond_memory_is_refused_at_once) {
  save_text("a.mtx", GENERAL "8 8 900000000000000\n1 1 1\n");
  shell(0, "gzip -f a.mtx");
  assert_refused(!spmv_matrix_read("a.mtx.gz"), SPMV_ERROR_MEMORY, "a.mtx.gz:2: ");
}
END_TEST

START_TEST(compressed_and_archived_files_read_like_plain_ones) {
  start_afresh();
  save_text("m.mtx", valid[0][0]);
  save_text("m_b.mtx", valid[1][0]);
  shell(0, "gzip -k m.mtx && xz -k m.mtx && mkdir m && cp m*.mtx m/ && tar czf both.tar.gz "
           "m/m_b.mtx m/m.mtx && tar cf one.tar m.mtx && "
           "tar cf two.tar m.mtx m_b.mtx && head -c 50 m.mtx.gz > cut.gz");
  static const char *const paths[] = {"m.mtx.gz", "m.mtx.xz", "both.tar.gz", "one.tar", "-"};
  ck_assert(freopen("m.mtx.gz", "r", stdin));
  for (int i = 0; i < COUNT_OF(paths); i++)
    ck_assert_str_eq(read_densely(paths[i]), valid[0][1]);
  assert_refused(!spmv_matrix_read("two.tar"), SPMV_ERROR_FILE, "holds 2 .mtx files");
  assert_refused(!spmv_matrix_read("cut.gz"), SPMV_ERROR_FILE, "cut.gz");
  shell(0, "xz < /dev/null > empty.xz");
  assert_refused(!spmv_matrix_read("empty.xz"), SPMV_ERROR_FILE, "the file is empty");
  assert_refused(!spmv_matrix_read("m"), SPMV_ERROR_FILE, "it is a folder");
  assert_refused(!spmv_matrix_read("absent"), SPMV_ERROR_FILE, "No such file");
}
END_TEST

START_TEST(what_is_written_reads_back_to_the_bit) {
  const unsigned type = (unsigned)_i;
  uint64_t random = 5;
  struct guarded vector = guarded_vector(500, type, true, &random);
  const double extremes[] = {-0.0, INFINITY, DBL_MAX, DBL_TRUE_MIN,      FLT_MIN,
                             1e22, 1e23,     0.1,     9007199254740993.0};
  for (int i = 0; i < COUNT_OF(extremes); i++)
    set_real(vector.data, type, i,
             type & SPMV_FLOAT && extremes[i] == DBL_MAX ? FLT_MAX : extremes[i]);
  assert_ok(market_write_array("v.mtx", vector.data, 500, 1, type));
  void *back = read_vector("v.mtx", 0, 500, type);
  assert_made(back);
  ck_assert_mem_eq(back, vector.data, 500 * value_size(type));
  assert_refused(!read_vector("v.mtx", 0, 499, type), SPMV_ERROR_FILE,
                 "a vector of 499 numbers is needed");
  free(back);
  guarded_free(&vector);
}
END_TEST

/* Random words, and words at and beside the midpoint of two doubles. */
START_TEST(numbers_are_read_exactly_as_strtod_reads_them) {
  static const char *const odd[] = {".",
                                    "-",
                                    "1e",
                                    "e1",
                                    "1.2.3",
                                    "1e+",
                                    "--1",
                                    "-0",
                                    "5.",
                                    "9007199254740993",
                                    "18446744073709551616",
                                    "1e-99999999999999999999"};
  uint64_t random = 3;
  for (int i = 0; i < 300000; i++) {
    char word[64], *end = NULL;
    const double near = ldexp(1 + random_unit(&random), (int)random_below(&random, 160) - 60);
    if (i < COUNT_OF(odd))
      snprintf(word, sizeof word, "%s", odd[i]);
    else
      snprintf(word, sizeof word, i % 2 ? "%.*Le" : "-%.*Lg", (int)random_below(&random, 21),
               ((long double)near + nextafter(near, INFINITY)) / 2);
    double read = 0, expected = strtod(word, &end);
    if (parse_real(word, &read) != (end != word && !*end) ||
        (!*end && bits_of(read) != bits_of(expected)))
      ck_abort_msg("%s is read as %.17g", word, read);
  }
}
END_TEST

START_TEST(a_vector_must_fit_its_type) {
  save_text("v.mtx", GENERAL "2 1 2\n2 1 3e38\n2 1 3e38\n");
  assert_refused(!read_vector("v.mtx", 0, 2, SPMV_FLOAT), SPMV_ERROR_FILE,
                 "the entries at (2, 1) add up to more than a float");
  /* The first of these rounds to the largest float. */
  save_text("v.mtx", GENERAL "2 1 2\n1 1 3.4028235e38\n2 1 -3.4028236e38\n");
  assert_refused(!read_vector("v.mtx", 0, 2, SPMV_FLOAT), SPMV_ERROR_FILE,
                 "v.mtx:4: -3.4028236e38 is too large for a float");
}
END_TEST

START_TEST(reading_neither_heeds_nor_changes_the_floating_point_environment) {
  save_text("a.mtx", GENERAL "1 2 2\n1 1 0.1\n1 2 1e-320\n");
  save_text("b.mtx", GENERAL "1 1 1\n1 1 1e999\n");
  feclearexcept(FE_ALL_EXCEPT);
  fesetround(FE_TOWARDZERO);
  feenableexcept(FE_OVERFLOW | FE_UNDERFLOW);
  spmv_matrix *A = spmv_matrix_read("a.mtx"), *B = spmv_matrix_read("b.mtx");
  const bool unchanged = fegetround() == FE_TOWARDZERO && !fetestexcept(FE_ALL_EXCEPT);
  fesetenv(FE_DFL_ENV);
  ck_assert(unchanged && A && !B && real_at(A->values, 0, 0) == 0.1);
  spmv_matrix_free(A);
}
END_TEST

static bool has_loaded(const char *libraries) {
  return strcmp(shell(0, "grep -cE '/(%s)[-.]' /proc/%d/maps; true", libraries, getpid()), "0\n") !=
         0;
}

/* The built-in kernel multiplies here, since Debian's LLVM itself links zlib and libxml2. */
START_TEST(only_a_packed_file_loads_the_libraries_that_unpack_it) {
  static const char libraries[] = "libarchive|libxml2|libicu[a-z]*|libz|liblzma|libzstd|libbz2";
  start_afresh();
  save_text("a.mtx", valid[0][0]);
  shell(0, "gzip -k a.mtx");
  spmv_plan_free(checked_plan("a.mtx", "jit=off"));
  ck_assert(!has_loaded(libraries));
  ck_assert_str_eq(read_densely("a.mtx.gz"), valid[0][1]);
  ck_assert(has_loaded("libz"));
  /* With no PATH, no program could be started to decompress. */
  shell(0, "for pack in gzip bzip2 xz zstd; do $pack < a.mtx > a.packed && "
           "env PATH=/none \"$(command -v spmv-jit)\" emit a.packed > a.c || exit; done");
  /* A copy of the tool in this folder finds no plug-ins. */
  shell(0, "mkdir bin && cp \"$(command -v spmv-jit)\" bin && bin/spmv-jit run a.mtx");
  assert_contains(shell(1, "bin/spmv-jit run a.mtx.gz"), "unpack it first");
}
END_TEST

START_TEST(having_no_descriptor_is_not_called_damage) {
  save_text("a.mtx", valid[0][0]);
  shell(0, "gzip -f a.mtx");
  struct rlimit usual;
  ck_assert(getrlimit(RLIMIT_NOFILE, &usual) == 0);
  spmv_matrix *A = NULL;
  for (rlim_t most = 0; !A; most++) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, usual.rlim_max});
    A = spmv_matrix_read("a.mtx.gz");
    setrlimit(RLIMIT_NOFILE, &usual);
    if (!A)
      assert_contains(spmv_last_error(), "open files");
  }
  spmv_matrix_free(A);
}
END_TEST

/* AddressSanitizer ends a process that runs out of address space, unless it is told otherwise. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's name */
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
  return "allocator_may_return_null=1";
}

/* Each of these streams asks its decoder for a window of 64 MiB or more. */
START_TEST(a_decoder_that_is_short_of_memory_says_so) {
  static const char *const programs[] = {"xz --lzma2=dict=64M,mf=hc3", "zstd --long=27"};
  save_text("a.mtx", valid[0][0]);
  shell(0, "cat a.mtx | %s > a.packed", programs[_i]);
  ck_assert_str_eq(read_densely("a.packed"), valid[0][1]);
  const rlim_t used = strtoul(shell(0, "cat /proc/%d/statm", getpid()), NULL, 10) * getpagesize();
  struct rlimit usual;
  ck_assert(getrlimit(RLIMIT_AS, &usual) == 0);
  setrlimit(RLIMIT_AS, &(struct rlimit){used + (32 << 20), usual.rlim_max});
  const spmv_matrix *A = spmv_matrix_read("a.packed");
  setrlimit(RLIMIT_AS, &usual);
  assert_refused(!A, SPMV_ERROR_MEMORY, "not enough memory to read a.packed");
}
END_TEST

/* Entry k is (k % 1000 + 1, k / 1000 + 1) and holds k / 8. Line `odd` is given this text first. */
static void save_long_file(int declared, int odd, const char *odd_text) {
  FILE *file = fopen("long.mtx", "we");
  if (!file)
    abort();
  fprintf(file, "%%%%MatrixMarket matrix coordinate real general\r\n1000 300 %d\r\n", declared);
  for (int k = 0; k < 300000; k++)
    fprintf(file, "%s%d\t%d  %.3f %s", k + 3 == odd ? odd_text : "", k % 1000 + 1, k / 1000 + 1,
            k / 8.0, k % 3 ? "\n" : "\r\n");
  fclose(file);
}

START_TEST(a_long_file_is_read_on_threads_as_it_would_be_line_by_line) {
  save_long_file(300000, 100000, "% a comment\n\n+");
  spmv_matrix *A = spmv_matrix_read("long.mtx");
  assert_made(A);
  int64_t wrong = A->entries != 300000;
  for (int64_t k = 0; k < A->entries; k++)
    wrong += column_of(A, k) != k % 300 ||
             8 * real_at(A->values, 0, k) != (double)(k % 300 * 1000) + floor((double)k / 300);
  ck_assert_int_eq(wrong, 0);
  spmv_matrix_free(A);
  save_long_file(300000, 250001, "1001 1 1\n");
  assert_refused(!spmv_matrix_read("long.mtx"), SPMV_ERROR_FILE, "long.mtx:250001: row 1001 is");
  save_long_file(200000, 0, "");
  assert_refused(!spmv_matrix_read("long.mtx"), SPMV_ERROR_FILE, "long.mtx:200003: there are more");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, a_long_file_is_read_on_threads_as_it_would_be_line_by_line);
  tcase_add_loop_test(tests, valid_files_read_as_their_matrices, 0, COUNT_OF(valid));
  tcase_add_loop_test(tests, invalid_files_are_refused_by_name_line_and_cause, 0,
                      COUNT_OF(invalid));
  tcase_add_test(tests, a_header_beyond_memory_is_refused_at_once);
  tcase_add_test(tests, compressed_and_archived_files_read_like_plain_ones);
  tcase_add_loop_test(tests, what_is_written_reads_back_to_the_bit, 0, 4);
  tcase_add_test(tests, numbers_are_read_exactly_as_strtod_reads_them);
  tcase_add_test(tests, a_vector_must_fit_its_type);
  tcase_add_test(tests, reading_neither_heeds_nor_changes_the_floating_point_environment);
  tcase_add_test(tests, only_a_packed_file_loads_the_libraries_that_unpack_it);
  tcase_add_test(tests, having_no_descriptor_is_not_called_damage);
  tcase_add_loop_test(tests, a_decoder_that_is_short_of_memory_says_so, 0, 2);
  return NULL;
}
