/* Defines the dense inversion for one type of value. The file that includes this defines FLAGS as
 * the type's flags, and NAME as the name to give the function.
 *
 * Each step of Gauss-Jordan elimination solves one equation of b = A x for one unknown, and so
 * exchanges the two. When no pivot is left, the table holds a generalised inverse G, and bases of
 * both null spaces. Projecting those out of G gives the pseudoinverse. */
#include "base/memory.h"
#include "matrix/pseudoinverse.h"
#include "matrix/typed.h"

struct table {
  number *cell;
  int64_t n;
  int32_t *unknown_of, *equation_of; /* what each row and each column was exchanged with, or -1 */
};

/* Finds the largest free element in a row or a column. Returns its squared size. */
static real largest_in(const struct table *t, int64_t line, bool is_row, int64_t *where) {
  const int32_t *taken = is_row ? t->equation_of : t->unknown_of;
  real largest = -1;
  for (int64_t at = 0; at < t->n; at++) {
    const real size = squared_size(t->cell[is_row ? line * t->n + at : at * t->n + line]);
    if (taken[at] < 0 && size > largest) {
      largest = size;
      *where = at;
    }
  }
  return largest;
}

/* Rook pivoting: from a column, this moves to an element that is the largest in both its row and
 * its column. Returns its squared size. */
static real find_pivot(const struct table *t, int64_t *row, int64_t *column) {
  real size = largest_in(t, *column, false, row);
  for (bool along_row = true;; along_row = !along_row) {
    int64_t where = 0;
    const real other = largest_in(t, along_row ? *row : *column, along_row, &where);
    if (!(other > size))
      return size;
    size = other;
    *(along_row ? column : row) = where;
  }
}

VECTORISED static void add_multiple(number *restrict to, number factor, const number *restrict from,
                                    int64_t n) {
  for (int64_t j = 0; j < n; j++)
    to[j] += factor * from[j];
}

static void exchange(struct table *t, int64_t row, int64_t column) {
  const int64_t n = t->n;
  number *pivot_row = t->cell + row * n;
  const number inverse = 1 / pivot_row[column];
  pivot_row[column] = -1;
  for (int64_t j = 0; j < n; j++)
    pivot_row[j] *= -inverse;
  for (int64_t i = 0; i < n; i++) {
    const number factor = t->cell[i * n + column];
    if (i == row || factor == 0)
      continue;
    t->cell[i * n + column] = 0;
    add_multiple(t->cell + i * n, factor, pivot_row, n);
  }
  t->unknown_of[row] = (int32_t)column;
  t->equation_of[column] = (int32_t)row;
}

static void eliminate(struct table *t, const double *unit, double negligible) {
  const int64_t n = t->n;
  for (int64_t i = 0; i < n; i++) {
    t->unknown_of[i] = t->equation_of[i] = -1;
    for (int64_t j = 0; j < n; j++)
      t->cell[i * n + j] *= (real)(1 / unit[i] / unit[j]);
  }
  for (int64_t start = 0; start < n; start++)
    for (int64_t row = 0, column = start;
         t->equation_of[start] < 0 && find_pivot(t, &row, &column) > negligible * negligible;
         column = start)
      exchange(t, row, column);
}

static number dot(const number *a, const number *b, int64_t n) {
  number sum = 0;
  for (int64_t j = 0; j < n; j++)
    sum += conjugated(a[j]) * b[j];
  return sum;
}

/* Makes the last of some vectors orthonormal to the others. Doing it twice is enough. */
static void orthonormalise(number *basis, int64_t last, int64_t n) {
  number *v = basis + last * n;
  for (int64_t k = 0; k < 2 * last; k++) {
    const number share = dot(basis + k % last * n, v, n);
    if (share != 0)
      add_multiple(v, -share, basis + k % last * n, n);
  }
  const real norm = (real)sqrt(real_part(dot(v, v, n)));
  for (int64_t j = 0; j < n; j++)
    v[j] /= norm;
}

/* Projects the left null space out of G's rows. It has a vector for each equation that is left,
 * which the table gives as a combination of the others. */
static void project_rows(const struct table *t, const double *unit, number *G, number *basis) {
  const int64_t n = t->n;
  for (int64_t row = 0, count = 0; row < n; row++) {
    if (t->unknown_of[row] >= 0)
      continue;
    number *v = memset(basis + count * n, 0, (size_t)n * sizeof *v);
    v[row] = -1;
    for (int64_t j = 0; j < n; j++)
      if (t->equation_of[j] >= 0)
        v[t->equation_of[j]] = t->cell[row * n + j] * (real)(unit[row] / unit[t->equation_of[j]]);
    orthonormalise(basis, count++, n);
    for (int64_t i = 0; i < n; i++)
      add_multiple(G + i * n, -dot(v, G + i * n, n), v, n);
  }
}

static void transpose(number *a, int64_t n) {
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < i; j++) {
      const number held = a[i * n + j];
      a[i * n + j] = a[j * n + i];
      a[j * n + i] = held;
    }
}

/* The right null space is the left one of the transpose, whose table is minus the transposed one in
 * the part that is read. */
static void project(struct table *t, const double *unit, number *G, number *basis) {
  project_rows(t, unit, G, basis);
  transpose(G, t->n);
  transpose(t->cell, t->n);
  for (int64_t at = 0; at < t->n * t->n; at++)
    t->cell[at] = -t->cell[at];
  project_rows(&(struct table){t->cell, t->n, t->equation_of, t->unknown_of}, unit, G, basis);
  transpose(G, t->n);
}

spmv_status NAME(void *matrix, int64_t n, const double *unit, double negligible) {
  int32_t *exchanges = allocate(2 * n, sizeof *exchanges);
  number *cells = exchanges ? allocate_copy(matrix, n * n, sizeof *cells) : NULL, *G = matrix;
  number *basis = NULL;
  if (cells) {
    struct table t = {cells, n, exchanges, exchanges + n};
    int64_t nullity = 0;
    eliminate(&t, unit, negligible);
    memset(G, 0, (size_t)(n * n) * sizeof *G);
    for (int64_t i = 0; i < n; i++) {
      const int64_t unknown = t.unknown_of[i];
      nullity += unknown < 0;
      for (int64_t j = 0; unknown >= 0 && j < n; j++)
        if (t.equation_of[j] >= 0)
          G[unknown * n + t.equation_of[j]] =
              cells[i * n + j] * (real)(1 / unit[unknown] / unit[t.equation_of[j]]);
    }
    if ((basis = allocate(nullity * n, sizeof *basis)) && nullity)
      project(&t, unit, G, basis);
  }
  const spmv_status status = basis ? SPMV_OK : SPMV_ERROR_MEMORY;
  free(basis);
  free(cells);
  free(exchanges);
  return status;
}
