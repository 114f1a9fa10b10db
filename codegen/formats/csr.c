/* csr: the caller's arrays and a plain loop. csr-len: the same, with each row's length in the
 * fewest bits that hold the longest, in place of its offset.
 *
 *     a . b .     values   a b c d e f
 *     . . . .     columns  0 2 0 1 2 3
 *     c d e f     csr      0 2 2 6
 *                 csr-len  2 0 4       */
#include "codegen/formats/in_place.h"

extern const struct strategy csr_strategy;

static struct row_form form_of(const struct problem *problem, const struct candidate *candidate) {
  return candidate->strategy == &csr_strategy
             ? PLAIN_ROWS
             : (struct row_form){1, bytes_to_hold(problem->matrix->longest), 1};
}

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  add_in_place(candidates, problem, candidate, form_of(problem, &candidate));
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  return pack_in_place(problem, form_of(problem, choice), true, layout);
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  describe_in_place(kernel, problem, form_of(problem, choice));
}

/* ---- SpMM, with the SIMD lanes across the vectors ---- */

static spmv_status propose_spmm(const struct problem *problem, struct candidate candidate,
                                struct candidates *candidates) {
  const bool x_misses = problem->profile->core_cache.natural > 0.1;
  recipe_choose(&candidate.recipe, &problem->wanted, &simd_parameter, (int)problem->target.simd);
  recipe_choose(&candidate.recipe, &problem->wanted, &prefetch_parameter, x_misses ? ON : OFF);
  candidate.tally = tally_in_place(problem, PLAIN_ROWS);
  /* Every two vectors cost about as much as one alone. */
  candidate.tally.count[TERMS] *= (double)larger(problem->vectors / 2, 1);
  if (target_runs(&problem->target, simd_of(&candidate.recipe)))
    add_for_cpu(candidates, problem, candidate);
  return SPMV_OK;
}

static spmv_status pack_spmm(const struct problem *problem, const struct candidate *choice,
                             struct host_layout *layout) {
  (void)choice;
  return pack_in_place(problem, PLAIN_ROWS, false, layout);
}

/* Chooses how many vectors to multiply at a time. If 8 lanes take two registers and the last group
 * would fill only one of them, 4 lanes waste less. */
static int lanes_for(int64_t vectors, unsigned type, enum simd simd) {
  if (vectors >= 8 && ((vectors - 1) % 8 >= 4 || 8 * (int)value_size(type) <= simd_bytes(simd)))
    return 8;
  return vectors >= 4 || vectors == 0 ? 4 : 2;
}

static void describe_spmm(const struct problem *problem, const struct candidate *choice,
                          struct kernel_description *kernel) {
  enum { REGISTERS_FOR_SUMS = 8 }; /* This is half of AVX2's sixteen. */
  const bool general = kernel->purpose == FOR_PREBUILDING;
  const int64_t vectors = general ? 0 : problem->vectors,
                lanes = lanes_for(vectors, problem->matrix->flags, simd_of(&choice->recipe));
  /* The width of a register does not change the bits, so one prebuilt kernel serves both of these.
   * Without fusing, the reproducible one gives the same bits too. */
  if (general && kernel->simd == SIMD_AVX512)
    kernel->simd = SIMD_AVX2;
  if (general && kernel->simd == SIMD_SSE2)
    describe_constant(kernel, "REPRODUCIBLE", true, "terms are added in stored order");
  describe_index_types(kernel, problem->matrix);
  describe_cpu_arithmetic(kernel, problem->matrix, (int)lanes);
  const int64_t sums =
      larger(REGISTERS_FOR_SUMS / (vectors ? 1 : 2) / constant_value(kernel, "PACKETS"), 1);
  describe_constant(kernel, "VECTORS", vectors, "columns of X and Y");
  describe_constant(kernel, "MOST_SUMS", sums, "vectors of sums in one pass over a row");
  describe_constant(kernel, "PASS", sums * lanes, "columns in a whole pass");
  describe_constant(kernel, "REST", vectors % (sums * lanes), "columns after the last whole pass");
  describe_template(kernel, "cpu/spmm.h");
}

const struct strategy csr_strategy = {"csr",
                                      "CSR in place, row by row",
                                      {[OPERATION_SPMV] = {propose, pack, describe},
                                       [OPERATION_SPMM] = {propose_spmm, pack_spmm, describe_spmm}},
                                      .in_place = true,
                                      .reproducible = true};
const struct strategy csr_len_strategy = {"csr-len",
                                          "CSR in place, with narrow row lengths for offsets",
                                          {[OPERATION_SPMV] = {propose, pack, describe}},
                                          .in_place = true,
                                          .reproducible = true};
