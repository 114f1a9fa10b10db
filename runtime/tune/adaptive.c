/* Each rung is an ordinary product, planned with the calls so far as its credit. The ledger says
 * how many calls would have bought something more, and the next is planned at twice that. So no
 * rung is tried until what has been forgone would have paid for it, even if set-up was
 * underestimated.
 *
 * An update goes only to the operator in place. The higher rung takes it when that too is repaid.
 *
 * A matrix that suits tiles has those as its only higher rung, and packs them anew after an update.
 */
#include "runtime/tune/adaptive.h"

#include "base/clock.h"
#include "base/error.h"
#include "codegen/model/ledger.h"
#include "matrix/convert.h"
#include "runtime/operators/product.h"
#include "runtime/operators/scatter.h"
#include "runtime/operators/tiled.h"
#include "runtime/operators/wrappers.h"
#include "runtime/plan/payback.h"
#include "runtime/tiles/store.h"

#include <fenv.h>

/* The credit more than doubles at each rung, so few can be waiting to be freed. */
enum { MOST_RETIRED = 8 };

struct adaptive {
  struct linop base;
  struct linop *in_place;
  _Atomic(struct linop *) current;
  _Atomic int64_t calls, due; /* counted in vectors; `due` is when to look at the ladder again */
  atomic_int users;

  /* Only the thread that has set this flag may use the fields after it, or else an update. */
  atomic_flag climbing;
  struct options options;
  spmv_matrix *given, *csr;      /* with the latest values; the second is made when first needed */
  struct linop *higher;          /* the best rung so far, or NULL */
  bool stale;                    /* The higher rung and `csr` have older values than `given`. */
  bool scatters;                 /* The operator in place is a scatter. */
  bool tiles;                    /* The higher rung is tiled. */
  double next_calls;             /* at which the next rung is planned */
  int64_t updated_at, last_span; /* the calls at the last update, and between the last two */
  struct linop *retired[MOST_RETIRED];
  int retired_count;
  _Atomic double seconds; /* spent on climbing */
};

static struct adaptive *adaptive_of(struct linop *self) { return (struct adaptive *)self; }

bool can_adapt(const struct options *options) {
  return options->calls == CALLS_ADAPTIVE && !options->inverse && options->tune == TUNE_MODEL &&
         !must_specialise(options);
}

/* ---- Climbing ---- */

static struct linop *plan_rung(struct adaptive *adaptive, const spmv_matrix *given, int64_t op,
                               int64_t calls) {
  struct options options = adaptive->options;
  struct ledger ledger = {INFINITY};
  options.op = op;
  options.calls = calls;
  struct linop *product = product_create(given, &options, &ledger);
  adaptive->next_calls = product ? 2 * fmax(ledger.next_calls, (double)calls) : INFINITY;
  return operator_for_host(product);
}

/* Calls that overlap may still be using it. */
static void retire_higher(struct adaptive *adaptive, struct linop *successor) {
  if (adaptive->higher)
    adaptive->retired[adaptive->retired_count++] = adaptive->higher;
  adaptive->higher = successor;
}

static spmv_status convert(struct adaptive *adaptive) {
  const struct options *options = &adaptive->options;
  if (adaptive->base.matrix) {
    spmv_matrix_free(adaptive->csr);
    adaptive->csr = matrix_retain(adaptive->base.matrix);
    return SPMV_OK;
  }
  if (adaptive->csr)
    return matrix_follow(&adaptive->csr, adaptive->given, options->op, true, options->threads);
  adaptive->csr = matrix_to_csr_on(adaptive->given, options->op, options->values == VALUES_CHANGING,
                                   options->threads);
  return adaptive->csr ? SPMV_OK : SPMV_ERROR_MEMORY;
}

/* A rung that cannot be had is no error, since the one below gives the right product. */
static void refresh(struct adaptive *adaptive) {
  struct linop *higher = adaptive->higher;
  adaptive->stale = false;
  if (adaptive->csr && convert(adaptive)) {
    spmv_matrix_free(adaptive->csr);
    adaptive->csr = NULL;
  }
  if (higher && (!adaptive->csr || higher->kind->update(higher, adaptive->csr))) {
    retire_higher(adaptive, NULL);
    adaptive->next_calls = 0;
  }
}

static void ascend(struct adaptive *adaptive, int64_t calls) {
  adaptive->next_calls = INFINITY;
  struct linop *rung = adaptive->csr || !convert(adaptive)
                           ? plan_rung(adaptive, adaptive->csr, OP_NONE, calls)
                           : NULL;
  if (rung)
    retire_higher(adaptive, rung);
  else
    log_line(&adaptive->options, "staying as it is: %s", spmv_last_error());
}

/* A scatter has no ledger, so the move from it is priced here. */
static double calls_for_next_rung(struct adaptive *adaptive, int64_t vectors) {
  if (!adaptive->scatters || adaptive->higher)
    return adaptive->next_calls;
  const struct linop *scatter = operator_numbering(adaptive->in_place).inner;
  return fmax(adaptive->next_calls, 2 * calls_to_repay_transposing(scatter, vectors));
}

/* Whoever multiplies by the transpose of a data matrix nearly always multiplies by the matrix too,
 * so the calls of a scatter stand for those of two plans. The other takes the tiles once they
 * exist.
 */
static bool are_tiles_due(const struct adaptive *adaptive, int64_t calls) {
  const bool updated = adaptive->options.values == VALUES_CHANGING;
  const double worth = updated ? 0.5 : adaptive->scatters ? 3 : 1;
  return worth * (double)(calls - adaptive->updated_at) >= calls_to_repay_tiles() ||
         (!updated && tiles_exist_for(adaptive->given->values));
}

static double climb_to_tiles(struct adaptive *adaptive, int64_t calls) {
  if (!adaptive->higher && !are_tiles_due(adaptive, calls))
    return (double)calls + 1;
  if (!adaptive->higher)
    adaptive->higher = operator_for_host(tiled_create(adaptive->given, &adaptive->options));
  if (adaptive->higher)
    adaptive->current = adaptive->higher;
  else
    log_line(&adaptive->options, "staying as it is: %s", spmv_last_error());
  return INFINITY;
}

/* Returns the calls at which to look again. */
static double climb(struct adaptive *adaptive, int64_t calls, int64_t vectors) {
  if (adaptive->tiles)
    return climb_to_tiles(adaptive, calls);
  const double span = calls_to_repay_refill();
  if ((double)larger(adaptive->last_span, calls - adaptive->updated_at) < span)
    return (double)adaptive->updated_at + span;
  if (adaptive->stale)
    refresh(adaptive);
  if ((double)calls >= calls_for_next_rung(adaptive, vectors) &&
      adaptive->retired_count < MOST_RETIRED - 1)
    ascend(adaptive, calls);
  adaptive->current = adaptive->higher ? adaptive->higher : adaptive->in_place;
  return calls_for_next_rung(adaptive, vectors);
}

static void free_retired(struct adaptive *adaptive) {
  while (adaptive->retired_count)
    operator_free(adaptive->retired[--adaptive->retired_count]);
}

/* The choice must not depend on how the caller rounds. */
static void look_at_ladder(struct adaptive *adaptive, int64_t calls, int64_t vectors) {
  if (atomic_flag_test_and_set(&adaptive->climbing))
    return;
  const double start = clock_seconds();
  fenv_t host;
  fegetenv(&host);
  fesetenv(FE_DFL_ENV);
  const double due = climb(adaptive, calls, vectors);
  if (adaptive->users == 0)
    free_retired(adaptive);
  adaptive->due = adaptive->retired_count ? 0 : (int64_t)ceil(fmin(due, 0x1p62));
  adaptive->seconds = adaptive->seconds + (clock_seconds() - start);
  fesetenv(&host);
  atomic_flag_clear(&adaptive->climbing);
}

/* ---- The operator ---- */

static spmv_status apply(struct linop *self, const struct request *request) {
  struct adaptive *adaptive = adaptive_of(self);
  /* Calls that overlap may lose a count, which is cheaper than an atomic addition. */
  const int64_t calls =
      atomic_load_explicit(&adaptive->calls, memory_order_relaxed) + larger(request->vectors, 1);
  atomic_store_explicit(&adaptive->calls, calls, memory_order_relaxed);
  if (calls >= atomic_load_explicit(&adaptive->due, memory_order_relaxed))
    look_at_ladder(adaptive, calls, larger(request->vectors, 1));
  adaptive->users++;
  const spmv_status status = operator_apply(adaptive->current, request);
  adaptive->users--;
  return status;
}

static void note_matrix(struct adaptive *adaptive, const spmv_matrix *given) {
  spmv_matrix *old = adaptive->given;
  adaptive->given = matrix_retain(given);
  spmv_matrix_free(old);
  adaptive->current = adaptive->in_place;
  adaptive->base.matrix = operator_numbering(adaptive->in_place).inner->matrix;
}

static spmv_status update(struct linop *self, const spmv_matrix *given) {
  struct adaptive *adaptive = adaptive_of(self);
  adaptive->current = adaptive->in_place;
  if (adaptive->tiles) {
    operator_free(adaptive->higher);
    adaptive->higher = NULL;
  }
  TRY(adaptive->in_place->kind->update(adaptive->in_place, given));
  note_matrix(adaptive, given);
  adaptive->options.values = VALUES_CHANGING;
  adaptive->last_span = adaptive->calls - adaptive->updated_at;
  adaptive->updated_at = adaptive->calls;
  adaptive->stale = true;
  adaptive->due = 0;
  return SPMV_OK;
}

static void describe(struct linop *self, struct question *question) {
  struct adaptive *adaptive = adaptive_of(self);
  adaptive->users++;
  struct linop *current = adaptive->current;
  current->kind->describe(current, question);
  adaptive->users--;
  if (question->fact == FACT_LATER_SECONDS)
    question->number += adaptive->seconds;
}

static void release(struct linop *self) {
  struct adaptive *adaptive = adaptive_of(self);
  /* The flag is set only in a child that was forked during a climb, whose state is half changed. */
  if (atomic_flag_test_and_set(&adaptive->climbing))
    return;
  free_retired(adaptive);
  operator_free(adaptive->higher);
  operator_free(adaptive->in_place);
  spmv_matrix_free(adaptive->csr);
  spmv_matrix_free(adaptive->given);
}

static const struct operator_kind adaptive_kind = {
    .apply = apply, true, true, arrange_as_given, .update = update, describe, release};

static spmv_status start(struct adaptive *adaptive, const spmv_matrix *given) {
  const struct options *options = &adaptive->options;
  if (can_scatter(given, options)) {
    TRY(check_runs_here(given, options));
    adaptive->in_place = operator_for_host(scatter_create(given, options));
    adaptive->scatters = true;
    adaptive->next_calls = options->memory == MEMORY_IN_PLACE ? INFINITY : 0;
  } else {
    adaptive->in_place = plan_rung(adaptive, given, options->op, 1);
  }
  if (!adaptive->in_place)
    return spmv_last_status();
  note_matrix(adaptive, given);
  adaptive->last_span = INT64_MAX;
  return SPMV_OK;
}

struct linop *adaptive_create(const spmv_matrix *given, const struct options *options) {
  struct adaptive *adaptive =
      operator_allocate_for(&adaptive_kind, sizeof *adaptive, given, options);
  if (!adaptive)
    return NULL;
  adaptive->tiles = can_tile(given, options);
  adaptive->options = *options;
  adaptive->options.renumbers_once = false;
  adaptive->options.vectors = 0;
  return operator_unless(start(adaptive, given), &adaptive->base);
}
