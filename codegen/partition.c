#include "codegen/partition.h"

#include "base/error.h"

#include <stdlib.h>

enum {
  /* Threads get whole parts, so this bounds their imbalance. It is also how finely a product can
   * retrace the one before it through the cache. */
  PARTS_PER_THREAD = 24,
  /* Claiming and starting a part cost about as much as 100 entries, and a larger one sorts better.
   * So parts grow from the first size to the second as soon as a matrix has a few of them. */
  LEAST_PART_WORK = 3072,
  GOOD_PART_WORK = 6144,
  FEW_PARTS = 8,
  /* The elements of x under a dense fragment fit in the L1 cache, for the next row's to use. */
  FRAGMENT_ENTRIES = 2048
};

struct cut default_cut(const struct problem *problem) {
  const spmv_matrix *A = problem->matrix;
  const int64_t whole = A->entries + A->rows,
                work = divide_up(whole, (int64_t)PARTS_PER_THREAD * problem->threads),
                least = clamp(whole / FEW_PARTS, LEAST_PART_WORK, GOOD_PART_WORK);
  return (struct cut){.work = clamp(work, least, MOST_PART_WORK),
                      .most_rows = MOST_ROWS,
                      .multiple = 1,
                      .splits_rows = !problem->options->reproducible};
}

/* The end of the part that begins with `first`. */
static int64_t find_end(const spmv_matrix *A, const struct cut *cut, int64_t first) {
  int64_t limit = row_begin(A, first) + first + cut->work;
  int64_t low = first + 1, high = smaller(A->rows, first + smaller(cut->most_rows, cut->work));
  while (low < high) {
    int64_t middle = (low + high + 1) / 2;
    if (row_begin(A, middle) + middle <= limit)
      low = middle;
    else
      high = middle - 1;
  }
  int64_t aligned = low / cut->multiple * cut->multiple;
  if (low == A->rows)
    return low;
  if (aligned > first)
    return aligned;
  return cut->strictly ? smaller(first + cut->multiple, A->rows) : low;
}

static struct part part_of(int64_t first_row, int64_t end_row, int64_t first_entry,
                           int64_t end_entry, int64_t fragment) {
  struct part part = {.first_entry = first_entry,
                      .end_entry = end_entry,
                      .first_row = (int32_t)first_row,
                      .end_row = (int32_t)end_row,
                      .fragment = (int32_t)fragment};
  part.work_before = part_work(&part);
  return part;
}

static void split_row(const spmv_matrix *A, int64_t row, struct buffer *fragments,
                      struct buffer *split_rows) {
  int64_t begin = row_begin(A, row), length = row_length(A, row),
          count = divide_up(length, FRAGMENT_ENTRIES);
  int64_t first = (int64_t)(fragments->size / sizeof(struct part));
  for (int64_t i = 0; i < count; i++) {
    struct part part = part_of(row, row + 1, begin + share_begin(length, count, i),
                               begin + share_begin(length, count, i + 1), first + i);
    part.steps_at = column_of(A, part.first_entry); /* only to sort by */
    buffer_append(fragments, &part, sizeof part);
  }
  struct split_row split = {(int32_t)row, (int32_t)first, (int32_t)(first + count)};
  buffer_append(split_rows, &split, sizeof split);
}

static int by_first_column(const void *left, const void *right) {
  const struct part *a = left, *b = right;
  if (a->steps_at != b->steps_at)
    return a->steps_at < b->steps_at ? -1 : 1;
  return a->fragment < b->fragment ? -1 : 1;
}

spmv_status partition(struct host_layout *layout, const spmv_matrix *A, struct cut cut) {
  struct buffer parts = {0}, fragments = {0}, split_rows = {0};
  for (int64_t row = 0, end = 0; row < A->rows; row = end) {
    end = find_end(A, &cut, row);
    struct part part = part_of(row, end, row_begin(A, row), row_begin(A, end), -1);
    if (cut.splits_rows && row_length(A, row) >= cut.work)
      split_row(A, row, &fragments, &split_rows);
    else
      buffer_append(&parts, &part, sizeof part);
  }
  size_t count = fragments.size / sizeof(struct part);
  if (count)
    qsort(fragments.data, count, sizeof(struct part), by_first_column);
  buffer_append(&parts, fragments.data, fragments.size);
  parts.failed |= fragments.failed;
  buffer_free(&fragments);
  layout_start(layout, A);
  layout->view.parts = (int64_t)(parts.size / sizeof(struct part));
  layout->view.fragments = (int64_t)count;
  spmv_status status = layout_adopt(layout, PARTS, &parts);
  TRY(layout_adopt(layout, SPLIT_ROWS, &split_rows));
  accumulate_work(layout);
  return status;
}

void accumulate_work(struct host_layout *layout) {
  struct part *parts = (struct part *)layout_parts(layout);
  for (int64_t i = 0, total = 0; i < layout->view.parts; i++) {
    int64_t own = parts[i].work_before;
    parts[i].work_before = total + own / 2;
    total += own;
  }
}
