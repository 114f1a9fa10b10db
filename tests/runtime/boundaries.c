/* Each check on the caller's input is tried on both sides of its limit. */
#include "tests/support/products.h"

#include <float.h>

/* ---- Indices ---- */

static void set_index(void *array, bool wide, int i, int64_t index) {
  if (wide)
    ((int64_t *)array)[i] = index;
  else
    ((int32_t *)array)[i] = (int32_t)index;
}

START_TEST(an_index_may_reach_each_end_of_its_side_and_no_further) {
  enum { HEIGHT = 3, WIDTH = 5, COUNT = 3 };
  const bool wide = _i % 2;
  const int base = _i / 2;
  const unsigned flags = (wide ? SPMV_INDICES_64 : 0) | (base ? SPMV_ONE_BASED : 0);
  const int32_t offsets[] = {base, base + 1, base + 2, base + 3, base + 3, base + 3};
  const double values[COUNT] = {1, 2, 3};
  for (int position = 0; position < COUNT; position++)
    for (int index = -1; index <= WIDTH; index++) {
      int64_t good[COUNT], tried[COUNT];
      for (int k = 0; k < COUNT; k++) {
        set_index(good, wide, k, base + k);
        set_index(tried, wide, k, base + (k == position ? index : k));
      }
      const struct {
        spmv_matrix *matrix;
        int side;
      } made[] = {{spmv_matrix_csr(HEIGHT, WIDTH, offsets, tried, values, flags), WIDTH},
                  {spmv_matrix_csc(HEIGHT, WIDTH, offsets, tried, values, flags), HEIGHT},
                  {spmv_matrix_coo(HEIGHT, WIDTH, COUNT, good, tried, values, flags), WIDTH},
                  {spmv_matrix_coo(HEIGHT, WIDTH, COUNT, tried, good, values, flags), HEIGHT}};
      for (int i = 0; i < COUNT_OF(made); i++) {
        ck_assert_msg((made[i].matrix != NULL) == (index >= 0 && index < made[i].side),
                      "call %d, with index %d at entry %d", i, base + index, position);
        spmv_matrix_free(made[i].matrix);
      }
    }
}
END_TEST

/* ---- Overlap of x and y ---- */

/* Part of one array: some lines of adjacent elements, which begin `ld` apart. */
struct block {
  int start, lines, length, ld;
};

static bool holds(struct block block, int element) {
  const int offset = element - block.start;
  return offset >= 0 && offset / block.ld < block.lines && offset % block.ld < block.length;
}

/* Blocks that touch are refused. Blocks that do not may be refused only if they interleave with
 * different leading dimensions. */
START_TEST(blocks_that_share_an_element_are_refused_and_others_are_not) {
  enum { HEIGHT = 2, WIDTH = 3, VECTORS = 2, LARGEST_LD = 7, X_START = 24, ELEMENTS = 72 };
  const bool by_rows = _i;
  spmv_matrix *A = spmv_matrix_csr(HEIGHT, WIDTH, (int32_t[]){0, 1, 2}, (int32_t[]){0, 2},
                                   (double[]){1, 1}, SPMV_COPY);
  spmv_plan *plan = spmv_jit_compile_with(A, "jit=off");
  double array[ELEMENTS] = {0};
  struct block x = {X_START, by_rows ? WIDTH : VECTORS, by_rows ? VECTORS : WIDTH},
               y = {0, by_rows ? HEIGHT : VECTORS, by_rows ? VECTORS : HEIGHT};
  for (x.ld = x.length; x.ld <= LARGEST_LD; x.ld++)
    for (y.ld = y.length; y.ld <= LARGEST_LD; y.ld++)
      for (y.start = 0; y.start <= 2 * X_START; y.start++) {
        bool shared = false;
        for (int element = 0; element < ELEMENTS; element++)
          shared |= holds(x, element) && holds(y, element);
        const bool apart = y.start >= x.start + (x.lines - 1) * x.ld + x.length ||
                           x.start >= y.start + (y.lines - 1) * y.ld + y.length;
        const bool refused =
            spmv_apply_many(plan, by_rows ? SPMV_ROW_MAJOR : SPMV_COLUMN_MAJOR, VECTORS, 1,
                            array + x.start, x.ld, 0, array + y.start, y.ld);
        ck_assert_msg(refused == shared || (refused && !apart && x.ld != y.ld),
                      "ldx %d, ldy %d, and y %d elements after x: %s", x.ld, y.ld,
                      y.start - x.start, refused ? "refused" : "accepted");
      }
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

/* ---- Encodings ---- */

/* The analyser tries the first 2,048 values before the others, so there must be more than those. */
enum { SIDE = 70, ENTRIES = SIDE * SIDE };

static double three(int entry) {
  (void)entry;
  return 3;
}
static double by_row(int entry) {
  const int row = entry / SIDE;
  return 0.1 * (1 + row);
}
static double by_column(int entry) { return 0.1 * (1 + entry % SIDE); }
static double integers(int entry) { return entry % 101 - 50; }
static double eighths(int entry) { return 0.125 * entry; }
static double one_of_254(int entry) { return 0.1 * (1 + entry % 254); }
static double one_of_255(int entry) { return 0.1 * (1 + entry % 255); }

/* Every entry of a dense matrix has the usual value, except for one. */
static const struct {
  const char *encoding;
  double (*usual)(int entry);
  double exception;
  bool fits;
} encoding_cases[] = {
    {"byte", integers, 127, true},
    {"byte", integers, 128, false},
    {"byte", integers, -128, true},
    {"byte", integers, -129, false},
    {"byte", integers, 1.5, false},
    {"float", eighths, FLT_MAX, true},
    {"float", eighths, 2.0 * FLT_MAX, false},
    {"float", eighths, 1 + FLT_EPSILON, true},
    {"float", eighths, 1 + FLT_EPSILON / 2.0, false},
    {"float", eighths, FLT_MIN, true},
    /* This is exactly a float, but would read as zero in a program that flushes subnormals. */
    {"float", eighths, FLT_MIN / 2.0, false},
    {"table", one_of_254, -1, true},
    {"table", one_of_255, -1, false},
    {"constant", three, 3, true},
    {"constant", three, 3 + 2 * DBL_EPSILON, false},
    {"by-row", by_row, -1, false},
    {"by-column", by_column, -1, false}};

START_TEST(one_value_that_an_encoding_cannot_hold_rules_it_out) {
  static int32_t offsets[SIDE + 1], columns[ENTRIES];
  static double values[ENTRIES];
  static const int positions[] = {0, ENTRIES / 2 + 1, ENTRIES - 1};
  for (int p = 0; p < COUNT_OF(positions); p++) {
    for (int k = 0; k < ENTRIES; k++) {
      offsets[k / SIDE + 1] = k + 1;
      columns[k] = k % SIDE;
      values[k] = k == positions[p] ? encoding_cases[_i].exception : encoding_cases[_i].usual(k);
    }
    spmv_matrix *A = spmv_matrix_csr(SIDE, SIDE, offsets, columns, values, 0);
    spmv_plan *plan =
        spmv_jit_compile_with(A, text("strategy=sliced encoding=%s", encoding_cases[_i].encoding));
    if (encoding_cases[_i].fits) {
      assert_made(plan);
      check_products(plan, A, "at the limit of an encoding");
    } else {
      assert_refused(!plan, SPMV_ERROR_UNSUPPORTED, encoding_cases[_i].encoding);
    }
    spmv_plan_free(plan);
    spmv_matrix_free(A);
  }
}
END_TEST

/* A plan may be made in a mode that reads subnormal numbers as zero, and be used in another. */
START_TEST(a_subnormal_double_is_never_taken_for_a_float) {
#ifdef __x86_64__
  const unsigned usual = __builtin_ia32_stmxcsr(), subnormals_are_zero = 0x8040;
  const double values[] = {0.5, DBL_MIN / 2};
  spmv_matrix *A = spmv_matrix_csr(1, 2, (int32_t[]){0, 2}, (int32_t[]){0, 1}, values, 0);
  __builtin_ia32_ldmxcsr(usual | subnormals_are_zero);
  spmv_plan *plan = spmv_jit_compile_with(A, "strategy=sliced encoding=float");
  __builtin_ia32_ldmxcsr(usual);
  assert_refused(!plan, SPMV_ERROR_UNSUPPORTED, "float");
  spmv_matrix_free(A);
#endif
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, an_index_may_reach_each_end_of_its_side_and_no_further, 0, 4);
  tcase_add_loop_test(tests, blocks_that_share_an_element_are_refused_and_others_are_not, 0, 2);
  tcase_add_loop_test(tests, one_value_that_an_encoding_cannot_hold_rules_it_out, 0,
                      COUNT_OF(encoding_cases));
  tcase_add_test(tests, a_subnormal_double_is_never_taken_for_a_float);
  return NULL;
}
