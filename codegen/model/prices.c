#include "codegen/model/prices.h"

#define PRICE_NAME(name) #name,
const char *const price_names[PRICE_COUNT] = {"FREE", FOR_EACH_PRICE(PRICE_NAME)};

static const struct prices zen3_prices = {{[TERM] = 0.531,
                                           [ROW] = 0.562,
                                           [SLICE] = 0.938,
                                           [SLICE_PACKET] = 0.312,
                                           [SCATTER] = 6.88,
                                           [RUN_STEP] = 0.344,
                                           [RUN_PACKET] = 0.188,
                                           [PAIR_STEP] = 2.5,
                                           [GATHER_STEP] = 1.91,
                                           [FIXED_STEP] = 0.0469,
                                           [FIXED_PACKET] = 0.125,
                                           [BLOCK] = 0.344,
                                           [MISPREDICTION] = 7.19,
                                           [COMPLEX_SHUFFLE] = 0.625,
                                           [WIDEN_FLOAT] = 0.125,
                                           [WIDEN_BYTE] = 0.172,
                                           [SHUFFLE] = 0.469,
                                           [LOOK_UP] = 3.44,
                                           [BUILT_MASK] = 0.5,
                                           [RUN_MASK] = 0.266,
                                           [MASK_REGISTER] = 0.156,
                                           [EXPANDING_LOAD] = 0.375,
                                           [FULL_WIDTH_GATHER] = 0.469,
                                           [PREPARED_ELEMENT] = 0.531,
                                           [FIRST_MISS] = 0.13,
                                           [SECOND_MISS] = 2.4,
                                           [CORE_KILOBYTE] = 5.56,
                                           [SHARED_KILOBYTE] = 15.4,
                                           [MEMORY_KILOBYTE] = 64,
                                           [MACHINE_KILOBYTE] = 8,
                                           [HANDOVER] = 2000}};

static const struct prices zen4_prices = {{[TERM] = 0.484,
                                           [ROW] = 0.547,
                                           [SLICE] = 1.56,
                                           [SLICE_PACKET] = 0.375,
                                           [SCATTER] = 5.31,
                                           [RUN_STEP] = 0.453,
                                           [RUN_PACKET] = 0.0469,
                                           [PAIR_STEP] = 1.62,
                                           [GATHER_STEP] = 1.31,
                                           [FIXED_STEP] = 0.0469,
                                           [FIXED_PACKET] = 0.0469,
                                           [BLOCK] = 0.438,
                                           [MISPREDICTION] = 5.62,
                                           [COMPLEX_SHUFFLE] = 0.625,
                                           [WIDEN_FLOAT] = 0.125,
                                           [WIDEN_BYTE] = 0.172,
                                           [SHUFFLE] = 0.469,
                                           [LOOK_UP] = 3.44,
                                           [BUILT_MASK] = 0.266,
                                           [RUN_MASK] = 0.219,
                                           [MASK_REGISTER] = 0.234,
                                           [EXPANDING_LOAD] = 1.09,
                                           [FULL_WIDTH_GATHER] = 0.156,
                                           [PREPARED_ELEMENT] = 0.25,
                                           [FIRST_MISS] = 0.13,
                                           [SECOND_MISS] = 2.4,
                                           [CORE_KILOBYTE] = 5.56,
                                           [SHARED_KILOBYTE] = 15.4,
                                           [MEMORY_KILOBYTE] = 64,
                                           [MACHINE_KILOBYTE] = 8,
                                           [HANDOVER] = 2000}};

static const struct core cores[] = {
    /* On Zen 3, four streams come from memory 40% faster than one, and eight no faster than four.
     * Gathers need some of the same buffers for x. Software prefetch slows it down. */
    [FAMILY_OTHER] = {&zen3_prices, 1, 4, 2, false, 2},
    /* Intel's shared cache lies across a mesh or ring, where AMD's is beside the core. */
    [FAMILY_INTEL] = {&zen3_prices, 2.6, 4, 2, true, 2},
    /* Streamed stores are slow on Zen 4, and pay only if there is much else to do meanwhile. */
    [FAMILY_ZEN4] = {&zen4_prices, 1, 4, 4, true, 2, 6},
    [FAMILY_ZEN5] = {&zen4_prices, 1, 1, 1, true, 1.25}};

const struct core *core_of(const struct target *target) { return &cores[target->family]; }
