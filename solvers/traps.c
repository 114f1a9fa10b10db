#include "solvers/traps.h"

#include "base/threads.h"

#include <omp.h>

/* Each of OpenMP's workers has its own environment, copied from the thread that started it. */
static _Thread_local fenv_t worker_environment;
static _Thread_local bool worker_is_masked;

void traps_mask(struct traps *traps) {
  traps->unmasked = fegetexcept() > 0;
  if (traps->unmasked) {
#pragma omp parallel num_threads(usable_threads(traps->threads))
    if (omp_get_thread_num() > 0)
      worker_is_masked = feholdexcept(&worker_environment) == 0;
  }
  feholdexcept(&traps->environment);
}

void traps_restore(const struct traps *traps) {
  if (traps->unmasked) {
#pragma omp parallel num_threads(usable_threads(traps->threads))
    if (omp_get_thread_num() > 0) {
      /* OpenMP may have replaced a worker since. The new one would have copied the caller. */
      fesetenv(worker_is_masked ? &worker_environment : &traps->environment);
      worker_is_masked = false;
    }
  }
  fesetenv(&traps->environment);
}
