#include "base/system.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Reads the start of one of the kernel's small files. The text is empty if there is none. */
static char *read_text(const char *path, char *text, size_t size) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  text[file < 0 ? 0 : larger(read(file, text, size - 1), 0)] = '\0';
  if (file >= 0)
    close(file);
  return text;
}

/* Reads one of a control group's files. `controller` is empty for version 2. */
static char *read_setting(const char *controller, const char *group, const char *file,
                          char text[64]) {
  char path[PATH_MAX + 64];
  snprintf(path, sizeof path, "/sys/fs/cgroup/%s%s/%s", controller, group, file);
  return read_text(path, text, 64);
}

/* Version 2 gives the time and its period in one file, and version 1 in two. */
static int64_t cores_of(const char *controller, const char *group) {
  char text[64], *rest = NULL;
  const int64_t time =
      strtoll(read_setting(controller, group, *controller ? "cpu.cfs_quota_us" : "cpu.max", text),
              &rest, 10);
  if (time > 0 && *controller)
    rest = read_setting(controller, group, "cpu.cfs_period_us", text);
  const int64_t period = time > 0 ? strtoll(rest, NULL, 10) : 0;
  return period > 0 ? divide_up(time, period) : 0;
}

/* A group with no limit says "max" in version 2, and gives a huge number in version 1. */
static int64_t bytes_of(const char *controller, const char *group) {
  char text[64];
  return strtoll(
      read_setting(controller, group, *controller ? "memory.limit_in_bytes" : "memory.max", text),
      NULL, 10);
}

/* Whether a list of names with commas between them has this one. */
static bool lists(char *names, const char *name) {
  for (const char *next = NULL; (next = strsep(&names, ","));)
    if (strcmp(next, name) == 0)
      return true;
  return false;
}

/* Each line is NUMBER:CONTROLLERS:GROUP. A controller that no line names belongs to version 2,
 * whose line names none. The limits of a group's ancestors bind it too. */
static int64_t least_limit(const char *controller, int64_t least,
                           int64_t (*limit_of)(const char *controller, const char *group)) {
  char text[PATH_MAX], *group = NULL;
  bool named = false;
  for (char *rest = read_text("/proc/self/cgroup", text, sizeof text), *line = NULL;
       !named && (line = strsep(&rest, "\n"));) {
    strsep(&line, ":");
    char *names = strsep(&line, ":");
    if (line && (!*names || (named = lists(names, controller))))
      group = line;
  }
  if (group && strcmp(group, "/") == 0)
    *group = '\0';
  for (char *end = group ? strchr(group, '\0') : NULL; end; end = strrchr(group, '/')) {
    *end = '\0';
    const int64_t limit = limit_of(named ? controller : "", group);
    least = limit > 0 ? smaller(least, limit) : least;
  }
  return least;
}

/* Each is read when first wanted, since most programs never want the second. */
static int64_t most_cores, most_memory;

static void find_cpu_quota(void) { most_cores = least_limit("cpu", INT32_MAX, cores_of); }

static void find_memory_quota(void) { most_memory = least_limit("memory", INT64_MAX, bytes_of); }

int64_t cpu_quota(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_cpu_quota);
  return most_cores;
}

int64_t memory_quota(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_memory_quota);
  return most_memory;
}

static bool returns_huge_pages;

/* Linux reports free blocks of at least 2^order pages. It gives -1, or an order that no block has,
 * if nobody listens. */
static void find_page_reporting(void) {
  enum { HUGE_PAGE_ORDER = 9 };
  char text[64];
  const long order = strtol(
      read_text("/sys/module/page_reporting/parameters/page_reporting_order", text, sizeof text),
      NULL, 10);
  returns_huge_pages = order > 0 && order <= HUGE_PAGE_ORDER;
}

bool free_huge_pages_go_to_host(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_page_reporting);
  return returns_huge_pages;
}

static int add_thread_local_bytes(struct dl_phdr_info *object, size_t size, void *bytes) {
  (void)size;
  for (int i = 0; i < object->dlpi_phnum; i++)
    if (object->dlpi_phdr[i].p_type == PT_TLS)
      *(size_t *)bytes += object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
  return 0;
}

static size_t thread_local_total;

static void add_up_thread_locals(void) {
  dl_iterate_phdr(add_thread_local_bytes, &thread_local_total);
}

size_t thread_local_bytes(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_up_thread_locals);
  return thread_local_total;
}

bool file_size_is_allowed(size_t bytes) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

bool has_address_space(size_t bytes, bool writable) {
  void *probe =
      mmap(NULL, bytes, writable ? PROT_WRITE : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return probe != MAP_FAILED && munmap(probe, bytes) == 0;
}
