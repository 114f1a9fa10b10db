/* Heat spreading in a square plate whose edges are kept at zero, by implicit steps in time:
 * (I + dt L) next = now. The matrix is reduced once, and each step starts from the one before. */
#include <math.h>
#include <spmv_jit_solve.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 127, POINTS = SIDE * SIDE, STEPS = 50 };

int main(int argc, char **argv) {
  static int32_t offsets[POINTS + 1], columns[5 * POINTS];
  static double values[5 * POINTS], now[POINTS], next[POINTS];
  const double pi = acos(-1), h = 1.0 / (SIDE + 1), dt = 2e-4, coupling = dt / (h * h);
  for (int i = 0, k = 0; i < POINTS; offsets[++i] = k) {
    const int x = i % SIDE, y = i / SIDE;
    const int neighbours[] = {y > 0 ? i - SIDE : -1, x > 0 ? i - 1 : -1, i,
                              x < SIDE - 1 ? i + 1 : -1, y < SIDE - 1 ? i + SIDE : -1};
    for (int n = 0; n < 5; n++)
      if (neighbours[n] >= 0) {
        columns[k] = neighbours[n];
        values[k++] = neighbours[n] == i ? 1 + 4 * coupling : -coupling;
      }
    next[i] = sin(pi * (x + 1) * h) * sin(pi * (y + 1) * h);
  }

  spmv_matrix *A = spmv_matrix_csr(POINTS, POINTS, offsets, columns, values, 0);
  spmv_solver *solver = spmv_solver_create(A, argc > 1 ? argv[1] : "method=d4-bicgstab");
  spmv_matrix_free(A);
  for (int step = 0; step < STEPS; step++) {
    memcpy(now, next, sizeof now);
    if (!solver || spmv_solve(solver, now, next) != SPMV_OK) {
      fprintf(stderr, "%s\n", spmv_last_error());
      return 1;
    }
  }
  spmv_solver_free(solver);

  const double exact = exp(-2 * pi * pi * dt * STEPS);
  printf("The centre has cooled from 1 to %.4f; exactly, it would be %.4f.\n", next[POINTS / 2],
         exact);
  return fabs(next[POINTS / 2] - exact) > 1e-3;
}
