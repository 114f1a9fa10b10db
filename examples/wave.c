/* A plucked string, by the leapfrog method. The whole time loop is one formula, and after half a
 * period the string is its own mirror image. */
#include <math.h>
#include <spmv_jit_formula.h>
#include <stdio.h>

enum { N = 999 };

int main(void) {
  static int offsets[N + 1], columns[3 * N];
  static double values[3 * N], u[N], old[N];
  const double pi = acos(-1), h = 1.0 / (N + 1), dt = h / 2;
  for (int i = 0, k = 0; i < N; offsets[++i] = k) {
    for (int j = i - (i > 0); j <= i + 1 && j < N; j++, k++) {
      columns[k] = j;
      values[k] = j == i ? -2 : 1;
    }
    u[i] = sin(pi * h * (i + 1));
    old[i] = u[i] * cos(pi * dt);
  }

  spmv_matrix *L = spmv_matrix_csr(N, N, offsets, columns, values, 0);
  spmv_formula *wave =
      spmv_formula_create("old = 2*u - old + c2 * (L @ u)\n"
                          "u, old = old, u\n"
                          "lowest = min(u)",
                          1, (const char *[]){"L"}, (const spmv_matrix *[]){L}, NULL);
  double c2 = dt * dt / (h * h), lowest = 0;
  const spmv_argument arguments[] = {{"u", u, N}, {"old", old, N}, {"c2", &c2, SPMV_SCALAR}};
  if (!wave || spmv_formula_run(wave, lround(1 / dt), 3, arguments) ||
      spmv_formula_scalar(wave, "lowest", &lowest))
    fprintf(stderr, "%s\n", spmv_last_error());
  else
    printf("The middle of the string is at %.6f.\n", lowest);
  spmv_formula_free(wave);
  spmv_matrix_free(L);
  return fabs(lowest + 1) > 1e-6;
}
