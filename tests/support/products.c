#include "tests/support/products.h"

#include "base/random.h"
#include "files/generate.h"

#include <float.h>
#include <sys/mman.h>
#include <unistd.h>

struct guarded guarded_vector(int64_t length, unsigned type, bool at_end, uint64_t *random) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = (size_t)length * value_size(type),
         room = (size_t)round_up((int64_t)bytes, (int64_t)page);
  char *mapping = mmap(NULL, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping + page, room, PROT_READ | PROT_WRITE) != 0)
    abort();
  struct guarded vector = {mapping + page + (at_end ? room - bytes : 0), mapping, room + 2 * page};
  /* The middle of a very long vector stays zero, which spares its pages. */
  const int64_t reals = length * components(type), filled = 1 << 19;
  for (int64_t i = 0; i < reals; i = i == filled ? larger(i + 1, reals - 256) : i + 1)
    set_real(vector.data, type, i, 2 * random_unit(random) - 1);
  return vector;
}

void guarded_free(struct guarded *vector) { munmap(vector->mapping, vector->mapped); }

spmv_status apply_as(spmv_plan *plan, unsigned type, const double alpha[2], const void *x,
                     const double beta[2], void *y) {
  const float a[] = {(float)alpha[0], (float)alpha[1]}, b[] = {(float)beta[0], (float)beta[1]};
  switch (type & TYPE_FLAGS) {
  case 0: return spmv_apply(plan, *alpha, x, *beta, y);
  case SPMV_FLOAT: return spmv_apply_s(plan, *a, x, *b, y);
  case SPMV_COMPLEX: return spmv_apply_z(plan, alpha, x, beta, y);
  default: return spmv_apply_c(plan, a, x, b, y);
  }
}

static void check_claim(spmv_plan *plan, const spmv_matrix *A, const struct claim *claim,
                        const char *context) {
  int64_t row = 0;
  double error = worst_error(A, claim, &row);
  if (!(error <= 1))
    ck_abort_msg(
        "%s, %s, %lld x %lld, alpha %g, beta %g, \"%s\": row %lld errs by %g times the bound",
        context, type_name(A->flags), (long long)A->rows, (long long)A->cols, *claim->alpha,
        *claim->beta, spmv_plan_info(plan, "recipe"), (long long)row, error);
}

/* Puts Inf and NaN into x. Both ends always get one, because vector loads overhang there, and
 * because padding points at column 0. */
static void plant_specials(void *x, const spmv_matrix *A, uint64_t *random) {
  static const double specials[] = {NAN, INFINITY, -INFINITY};
  for (int64_t i = 0; A->cols && i < smaller(40, 3 + A->cols / 40); i++) {
    int64_t column = i == 0 ? 0 : i == 1 ? A->cols - 1 : random_below(random, A->cols);
    set_real(x, A->flags, column * components(A->flags) + i % components(A->flags),
             specials[i % 3]);
  }
}

void check_products(spmv_plan *plan, const spmv_matrix *A, const char *context) {
  static const struct {
    double alpha[2], beta[2];
    bool specials;
  } trials[] = {{{1}, {0}},
                {{-1.5, 0.25}, {0.75, -2}},
                {{1}, {0}, true},
                {{2}, {1}, true},
                {{0}, {-0.5, 1}, true}};
  const bool complex = A->flags & SPMV_COMPLEX;
  uint64_t random = (uint64_t)A->entries;
  for (int t = 0; t < COUNT_OF(trials); t++) {
    struct guarded x = guarded_vector(A->cols, A->flags, t % 2, &random),
                   y = guarded_vector(A->rows, A->flags, t % 2, &random),
                   before = guarded_vector(A->rows, A->flags, true, &random);
    struct claim claim = {{trials[t].alpha[0], complex ? trials[t].alpha[1] : 0},
                          {trials[t].beta[0], complex ? trials[t].beta[1] : 0},
                          x.data,
                          before.data,
                          y.data,
                          1,
                          1};
    if (trials[t].specials)
      plant_specials(x.data, A, &random);
    if (*claim.beta == 0)
      memset(before.data, 0xff, (size_t)A->rows * value_size(A->flags)); /* NaN */
    memcpy(y.data, before.data, (size_t)A->rows * value_size(A->flags));
    mprotect(x.mapping + sysconf(_SC_PAGESIZE), x.mapped - 2 * (size_t)sysconf(_SC_PAGESIZE),
             *claim.alpha == 0 ? PROT_NONE : PROT_READ);
    assert_ok(apply_as(plan, A->flags, claim.alpha, x.data, claim.beta, y.data));
    check_claim(plan, A, &claim, context);
    guarded_free(&x);
    guarded_free(&y);
    guarded_free(&before);
  }
}

spmv_status apply_dot_as(spmv_plan *plan, unsigned type, const void *x, void *y, void *dot) {
  switch (type & TYPE_FLAGS) {
  case 0: return spmv_apply_dot(plan, x, y, dot);
  case SPMV_FLOAT: return spmv_apply_dot_s(plan, x, y, dot);
  case SPMV_COMPLEX: return spmv_apply_dot_z(plan, x, y, dot);
  default: return spmv_apply_dot_c(plan, x, y, dot);
  }
}

void check_dot(spmv_plan *plan, const spmv_matrix *A, const char *context) {
  if (A->rows != A->cols)
    return;
  const unsigned type = A->flags & TYPE_FLAGS;
  uint64_t random = 1;
  struct guarded x = guarded_vector(A->rows, type, true, &random),
                 y = guarded_vector(A->rows, type, true, &random),
                 dot = guarded_vector(1, type, true, &random);
  void *in = x.data, *out = y.data, *result = dot.data;
  assert_ok(apply_dot_as(plan, type, in, out, result));
  check_claim(plan, A, &(struct claim){{1}, {0}, in, NULL, out, 1, 1}, context);
  long double exact[2] = {0}, size = 0;
  for (int64_t i = 0; i < A->rows * components(type); i++) {
    long double left = real_at(in, type, i),
                across = type & SPMV_COMPLEX ? real_at(out, type, i ^ 1) : 0;
    exact[0] += left * real_at(out, type, i);
    exact[1] += (i % 2 ? -left : left) * across;
    size += fabsl(left) * (fabs(real_at(out, type, i)) + fabsl(across));
  }
  for (int c = 0; c < components(type) && isfinite(size); c++)
    ck_assert_msg(fabsl(real_at(result, type, c) - exact[c]) <=
                      size * (2 + sqrt((double)A->rows)) *
                          (type & SPMV_FLOAT ? FLT_EPSILON : DBL_EPSILON),
                  "%s, \"%s\": the dot is %g, not %Lg", context, spmv_plan_info(plan, "recipe"),
                  real_at(result, type, c), exact[c]);
  guarded_free(&x);
  guarded_free(&y);
  guarded_free(&dot);
}

spmv_status apply_many_as(spmv_plan *plan, unsigned type, spmv_order order, int64_t vectors,
                          const struct claim *c, int64_t ldx, int64_t ldy) {
  const float a[] = {(float)c->alpha[0], (float)c->alpha[1]},
              b[] = {(float)c->beta[0], (float)c->beta[1]};
  switch (type & TYPE_FLAGS) {
  case 0:
    return spmv_apply_many(plan, order, vectors, *c->alpha, c->x, ldx, *c->beta, (void *)c->y, ldy);
  case SPMV_FLOAT:
    return spmv_apply_many_s(plan, order, vectors, *a, c->x, ldx, *b, (void *)c->y, ldy);
  case SPMV_COMPLEX:
    return spmv_apply_many_z(plan, order, vectors, c->alpha, c->x, ldx, c->beta, (void *)c->y, ldy);
  default: return spmv_apply_many_c(plan, order, vectors, a, c->x, ldx, b, (void *)c->y, ldy);
  }
}

static void check_block(spmv_plan *plan, const spmv_matrix *A, int64_t vectors, bool by_rows,
                        int64_t gap, const char *context) {
  const int64_t size = (int64_t)value_size(A->flags), line = by_rows ? vectors : A->rows;
  const int64_t ldx = (by_rows ? vectors : A->cols) + 2 * gap, ldy = line + gap;
  const int64_t inputs = larger(0, (by_rows ? A->cols : vectors) * ldx - 2 * gap),
                outputs = larger(0, (by_rows ? A->rows : vectors) * ldy - gap);
  struct guarded X = guarded_vector(inputs, A->flags, true, &(uint64_t){1}),
                 Y = guarded_vector(outputs, A->flags, true, &(uint64_t){2}),
                 before = guarded_vector(outputs, A->flags, true, &(uint64_t){2});
  struct claim claim = {{1.25, A->flags & SPMV_COMPLEX ? 1 : 0},
                        {gap ? -0.5 : 0},
                        X.data,
                        before.data,
                        Y.data,
                        by_rows ? ldx : 1,
                        by_rows ? ldy : 1};
  if (A->cols && vectors && gap)
    set_real(X.data, A->flags, 0, INFINITY);
  if (!gap)
    memset(Y.data, 0xff, (size_t)(outputs * size));
  assert_ok(apply_many_as(plan, A->flags, by_rows ? SPMV_ROW_MAJOR : SPMV_COLUMN_MAJOR, vectors,
                          &claim, ldx, ldy));
  for (int64_t v = 0; v < vectors; v++) {
    claim.x = X.data + v * (by_rows ? 1 : ldx) * size;
    claim.y = Y.data + v * (by_rows ? 1 : ldy) * size;
    claim.y_before = before.data + v * (by_rows ? 1 : ldy) * size;
    check_claim(plan, A, &claim, context);
  }
  for (int64_t i = line; gap && i < outputs; i += ldy)
    if (memcmp(Y.data + i * size, before.data + i * size, (size_t)(gap * size)) != 0)
      ck_abort_msg("%s: the gap in Y at %lld was written", context, (long long)i);
  guarded_free(&X);
  guarded_free(&Y);
  guarded_free(&before);
}

void check_spmm(spmv_plan *plan, const spmv_matrix *A, int64_t vectors, const char *context) {
  for (int trial = 0; trial < 4; trial++)
    check_block(plan, A, vectors, trial % 2, trial / 2, context);
}

spmv_plan *checked_plan(const char *matrix, const char *options) {
  spmv_matrix *A = matrix_load(matrix);
  spmv_plan *plan = spmv_jit_compile_with(A, options);
  assert_made(plan);
  check_products(plan, A, matrix);
  spmv_matrix_free(A);
  return plan;
}
