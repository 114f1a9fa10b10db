/* Running a child process on some bytes, without disturbing the host program. There is no fork, no
 * shell, no file and no signal to the host, and the child cannot outlive it. */
#ifndef SPMV_JIT_PROCESS_H
#define SPMV_JIT_PROCESS_H

#include "base/buffer.h"

/* Fails, as a compiler error, unless the child ends well within `seconds`; `timed_out` says whether
 * that was the cause. A host that reaps all its children hides how this one ended, so the caller
 * must check the output too. */
spmv_status run_process(char *const arguments[], const char *input, double seconds,
                        struct buffer *output, bool *timed_out);

#endif
