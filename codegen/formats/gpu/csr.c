/* CSR in place on a GPU. csr-scalar gives each row a thread. csr-vector gives it 2 to 32 lanes of a
 * warp, and gives a long row whole blocks. row-split gives each row a thread for each of many
 * vectors, and is csr-scalar for one. With lanes=2:
 *
 *     a b c . .     lane 0: a c    lane 1: b
 *     . d . e .     lane 2: d      lane 3: e                                                  */
#include "codegen/formats/gpu/gpu.h"
#include "matrix/sample.h"

enum { FRAGMENT_ENTRIES = 16 * BLOCK_THREADS, SAMPLED_WARPS = 512 };

static struct parameter lanes_parameter = {
    {"lanes", OPTION_POWER, "auto", 2, 32, "threads for each row of csr-vector"}, .position = 20};

extern const struct strategy row_split_strategy;

/* A warp takes as many steps as its longest row needs. */
static struct gpu_work work_with(const spmv_matrix *A, int64_t lanes) {
  const int64_t limit = lanes > 1 ? lanes * MOST_ROW_STEPS : INT64_MAX, rows = WARP / lanes;
  const int64_t warps = divide_up(A->rows, rows), samples = smaller(warps, SAMPLED_WARPS);
  double steps = 0;
  for (int64_t s = 0; s < samples; s++) {
    int64_t first = rows * sample_position(warps, samples, s), longest = 0;
    for (int64_t i = first; i < smaller(first + rows, A->rows); i++)
      longest = larger(longest, row_length(A, i) > limit ? 0 : row_length(A, i));
    steps += (double)divide_up(longest, lanes) + 1 + 0.25 * bit_length((uint64_t)lanes);
  }
  struct gpu_work work = csr_work(A);
  /* The fewer lanes a row has, the less well a warp's loads of the matrix are coalesced. */
  work.lane_steps =
      fmax((double)A->entries, WARP * steps * (double)warps / (double)larger(samples, 1)) *
      (1 + 2.0 / (double)lanes);
  work.chain = (double)divide_up(smaller(A->longest, limit), lanes);
  work.launches += A->longest > limit;
  return work;
}

static spmv_status propose_scalar(const struct problem *problem, struct candidate candidate,
                                  struct candidates *candidates) {
  if (candidate.strategy == &row_split_strategy && !*problem->wanted.strategy)
    return decline(candidates, "for one vector it is csr-scalar");
  add_on_gpu(candidates, problem, candidate, work_with(problem->matrix, 1));
  return SPMV_OK;
}

static spmv_status propose_vector(const struct problem *problem, struct candidate candidate,
                                  struct candidates *candidates) {
  for (int lanes = 2; lanes <= WARP; lanes *= 2) {
    recipe_set(&candidate.recipe, &lanes_parameter, lanes);
    struct gpu_work work = work_with(problem->matrix, lanes);
    work.against_guideline = guideline_prefers_tiles(problem);
    add_on_gpu(candidates, problem, candidate, work);
  }
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  struct buffer parts = {0}, splits = {0};
  const int64_t lanes = recipe_get(&choice->recipe, &lanes_parameter);
  int32_t fragments = 0;
  borrow_csr(layout, A);
  for (int64_t i = 0; lanes && i < A->rows; i++) {
    if (row_length(A, i) <= lanes * MOST_ROW_STEPS)
      continue;
    struct split_row split = {(int32_t)i, fragments};
    for (int64_t k = row_begin(A, i), end = row_begin(A, i + 1); k < end;
         k += FRAGMENT_ENTRIES, fragments++)
      buffer_append(&parts, &(struct part){k, smaller(k + FRAGMENT_ENTRIES, end)},
                    sizeof(struct part));
    split.end_fragment = fragments;
    buffer_append(&splits, &split, sizeof split);
  }
  layout->view.parts = layout->view.fragments = fragments;
  layout->view.blocks = fragments + divide_up(A->rows * larger(lanes, 1), BLOCK_THREADS);
  spmv_status status = layout_adopt(layout, PARTS, &parts);
  TRY(adopt_split_rows(layout, &splits));
  return status;
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  describe_constant(kernel, "LANES", larger(recipe_get(&choice->recipe, &lanes_parameter), 1),
                    "threads for a row");
  describe_index_types(kernel, problem->matrix);
  describe_cuda(kernel, problem, (const char *[]){"cuda/csr.cuh", "cuda/rows.cuh", NULL});
}

static spmv_status propose_spmm(const struct problem *problem, struct candidate candidate,
                                struct candidates *candidates) {
  struct gpu_work work = csr_work(problem->matrix);
  work.against_guideline = spmm_prefers_tiles(problem);
  add_on_gpu(candidates, problem, candidate, work);
  return SPMV_OK;
}

static spmv_status pack_spmm(const struct problem *problem, const struct candidate *choice,
                             struct host_layout *layout) {
  (void)choice;
  borrow_csr(layout, problem->matrix);
  layout->view.blocks = divide_up(problem->matrix->rows * problem->vectors, BLOCK_THREADS);
  return SPMV_OK;
}

const struct strategy csr_scalar_strategy = {"csr-scalar",
                                             "CSR in place, with a thread for each row",
                                             {[OPERATION_SPMV] = {propose_scalar, pack, describe}},
                                             .device = DEVICE_CUDA,
                                             .in_place = true,
                                             .reproducible = true};
const struct strategy csr_vector_strategy = {"csr-vector",
                                             "CSR in place, with part of a warp for each row",
                                             {[OPERATION_SPMV] = {propose_vector, pack, describe}},
                                             {&lanes_parameter},
                                             .device = DEVICE_CUDA,
                                             .in_place = true};
const struct strategy row_split_strategy = {
    "row-split",
    "CSR in place, with a thread for each row of each vector",
    {[OPERATION_SPMV] = {propose_scalar, pack, describe},
     [OPERATION_SPMM] = {propose_spmm, pack_spmm, describe}},
    .device = DEVICE_CUDA,
    .in_place = true,
    .reproducible = true};
