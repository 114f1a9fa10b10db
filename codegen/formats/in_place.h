/* The code that is shared by the strategies which read the caller's CSR arrays in place. They
 * differ in what they keep for each row, and in how they loop over it. */
#ifndef SPMV_CODEGEN_FORMATS_IN_PLACE_H
#define SPMV_CODEGEN_FORMATS_IN_PLACE_H

#include "codegen/partition.h"
#include "codegen/strategy.h"

/* What one of those strategies keeps for each row, and how far it unrolls the loop over a row. */
struct row_form {
  int numbers;      /* for each row: 0, 1 (its length), or 2 (Duff's trips and entry point) */
  int bytes;        /* the size of each number */
  int unroll;       /* 1 for a plain loop */
  bool coordinates; /* The row of each entry is kept instead. */
};

#define PLAIN_ROWS ((struct row_form){0, 1, 1})

/* The fewest bytes that hold 0..most. */
static inline int bytes_to_hold(int64_t most) {
  return most <= UINT8_MAX ? 1 : most <= UINT16_MAX ? 2 : most <= UINT32_MAX ? 4 : 8;
}

/* Counts what one product would do. This needs no profile, so that the built-in kernel can be
 * priced before anything is measured. */
struct tally tally_in_place(const struct problem *problem, struct row_form form);

/* The same for csr-simd, and whether that would be quicker than the plain loop. */
extern const struct strategy csr_strategy, csr_simd_strategy;
struct tally tally_csr_simd(const struct problem *problem);
bool csr_simd_beats_plain(const spmv_matrix *A);

/* The instruction set for code that fills 32 bytes of a register at most. That gains nothing from
 * AVX-512, and on some CPUs loses clock speed by it. */
enum simd narrow_simd(const struct problem *problem);

/* These are a strategy's `propose`, `pack` and `describe`, for a given form of row. */
void add_in_place(struct candidates *candidates, const struct problem *problem,
                  struct candidate candidate, struct row_form form);
spmv_status pack_in_place(const struct problem *problem, struct row_form form,
                          struct host_layout *layout);
void describe_in_place(struct kernel_description *kernel, const struct problem *problem,
                       struct row_form form);

/* This is pack_in_place with a cut other than the default. */
spmv_status pack_in_place_cut(const struct problem *problem, struct row_form form, struct cut cut,
                              struct host_layout *layout);

#endif
