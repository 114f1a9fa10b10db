/* The real NVRTC, which needs no GPU, accepts a formula's kernels in each type. */
#include "formulas/source.h"
#include "runtime/backends/program.h"
#include "tests/support/harness.h"

START_TEST(a_formula_compiles_without_spills) {
  static struct syntax syntax;
  const spmv_matrix *A = &(spmv_matrix){.flags = (unsigned)_i, .rows = 9, .cols = 9};
  struct signature signature;
  struct routines routines = {0};
  struct program program = {0};
  struct compiler nvrtc;
  struct buffer cubin = {0};
  assert_ok(parse_formula(
      &syntax,
      text("x += A @ x / sum(A[i,j] * (x[j] - x[i]) for j in A); s = min(real(x)); x *= s + %s",
           _i & SPMV_COMPLEX ? "conj(x)" : "abs(x)**x + sqrt(exp(log(sin(cos(tanh(x))))))"),
      1, (const char *[]){"A"}));
  start_signature(&signature, 1, &A);
  signature.lengths[0] = A->rows;
  struct schedule *schedule = make_schedule(&syntax, &signature);
  assert_made(schedule);
  assert_ok(write_routines(&routines, schedule));
  write_source(schedule, &routines, (struct dialect){DEVICE_CUDA}, &program.code);
  nvrtc_flags(80, false, &program.flags);
  buffer_print(&program.flags, " -Xptxas=--warn-on-spills -Xptxas=--warning-as-error");
  const struct compilation compilation = program_compilation(&program);
  assert_ok(find_nvrtc(&nvrtc));
  assert_ok(nvrtc.compile(&nvrtc, &compilation, &cubin));
  buffer_free(&cubin);
  program_free(&program);
  routines_free(&routines);
  free(schedule);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_formula_compiles_without_spills, 0, 4);
  return NULL;
}
