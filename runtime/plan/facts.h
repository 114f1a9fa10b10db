/* The facts that a plan can be asked for, and the answers that a decision gives. Each is worked out
 * when it is asked for, so none adds to the set-up time. */
#ifndef SPMV_RUNTIME_PLAN_FACTS_H
#define SPMV_RUNTIME_PLAN_FACTS_H

#include "runtime/plan/decision.h"

enum fact {
  /* These are text. */
  FACT_STRATEGY,
  FACT_RECIPE,
  FACT_ORIGIN,
  FACT_REASON,
  FACT_FINGERPRINT,
  FACT_TARGET,
  FACT_SOURCE,

  /* These are numbers. */
  FACT_THREADS,
  FACT_SAVING, /* the seconds that a call is predicted to save over the built-in kernel */
  FACT_ROUNDS,

  /* These are numbers that the parts of an operator add to. */
  FACT_BYTES,
  FACT_LATER_SECONDS, /* of set-up, since the operator was made */
  FACT_TUNERS,        /* that are still running */
  FACT_UPGRADES       /* of kernels that have been run, which more runs will bring */
};

static inline bool is_total(enum fact fact) { return fact >= FACT_BYTES; }

/* A question, and its answer so far. Whoever asks frees the text. */
struct question {
  enum fact fact;
  struct buffer text;
  double number;

  /* The decision that has answered, for the tool and the tests. It may be looked into only while
   * nothing can change the operator. */
  const struct decision *decision;
};

/* `problem` is that of the whole matrix. */
void decision_answer(struct decision *decision, const struct problem *problem,
                     struct question *question);

#endif
