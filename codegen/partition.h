/* Cutting a matrix into parts of equal work. */
#ifndef SPMV_CODEGEN_PARTITION_H
#define SPMV_CODEGEN_PARTITION_H

#include "codegen/layout.h"
#include "codegen/problem.h"

/* Work is entries plus rows. Unless one row is longer and may not be split, default_cut gives a
 * part at most this much, so that its entries can be counted in 16 bits. */
enum { MOST_PART_WORK = 32760 };

struct cut {
  int64_t work;      /* in one part */
  int64_t most_rows; /* likewise */
  int multiple;      /* parts begin at multiples of this many rows, unless the rows are very long */
  bool strictly;     /* ... or even then */
  bool splits_rows;  /* a row with more work than a part becomes fragments */
};

/* A cut for the problem's threads, with any number of rows in a part. */
struct cut default_cut(const struct problem *problem);

/* Starts a layout: its shape, PARTS and SPLIT_ROWS. The time is in proportion to the parts. */
spmv_status partition(struct host_layout *layout, const spmv_matrix *A, struct cut cut);

/* On entry, each part's work_before holds its own work. On return, it holds that of all earlier
 * parts, and half of its own. */
void accumulate_work(struct host_layout *layout);

static inline int64_t part_work(const struct part *part) {
  return part->end_entry - part->first_entry + part->end_row - part->first_row;
}

#endif
