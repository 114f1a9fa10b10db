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

static int64_t quota = INT32_MAX, most_memory = INT64_MAX;

/* Version 2 of control groups gives the time and its period in one file, and version 1 in two. */
static void apply_quota_of(const char *group) {
  char path[PATH_MAX + 64], text[64], *rest = NULL;
  snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpu.max", group);
  int64_t time = strtoll(read_text(path, text, sizeof text), &rest, 10),
          period = strtoll(rest, NULL, 10);
  if (!*text) {
    snprintf(path, sizeof path, "/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", group);
    time = strtoll(read_text(path, text, sizeof text), NULL, 10);
    snprintf(path, sizeof path, "/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", group);
    period = time > 0 ? strtoll(read_text(path, text, sizeof text), NULL, 10) : 0;
  }
  if (time > 0 && period > 0)
    quota = smaller(quota, divide_up(time, period));
}

/* A group with no limit says "max" in version 2, and gives a huge number in version 1. */
static void apply_memory_limit_of(const char *group) {
  char path[PATH_MAX + 64], text[64];
  snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
  if (!*read_text(path, text, sizeof text)) {
    snprintf(path, sizeof path, "/sys/fs/cgroup/memory%s/memory.limit_in_bytes", group);
    read_text(path, text, sizeof text);
  }
  const int64_t bytes = strtoll(text, NULL, 10);
  if (bytes > 0)
    most_memory = smaller(most_memory, bytes);
}

/* Each line is NUMBER:CONTROLLERS:GROUP, and the limits of a group's ancestors bind it too. Version
 * 2 names no controller. */
static void find_limits(void) {
  char text[PATH_MAX];
  for (char *rest = read_text("/proc/self/cgroup", text, sizeof text), *line = NULL;
       (line = strsep(&rest, "\n"));) {
    const bool all = strstr(line, "::"), cpu = strstr(line, "cpu,") || strstr(line, "cpu:"),
               memory = strstr(line, "memory:");
    char *group = strchr(line, '/');
    for (char *end = group ? strchr(group, '\0') : NULL; end; end = strrchr(group, '/')) {
      *end = '\0';
      if (all || cpu)
        apply_quota_of(group);
      if (all || memory)
        apply_memory_limit_of(group);
    }
  }
}

static pthread_once_t limits_found = PTHREAD_ONCE_INIT;

int64_t cpu_quota(void) {
  pthread_once(&limits_found, find_limits);
  return quota;
}

int64_t memory_quota(void) {
  pthread_once(&limits_found, find_limits);
  return most_memory;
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
