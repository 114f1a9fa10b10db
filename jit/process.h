/* Runs a child process on some input, without disturbing the host program. It uses no fork, shell
 * or temporary file, and writing to the child cannot raise a signal. The child cannot outlive the
 * host. */
#ifndef SPMV_JIT_PROCESS_H
#define SPMV_JIT_PROCESS_H

#include "base/buffer.h"

/* Appends the child's standard output to `output`. It fails with SPMV_ERROR_COMPILER unless the
 * child exits with status 0 within `seconds`, and sets `timed_out` if the time ran out. A host that
 * reaps all its children hides how this one ended, so the caller must check the output too. */
spmv_status run_process(char *const arguments[], const char *input, double seconds,
                        struct buffer *output, bool *timed_out);

#endif
