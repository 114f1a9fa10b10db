/* csr-simd: the caller's arrays, with four terms of a row in each vector. A row's last vector runs
 * on into the next row, and drops those products. Four rows are then added up together.
 *
 *     a . b . .     row 0   a b (c d)
 *     c d e f g     row 1   c d e f | g (h ...)
 *     . h . . .                                */
#include "codegen/formats/in_place.h"
#include "codegen/prebuilt.h"
#include "matrix/sample.h"

/* More lanes would mostly be idle in a sparse row. Two complex values are as wide as four reals. */
static int lanes_for(const spmv_matrix *A) { return 4 / components(A->flags); }

/* What a row does on average, by a sample. */
struct mean_row {
  double vectors;
  double new_length, new_vectors; /* the chances that the row before has another number of each */
};

static struct mean_row sample_rows(const spmv_matrix *A) {
  enum { MOST_SAMPLES = 64 };
  const int64_t samples = smaller(A->rows, MOST_SAMPLES), lanes = lanes_for(A);
  int64_t idle_lanes = 0, new_lengths = 0, new_vectors = 0;
  for (int64_t s = 0; s < samples; s++) {
    const int64_t i = sample_position(A->rows, samples, s), length = row_length(A, i),
                  before = row_length(A, larger(i - 1, 0)),
                  vectors = divide_up(larger(length, 1), lanes);
    idle_lanes += vectors * lanes - length;
    new_lengths += length != before;
    new_vectors += vectors != divide_up(larger(before, 1), lanes);
  }
  const double count = (double)larger(samples, 1),
               length = (double)A->entries / fmax((double)A->rows, 1);
  return (struct mean_row){(length + (double)idle_lanes / count) / (double)lanes,
                           (double)new_lengths / count, (double)new_vectors / count};
}

/* These are the costs of a vector, a row and a mispredicted loop, in scalar terms. */
static const double vector_terms = 2.4, row_terms = 2.2, misprediction_terms = 10;

/* The plain loop is quicker on rows of one or two terms, and on short rows that all have one length
 * and leave many lanes idle. */
bool csr_simd_beats_plain(const spmv_matrix *A) {
  const struct mean_row row = sample_rows(A);
  const double length = (double)A->entries / fmax((double)A->rows, 1);
  return vector_terms * row.vectors + row_terms + misprediction_terms * row.new_vectors <
         components(A->flags) * length + 1 + misprediction_terms * row.new_length;
}

struct tally tally_csr_simd(const struct problem *problem) {
  const spmv_matrix *A = problem->matrix;
  const struct mean_row row = sample_rows(A);
  struct tally tally = tally_in_place(problem, PLAIN_ROWS);
  tally.count[TERMS] = vector_terms / components(A->flags) * row.vectors * (double)A->rows;
  tally.count[ROWS] *= row_terms;
  tally.count[MISPREDICTIONS] *= row.new_length > 0 ? row.new_vectors / row.new_length : 1;
  return tally;
}

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  candidate.tally = tally_csr_simd(problem);
  recipe_set(&candidate.recipe, &simd_parameter, (int)narrow_simd(problem));
  add_for_cpu(candidates, problem, candidate);
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  struct cut cut = default_cut(problem);
  (void)choice;
  cut.multiple = lanes_for(problem->matrix);
  return pack_in_place_cut(problem, PLAIN_ROWS, cut, layout);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  const spmv_matrix *A = problem->matrix;
  (void)choice;
  describe_constant(kernel, "INDICES_64", index_size(A->flags) == 8, "columns have 64 bits");
  describe_index_types(kernel, A);
  describe_cpu_arithmetic(kernel, A, lanes_for(A));
  describe_template(kernel, "cpu/gather.h");
  describe_template(kernel, "cpu/row_lanes.h");
}

static void prebuild(struct buffer *list, struct prebuilt kernel) {
  if (prebuilt_simd(&kernel) != SIMD_AVX512)
    add_prebuilt(list, kernel);
}

const struct strategy csr_simd_strategy = {"csr-simd",
                                           "CSR in place, with the terms of a row in SIMD lanes",
                                           {[OPERATION_SPMV] = {propose, pack, describe, prebuild}},
                                           .in_place = true};
