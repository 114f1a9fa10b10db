/* Any text is refused with a line and a column, or else runs. Two runs of one repeat then give the
 * same bits as one run of two, although they use their memory differently. No compiler is started.
 */
#include "spmv_jit_formula.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

enum { ROWS = 3, COLS = 11 };

struct values {
  double x[COLS], old[COLS], w[COLS], p[ROWS], c;
};

static spmv_status run(spmv_formula *formula, int repeats, struct values *on) {
  const spmv_argument arguments[] = {{"x", on->x, COLS},
                                     {"old", on->old, COLS},
                                     {"w", on->w, COLS},
                                     {"p", on->p, ROWS},
                                     {"c", &on->c, SPMV_SCALAR}};
  const spmv_status status = spmv_formula_run(formula, repeats, COUNT_OF(arguments), arguments);
  if (!status)
    spmv_formula_scalar(formula, "c", &on->c);
  return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const int32_t rows[] = {0, 0, 2, 2, 2}, columns[] = {1, 10, 0, 2, 2};
  static const double entries[] = {1, -2, 0, 3, 0.5};
  static const spmv_matrix *matrices[2];
  for (int m = 0; m < 2; m++)
    if (!matrices[m])
      matrices[m] =
          spmv_matrix_coo(m ? ROWS : COLS, COLS, COUNT_OF(rows), rows, columns, entries, 0);
  spmv_formula *formula = spmv_formula_create(as_text(data, size), 2, (const char *[]){"A", "B"},
                                              matrices, "jit=off threads=1");
  struct values once = {{1, 2, 3, 4}, {0, -1, 5}, {2, 2, 7}, {1, 0, 9}, 0.5}, twice = once;
  if (!formula || run(formula, 2, &once)) {
    expect(spmv_last_status() == SPMV_ERROR_ARGUMENT && !strncmp(spmv_last_error(), "line ", 5));
  } else {
    expect(!run(formula, 1, &twice) && spmv_formula_info(formula, "source") &&
           !run(formula, 1, &twice));
    for (size_t k = 0; k < sizeof once / sizeof(double); k++) {
      const double a = ((double *)&once)[k], b = ((double *)&twice)[k];
      expect(a == b || (isnan(a) && isnan(b)));
    }
  }
  spmv_formula_free(formula);
  return 0;
}
