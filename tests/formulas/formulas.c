/* Formulas agree with loops that are written out in C: interpreted, compiled, ahead of time, and on
 * a GPU. tests/python/test_formulas.py tries random ones against NumPy. */
#include "files/generate.h"
#include "matrix/number.h"
#include "spmv_jit_formula.h"
#include "tests/support/combinations.h"

#include <fenv.h>

/* The graph has empty rows and long ones, and more rows than a stretch. */
#define GRAPH "rmat:11:degree=4"
enum { POINTS = 2048, REPEATS = 3 };

static const char formula_text[] =
    "t = sum(A[i,j] * (x[j] - x[i])**2 for j in A) / 500 + A.T @ y / 500\n"
    "near = minimum(1, min(real(y[j]) for j in A))\n"
    "x, y = where(real(w) > 0, conj(y), -t), near * c + x / (2 + w)\n"
    "c = c / 2 + sum(x) / 4096; top = max(imag(y) + real(x))";

struct state {
  double complex x[POINTS], y[POINTS], w[POINTS], c, top;
};

static void repeat_by_hand(const spmv_matrix *A, struct state *on) {
  double complex t[POINTS] = {0}, sum = 0;
  double near[POINTS], top = -INFINITY;
  for (int64_t i = 0; i < POINTS; i++) {
    near[i] = 1;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++) {
      const int64_t j = column_of(A, k);
      const double complex a = number_at(A->values, A->flags, k), d = on->x[j] - on->x[i];
      t[i] += a * d * d / 500;
      t[j] += a * on->y[i] / 500;
      near[i] = fmin(near[i], creal(on->y[j]));
    }
  }
  for (int i = 0; i < POINTS; i++) {
    const double complex x = creal(on->w[i]) > 0 ? conj(on->y[i]) : -t[i];
    on->y[i] = near[i] * on->c + on->x[i] / (2 + on->w[i]);
    sum += on->x[i] = x;
    top = fmax(top, cimag(on->y[i]) + creal(x));
  }
  on->c = on->c / 2 + sum / 4096;
  on->top = top;
}

/* The same numbers in a formula's type, one after another. */
enum { NUMBERS = 3 * POINTS + 2 };
static double typed[2 * NUMBERS];
static struct state expected;

static void *typed_at(unsigned type, int k) { return (char *)typed + (size_t)k * value_size(type); }

static spmv_matrix *start(unsigned type) {
  spmv_matrix *graph = matrix_generate(GRAPH), *A = matrix_with_type(graph, type);
  double complex *numbers = (double complex *)&expected;
  for (int k = 0; k < NUMBERS; k++) {
    set_number(typed, type, k, sin(k + 1) + I * cos(3 * k));
    numbers[k] = number_at(typed, type, k);
  }
  for (int r = 0; r < REPEATS; r++)
    repeat_by_hand(A, &expected);
  spmv_matrix_free(graph);
  return A;
}

static void check_results(unsigned type) {
  double worst = 0;
  for (int k = 0; k < NUMBERS; k++)
    worst = worse(worst, cabs(number_at(typed, type, k) - ((double complex *)&expected)[k]));
  ck_assert_double_le(worst, 200 * epsilon_of_type(type));
}

static spmv_formula *formula_of(const char *source, const spmv_matrix *A, const char *options) {
  spmv_formula *formula =
      spmv_formula_create(source, 1, (const char *[]){"A"}, &A, on_tested_device(options));
  assert_made(formula);
  return formula;
}

START_TEST(each_type_and_tier_agrees_with_a_plain_loop) {
  const unsigned type = (unsigned)_i % 4;
  spmv_matrix *A = start(type);
  spmv_formula *formula = formula_of(formula_text, A, _i < 4 ? "jit=required" : "reorder=on");
  spmv_matrix_free(A);
  const spmv_argument arguments[] = {{"x", typed_at(type, 0), POINTS},
                                     {"y", typed_at(type, POINTS), POINTS},
                                     {"w", typed_at(type, 2 * POINTS), POINTS},
                                     {"c", typed_at(type, 3 * POINTS), SPMV_SCALAR}};
  assert_ok(spmv_formula_run(formula, REPEATS, COUNT_OF(arguments), arguments));
  assert_ok(spmv_formula_scalar(formula, "c", typed_at(type, 3 * POINTS)));
  assert_ok(spmv_formula_scalar(formula, "top", typed_at(type, 3 * POINTS + 1)));
  check_results(type);
  ck_assert_int_eq(strcmp(spmv_formula_info(formula, "origin"), "interpreter") == 0,
                   _i >= 4 && !testing_gpu());
  spmv_formula_free(formula);
}
END_TEST

START_TEST(ahead_of_time_output_agrees_too) {
  const unsigned type = (unsigned)_i;
  spmv_matrix_free(start(type));
  start_afresh();
  FILE *file = fopen("numbers", "w+");
  ck_assert(file && fwrite(typed, sizeof typed, 1, file) == 1 && !fflush(file));
  save_text("formula", text("%s; unused = sum(abs(exp(x))**w)", formula_text));
  save_text(
      "main.c",
      text("#include \"f.h\"\n#include <stdio.h>\n"
           "static %s v[%d][%d], work[f_WORK], unused[2];\n"
           "int main(void) {\n  enum { N = %d };\n  FILE *file = fopen(\"numbers\", \"r+\");\n"
           "  if (!fread(v, sizeof v, 1, file)) return 1;\n"
           "  f_run(%d, v[0], v[N], v[2 * N], v[3 * N], v[3 * N + 1], unused, work);\n"
           "  rewind(file);\n  return !fwrite(v, sizeof v, 1, file);\n}\n",
           type & SPMV_FLOAT ? "float" : "double", NUMBERS, components(type), POINTS, REPEATS));
  shell(0,
        "spmv-jit aot gen:" GRAPH " --type %s --formula \"$(cat formula)\" --given c=scalar "
        "--name f --output . && %s -O1 -Wall -Wextra -Werror main.c f.c -lm && ./a.out",
        type_name(type), _i % 3 ? "cc" : "clang");
  ck_assert(!fseek(file, 0, SEEK_SET) && fread(typed, sizeof typed, 1, file) == 1 && !fclose(file));
  check_results(type);
}
END_TEST

START_TEST(the_librarys_functions_agree_with_c_and_set_off_no_trap) {
  static double x[POINTS], y[POINTS];
  spmv_matrix *A = matrix_generate(GRAPH);
  spmv_formula *formula = formula_of(
      "y = where(x > 0, log(x) + sqrt(x) * x**x, exp(x)) + sin(x) * cos(x) - tanh(x) / abs(x)", A,
      _i ? "jit=required" : "");
  for (int i = 0; i < POINTS; i++)
    x[i] = 2 * sin(i + 1);
  feenableexcept(testing_gpu() ? 0 : FE_INVALID);
  assert_ok(spmv_formula_run(formula, 1, 2,
                             (spmv_argument[]){{"x", x, POINTS - 3}, {"y", y, POINTS - 3}}));
  fedisableexcept(FE_INVALID);
  double worst = 0;
  for (int i = 0; i < POINTS - 3; i++) {
    const double a = x[i], first = a > 0 ? log(a) + sqrt(a) * pow(a, a) : exp(a);
    worst = worse(worst, fabs(first + sin(a) * cos(a) - tanh(a) / fabs(a) - y[i]));
  }
  ck_assert_double_le(worst, 1e-14);
  ck_assert_double_eq(y[POINTS - 3], 0);
  spmv_formula_free(formula);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(an_update_reaches_both_forms_of_a_matrix_and_is_copied) {
  double values[] = {1, 2, 3}, x[] = {1, 10, 100}, y[2];
  spmv_matrix *A = spmv_matrix_csr(2, 3, (int[]){0, 2, 3}, (int[]){0, 2, 1}, values, SPMV_COPY);
  spmv_formula *formula = formula_of("y = A @ x + max(A[i,j] for j in A)", A, "");
  values[1] = 5;
  assert_ok(spmv_formula_update_values(formula, "A", values));
  values[1] = NAN;
  assert_ok(spmv_formula_run(formula, 1, 2, (spmv_argument[]){{"x", x, 3}, {"y", y, 2}}));
  ck_assert(y[0] == 506 && y[1] == 33);
  spmv_formula_free(formula);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_gpu_refuses_what_it_has_no_kernel_for) {
  spmv_matrix *A = start(SPMV_COMPLEX);
  spmv_formula *formula = formula_of("x = 2 * exp(x)", A, "");
  assert_refused(spmv_formula_run(formula, 1, 1, &(spmv_argument){"x", typed, POINTS}),
                 SPMV_ERROR_UNSUPPORTED, "line 1, column 9: a GPU has no kernel for exp");
  spmv_formula_free(formula);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(emitted_source_compiles_by_itself_and_names_the_values) {
  start_afresh();
  const char *source = shell(
      0, "spmv-jit emit L=gen:laplace2d:9 --with G=gen:laplace2d:9 --given dt=scalar --formula "
         "'u += dt * (L @ u); far = max(G[i,j] * sin(u[j]) for j in G)' | tee f.c");
  assert_contains(source, "pass 2: 81 rows, 1 reduction over entries; it waits for");
  assert_contains(source, "/* u[j] */");
  shell(0, "clang -Wall -Wextra -Werror -c f.c");
  assert_contains(shell(2, "spmv-jit emit gen:laplace2d:9 --formula 'y = A @'"),
                  "line 1, column 8");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_type_and_tier_agrees_with_a_plain_loop, 0, testing_gpu() ? 5 : 8);
  tcase_add_loop_test(tests, the_librarys_functions_agree_with_c_and_set_off_no_trap, 0, 2);
  tcase_add_test(tests, an_update_reaches_both_forms_of_a_matrix_and_is_copied);
  if (testing_gpu()) {
    tcase_add_test(tests, a_gpu_refuses_what_it_has_no_kernel_for);
    return NULL;
  }
  tcase_add_loop_test(tests, ahead_of_time_output_agrees_too, 0, 4);
  tcase_add_test(tests, emitted_source_compiles_by_itself_and_names_the_values);
  return NULL;
}
