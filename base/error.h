/* The calling thread's last failure. */
#ifndef SPMV_BASE_ERROR_H
#define SPMV_BASE_ERROR_H

#include "spmv_jit.h"

enum { MESSAGE_BYTES = 1024 };

/* The arguments may include spmv_last_error(), to add context to it. */
void record_failure(spmv_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Records a failure, and evaluates to its status. */
#define FAIL(status, ...) (record_failure(status, __VA_ARGS__), (spmv_status)(status))

/* Returns from the enclosing function if the call fails. */
#define TRY(call)                                                                                  \
  do {                                                                                             \
    spmv_status tried = (call);                                                                    \
    if (tried != SPMV_OK)                                                                          \
      return tried;                                                                                \
  } while (0)

#endif
