/* What Linux says about this process and the limits on it. */
#ifndef SPMV_BASE_SYSTEM_H
#define SPMV_BASE_SYSTEM_H

#include "base/common.h"

/* The number of cores' worth of time that its control groups allow, rounded up; or INT32_MAX. */
int64_t cpu_quota(void);

/* The bytes of memory that its control groups allow, or INT64_MAX. */
int64_t memory_quota(void);

/* Whether this is a virtual machine that hands its free huge pages back to its host. */
bool free_huge_pages_go_to_host(void);

/* The thread-local storage of the program and of the libraries that it started with. */
size_t thread_local_bytes(void);

/* Whether a file of this size may be written. Trying to pass the limit would raise SIGXFSZ. */
bool file_size_is_allowed(size_t bytes);

/* Whether this much more address space could be mapped, for writing or only for code. */
bool has_address_space(size_t bytes, bool writable);

#endif
