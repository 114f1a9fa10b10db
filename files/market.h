/* Reading and writing Matrix Market files. The caller owns every matrix and array returned. Each
 * function records the cause of a failure. */
#ifndef SPMV_FILES_MARKET_H
#define SPMV_FILES_MARKET_H

#include "files/input.h"
#include "matrix/matrix.h"

/* The part of a path after its last slash. */
const char *file_name(const char *path);

/* Whether a member of an archive is named as a Matrix Market file. */
bool is_matrix_file(const char *path);

/* As spmv_matrix_read, for a caller that will convert the matrix to `type`. The values are still
 * doubles, but one that would overflow in that type is refused. */
spmv_matrix *market_read(const char *path, unsigned type);

/* The same for the input's current file, whose first line the caller has already taken. The caller
 * must then call input_verify. */
spmv_matrix *market_parse(struct input *input, char *first_line, unsigned type);

/* The same for the input's current file, of which nothing has been taken, and those after it. */
spmv_matrix *market_read_onward(struct input *input, unsigned type);

/* Copies a matrix of one column or one row, which was read from `path`, into a new array of
 * `length` numbers of the given type. */
void *market_as_vector(const spmv_matrix *A, const char *path, int64_t length, unsigned type);

/* The writers give enough digits for each value to be read back exactly. */
spmv_status market_write_matrix(const char *path, const spmv_matrix *A);
spmv_status market_write_array(const char *path, const void *columns, int64_t rows, int64_t cols,
                               unsigned type);

#endif
