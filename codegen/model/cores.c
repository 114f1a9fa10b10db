#include "codegen/model/cores.h"

/* Least-squares fits to timings of candidates. Only the ratios steer a choice, and those differ far
 * less between cores than the speeds do. The first is from some 500 timings on AMD Zen 3, and for
 * AVX-512 from single steps on Intel Skylake. The second is from 930 on Zen 4. */
static const struct prices usual_prices = {{[TERMS] = {1.7},
                                            [ROWS] = {1.8},
                                            [SLICES] = {3, 1},
                                            [SCATTERS] = {22},
                                            [RUN_STEPS] = {1.1, 0.6},
                                            [PAIR_STEPS] = {8},
                                            [GATHER_STEPS] = {6.1},
                                            [FIXED_STEPS] = {0.15, 0.4},
                                            [BLOCKS] = {1.1},
                                            [MISPREDICTIONS] = {23}},
                                           .prepared = 1.7,
                                           .skipping = 1.2,
                                           .full_width = 1.5,
                                           .mask_register = 0.5,
                                           .built_mask = 1.6,
                                           .run_mask = 0.85};
static const struct prices recent_amd_prices = {{[TERMS] = {1.55},
                                                 [ROWS] = {1.75},
                                                 [SLICES] = {5, 1.2},
                                                 [SCATTERS] = {17},
                                                 [RUN_STEPS] = {1.45, 0.15},
                                                 [PAIR_STEPS] = {5.2},
                                                 [GATHER_STEPS] = {4.2},
                                                 [FIXED_STEPS] = {0.15, 0.15},
                                                 [BLOCKS] = {1.4},
                                                 [MISPREDICTIONS] = {18}},
                                                .prepared = 0.8,
                                                .skipping = 3.5,
                                                .full_width = 0.5,
                                                .mask_register = 0.75,
                                                .built_mask = 0.85,
                                                .run_mask = 0.7};

static const struct core cores[] = {
    /* On Zen 3, four streams came from memory 40% faster than one, and eight no faster than four.
     * Gathers need some of the same buffers for x. Software prefetch slowed it down. */
    [FAMILY_OTHER] = {&usual_prices, 65e9, 4, 2, false, 2},
    /* The shared cache lies across a mesh or ring, where AMD's is beside the core. */
    [FAMILY_INTEL] = {&usual_prices, 25e9, 4, 2, true, 2},
    /* Streamed stores are slow here, and pay only if there is much else to do meanwhile. */
    [FAMILY_ZEN4] = {&recent_amd_prices, 65e9, 4, 4, true, 2, 6},
    [FAMILY_ZEN5] = {&recent_amd_prices, 65e9, 1, 1, true, 1.25}};

const struct core *core_of(const struct problem *problem) { return &cores[problem->target.family]; }
