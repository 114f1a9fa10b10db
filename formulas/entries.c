#include "formulas/entries.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/convert.h"
#include "matrix/number.h"

enum {
  /* A stretch ends early once it has this many entries, so that threads can share them evenly. */
  STRETCH_ENTRIES = 16384,
  /* Joining the lanes of a spread row costs about as much as this many steps. */
  JOINING_STEPS = 3
};

/* ---- Summing the repeats ---- */

static void sum_repeats(spmv_matrix *A) {
  int32_t *columns = (int32_t *)A->columns;
  void *values = (void *)A->values;
  int64_t kept = 0;
  for (int64_t i = 0, k = 0; i < A->rows; i++) {
    for (const int64_t first = kept, end = row_begin(A, i + 1); k < end; k++) {
      const bool repeats = kept > first && columns[kept - 1] == columns[k];
      kept += !repeats;
      columns[kept - 1] = columns[k];
      const double complex value = number_at(values, A->flags, k);
      set_number(values, A->flags, kept - 1,
                 repeats ? value + number_at(values, A->flags, kept - 1) : value);
    }
    set_row_begin(A, i + 1, kept);
  }
  A->entries = kept;
}

spmv_matrix *without_repeats(const spmv_matrix *A, int threads) {
  spmv_matrix *B = matrix_allocate(A->rows, A->cols, A->entries, A->flags & TYPE_FLAGS);
  if (!B)
    return NULL;
  for (int64_t i = 0; i <= A->rows; i++)
    set_row_begin(B, i, row_begin(A, i));
  for (int64_t k = 0; k < A->entries; k++) {
    ((int32_t *)B->columns)[k] = (int32_t)column_of(A, k);
    copy_value((void *)value_of(B, k), value_of(A, k), value_size(A->flags));
  }
  if (matrix_sort_rows(B, threads)) {
    spmv_matrix_free(B);
    return NULL;
  }
  sum_repeats(B);
  return B;
}

/* ---- Cutting the rows into slices ---- */

struct sized_row {
  int32_t row, length;
};

static int longest_first(const void *left, const void *right) {
  const struct sized_row *a = left, *b = right;
  return a->length != b->length ? b->length - a->length : a->row - b->row;
}

/* Whether the first row has so much more than its neighbours that they would be mostly padding. */
static bool is_worth_spreading(const struct sized_row *rows, int count) {
  int64_t steps_if_spread = 0;
  for (int lane = 0; lane < smaller(count, SLICE_ROWS); lane++)
    steps_if_spread += divide_up(rows[lane].length, SLICE_ROWS) + JOINING_STEPS;
  return steps_if_spread < rows->length;
}

/* Adds a slice of the first rows, and returns how many it took. Spare lanes repeat the last row. */
static int add_slice(struct entry_layout *layout, const struct sized_row *rows, int count,
                     bool may_spread) {
  struct row_slice slice = {.first_slot = layout->slots,
                            .spread = may_spread && is_worth_spreading(rows, count)};
  const int taken = slice.spread ? 1 : (int)smaller(count, SLICE_ROWS);
  for (int lane = 0; lane < SLICE_ROWS; lane++) {
    const struct sized_row *own = rows + smaller(lane, taken - 1);
    slice.rows[lane] = own->row;
    slice.lengths[lane] =
        slice.spread ? (int32_t)divide_up(own->length - lane, SLICE_ROWS) : own->length;
  }
  slice.steps = slice.lengths[0];
  layout->slots += (int64_t)slice.steps * SLICE_ROWS;
  buffer_append(&layout->slices, &slice, sizeof slice);
  return taken;
}

static spmv_status cut_into_slices(struct entry_layout *layout, const spmv_matrix *A,
                                   bool may_spread) {
  for (int64_t first = 0, end = 0;; first = end) {
    const struct stretch stretch = {first, slice_count(layout)};
    buffer_append(&layout->stretches, &stretch, sizeof stretch);
    if (first == A->rows)
      break;
    struct sized_row rows[STRETCH_ROWS];
    int count = 0;
    for (; end < A->rows && count < STRETCH_ROWS &&
           (count % SLICE_ROWS || row_begin(A, end) - row_begin(A, first) < STRETCH_ENTRIES);
         end++)
      rows[count++] = (struct sized_row){(int32_t)end, (int32_t)row_length(A, end)};
    qsort(rows, (size_t)count, sizeof *rows, longest_first);
    for (int done = 0; done < count;)
      done += add_slice(layout, rows + done, count - done, may_spread);
  }
  TRY(buffer_status(&layout->stretches));
  return buffer_status(&layout->slices);
}

/* ---- Filling the slots ---- */

struct filling {
  struct entry_layout *layout;
  const spmv_matrix *A;
};

/* Padding repeats a real entry, whose x is in the cache and which is no hard case for a function.
 */
static void fill_slices(void *context, int64_t begin, int64_t end, int thread) {
  const struct filling *on = context;
  const struct row_slice *slices = (const struct row_slice *)on->layout->slices.data;
  const size_t size = value_size(on->A->flags);
  (void)thread;
  for (const struct row_slice *slice = slices + begin; slice < slices + end; slice++)
    for (int64_t n = 0; n < (int64_t)slice->steps * SLICE_ROWS; n++) {
      const int64_t lane = n % SLICE_ROWS, step = n / SLICE_ROWS, slot = slice->first_slot + n;
      const int64_t k = step < slice->lengths[lane]
                            ? row_begin(on->A, slice->rows[lane]) + (slice->spread ? n : step)
                            : row_begin(on->A, slice->rows[0]);
      on->layout->columns[slot] = (int32_t)column_of(on->A, k);
      copy_value((char *)on->layout->values + (size_t)slot * size, value_of(on->A, k), size);
    }
}

static spmv_status lay_out(struct entry_layout *layout, const spmv_matrix *A, bool may_spread,
                           int threads) {
  TRY(cut_into_slices(layout, A, may_spread));
  if (!(layout->columns = allocate(layout->slots, sizeof *layout->columns)) ||
      !(layout->values = allocate(layout->slots, value_size(A->flags))))
    return SPMV_ERROR_MEMORY;
  parallel_ranges(slice_count(layout), threads, fill_slices, &(struct filling){layout, A});
  return SPMV_OK;
}

spmv_status lay_out_entries(struct entry_layout *layout, const spmv_matrix *A, bool may_spread,
                            int threads) {
  spmv_matrix *summed = without_repeats(A, threads);
  const spmv_status status =
      summed ? lay_out(layout, summed, may_spread, threads) : SPMV_ERROR_MEMORY;
  spmv_matrix_free(summed);
  return status;
}

void entry_layout_free(struct entry_layout *layout) {
  buffer_free(&layout->stretches);
  buffer_free(&layout->slices);
  free(layout->columns);
  free(layout->values);
  *layout = (struct entry_layout){0};
}
