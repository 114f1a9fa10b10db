/* Defines the factoring for one type of value. The file that includes this defines FLAGS as the
 * type's flags, and NAME as the name to give the result. */
#include "base/error.h"
#include "matrix/factors.h"
#include "matrix/typed.h"

/* Two rows are matched by running along one of them. If that one is this many times the longer,
 * the other's columns are searched for in it instead, so that a dense row cannot make the time
 * quadratic. */
enum { SEARCH_FROM_RATIO = 32 };

struct row {
  const int32_t *column;
  number *value;
  int64_t length;
};

static inline struct row row_of(const struct triangle *T, int64_t i) {
  return (struct row){columns_of_row(T, i), (number *)T->strict->values + row_begin(T->strict, i),
                      row_length(T->strict, i)};
}

static number value_in(struct row row, int64_t column) {
  int64_t low = 0;
  for (int64_t high = row.length; low < high;) {
    const int64_t middle = (low + high) / 2;
    if (row.column[middle] < column)
      low = middle + 1;
    else
      high = middle;
  }
  return low < row.length && row.column[low] == column ? row.value[low] : 0;
}

static void scale_rows(struct triangle *T) {
  for (int64_t i = 0; i < T->strict->rows; i++) {
    const struct row row = row_of(T, i);
    const number inverse = 1 / ((number *)T->diagonal)[flip_row(T, i)];
    for (int64_t k = 0; k < row.length; k++)
      row.value[k] *= inverse;
  }
}

/* Row i is spread out in w, and has multiples of U's earlier rows subtracted. What lands outside
 * its pattern is never read, which saves a test for each entry. */
static spmv_status ilu0(struct triangle *L, struct triangle *U, void *work) {
  const int64_t last = L->strict->rows - 1;
  number *w = work, *inverse = w + last + 1, *pivot = U->diagonal;
  for (int64_t i = 0; i <= last; i++) {
    const struct row lower = row_of(L, i), upper = row_of(U, last - i);
    for (int64_t k = 0; k < lower.length; k++)
      w[lower.column[k]] = lower.value[k];
    for (int64_t k = 0; k < upper.length; k++)
      w[last - upper.column[k]] = upper.value[k];
    w[i] = pivot[i];
    for (int64_t k = 0; k < lower.length; k++) {
      const struct row above = row_of(U, last - lower.column[k]);
      const number factor = lower.value[k] = w[lower.column[k]] * inverse[lower.column[k]];
      if (above.length <= SEARCH_FROM_RATIO * (lower.length - k + upper.length)) {
        for (int64_t j = 0; j < above.length; j++)
          w[last - above.column[j]] -= factor * above.value[j];
        continue;
      }
      for (int64_t j = k + 1; j < lower.length; j++)
        w[lower.column[j]] -= factor * value_in(above, last - lower.column[j]);
      for (int64_t j = 0; j < upper.length; j++)
        w[last - upper.column[j]] -= factor * value_in(above, upper.column[j]);
      w[i] -= factor * value_in(above, last - i);
    }
    for (int64_t k = 0; k < upper.length; k++)
      upper.value[k] = w[last - upper.column[k]];
    pivot[i] = w[i];
    if (!isnormal(squared_size(pivot[i])))
      TRY(check_pivot(pivot, FLAGS, i, "ilu0"));
    inverse[i] = 1 / pivot[i];
  }
  return SPMV_OK;
}

/* The product of the first `known` entries of a row, which are also spread out in w, with the
 * conjugate of another row. Two sums take turns, so that each need not wait for the last. */
static inline number overlap_of(struct row row, int64_t known, const number *w, struct row other) {
  number even = 0, odd = 0;
  if (other.length > SEARCH_FROM_RATIO * known) {
    for (int64_t j = 0; j < known; j++)
      even += row.value[j] * conjugated(value_in(other, row.column[j]));
    return even;
  }
  int64_t j = other.length - 1;
  for (; j > 0 && other.column[j] >= row.column[0]; j -= 2) {
    even += w[other.column[j]] * conjugated(other.value[j]);
    odd += w[other.column[j - 1]] * conjugated(other.value[j - 1]);
  }
  return j == 0 ? even + odd + w[other.column[0]] * conjugated(other.value[0]) : even + odd;
}

/* l_ik = (a_ik - sum over j < k of l_ij conj(l_kj)) / l_kk */
static bool ic0(struct triangle *L, double shift, void *work) {
  /* A pivot that has lost nearly all of its digits is as bad as a negative one. */
  const real least_share = 64 * REAL_EPSILON;
  number *w = work, *inverse = w + L->strict->rows, *diagonal = L->diagonal;
  for (int64_t i = 0; i < L->strict->rows; i++) {
    const struct row row = row_of(L, i);
    const real given = real_part(diagonal[i]);
    real pivot = given + (real)shift * given;
    for (int64_t k = 0; k < row.length; k++) {
      const int32_t j = row.column[k];
      const number l = (row.value[k] - overlap_of(row, k, w, row_of(L, j))) * real_part(inverse[j]);
      row.value[k] = w[j] = l;
      pivot -= squared_size(l);
    }
    for (int64_t k = 0; k < row.length; k++)
      w[row.column[k]] = 0;
    if (!(pivot > least_share * given))
      return false;
    diagonal[i] = (real)sqrt(pivot);
    inverse[i] = 1 / real_part(diagonal[i]);
  }
  return true;
}

const struct factoring NAME = {scale_rows, ilu0, ic0};
