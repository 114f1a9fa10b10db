#include "base/memory.h"

#include "base/error.h"
#include "base/system.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
  CACHE_LINE = 64,
  HUGE_PAGE = 2 << 20,
  /* Huge pages spare the TLB, and are physically contiguous, so that an array the size of the L2
   * cache really fits in it. Below this size they would waste more than they hold. */
  HUGE_ARRAY = HUGE_PAGE / 2,
  /* Faulting in this much by small pages takes as long as faulting in one huge page. */
  HUGE_SCRATCH = HUGE_PAGE / 8,
  /* A huge page that must come back from a virtual machine's host takes seven times as long as the
   * small pages that the machine has kept. An array of this size would use those up anyway. */
  HUGE_ARRAY_FROM_HOST = 64 << 20,
  /* Linux grants more than it has, and kills the process later. Asking first costs a system call
   * or two, which only large arrays can hide. */
  CHECKED_ARRAY = 256 << 20
};

double memory_limit(void) {
  double limit = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  struct rlimit address_space;
  if (getrlimit(RLIMIT_AS, &address_space) == 0)
    limit = fmin(limit, (double)address_space.rlim_cur);
  return fmin(limit, (double)memory_quota());
}

static bool suits_huge_pages(double bytes) {
  return bytes >= HUGE_ARRAY && (bytes >= HUGE_ARRAY_FROM_HOST || !free_huge_pages_go_to_host());
}

void *allocate(int64_t count, size_t size) {
  double wanted = (double)count * (double)size;
  if (wanted < CHECKED_ARRAY || wanted < memory_limit()) {
    size_t alignment = suits_huge_pages(wanted) ? HUGE_PAGE : CACHE_LINE;
    size_t bytes = (size_t)larger(count * (int64_t)size, 1);
    const size_t on_huge_pages =
        alignment == HUGE_PAGE ? (size_t)round_up((int64_t)bytes - HUGE_SCRATCH, HUGE_PAGE) : 0;
    bytes = bytes > on_huge_pages ? bytes : on_huge_pages;
    void *memory = NULL;
    if (posix_memalign(&memory, alignment, bytes) == 0) {
      if (on_huge_pages)
        madvise(memory, on_huge_pages, MADV_HUGEPAGE);
      return memory;
    }
  }
  record_failure(SPMV_ERROR_MEMORY, "there is not enough memory for %.0f more bytes", wanted);
  return NULL;
}

void *allocate_scratch(int64_t bytes) {
  const bool rounds = bytes >= HUGE_SCRATCH && suits_huge_pages(HUGE_ARRAY);
  return allocate(rounds ? larger(bytes, HUGE_ARRAY) : bytes, 1);
}

/* The write changes nothing, so it may race with others. MADV_POPULATE_WRITE would keep every other
 * thread from mapping memory meanwhile. */
__attribute__((no_sanitize("thread"))) void touch_huge_page(void *memory, int64_t bytes,
                                                            int64_t page) {
  if (page * HUGE_PAGE + HUGE_SCRATCH < bytes)
    (void)__atomic_fetch_or((volatile char *)memory + page * HUGE_PAGE, 0, __ATOMIC_RELAXED);
}

void *allocate_zeroed(int64_t count, size_t size) {
  void *memory = allocate(count, size);
  return memory ? memset(memory, 0, (size_t)count * size) : NULL;
}

void *allocate_copy(const void *data, int64_t count, size_t size) {
  void *memory = allocate(count, size);
  return memory && count > 0 ? memcpy(memory, data, (size_t)count * size) : memory;
}
