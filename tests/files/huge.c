/* More than 2^31 entries, really multiplied. The columns and values are mappings that repeat one
 * block, so only a packed layout takes memory: up to 20 GB. */
#include "tests/support/harness.h"

#include <sys/mman.h>
#include <unistd.h>

enum { LENGTH = 64, BLOCK_ROWS = 1 << 16, BLOCK = LENGTH * BLOCK_ROWS, BLOCKS = 520, COLS = 4096 };

static void *repeated(const void *block) {
  const size_t bytes = (size_t)4 * BLOCK;
  int file = memfd_create("block", 0);
  char *all =
      mmap(NULL, bytes * BLOCKS, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ck_assert(all != MAP_FAILED && file >= 0 && write(file, block, bytes) == (ssize_t)bytes);
  for (size_t i = 0; i < BLOCKS; i++)
    ck_assert(mmap(all + i * bytes, bytes, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) !=
              MAP_FAILED);
  return all;
}

static const char *const options[] = {"jit=off", "strategy=duff-compressed", ""};

/* Small integers, so that every sum is exact. Rows begin one entry later in each block, so that an
 * offset that wrapped round would give another answer. */
START_TEST(a_matrix_of_more_than_2_to_the_31_entries_is_multiplied) {
  static int32_t columns[BLOCK];
  static float values[BLOCK], x[COLS], y[(size_t)BLOCKS * BLOCK_ROWS];
  static int64_t offsets[(size_t)BLOCKS * BLOCK_ROWS + 1];
  const int64_t rows = (int64_t)(BLOCKS - 1) * BLOCK_ROWS;
  for (int k = 0; k < BLOCK; k++) {
    columns[k] = (int32_t)((uint32_t)k * 2654435761U >> 20);
    values[k] = (float)(k % 23 - 11);
  }
  for (int j = 0; j < COLS; j++)
    x[j] = (float)(j % 13 - 6);
  for (int64_t i = 0; i <= rows; i++)
    offsets[i] = i * LENGTH + i / BLOCK_ROWS;
  spmv_matrix *A = spmv_matrix_csr(rows, COLS, offsets, repeated(columns), repeated(values),
                                   SPMV_FLOAT | SPMV_OFFSETS_64);
  ck_assert_int_gt(spmv_matrix_entries(A), INT32_MAX);
  spmv_plan *plan = spmv_jit_compile_with(A, options[_i]);
  assert_made(plan);
  printf("%s: %s\n", spmv_plan_info(plan, "recipe"), spmv_plan_info(plan, "reason"));
  assert_ok(spmv_apply_s(plan, 1, x, 0, y));
  for (int64_t i = 0; i < rows; i++) {
    float sum = 0;
    for (int64_t k = offsets[i]; k < offsets[i + 1]; k++)
      sum += values[k % BLOCK] * x[columns[k % BLOCK]];
    if (y[i] != sum)
      ck_abort_msg("row %lld is %g, not %g", (long long)i, y[i], sum);
  }
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_matrix_of_more_than_2_to_the_31_entries_is_multiplied, 0,
                      COUNT_OF(options));
  return getenv("SPMV_JIT_TEST_HUGE")
             ? NULL
             : "it takes minutes and up to 20 GB; set SPMV_JIT_TEST_HUGE to run it";
}
