/* The one rule for spending on set-up: a thing is bought if the calls to the plan's credit would
 * save more than it costs. Savings and costs are predicted, and priced as if the cache were cold,
 * so that neither a clock nor the cache can change a result.
 *
 * The option calls=N is an opening credit. Under calls=adaptive the credit is the calls so far, and
 * the plan is made again when that would buy something which was refused (runtime/tune/adaptive.c).
 */
#ifndef SPMV_CODEGEN_MODEL_LEDGER_H
#define SPMV_CODEGEN_MODEL_LEDGER_H

#include "codegen/problem.h"

/* The credit of a caller who has not said how many calls there will be. It depends on how much is
 * lost by spending in vain. */
enum credit {
  SHORT_JOB = 100,   /* for what keeps the caller waiting, since the program may soon stop */
  USUAL_JOB = 300,   /* for what is slow to set up; most solves take from 50 to 1,000 products */
  LONG_JOB = 100000, /* for what is so cheap, or gains so much, that it is nearly always bought */
};

struct ledger {
  double next_calls; /* the least credit that would buy something which has been refused */
};

static inline int64_t stated_calls(const struct options *options) {
  return larger(options->calls, 0);
}

static inline int64_t credit_of(const struct options *options, enum credit otherwise) {
  return stated_calls(options) ? stated_calls(options) : (int64_t)otherwise;
}

/* The calls that repay a cost, if each saves this much. It is infinite if they save nothing. */
double break_even_calls(double saving, double cost);

/* The calls between two updates that repay refilling a layout, rather than reading the values where
 * they are. */
double calls_to_repay_refill(void);

/* Whether the credit repays the cost. A refusal is entered in the problem's ledger, if it has one.
 */
bool affords(const struct problem *problem, enum credit otherwise, double saving, double cost);

/* Tuning may find nothing, so it has a share of the stated calls, and no limit if none were stated.
 * The first gives the seconds that it may take before the first of them. The second says whether it
 * is too late, after some, to start on a challenger or else to go on timing one. */
double tuning_seconds(const struct options *options, double product_seconds);
bool is_too_late_to_tune(const struct options *options, int64_t calls, bool to_start);

#endif
