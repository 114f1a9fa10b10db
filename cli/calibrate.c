/* spmv-jit calibrate: times kernels on generated matrices, and fits this machine's row of prices.
 */
#include "base/clock.h"
#include "base/memory.h"
#include "base/threads/threads.h"
#include "cli/command.h"
#include "codegen/model/fit.h"
#include "files/generate.h"
#include "runtime/calls/plan.h"
#include "runtime/plan/analysis.h"

/* Values are rounded up to a multiple of 1 / rounding, so that the matrices allow different
 * encodings. */
enum rounding { AS_GENERATED = 0, TO_INTEGERS = 1, TO_FEW = 3, TO_FLOATS = 1 << 16 };

/* Each class comes in sizes that fit a core's cache, the shared cache, and neither. */
static const struct timed_matrix {
  const char *spec;
  enum rounding rounding;
  unsigned type;
} matrices[] = {{"laplace2d:40"},
                {"laplace2d:300"},
                {"laplace2d:1200"},
                {"stencil27:14"},
                {"stencil27:50"},
                {"laplace2d:50:variable"},
                {"laplace3d:45:symmetric"},
                {"laplace3d:100:variable"},
                {"laplace3d:30:variable", TO_FEW},
                {"stencil27:25:variable", TO_FLOATS},
                {"stencil27:25:variable", AS_GENERATED, SPMV_FLOAT},
                {"mesh:600"},
                {"mesh:2000"},
                {"mesh:30000"},
                {"mesh:400000"},
                {"mesh:10000", TO_INTEGERS},
                {"mesh:10000", TO_FEW},
                {"mesh:10000", TO_FLOATS},
                {"mesh:10000", AS_GENERATED, SPMV_FLOAT},
                {"mesh:5000", AS_GENERATED, SPMV_COMPLEX},
                {"mesh:400:unknowns=2"},
                {"mesh:8000:unknowns=2"},
                {"mesh:200:unknowns=3"},
                {"mesh:4000:unknowns=3"},
                {"mesh:40000:unknowns=3"},
                {"mesh:2000:unknowns=3", TO_FEW},
                {"mesh:1000:unknowns=4", TO_INTEGERS},
                {"mesh:1000:unknowns=6"},
                {"rmat:10:variable"},
                {"rmat:14"},
                {"rmat:14:variable"},
                {"rmat:16:degree=3"},
                {"rmat:18"},
                {"rmat:18:variable:degree=4"}};

/* The model's best few of each strategy are timed. */
enum { PER_STRATEGY = 3 };

static spmv_matrix *make_matrix(const struct timed_matrix *timed) {
  spmv_matrix *generated = matrix_generate(timed->spec);
  double *values = generated ? (double *)generated->values : NULL;
  for (int64_t k = 0; values && timed->rounding && k < generated->entries; k++)
    values[k] = ceil(fabs(values[k]) * timed->rounding) / timed->rounding;
  spmv_matrix *A = generated ? matrix_with_type(generated, timed->type) : NULL;
  spmv_matrix_free(generated);
  return A;
}

/* Interruptions only add time, so the quickest of several batches is taken. */
static spmv_status time_product(struct executor *executor, const struct request *request,
                                double *seconds) {
  enum { BATCHES = 6 };
  const double batch_seconds = 1e-3;
  const int products = 2 * (int)ceil(batch_seconds / executor->choice.estimate.seconds / 2);
  *seconds = INFINITY;
  for (int batch = 0; batch < BATCHES; batch++) {
    const double start = clock_seconds();
    for (int i = 0; i < products; i++)
      TRY(executor_run(executor, request));
    *seconds = fmin(*seconds, (clock_seconds() - start) / products);
  }
  return SPMV_OK;
}

static spmv_status observe(const struct problem *problem, struct candidate choice, int threads,
                           const struct request *request, struct buffer *observations) {
  struct provenance provenance = {0};
  struct observation seen = {demand_of(problem, &choice.recipe, &choice.tally), threads};
  choice.estimate.threads = threads;
  struct executor *executor = executor_compile(problem, &choice, &provenance);
  const spmv_status status =
      executor ? time_product(executor, request, &seen.seconds) : spmv_last_status();
  buffer_append(observations, &seen, sizeof seen);
  executor_free(executor);
  provenance_free(&provenance);
  return status ? status : buffer_status(observations);
}

static spmv_status observe_matrix(const spmv_matrix *A, struct buffer *observations) {
  const struct options options = {.jit = JIT_REQUIRED};
  struct problem problem;
  TRY(pose_problem(&problem, A, &options));
  struct analysis *analysis = analyse_problem(&problem);
  const struct request request = {.alpha = {1},
                                  .x = allocate_zeroed(A->cols, value_size(A->flags)),
                                  .y = allocate(A->rows, value_size(A->flags))};
  spmv_status status = analysis && request.x && request.y ? SPMV_OK : spmv_last_status();
  for (int i = 0; analysis && !status && i < analysis->ranking.count; i++) {
    const struct candidate *choice = &analysis->ranking.candidates[i];
    /* Of the strategies that work in place, the model needs to know only plain CSR well. */
    if (choice->strategy->in_place ? choice->strategy != strategies[0]
                                   : better_of_strategy(&analysis->ranking, i) >= PER_STRATEGY)
      continue;
    status = observe(&analysis->problem, *choice, 1, &request, observations);
    if (!status && choice->estimate.threads > 1)
      status =
          observe(&analysis->problem, *choice, choice->estimate.threads, &request, observations);
  }
  free((void *)request.x);
  free(request.y);
  analysis_free(analysis);
  return status;
}

static void report_fit(json_t *report, const struct observation *observations, int count) {
  const struct target target = host_target();
  struct prices prices = *core_of(&target)->prices;
  struct buffer row = {0};
  report_text(report, "target", target.name);
  report_count(report, "threads", usable_threads(0));
  report_count(report, "timings", count);
  report_number(report, "error_before", fit_error(&prices, &target, observations, count));
  fit_prices(&prices, &target, observations, count);
  report_number(report, "error_after", fit_error(&prices, &target, observations, count));

  for (enum price price = FREE + 1; price < PRICE_COUNT; price++)
    buffer_print(&row, "%s[%s] = %.*g", row.size ? ", " : "{{", price_names[price],
                 prices.of[price] < 1000 ? 3 : 4, prices.of[price]);
  buffer_print(&row, "}}");
  report_text(report, "prices", buffer_text(&row));
  buffer_free(&row);
}

static spmv_status run(const struct invocation *invocation, json_t *report) {
  struct buffer observations = {0};
  spmv_status status = SPMV_OK;
  (void)invocation;
  for (int i = 0; i < COUNT_OF(matrices) && !status; i++) {
    show_progress(matrices[i].spec);
    spmv_matrix *A = make_matrix(&matrices[i]);
    status = A ? observe_matrix(A, &observations) : spmv_last_status();
    spmv_matrix_free(A);
  }
  if (!status)
    report_fit(report, (const struct observation *)observations.data,
               (int)(observations.size / sizeof(struct observation)));
  buffer_free(&observations);
  return status;
}

const struct command calibrate_command = {
    "calibrate", "", "Time this machine, and print its prices for the cost model", 0, 0,
    false,       run};
