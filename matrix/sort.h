/* Putting the columns of one row in order. */
#ifndef SPMV_MATRIX_SORT_H
#define SPMV_MATRIX_SORT_H

#include "matrix/accumulator.h"

enum { COUNTED_AT_ONCE = 8 };

/* For each column of a short list, counts the smaller ones. That has no branch to mispredict, and
 * makes vector code. Both arrays have room for a multiple of COUNTED_AT_ONCE. */
void count_smaller(int32_t *restrict counts, const int32_t *restrict list, int length);

/* Writes the accumulator's columns in ascending order, and spoils its list. */
void sort_columns(int32_t *sorted, struct accumulator row, int64_t length);

#endif
