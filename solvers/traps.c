#include "solvers/traps.h"

void traps_mask(struct traps *traps) {
  traps->unmasked = fegetexcept() > 0;
  feholdexcept(&traps->environment);
}

void traps_restore(const struct traps *traps) { fesetenv(&traps->environment); }
