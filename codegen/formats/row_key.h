/* A row and its length in one number, so that descending keys are long rows first, and then in
 * order. A row is counted from the start of its part. */
#ifndef SPMV_CODEGEN_FORMATS_ROW_KEY_H
#define SPMV_CODEGEN_FORMATS_ROW_KEY_H

#include <stdint.h>

enum { ROW_KEY_BITS = 12 };

static inline uint32_t row_key(int64_t length, int64_t row) {
  return (uint32_t)((length + 1) << ROW_KEY_BITS) - 1 - (uint32_t)row;
}
static inline int key_length(uint32_t key) { return (int)(key >> ROW_KEY_BITS); }
static inline int key_row(uint32_t key) { return (int)(~key % (1 << ROW_KEY_BITS)); }

static inline int descending(const void *left, const void *right) {
  return *(const uint32_t *)left < *(const uint32_t *)right ? 1 : -1;
}

#endif
