#include "tests/support/systems.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"

struct assembly {
  struct buffer rows, columns, values;
};

static void add(struct assembly *to, int32_t row, int32_t column, double value) {
  buffer_append(&to->rows, &row, sizeof row);
  buffer_append(&to->columns, &column, sizeof column);
  buffer_append(&to->values, &value, sizeof value);
}

static void tie(struct assembly *to, int32_t i, int32_t j, double weight) {
  add(to, i, i, weight);
  add(to, j, j, weight);
  add(to, i, j, -weight);
  add(to, j, i, -weight);
}

/* The product with the identity sums the repeats. */
static spmv_matrix *assembled(struct assembly *parts, int32_t n, unsigned type) {
  struct assembly one = {0};
  for (int32_t i = 0; i < n; i++)
    add(&one, i, i, 1);
  struct assembly *both[] = {&one, parts};
  spmv_matrix *factors[2];
  for (int k = 0; k < 2; k++) {
    factors[k] =
        spmv_matrix_coo(n, n, (int64_t)(both[k]->values.size / sizeof(double)), both[k]->rows.data,
                        both[k]->columns.data, both[k]->values.data, SPMV_COPY);
    buffer_free(&both[k]->rows);
    buffer_free(&both[k]->columns);
    buffer_free(&both[k]->values);
  }
  spmv_matrix *sum = spmv_matrix_multiply(factors[0], factors[1], NULL),
              *A = sum ? matrix_with_type(sum, type) : NULL;
  assert_made(A);
  spmv_matrix_free(factors[0]);
  spmv_matrix_free(factors[1]);
  spmv_matrix_free(sum);
  return A;
}

static double conductivity(struct grid_system system, int x, int y) {
  const bool island =
      x * 8 / system.side % 2 && y * 8 / system.side % 2 && larger(x, y) * 8 / system.side < 7;
  return system.contrast > 0 && island ? system.contrast : 1;
}

static void add_point(struct assembly *parts, struct grid_system system, int x, int y) {
  const int n = system.side, i = y * n + x;
  const double own = conductivity(system, x, y),
               along = system.anisotropy > 0 ? system.anisotropy : 1;
  if (x)
    tie(parts, i, i - 1, along * fmin(own, conductivity(system, x - 1, y)));
  if (y)
    tie(parts, i, i - n, fmin(own, conductivity(system, x, y - 1)));
  if (x && system.wind > 0)
    add(parts, i, i - 1, -system.wind);
  if (y + 1 < n && system.wind > 0)
    add(parts, i, i + n, -system.wind / 2);
  if (i && system.hub)
    tie(parts, 0, i, 1e-3);
  add(parts, i, i,
      system.shift + 1.5 * system.wind +
          (system.floats ? 0 : along * (x == 0 || x == n - 1) + (y == 0 || y == n - 1)));
}

spmv_matrix *grid_matrix(struct grid_system system, unsigned type) {
  struct assembly parts = {0};
  int32_t n = system.side * system.side;
  for (int i = 0; i < n; i++)
    add_point(&parts, system, i % system.side, i / system.side);
  for (int clique = 0; clique < system.cliques; n += 1 + clique++ % 7)
    for (int i = 0; i <= clique % 7; i++)
      for (int j = 0; j < i; j++)
        tie(&parts, n + i, n + j, 0.1 * (i + j));
  int32_t *index[] = {(int32_t *)parts.rows.data, (int32_t *)parts.columns.data};
  for (size_t k = 0; k < parts.values.size / sizeof(double); k++)
    for (int side = 0; side < 2; side++) {
      ((double *)parts.values.data)[k] *=
          pow(10, system.scaling * random_unit(&(uint64_t){(uint64_t)index[side][k]}));
      if (system.shuffled) /* The factor is a prime. */
        index[side][k] = (int32_t)((int64_t)index[side][k] * 1000003 % n);
    }
  return assembled(&parts, n, type);
}

static void add_spring(struct assembly *parts, int32_t node, int32_t other, const int along[3]) {
  for (int r = 0; r < 3; r++)
    for (int c = 0; c < 3; c++) {
      const double stiffness =
          along[r] * along[c] / pow(abs(along[0]) + abs(along[1]) + abs(along[2]), 2);
      add(parts, 3 * node + r, 3 * node + c, stiffness);
      if (other >= 0)
        add(parts, 3 * node + r, 3 * other + c, -stiffness);
    }
}

spmv_matrix *truss_matrix(int side, unsigned type) {
  const int32_t nodes = 4 * side * side * side;
  struct assembly parts = {0};
  void *modes = allocate_zeroed(18 * (int64_t)nodes, value_size(type));
  for (int32_t node = 0; node < nodes; node++) {
    const int at[3] = {node % side, node / side % side, node / side / side};
    for (int way = 0; way < 27; way++) {
      const int along[3] = {way % 3 - 1, way / 3 % 3 - 1, way / 9 - 1}, x = at[0] + along[0],
                y = at[1] + along[1], z = at[2] + along[2];
      if (way != 13 && x >= 0 && x < side && y >= 0 && y < side && z < 4 * side)
        add_spring(&parts, node, z < 0 ? -1 : (z * side + y) * side + x, along);
    }
    for (int64_t axis = 0; axis < 3; axis++) {
      set_number(modes, type, 3 * (axis * nodes + node) + axis, 1);
      set_number(modes, type, 3 * ((3 + axis) * nodes + node) + axis, at[(axis + 1) % 3]);
      set_number(modes, type, 3 * ((3 + axis) * nodes + node) + (axis + 1) % 3, -at[axis]);
    }
  }
  spmv_matrix *A = assembled(&parts, 3 * nodes, type);
  assert_ok(spmv_matrix_set_near_null_space(A, 6, modes));
  free(modes);
  return A;
}

static double complex row_times(const spmv_matrix *A, int64_t i, const void *x) {
  long double complex sum = 0;
  for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
    sum += (long double complex)number_at(A->values, A->flags, k) *
           number_at(x, A->flags, column_of(A, k));
  return (double complex)sum;
}

void *consistent_side(const spmv_matrix *A, uint64_t seed) {
  void *x = allocate(A->rows, value_size(A->flags)), *b = allocate(A->rows, value_size(A->flags));
  for (int64_t i = 0; i < A->rows * components(A->flags); i++)
    set_real(x, A->flags, i, random_unit(&seed));
  for (int64_t i = 0; i < A->rows; i++)
    set_number(b, A->flags, i, row_times(A, i, x));
  free(x);
  return b;
}

double relative_residual(const spmv_matrix *A, const void *b, const void *x) {
  double left = 0, given = 0;
  for (int64_t i = 0; i < A->rows; i++) {
    left = hypot(left, cabs(number_at(b, A->flags, i) - row_times(A, i, x)));
    given = hypot(given, cabs(number_at(b, A->flags, i)));
  }
  return left / given;
}

int64_t check_solver(spmv_solver *solver, const spmv_matrix *A) {
  assert_made(solver);
  void *b = consistent_side(A, 1), *x = allocate_zeroed(A->rows, value_size(A->flags));
  assert_ok(spmv_solve(solver, b, x));
  ck_assert_double_le(relative_residual(A, b, x), A->flags & SPMV_FLOAT ? 1.001e-5 : 1.001e-8);
  free(b);
  free(x);
  return spmv_solver_iterations(solver);
}

int64_t check_solve_with(const spmv_matrix *A, const char *options) {
  spmv_solver *solver = spmv_solver_create(A, options);
  const int64_t iterations = check_solver(solver, A);
  spmv_solver_free(solver);
  return iterations;
}
