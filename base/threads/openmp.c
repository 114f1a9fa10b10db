#include "base/threads/openmp.h"

#include "base/threads/lock.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static struct runtime {
  int (*get_max_threads)(void), (*in_parallel)(void), (*get_num_places)(void),
      (*get_place_num_procs)(int place);
  void (*get_place_proc_ids)(int place, int *cores);

  /* Every runtime has GCC's entry to a region. It is NULL unless the team is to be used. */
  void (*parallel)(void (*body)(void *), void *argument, unsigned threads, unsigned flags);
  int (*get_thread_num)(void);
} runtime;
static atomic_bool found;

static bool take_runtime(void *library) {
  const char *threads = secure_getenv("SPMV_JIT_THREADS");
  runtime = (struct runtime){
      dlsym(library, "omp_get_max_threads"),
      dlsym(library, "omp_in_parallel"),
      dlsym(library, "omp_get_num_places"),
      dlsym(library, "omp_get_place_num_procs"),
      dlsym(library, "omp_get_place_proc_ids"),
      threads && strcmp(threads, "openmp") == 0 ? dlsym(library, "GOMP_parallel") : NULL,
      dlsym(library, "omp_get_thread_num")};
  return runtime.get_max_threads && runtime.in_parallel && runtime.get_num_places &&
         runtime.get_place_num_procs && runtime.get_place_proc_ids;
}

struct search {
  unsigned long long loads; /* of libraries, in the life of the process */
  bool changed;
  char path[4096]; /* of the first copy of GCC's runtime */
};

static int visit_library(struct dl_phdr_info *library, size_t size, void *argument) {
  struct search *search = argument;
  (void)size;
  search->changed |= library->dlpi_adds != search->loads;
  search->loads = library->dlpi_adds;
  if (search->changed && strncmp(basename(library->dlpi_name), "libgomp", strlen("libgomp")) == 0)
    strncat(search->path, library->dlpi_name, sizeof search->path - 1);
  return !search->changed || *search->path;
}

/* A Python wheel keeps its copy of GCC's runtime out of the global scope, and renames it. Other
 * runtimes are not sought there, because they start when first called, and abort if two do. The
 * runtime is never closed, so it stays loaded. */
void openmp_look(void) {
  static struct lock lock;
  static struct search search;
  if (found)
    return;
  lock_acquire(&lock);
  search.changed = false;
  *search.path = '\0';
  if (!found && (dl_iterate_phdr(visit_library, &search), search.changed)) {
    void *copy = *search.path ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    found = take_runtime(RTLD_DEFAULT) || (copy && take_runtime(copy));
  }
  lock_release(&lock);
}

int openmp_threads(void) { return found ? runtime.get_max_threads() : 0; }

bool openmp_in_parallel(void) { return found && runtime.in_parallel(); }

struct region {
  pool_task *task;
  void *context;
  int seats;
};

static void join_region(void *argument) {
  const struct region *region = argument;
  if (runtime.get_thread_num() < region->seats)
    region->task(region->context, runtime.get_thread_num());
}

/* The whole team comes, since GCC's runtime ends the threads that a region leaves out. */
bool openmp_run(pool_task *task, void *context, int seats) {
  if (!found || !runtime.parallel)
    return false;
  runtime.parallel(join_region, &(struct region){task, context, seats}, 0, 0);
  return true;
}

void openmp_add_cores(cpu_set_t *cores) {
  for (int place = 0; found && place < runtime.get_num_places(); place++) {
    const int count = runtime.get_place_num_procs(place);
    int numbers[count + 1];
    runtime.get_place_proc_ids(place, numbers);
    for (int i = 0; i < count; i++)
      CPU_SET((size_t)numbers[i], cores);
  }
}
