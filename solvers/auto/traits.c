#include "solvers/auto/traits.h"

#include "matrix/number.h"
#include "matrix/sample.h"
#include "multigrid/nodes.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 256, WIDEST_NARROW = 8, FEWEST_ITERATED_ROWS = 48 };

/* The sum of a row is this share of its diagonal where CG with Jacobi's preconditioner takes about
 * as long as multigrid. */
static const double diffusive_sum = 0.004;

struct traits sample_traits(const spmv_matrix *A) {
  const int64_t samples = smaller(SAMPLES, A->rows);
  struct traits traits = {sampled_asymmetry(A) < NOTABLE_ASYMMETRY, true, true, true};
  double complex first = 0;
  int64_t reach = 0, balanced = 0, linked = 0;
  for (int64_t s = 0; s < samples; s++) {
    const int64_t i = sample_position(A->rows, samples, s);
    double complex diagonal = 0, sum = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++) {
      sum += number_at(A->values, A->flags, k);
      diagonal += column_of(A, k) == i ? number_at(A->values, A->flags, k) : 0;
      reach = larger(reach, llabs(column_of(A, k) - i));
    }
    if (sum == diagonal && (diagonal != 0 || row_length(A, i) < 2))
      continue; /* A row that is empty, or that only fixes its own unknown, says nothing of the
                   rest. */
    first = linked++ ? first : diagonal;
    traits.has_diagonal &= diagonal != 0;
    traits.one_sign &= fabs(cimag(diagonal)) <= 1e-6 * fabs(creal(diagonal)) && diagonal != 0 &&
                       (creal(diagonal) > 0) == (creal(first) > 0);
    traits.hermitian &= fabs(cimag(diagonal)) <= 1e-6 * fabs(creal(diagonal));
    traits.constant_diagonal &= diagonal == first;
    balanced += magnitude_of(sum) < diffusive_sum * magnitude_of(diagonal);
  }
  traits.constant_diagonal &= linked > 0;
  traits.diffusive = traits.has_diagonal && 3 * balanced > 2 * linked;
  traits.narrow = A->rows < FEWEST_ITERATED_ROWS || (reach <= WIDEST_NARROW && traits.diffusive);
  return traits;
}
