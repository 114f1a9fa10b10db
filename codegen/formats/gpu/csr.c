/* CSR in place on a GPU. csr-scalar gives each row a thread. csr-vector gives it 2 to 32 lanes of a
 * warp, and gives a long row whole blocks. row-split gives each row a thread for each of many
 * vectors, and is csr-scalar for one. With lanes=2:
 *
 *     a b c . .     lane 0: a c    lane 1: b
 *     . d . e .     lane 2: d      lane 3: e                                                  */
#include "codegen/formats/gpu/gpu.h"
#include "matrix/sample.h"

enum { FRAGMENT_ENTRIES = 16 * BLOCK_THREADS, SAMPLED_WARPS = 512 };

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
  /* Few lanes a row read the matrix in scattered pieces. */
  work.lane_steps =
      fmax((double)A->entries, WARP * steps * (double)warps / (double)larger(samples, 1)) *
      (1 + 2.0 / (double)lanes);
  work.chain = (double)divide_up(smaller(A->longest, limit), lanes);
  work.launches += A->longest > limit;
  return work;
}

static spmv_status propose_scalar(const struct problem *problem, struct recipe recipe,
                                  struct candidates *candidates) {
  if (strcmp(recipe.strategy, "row-split") == 0 && !*problem->options->wanted.strategy)
    return decline(candidates, "for one vector it is csr-scalar");
  add_on_gpu(candidates, problem, recipe, false, work_with(problem->matrix, 1));
  return SPMV_OK;
}

static spmv_status propose_vector(const struct problem *problem, struct recipe recipe,
                                  struct candidates *candidates) {
  for (recipe.lanes = 2; recipe.lanes <= WARP; recipe.lanes *= 2) {
    struct gpu_work work = work_with(problem->matrix, recipe.lanes);
    work.against_guideline = guideline_prefers_tiles(problem);
    add_on_gpu(candidates, problem, recipe, false, work);
  }
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
                        struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  struct buffer parts = {0}, splits = {0};
  int32_t fragments = 0;
  borrow_csr(layout, A);
  for (int64_t i = 0; recipe->lanes && i < A->rows; i++) {
    if (row_length(A, i) <= recipe->lanes * MOST_ROW_STEPS)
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
  layout->view.blocks = fragments + divide_up(A->rows * larger(recipe->lanes, 1), BLOCK_THREADS);
  spmv_status status = layout_adopt(layout, PARTS, &parts);
  TRY(layout_adopt(layout, SPLIT_ROWS, &splits));
  return status;
}

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  emit_constant(source, "LANES", larger(recipe->lanes, 1), "threads for a row");
  emit_cuda(problem, recipe, 1, "csr.cuh rows.cuh", source);
}

static spmv_status pack_many(const struct problem *problem, const struct recipe *recipe,
                             struct host_layout *layout) {
  (void)recipe;
  borrow_csr(layout, problem->matrix);
  layout->view.blocks = divide_up(problem->matrix->rows * problem->options->vectors, BLOCK_THREADS);
  return SPMV_OK;
}

static void emit_many(const struct problem *problem, const struct recipe *recipe,
                      struct buffer *source) {
  emit_constant(source, "LANES", 1, "threads for a row of one vector");
  emit_cuda(problem, recipe, problem->options->vectors, "csr.cuh rows.cuh", source);
}

const struct strategy csr_scalar_strategy = {
    "csr-scalar",   "CSR in place, with a thread for each row",
    true,           true,
    propose_scalar, pack,
    emit,           true};
const struct strategy csr_vector_strategy = {
    "csr-vector",   "CSR in place, with part of a warp for each row",
    true,           false,
    propose_vector, pack,
    emit,           true};
const struct strategy row_split_strategy = {
    "row-split",    "CSR in place, with a thread for each row of each vector",
    true,           true,
    propose_scalar, pack,
    emit,           true};
const struct strategy row_split_many_strategy = {"row-split", .pack = pack_many, .emit = emit_many,
                                                 .gpu = true};
