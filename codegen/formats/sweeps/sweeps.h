/* The methods of three strategies for a triangular solve, and what they share. */
#ifndef SPMV_CODEGEN_FORMATS_SWEEPS_SWEEPS_H
#define SPMV_CODEGEN_FORMATS_SWEEPS_SWEEPS_H

#include "codegen/packing.h"
#include "codegen/strategy.h"

/* csr: the plain loop, in plain.c */
spmv_status propose_plain_sweep(const struct problem *problem, struct candidate candidate,
                                struct candidates *candidates);
spmv_status pack_plain_sweep(const struct problem *problem, const struct candidate *choice,
                             struct host_layout *layout);
void describe_plain_sweep(const struct problem *problem, const struct candidate *choice,
                          struct kernel_description *kernel);

/* The first two of those also serve a block of vectors, with these. */
void describe_block_sweep(const struct problem *problem, const struct candidate *choice,
                          struct kernel_description *kernel);
void prebuild_block_sweep(struct buffer *list, struct prebuilt kernel);

/* sliced: slices of independent rows, and dense blocks, in wavefronts.c */
spmv_status propose_wavefronts(const struct problem *problem, struct candidate candidate,
                               struct candidates *candidates);
spmv_status pack_wavefronts(const struct problem *problem, const struct candidate *choice,
                            struct host_layout *layout);
void describe_wavefronts(const struct problem *problem, const struct candidate *choice,
                         struct kernel_description *kernel);

/* stencil: a few diagonals, in diagonals.c */
spmv_status propose_diagonals(const struct problem *problem, struct candidate candidate,
                              struct candidates *candidates);
spmv_status pack_diagonals(const struct problem *problem, const struct candidate *choice,
                           struct host_layout *layout);
void describe_diagonals(const struct problem *problem, const struct candidate *choice,
                        struct kernel_description *kernel);

/* ---- sweeps.c ---- */

/* A wavefront seldom has more independent rows of similar length than this. */
enum { SWEEP_LANES = 4 };

/* Adds a candidate in each encoding and instruction set that applies. */
void add_sweeps(struct candidates *candidates, const struct problem *problem,
                struct candidate candidate);

/* Gives a layout its shape and direction, and room for the pivots unless they are all ones. */
spmv_status start_sweep(struct host_layout *layout, const struct triangle *T);

/* Writes the inverse of each pivot to COEFFICIENTS, in the order of ORDERING if the layout has
 * that.
 */
void fill_pivots(struct host_layout *layout, const struct triangle *T);

/* Adds what the packed kernels begin with. */
void describe_sweep(struct kernel_description *kernel, const struct problem *problem);

/* Lists the packed kernels that come with the library. */
void prebuild_sweeps(struct buffer *list, struct prebuilt kernel);

#endif
