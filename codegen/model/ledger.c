#include "codegen/model/ledger.h"

#include <math.h>

/* Predicted savings are discounted, because to set up in vain is worse than not to set up. */
static const double confidence = 0.7;

double break_even_calls(double saving, double cost) {
  return saving > 0 ? cost / (confidence * saving) : INFINITY;
}

/* A refill takes as long as two products in place, of which a packed one usually saves half. */
double calls_to_repay_refill(void) { return break_even_calls(0.5, 2); }

bool affords(const struct problem *problem, enum credit otherwise, double saving, double cost) {
  const double needed =
      break_even_calls(saving * (double)larger(problem->options->vectors, 1), cost);
  if ((double)credit_of(problem->options, otherwise) > needed)
    return true;
  if (problem->ledger)
    problem->ledger->next_calls = fmin(problem->ledger->next_calls, needed);
  return false;
}

double tuning_seconds(const struct options *options, double product_seconds) {
  return stated_calls(options) ? 0.1 * (double)options->calls * product_seconds : INFINITY;
}

bool is_too_late_to_tune(const struct options *options, int64_t calls, bool to_start) {
  return stated_calls(options) && calls > options->calls / (to_start ? 4 : 2);
}
