/* The GPU's cost model. Its constants are data-sheet figures for an H100, not a fit to timings. */
#include "codegen/encodings/encoding.h"
#include "codegen/formats/gpu/gpu.h"

static const double launch_seconds = 2.5e-6, bytes_a_second = 2.8e12, lane_steps_a_second = 6e11;

/* The latency of memory, shared by the few steps that a thread has in flight. */
static const double chain_step_seconds = 1.5e-7;

/* The guideline rests on measurements, which outweigh any but a large difference in this model. */
static const double guideline_penalty = 1.5;

void add_on_gpu(struct candidates *candidates, const struct problem *problem,
                struct candidate candidate, struct gpu_work work) {
  const spmv_matrix *A = problem->matrix;
  const struct encoding *encoding = encoding_of(&candidate.recipe);
  const double bytes = work.structure_bytes + work.slots * (double)slot_bytes(encoding, A->flags);
  const double vectors = (double)value_size(A->flags) *
                         (double)(smaller(A->cols, A->entries) * (encoding->scales_x ? 4 : 1) +
                                  A->rows * (encoding->by_line && !encoding->scales_x ? 2 : 1));
  const double lane_steps = work.lane_steps * (encoding->decoding == LOOK_UP ? 1.3 : 1);
  const double seconds =
      hypot((bytes + vectors) / bytes_a_second, lane_steps / lane_steps_a_second) +
      work.chain * chain_step_seconds + (work.launches + encoding->scales_x) * launch_seconds;
  candidate.estimate = (struct estimate){seconds * (work.against_guideline ? guideline_penalty : 1),
                                         bytes, problem->threads};
  add_candidate(candidates, problem, &candidate);
}

void add_encoded_on_gpu(struct candidates *candidates, const struct problem *problem,
                        struct candidate candidate, struct gpu_work work) {
  if (refuses_padding(candidates, problem, work.slots))
    return;
  while (next_encoding(problem, &candidate.recipe))
    if (!work.values_outside_slots || !encoding_of(&candidate.recipe)->by_line)
      add_on_gpu(candidates, problem, candidate, work);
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

/* A thread's row should be no longer than a tile would be, or than a few of its neighbours'. */
bool spmm_prefers_tiles(const struct problem *problem) {
  const spmv_matrix *A = problem->matrix;
  return A->longest > larger(64, 8 * A->entries / larger(A->rows, 1));
}
