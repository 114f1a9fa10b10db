/* What Linux says about this process and the limits on it. */
#ifndef SPMV_BASE_SYSTEM_H
#define SPMV_BASE_SYSTEM_H

#include "base/common.h"

struct process_facts {
  int64_t threads;
  bool forked; /* It is a copy of its parent, and has not started a new program since. */
};

/* A process that cannot be described is taken to be forked, which is the cautious answer. */
struct process_facts describe_process(void);

/* The number of cores' worth of time that its control groups allow, rounded up; or INT32_MAX. */
int64_t cpu_quota(void);

/* The bytes of memory that its control groups allow, or INT64_MAX. */
int64_t memory_quota(void);

/* Whether any loaded program or library, other than the one that holds this code, was linked
 * against the library that defines `function`. */
bool others_link_to(void *function);

/* Whether a file of this size may be written. Trying to pass the limit would raise SIGXFSZ. */
bool file_size_is_allowed(size_t bytes);

/* Whether this much more address space could be mapped, for writing or only for code. */
bool has_address_space(size_t bytes, bool writable);

#endif
