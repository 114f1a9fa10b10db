/* The GPU's cost model. Its constants are data-sheet figures for an H100, not a fit to timings. */
#include "codegen/encodings/encoder.h"
#include "codegen/formats/gpu/gpu.h"

static const double launch_seconds = 2.5e-6, bytes_a_second = 2.8e12, lane_steps_a_second = 6e11;

/* The latency of memory, shared by the few steps that a thread has in flight. */
static const double chain_step_seconds = 1.5e-7;

/* The guideline rests on measurements, which outweigh any but a large difference in this model. */
static const double guideline_penalty = 1.5;

static void add_priced(struct candidates *candidates, const struct problem *problem,
                       struct recipe recipe, struct gpu_work work) {
  const spmv_matrix *A = problem->matrix;
  double size = (double)value_size(A->flags),
         bytes = work.structure_bytes + work.slots * (double)slot_bytes(A, &recipe);
  double vectors = size * (double)(smaller(A->cols, A->entries) * (prepares_x(&recipe) ? 4 : 1) +
                                   A->rows * (recipe.encoding == ENCODING_BY_ROW ? 2 : 1));
  double lane_steps = work.lane_steps * (recipe.encoding == ENCODING_TABLE ? 1.3 : 1);
  double seconds = hypot((bytes + vectors) / bytes_a_second, lane_steps / lane_steps_a_second) +
                   work.chain * chain_step_seconds +
                   (work.launches + prepares_x(&recipe)) * launch_seconds;
  add_candidate(candidates, problem,
                &(struct candidate){recipe,
                                    {seconds * (work.against_guideline ? guideline_penalty : 1),
                                     bytes, problem->threads}});
}

void add_on_gpu(struct candidates *candidates, const struct problem *problem, struct recipe recipe,
                bool encodes, struct gpu_work work) {
  if (!encodes)
    add_priced(candidates, problem, recipe, work);
  if (!encodes || refuses_padding(candidates, problem, work.slots))
    return;
  for (recipe.encoding = ENCODING_PLAIN; recipe.encoding <= ENCODING_BY_ROW; recipe.encoding++)
    if (encoding_applies(problem, &recipe))
      add_priced(candidates, problem, recipe, work);
}

struct gpu_work csr_work(const spmv_matrix *A) {
  return (struct gpu_work){csr_bytes(A) - (double)A->entries * (double)value_size(A->flags),
                           (double)A->entries, .launches = 1};
}

bool guideline_prefers_tiles(const struct problem *problem) {
  /* Under half a warp is short. Past this many times the mean, a row holds up all the others. */
  enum { SHORT_ROW = 16, WIDE_SPREAD = 64 };
  const spmv_matrix *A = problem->matrix;
  int64_t short_rows = 0;
  for (int bin = 0; bin_floor(bin) < SHORT_ROW; bin++)
    short_rows += problem->profile->histogram[bin];
  return 2 * short_rows > A->rows ||
         (double)A->longest * (double)A->rows > WIDE_SPREAD * (double)A->entries;
}
