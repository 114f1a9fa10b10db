#include "codegen/formats/in_place.h"

#include "base/error.h"
#include "codegen/partition.h"
#include "matrix/walk.h"

/* The additions of a row depend on each other. The core hides that by overlapping several rows, but
 * only while they are shorter than this. Each further term costs double. */
enum { OVERLAPPED_ROW = 48 };

struct tally tally_in_place(const struct problem *problem, struct row_form form) {
  const spmv_matrix *A = problem->matrix;
  double rows = (double)A->rows, entries = (double)A->entries;
  double row_bytes = form.numbers ? form.numbers * form.bytes : (double)offset_size(A->flags);
  if (form.coordinates)
    row_bytes = form.bytes * entries / fmax(rows, 1);
  struct tally tally = {
      {[TERMS] = entries,
       [ROWS] = rows,
       [SLOTS] = entries,
       [STRUCTURE_BYTES] = entries * (double)index_size(A->flags) + rows * row_bytes}};
  if (!problem->profile)
    return tally;
  tally.count[MISPREDICTIONS] = (double)problem->profile->irregular_rows;
  for (int bin = 1; bin < HISTOGRAM_BINS; bin++) {
    double count = (double)problem->profile->histogram[bin],
           length = 1.5 * (double)bin_floor(bin) - 0.5;
    /* Each pass of the loop costs about a third of a term, and each jump into it about a row. */
    tally.count[TERMS] +=
        count * (ceil(length / form.unroll) / 3 + fmax(0, length - OVERLAPPED_ROW));
    if (form.unroll > 1)
      tally.count[ROWS] += count * (0.5 + form.unroll / 32.0);
  }
  return tally;
}

enum simd narrow_simd(const struct problem *problem) {
  const enum simd wanted = simd_of(&problem->wanted);
  if (wanted && target_runs(&problem->target, wanted))
    return wanted;
  return problem->target.simd == SIMD_AVX512 ? SIMD_AVX2 : problem->target.simd;
}

void add_in_place(struct candidates *candidates, const struct problem *problem,
                  struct candidate candidate, struct row_form form) {
  candidate.tally = tally_in_place(problem, form);
  recipe_set(&candidate.recipe, &simd_parameter, (int)narrow_simd(problem));
  add_for_cpu(candidates, problem, candidate);
}

static inline void set_number(void *array, int bytes, int64_t i, uint64_t n) {
  if (bytes == 1)
    ((uint8_t *)array)[i] = (uint8_t)n;
  else if (bytes == 2)
    ((uint16_t *)array)[i] = (uint16_t)n;
  else if (bytes == 4)
    ((uint32_t *)array)[i] = (uint32_t)n;
  else
    ((uint64_t *)array)[i] = n;
}

static inline void write_rows(void *restrict to, const void *restrict offsets, size_t size,
                              int64_t rows, struct row_form form) {
  int shift = __builtin_ctz((unsigned)form.unroll);
  for (int64_t i = 0; i < rows; i++) {
    uint64_t length = (uint64_t)(integer_at(offsets, size, i + 1) - integer_at(offsets, size, i));
    if (form.numbers == 1) {
      set_number(to, form.bytes, i, length);
    } else {
      set_number(to, form.bytes, 2 * i, (uint32_t)length >> shift);
      set_number(to, form.bytes, 2 * i + 1, (uint32_t)length & (uint32_t)(form.unroll - 1));
    }
  }
}

static spmv_status add_lengths(struct host_layout *layout, const spmv_matrix *A,
                               struct row_form form) {
  void *lengths = layout_allocate(layout, LENGTHS, A->rows * form.numbers, (size_t)form.bytes);
  if (!lengths)
    return SPMV_ERROR_MEMORY;
  /* Constant arguments let the compiler vectorise the usual cases. */
  bool narrow = offset_size(A->flags) == 4 && form.numbers == 2;
  if (narrow && form.bytes == 1)
    write_rows(lengths, A->offsets, 4, A->rows, (struct row_form){2, 1, form.unroll});
  else if (narrow)
    write_rows(lengths, A->offsets, 4, A->rows, (struct row_form){2, 2, form.unroll});
  else
    write_rows(lengths, A->offsets, offset_size(A->flags), A->rows, form);
  return SPMV_OK;
}

static spmv_status add_coordinates(struct host_layout *layout, const spmv_matrix *A) {
  uint32_t *rows = layout_allocate(layout, LENGTHS, A->entries, sizeof *rows);
  if (!rows)
    return SPMV_ERROR_MEMORY;
  for (struct walk w = walk_start(A); walk_next(&w);)
    rows[w.entry] = (uint32_t)w.row;
  return SPMV_OK;
}

spmv_status pack_in_place(const struct problem *problem, struct row_form form,
                          struct host_layout *layout) {
  return pack_in_place_cut(problem, form, default_cut(problem), layout);
}

spmv_status pack_in_place_cut(const struct problem *problem, struct row_form form, struct cut cut,
                              struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  TRY(partition(layout, A, cut));
  layout_borrow(layout, COLUMNS, A->columns, A->entries, index_size(A->flags));
  layout_borrow(layout, VALUES, A->values, A->entries, value_size(A->flags));
  if (form.coordinates)
    return add_coordinates(layout, A);
  if (form.numbers)
    return add_lengths(layout, A, form);
  layout_borrow(layout, OFFSETS, A->offsets, A->rows + 1, offset_size(A->flags));
  return SPMV_OK;
}

void describe_in_place(struct kernel_description *kernel, const struct problem *problem,
                       struct row_form form) {
  static const char *const types[] = {
      [1] = "uint8_t", [2] = "uint16_t", [4] = "uint32_t", [8] = "int64_t"};
  describe_constant(kernel, "UNROLL", form.unroll, "terms in one pass over a row");
  describe_constant(kernel, "ROW_NUMBERS", form.numbers, "in LENGTHS, for each row");
  describe_constant(kernel, "COORDINATES", form.coordinates, "LENGTHS holds the row of each entry");
  describe_index_types(kernel, problem->matrix);
  describe_type(kernel, "length_type", types[form.bytes]);
  describe_cpu_arithmetic(kernel, problem->matrix, 8);
  describe_template(kernel, "cpu/rows.h");
}
