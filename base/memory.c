#include "base/memory.h"

#include "base/error.h"
#include "base/system.h"
#include "base/threads/parallel.h"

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

void *allocate(int64_t count, size_t size) {
  double wanted = (double)count * (double)size;
  if (wanted < CHECKED_ARRAY || wanted < memory_limit()) {
    size_t alignment = wanted >= HUGE_ARRAY ? HUGE_PAGE : CACHE_LINE;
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
  return allocate(bytes < HUGE_SCRATCH ? bytes : larger(bytes, HUGE_ARRAY), 1);
}

int64_t whole_pages(int64_t bytes) {
  return round_up(bytes, bytes < HUGE_ARRAY ? CACHE_LINE : HUGE_PAGE);
}

static void touch_page(void *memory, int64_t page, int thread) {
  (void)thread;
  (void)atomic_fetch_or((atomic_char *)memory + page * HUGE_PAGE, 0);
}

void touch_pages(void *memory, int64_t bytes, int threads) {
  const int64_t pages = divide_up(bytes, HUGE_PAGE);
  if (threads > 1 && pages <= 2 * (int64_t)threads)
    parallel_for(pages, threads, touch_page, memory);
}

void *allocate_zeroed(int64_t count, size_t size) {
  void *memory = allocate(count, size);
  return memory ? memset(memory, 0, (size_t)count * size) : NULL;
}

void *allocate_copy(const void *data, int64_t count, size_t size) {
  void *memory = allocate(count, size);
  return memory && count > 0 ? memcpy(memory, data, (size_t)count * size) : memory;
}
