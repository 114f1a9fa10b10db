/* What packing and compiling cost and save, and so whether the ledger affords them. */
#ifndef SPMV_RUNTIME_PLAN_PAYBACK_H
#define SPMV_RUNTIME_PLAN_PAYBACK_H

#include "base/error.h"
#include "runtime/plan/analysis.h"

/* Whether a plan may use a kernel that came with the library when nothing else can be had. */
bool may_fall_back(const struct options *options);

/* Whether the options rule the built-in kernel out, for as long as anything else can be had. */
bool must_specialise(const struct options *options);

/* Whether a plan should start on a prebuilt kernel, where there is one, instead of compiling. */
bool starts_prebuilt(const struct options *options);

/* Of the candidates that have a prebuilt kernel, the one whose packing and products together take
 * least time; or NULL. With no stated calls, one in place is taken only if it is the fastest. */
const struct candidate *best_prebuilt(const struct analysis *analysis);

/* Whether specialising could repay itself, as far as that can be told before any analysis. If not,
 * this writes why. */
bool worth_analysing(const struct problem *problem, char why_not[MESSAGE_BYTES]);

/* The same for a triangular solve. */
bool worth_packing_sweep(const struct problem *problem);

/* Returns the candidate that makes the whole job quickest; or NULL, and writes why, if that is the
 * built-in kernel. */
const struct candidate *best_for_job(const struct analysis *analysis, char why_not[MESSAGE_BYTES]);

#endif
