#include "runtime/inverses/chebyshev.h"

#include "runtime/inverses/smoother.h"

#include <stdlib.h>

enum { DEFAULT_DEGREE = 4 };

struct chebyshev {
  struct inverse inverse;
  struct smoother smoother;
};

static void release(struct inverse *inverse) {
  free(((struct chebyshev *)inverse)->smoother.inverse_diagonal);
}

/* A polynomial of degree n can damp a range that grows as n squared. */
static spmv_status refresh(spmv_plan *plan) {
  struct inverse *inverse = plan->inverse;
  struct smoother *smoother = &((struct chebyshev *)inverse)->smoother;
  const int degree = plan->options.degree ? (int)plan->options.degree : DEFAULT_DEGREE;
  release(inverse);
  TRY(smoother_set_up(smoother, plan, degree, 4.0 * degree * degree, false));
  inverse->bytes = vector_bytes(plan->matrix);
  inverse->scratch_bytes = 2 * vector_bytes(plan->matrix);
  buffer_free(&inverse->summary);
  buffer_print(&inverse->summary,
               "the polynomial has degree %d, for the eigenvalues of D^-1 A from %.6g to %.6g",
               degree, smoother->low, smoother->high);
  return SPMV_OK;
}

static spmv_status apply(spmv_plan *plan, const struct application *on) {
  TRY(smooth(&((struct chebyshev *)plan->inverse)->smoother, on->x,
             (void *[]){on->y, on->scratch, on->scratch + vector_bytes(plan->matrix)}, true));
  apply_alpha(plan, on);
  return SPMV_OK;
}

const struct inverse_method chebyshev_method = {true, sizeof(struct chebyshev), refresh, apply,
                                                release};
