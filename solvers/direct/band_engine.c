/* Decides whether the banded LU may call LAPACK.
 *
 * The usual LAPACK is OpenBLAS, which cannot report a failure. It starts a thread for each core,
 * and raises SIGINT if one does not start. It maps a large buffer for each thread, and if that is
 * refused it tries again for ever. So it is called only if those threads and that memory could be
 * had a moment before. The library's own loops do the work otherwise. */
#include "base/memory.h"
#include "base/threads/threads.h"
#include "jit/plugin.h"
#include "solvers/direct/band.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

enum {
  NARROWEST_FOR_LAPACK = 48, /* the reach below which the library's own loops are as fast */
  /* Twice OpenBLAS's buffer. The rest is for the thread's stack and heap. One more share is asked
   * for, which covers the library's code. */
  BYTES_FOR_EACH_THREAD = 256 << 20
};

static bool can_map(size_t bytes) {
  void *memory =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

static void *wait_at(void *gate) {
  pthread_mutex_lock(gate);
  pthread_mutex_unlock(gate);
  return NULL;
}

/* Whether this many more threads can exist at once. They take none of the program's signals. */
static bool can_start(int count) {
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  pthread_t *threads = allocate(count, sizeof *threads);
  sigset_t all, before;
  int started = 0;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_mutex_lock(&gate);
  while (threads && started < count && pthread_create(&threads[started], NULL, wait_at, &gate) == 0)
    started++;
  pthread_mutex_unlock(&gate);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  for (int i = 0; i < started; i++)
    pthread_join(threads[i], NULL);
  free(threads);
  return started == count;
}

void band_choose_engine(struct band *band) {
  const cpu_set_t usable = usable_cores();
  const int cores = CPU_COUNT(&usable);
  if (band->reach < NARROWEST_FOR_LAPACK)
    band->engine = "built-in loops, since the band is narrow";
  else if (band->solver->traps.unmasked) /* they cannot be masked on LAPACK's own threads */
    band->engine = "built-in loops, since floating-point traps are on";
  /* A thread counts against the limit briefly after it is joined, so twice as many are tried. */
  else if (!can_start(2 * cores))
    band->engine = "built-in loops, since LAPACK might not get its threads";
  else if (!can_map((size_t)(cores + 1) * BYTES_FOR_EACH_THREAD))
    band->engine = "built-in loops, since LAPACK might not get its memory";
  else if (!(band->lapack = plugin_open("lapack.so", SPMV_ERROR_UNSUPPORTED)))
    band->engine = "built-in loops, since LAPACK could not be loaded";
  else
    band->engine = "LAPACK";
}
