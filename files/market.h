/* Matrix Market files. */
#ifndef SPMV_FILES_MARKET_H
#define SPMV_FILES_MARKET_H

#include "files/input.h"
#include "matrix/matrix.h"

const char *file_name(const char *path);
bool is_matrix_file(const char *path);

/* Reads the input's current file, whose first line the caller has taken. */
spmv_matrix *market_parse(struct input *input, char *first_line);

/* Reads `length` numbers, stored as one column or one row, into a new array of the given type. */
void *market_read_vector(const char *path, int64_t length, unsigned type);

/* Both write enough digits to read back exactly. */
spmv_status market_write_matrix(const char *path, const spmv_matrix *A);
spmv_status market_write_array(const char *path, const void *columns, int64_t rows, int64_t cols,
                               unsigned type);

static inline spmv_status market_write_vector(const char *path, const void *vector, int64_t length,
                                              unsigned type) {
  return market_write_array(path, vector, length, 1, type);
}

#endif
