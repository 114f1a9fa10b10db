/* What the benchmark measures on the CPU, and with which peers. */
#include "bench/child.h"
#include "bench/mode.h"

#ifdef SPMV_BENCH_MKL
const struct method *const mkl_if_built = &mkl_method;
#else
const struct method *const mkl_if_built = NULL;
#endif
#ifdef SPMV_BENCH_EIGEN
const struct method *const eigen_if_built = &eigen_method;
#else
const struct method *const eigen_if_built = NULL;
#endif

extern const struct mode peers_mode, blocks_mode, job_mode, both_mode, curve_mode, sharing_mode,
    duff_mode, model_mode, online_mode, setup_mode, update_mode, aot_mode, cg_mode, d4_mode,
    rank_mode, lower_mode, sgs_mode, ilu0_mode, threads_mode, survey_mode;

/* Each matrix of the large set has 8 to 20 million entries. */
const struct benchmark benchmark = {
    false, (const struct mode *const[]){&peers_mode,  &blocks_mode,  &job_mode,     &both_mode,
                                        &curve_mode,  &sharing_mode, &duff_mode,    &model_mode,
                                        &online_mode, &setup_mode,   &update_mode,  &aot_mode,
                                        &cg_mode,     &d4_mode,      &rank_mode,    &lower_mode,
                                        &sgs_mode,    &ilu0_mode,    &threads_mode, &survey_mode,
                                        NULL},
    (const char *const[]){"gen:stencil27:80", "gen:laplace2d:1600", "gen:laplace3d:128",
                          "gen:stencil27:80:variable", "gen:laplace2d:1600:variable",
                          "gen:laplace3d:128:variable", "gen:laplace3d:128:symmetric",
                          "gen:stencil27:80:symmetric", "gen:mesh:120000:unknowns=3",
                          "gen:mesh:1000000", "gen:mesh:120000:unknowns=3:shuffled",
                          "gen:mesh:1000000:shuffled", "gen:rmat:20", "gen:rmat:20:variable", NULL},
    child_main};
