/* A formula that cannot be run is refused, with the place and the cause. */
#include "base/buffer.h"
#include "spmv_jit_formula.h"
#include "tests/support/harness.h"

static double x[6] = {1, 2, 3}, y[4], c[2] = {2};
static const spmv_argument arguments[] = {{"x", x, 3}, {"y", y, 2}, {"c", c, SPMV_SCALAR}};

/* A has two rows and three columns. */
static spmv_formula *formula_of(const char *source, unsigned type, const char *options) {
  spmv_matrix *A =
      spmv_matrix_coo(2, 3, 1, (int[]){1}, (int[]){2}, (double[]){1, 0}, type | SPMV_COPY);
  spmv_formula *formula =
      spmv_formula_create(source, 1, (const char *[]){"A"}, (const spmv_matrix *[]){A}, options);
  spmv_matrix_free(A);
  return formula;
}

static spmv_status try_to_run(const char *source, unsigned type) {
  spmv_formula *formula = formula_of(source, type, NULL);
  const spmv_status status =
      formula ? spmv_formula_run(formula, 1, COUNT_OF(arguments), arguments) : spmv_last_status();
  spmv_formula_free(formula);
  return status;
}

static const struct {
  const char *source, *message;
  unsigned type;
} faults[] = {
    {" # nothing\n", "line 2, column 1: expected a statement"},
    {"x = 1 +", "line 1, column 8: expected a value, but the line ends"},
    {"x = (1 +\n  2) 3", "line 2, column 6: expected an operator"},
    {"x = 1 + \\\n z", "line 2, column 2: z is unknown"},
    {"t += 1", "line 1, column 1: t is unknown"},
    {"x = 2x", "line 1, column 5: 2x is not a number"},
    {"x = 0x10", "0x10 is not a number"},
    {"x = \xce\xb8", "line 1, column 5: outside comments, only printable ASCII"},
    {"x = system(\"ls\")", "line 1, column 5: there is no function called system"},
    {"x = 1 */ 2", "line 1, column 8: expected a value, but found '/'"},
    {"x = where(x, 1)", "line 1, column 5: where takes 3 arguments"},
    {"x = min(x, 1)", "line 1, column 10: min takes one argument"},
    {"x = 0 < x < 1", "line 1, column 11: comparisons cannot be chained"},
    {"x, y = y", "line 1, column 9: expected ','"},
    {"A = 1", "line 1, column 1: A is a matrix"},
    {"x = A + 1", "line 1, column 5: the matrix A needs @"},
    {"c = 2 * x @ x", "line 1, column 9: the left side of @"},
    {"y = y * A @ x", "line 1, column 7: Python would apply this * to the matrix"},
    {"y = 1 / A @ x", "line 1, column 9: this product needs brackets"},
    {"x += y", "line 1, column 3: + has vectors of lengths 3 and 2"},
    {"y = A.T @ x", "line 1, column 5: A.T has 2 columns, but the vector has length 3"},
    {"y = A @ c", "line 1, column 5: a product needs a whole vector"},
    {"y = x", "line 1, column 1: y has length 2, but is assigned a vector of 3"},
    {"c = x", "line 1, column 1: c was given as a scalar"},
    {"y = x[j]", "line 1, column 7: an index needs a reduction"},
    {"y = sum(x[k] for j in A)", "line 1, column 11: an index here must be i or j"},
    {"y = sum(x[i] for j in A)", "line 1, column 9: A has 2 rows, but the vector has length 3"},
    {"y = sum(A[j,i] for j in A)", "line 1, column 9: the only entry here is A[i,j]"},
    {"y = sum(y * x[j] for j in A)", "line 1, column 11: a vector in a reduction over entries"},
    {"y = sum(j for j in A)", "line 1, column 9: j can only be an index"},
    {"y = sum(x[j] for j in x)", "line 1, column 23: expected the name of one of the matrices"},
    {"y = sum(sum(1 for k in A) for j in A)", "line 1, column 15: one \"for\" cannot be inside"},
    {"x = 1j", "line 1, column 5: an imaginary number needs complex matrices"},
    {"x = x < 1", "line 1, column 7: < has no meaning for complex numbers", SPMV_COMPLEX},
    {"c = max(x)", "line 1, column 5: max has no meaning for complex numbers", SPMV_COMPLEX}};

START_TEST(a_fault_in_the_text_has_a_line_and_a_column) {
  for (int f = 0; f < COUNT_OF(faults); f++)
    assert_refused(try_to_run(faults[f].source, faults[f].type), SPMV_ERROR_ARGUMENT,
                   faults[f].message);
  assert_ok(try_to_run("x = maximum(abs(x), c) * 1j", SPMV_COMPLEX));
}
END_TEST

/* Each text is a beginning, `count` numbered pieces and an end. One piece fewer is within the
 * limit.
 */
static const struct {
  const char *begin, *before_number, *after_number, *end;
  int count;
  const char *message;
} limits[] = {{"x = ", "-", NULL, "x", 64, "nested at most 64 deep"},
              {"x = x", "+x", NULL, "", 1024, "at most 2048 names, numbers and operations"},
              {"x = 1 #", "#", NULL, "", 65530, "at most 65536 bytes"},
              {"", "t", NULL, " = 1", 64, "at most 63 characters"},
              {"", "t", " = 1;", "", 257, "at most 256 different names"},
              {"c = 0", " + sum(x + ", ")", "", 65, "at most 64 reductions"},
              {"x = x", " + ", "", "", 256, "at most 256 values at the same time"}};

START_TEST(each_limit_is_exact) {
  for (int count = limits[_i].count - 1; count <= limits[_i].count; count++) {
    struct buffer source = {0};
    buffer_print(&source, "%s", limits[_i].begin);
    for (int n = 0; n < count; n++)
      if (limits[_i].after_number)
        buffer_print(&source, "%s%d%s", limits[_i].before_number, n, limits[_i].after_number);
      else
        buffer_print(&source, "%s", limits[_i].before_number);
    buffer_print(&source, "%s", limits[_i].end);
    if (count < limits[_i].count)
      assert_ok(try_to_run(buffer_text(&source), 0));
    else
      assert_refused(try_to_run(buffer_text(&source), 0), SPMV_ERROR_ARGUMENT, limits[_i].message);
    buffer_free(&source);
  }
}
END_TEST

START_TEST(faulty_calls_are_refused) {
  const spmv_status fault = SPMV_ERROR_ARGUMENT;
  assert_refused(!formula_of(NULL, 0, NULL), fault, "text is NULL");
  assert_refused(!formula_of("x = 1", 0, "op=transpose"), fault, "does not take");
  assert_refused(!spmv_formula_create("x = 1", 1, (const char *[]){"A"}, NULL, NULL), fault,
                 "NULL");
  assert_refused(!spmv_formula_create("x = 1", 33, NULL, NULL, NULL), fault, "0 to 32 matrices");
  assert_refused(spmv_formula_run(NULL, 1, 0, NULL), fault, "formula is NULL");
  spmv_formula *formula = formula_of("y = A @ x; s = sum(y)", 0, NULL);
  assert_refused(!spmv_formula_info(formula, "passes"), fault, "run the formula first");
  assert_refused(spmv_formula_scalar(formula, "s", c), fault, "no scalar called s");
  assert_refused(spmv_formula_run(formula, -1, 2, arguments), fault, "repeats");
  assert_refused(spmv_formula_run(formula, 1, 1, &(spmv_argument){"x", NULL, 3}), fault, "NULL");
  assert_refused(spmv_formula_run(formula, 1, 2, (spmv_argument[]){{"x", x, 3}, {"x", x, 3}}),
                 fault, "twice");
  assert_refused(spmv_formula_run(formula, 1, 2, (spmv_argument[]){{"x", x, 3}, {"y", x + 2, 2}}),
                 fault, "y is assigned, so it must not overlap x");
  assert_refused(spmv_formula_update_values(formula, "B", x), fault, "no matrix called B");
  assert_ok(spmv_formula_run(formula, 1, 2, arguments));
  assert_ok(spmv_formula_scalar(formula, "s", c));
  ck_assert_double_eq(*c, 3);
  spmv_formula_free(formula);
}
END_TEST

START_TEST(with_no_compiler_only_jit_required_fails) {
  setenv("SPMV_JIT_CLANG", "/no/clang", 1);
  for (int required = 0; required < 2; required++) {
    spmv_formula *formula = formula_of("x += 1", 0, required ? "jit=required" : "jit=cached");
    ck_assert_int_eq(spmv_formula_run(formula, 2, 1, arguments),
                     required ? SPMV_ERROR_COMPILER : SPMV_OK);
    ck_assert_double_eq(*x, 3);
    spmv_formula_free(formula);
  }
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_test(tests, a_fault_in_the_text_has_a_line_and_a_column);
  tcase_add_loop_test(tests, each_limit_is_exact, 0, COUNT_OF(limits));
  tcase_add_test(tests, faulty_calls_are_refused);
  tcase_add_test(tests, with_no_compiler_only_jit_required_fails);
  return NULL;
}
