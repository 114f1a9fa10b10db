/* Seeded random matrices, formats and options, against a reference worked out from the terms.
 * SPMV_JIT_TEST_CASES says how many. A failure names its seed. */
#include "base/random.h"
#include "tests/support/combinations.h"
#include "tests/support/solves.h"

/* Cases come in batches that share whatever would need a new kernel. */
enum { BATCH = 50, USUAL_CASES = 1200, MOST_WORDS = 8 };

struct trial {
  unsigned flags;
  int64_t vectors;
  char words[MOST_WORDS][40];
  int count;
};

static void maybe(struct trial *request, uint64_t *random, int one_in, const char *word) {
  if (!random_below(random, one_in) && request->count < MOST_WORDS)
    snprintf(request->words[request->count++], sizeof *request->words, "%s", word);
}

static const char *one_of(uint64_t *random, const char *key, const char *words) {
  int64_t count = 1;
  for (const char *c = words; *c; c++)
    count += *c == '|';
  for (int64_t skipped = random_below(random, count); skipped > 0; skipped--)
    words += strcspn(words, "|") + 1;
  return text("%s=%.*s", key, (int)strcspn(words, "|"), words);
}

/* The words that are likeliest to be declined come last, and are given up first. */
static struct trial random_request(uint64_t random) {
  static const char *const parameters[][2] = {
      {"simd", "sse2|avx2|avx512|neon"},
      {"streams", "1|2|4"},
      {"stores", "cached|streamed"},
      {"prefetch", "off|on"},
      {"gather", "loads|hardware"},
      {"pairs", "off|on"},
      {"unroll", "4|8|16"},
      {"block", "2x2|2x3|3x3|4x2|4x4|5x5|6x6"},
      {"mirror", "off|on"},
      {"fill", "1|3|8"},
      {"padding", "stored|skipped"},
      {"columns", "natural|hot-first"},
      {"encoding", "plain|float|byte|table|constant|by-column|by-row"}};
  struct trial request = {(unsigned)random_below(&random, 2 * SPMV_ONE_BASED),
                          1 + random_below(&random, 12)};
  const struct strategy *strategy = nth_strategy((int)random_below(&random, count_strategies()));
  maybe(&request, &random, 1,
        random_below(&random, 2)   ? text("strategy=%s", strategy->name)
        : random_below(&random, 2) ? one_of(&random, "strategy", "runs|sliced")
                                   : one_of(&random, "jit", "auto|required|required|off"));
  maybe(&request, &random, 3, "values=changing");
  maybe(&request, &random, 6, text("vectors=%d", (int)request.vectors));
  maybe(&request, &random, 8, "reproducible=yes");
  maybe(&request, &random, 16, "memory=in-place");
  maybe(&request, &random, 4, "reorder=on");
  for (int i = 0; i < COUNT_OF(parameters); i++)
    maybe(&request, &random, i ? 5 : 2, one_of(&random, parameters[i][0], parameters[i][1]));
  return request;
}

static spmv_plan *plan_with_most_of(const spmv_matrix *A, const struct trial *request,
                                    const char *fixed) {
  spmv_plan *plan = NULL;
  for (int count = request->count; !plan && count >= 0; count--) {
    struct buffer words = {0};
    buffer_print(&words, "%s", fixed);
    for (int i = 0; i < count; i++)
      buffer_join(&words, " ", request->words[i]);
    plan = spmv_jit_compile_with(A, buffer_text(&words));
    if (!plan && spmv_last_status() != SPMV_ERROR_UNSUPPORTED &&
        spmv_last_status() != SPMV_ERROR_ARGUMENT)
      ck_abort_msg("%s: %s", buffer_text(&words), spmv_last_error());
    buffer_free(&words);
  }
  assert_made(plan);
  return plan;
}

static void keep_one_triangle(struct test_matrix *sample, bool upper) {
  sample->rows = sample->cols = smaller(sample->rows, sample->cols);
  int64_t kept = 0;
  for (const struct term *t = sample->terms; t < sample->terms + sample->count; t++)
    if (larger(t->row, t->column) < sample->rows &&
        (upper ? t->row <= t->column : t->row >= t->column))
      sample->terms[kept++] = *t;
  sample->count = kept;
}

/* With small integers nothing is rounded in any order of summing, so no error at all is allowed. */
static void check_exactly(spmv_plan *plan, const spmv_matrix *A, const char *context) {
  const unsigned type = A->flags & TYPE_FLAGS;
  const int n = components(type);
  struct guarded x = guarded_vector(A->cols, type, true, &(uint64_t){1}),
                 y = guarded_vector(A->rows, type, true, &(uint64_t){2});
  for (int64_t j = 0; j < A->cols * n; j++)
    set_real(x.data, type, j, rint(4 * real_at(x.data, type, j)));
  assert_ok(apply_as(plan, type, (double[2]){1}, x.data, (double[2]){0}, y.data));
  for (int64_t i = 0; i < A->rows; i++) {
    double sum[3] = {0}; /* of the powers of the imaginary unit */
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      for (int c = 0; c < n * n; c++)
        sum[c / n + c % n] += real_at(value_of(A, k), type, c / n) *
                              real_at(x.data, type, column_of(A, k) * n + c % n);
    if (real_at(y.data, type, i * n) != sum[0] - sum[2] ||
        (n == 2 && real_at(y.data, type, i * n + 1) != sum[1]))
      ck_abort_msg("%s, \"%s\": row %lld is not exact", context, spmv_plan_info(plan, "recipe"),
                   (long long)i);
  }
  guarded_free(&x);
  guarded_free(&y);
}

static void run_case(uint64_t seed, const struct trial *request, enum filling filling) {
  uint64_t random = scramble(seed);
  struct test_matrix stored = random_matrix(seed, random_below(&random, 40) ? 200 : 3000);
  const unsigned flags =
      request->flags | (random_below(&random, 6) ? 0 : SPMV_SYMMETRIC << random_below(&random, 2));
  const enum format format = random_below(&random, 2) ? FORMAT_CSR : random_below(&random, 3);
  const int op = random_below(&random, 2) ? OP_NONE : (int)random_below(&random, 3);
  char fixed[64], context[32];
  snprintf(fixed, sizeof fixed, "op=%s threads=%d", op_words[op],
           1 + (int)random_below(&random, 4));
  snprintf(context, sizeof context, "seed %llu", (unsigned long long)seed);
  if (flags & MIRROR_FLAGS)
    keep_one_triangle(&stored, random_below(&random, 2));
  spmv_plan *plan = NULL;
  for (int pass = random_below(&random, 4) ? 1 : 0; pass < 2; pass++, filling = SMALL_INTEGERS) {
    test_matrix_fill(&stored, filling);
    spmv_matrix *given = test_matrix_build(&stored, format, flags),
                *A = test_matrix_operator(&stored, flags, op);
    if (plan)
      assert_ok(spmv_update_values(plan, given->values));
    else
      plan = plan_with_most_of(given, request, fixed);
    check_products(plan, A, context);
    check_dot(plan, A, context);
    if (seed % 4 == 0)
      check_spmm(plan, A, request->vectors, context);
    if (filling == SMALL_INTEGERS)
      check_exactly(plan, A, context);
    spmv_matrix_free(given);
    spmv_matrix_free(A);
  }
  spmv_plan_free(plan);
  test_matrix_free(&stored);
}

/* The same for a triangular solve, whose values are updated twice. */
static void run_solve_case(uint64_t seed) {
  static const char *const wishes[] = {"",
                                       "",
                                       "values=changing",
                                       "jit=off",
                                       "storage=float",
                                       "strategy=sliced",
                                       "calls=3",
                                       "reproducible=yes"};
  uint64_t random = scramble(~seed);
  const unsigned flags = (unsigned)random_below(&random, 32);
  const enum format format = random_below(&random, 3);
  const int op = (int)random_below(&random, 3);
  const bool upper = random_below(&random, 2), unit = !random_below(&random, 4);
  const char *wish = wishes[random_below(&random, COUNT_OF(wishes))];
  spmv_plan *plan = NULL;
  for (int pass = 0; pass < 3; pass++) {
    const bool exact = (seed + (uint64_t)pass) % 2 || strstr(wish, "float");
    struct test_matrix stored = random_matrix(seed, seed % 40 ? 200 : 3000);
    stored.random += (uint64_t)pass;
    test_matrix_fill(&stored, exact ? SMALL_INTEGERS : ANY_VALUES);
    add_pivots(&stored);
    spmv_matrix *given = test_matrix_build(&stored, format, flags),
                *A = test_matrix_operator(&stored, flags, op);
    if (plan)
      assert_ok(spmv_update_values(plan, given->values));
    else
      assert_made(plan = spmv_jit_compile_with(
                      given, text("inverse=%s diagonal=%s op=%s %s", upper ? "upper" : "lower",
                                  unit ? "unit" : "stored", op_words[op], wish)));
    (exact ? check_exact_solve : check_solves)(plan, A, upper != (op != OP_NONE), unit,
                                               text("seed %llu", (unsigned long long)seed));
    spmv_matrix_free(given);
    spmv_matrix_free(A);
    test_matrix_free(&stored);
  }
  spmv_plan_free(plan);
}

START_TEST(random_requests_are_refused_or_right) {
  uint64_t random = scramble((uint64_t)_i);
  const struct trial request = random_request(random_bits(&random));
  const enum filling filling = random_below(&random, FILLINGS);
  for (uint64_t i = 0; i < BATCH; i++)
    run_case((uint64_t)_i * BATCH + i, &request, filling);
  for (uint64_t i = 0; !testing_gpu() && i < BATCH; i += 2)
    run_solve_case((uint64_t)_i * BATCH + i + i / 2 % 2);
}
END_TEST

const char *add_tests(TCase *tests) {
  const char *cases = getenv("SPMV_JIT_TEST_CASES");
  add_loop_sampling_every(tests, 3, random_requests_are_refused_or_right,
                          (int)divide_up(cases ? strtol(cases, NULL, 10) : USUAL_CASES, BATCH));
  return NULL;
}
