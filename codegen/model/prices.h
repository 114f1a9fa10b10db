/* What each thing that a kernel does costs on each family of CPU. `spmv-jit calibrate` measures a
 * machine, and prints its row of this table. */
#ifndef SPMV_CODEGEN_MODEL_PRICES_H
#define SPMV_CODEGEN_MODEL_PRICES_H

#include "base/target.h"

/* Prices are in nanoseconds. A _PACKET price is paid for each register of a vector. */
/* clang-format off */
#define FOR_EACH_PRICE(X) \
  /* These are the time that the core spends computing. */ \
  X(TERM) X(ROW) X(SLICE) X(SLICE_PACKET) X(SCATTER) X(RUN_STEP) X(RUN_PACKET) X(PAIR_STEP) \
  X(GATHER_STEP) X(FIXED_STEP) X(FIXED_PACKET) X(BLOCK) X(MISPREDICTION) X(COMPLEX_SHUFFLE) \
  X(WIDEN_FLOAT) X(WIDEN_BYTE) X(SHUFFLE) X(LOOK_UP) X(BUILT_MASK) X(RUN_MASK) X(MASK_REGISTER) \
  X(EXPANDING_LOAD) X(FULL_WIDTH_GATHER) \
  /* These are waits, which nothing overlaps: for a load of x that misses the first or the second \
   * cache, and for the copy of one element of x. */ \
  X(FIRST_MISS) X(SECOND_MISS) X(PREPARED_ELEMENT) \
  /* These are for one core to stream a kilobyte from its own cache, the shared one, or memory. */ \
  X(CORE_KILOBYTE) X(SHARED_KILOBYTE) X(MEMORY_KILOBYTE) \
  /* This is for all the cores together to stream one from memory. */ \
  X(MACHINE_KILOBYTE) \
  /* This is for sharing a loop with a second thread. */ \
  X(HANDOVER)
/* clang-format on */

#define PRICE_ID(name) name,
enum price { FREE, FOR_EACH_PRICE(PRICE_ID) PRICE_COUNT };
extern const char *const price_names[PRICE_COUNT];

struct prices {
  double of[PRICE_COUNT];
};

/* A family's prices, and the choices that are made for it by rule. */
struct core {
  const struct prices *prices;
  double set_up_share; /* of the time that Zen 3 takes */

  /* These are for a layout that comes from main memory. */
  int streams, streams_beside_gathers;

  /* y is streamed if a product moves this many times the shared cache, and this many times y. */
  double streamed_from_caches, streamed_from_y;
};

const struct core *core_of(const struct target *target);

/* Scales the time of a step of set-up to the target's cores. */
double set_up_seconds(const struct target *target, double seconds_on_zen3);

#endif
