/* The smallest whole program: one matrix, one plan, one product. */
#include <spmv_jit.h>
#include <stdio.h>

int main(void) {
  /*  2 -1  .
   * -1  2 -1
   *  . -1  2  */
  const int32_t offsets[] = {0, 2, 5, 7}, columns[] = {0, 1, 0, 1, 2, 1, 2};
  const double values[] = {2, -1, -1, 2, -1, -1, 2}, x[] = {1, 2, 4};
  double y[3];

  spmv_matrix *A = spmv_matrix_csr(3, 3, offsets, columns, values, 0);
  /* By default, so small a matrix gets the built-in kernel. This option forces a compile. */
  spmv_plan *plan = spmv_jit_compile_with(A, "jit=required");
  spmv_matrix_free(A);
  if (!plan || spmv_apply(plan, 1.0, x, 0.0, y) != SPMV_OK) {
    fprintf(stderr, "%s\n", spmv_last_error());
    return 1;
  }
  printf("y = %g %g %g, by %s (%s)\n", y[0], y[1], y[2], spmv_plan_info(plan, "strategy"),
         spmv_plan_info(plan, "origin"));
  spmv_plan_free(plan);
  return 0;
}
