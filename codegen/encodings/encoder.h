/* Values, for every strategy. A strategy says which entry goes in which slot; this fills the slots
 * in the recipe's encoding, without losing a bit. */
#ifndef SPMV_CODEGEN_ENCODINGS_ENCODER_H
#define SPMV_CODEGEN_ENCODINGS_ENCODER_H

#include "codegen/layout.h"
#include "codegen/problem.h"

bool encoding_applies(const struct problem *problem, const struct recipe *recipe);

/* 0 if the encoding stores nothing in slots. */
size_t slot_bytes(const spmv_matrix *A, const struct recipe *recipe);

bool table_fits_register(const struct problem *problem, const struct recipe *recipe);

/* Whether a product begins by copying x. */
static inline bool prepares_x(const struct recipe *recipe) {
  return recipe->columns == COLUMNS_HOT_FIRST || recipe->encoding == ENCODING_BY_COLUMN;
}

/* Adds TABLE, and VALUES with room for layout->slot_count slots. ORDER must be there by now. */
spmv_status encoder_start(struct host_layout *layout, const struct problem *problem,
                          const struct recipe *recipe);

/* Fills one part's slots, given the entry in each. `table` is for ENCODING_TABLE alone. */
void encode_part(struct host_layout *layout, int64_t index, const uint32_t *slots,
                 const spmv_matrix *A, const struct recipe *recipe,
                 const struct value_table *table);

/* Gives a layout the values of A, which has its pattern. False if it would have to be packed anew.
 */
bool layout_update(struct host_layout *layout, const spmv_matrix *A, const struct recipe *recipe,
                   int threads);

/* Takes the values out of a layout that was packed under values=changing, for a kernel that is
 * given them at each call. Slots then hold positions, and the recipe is changed to say so. */
spmv_status layout_leave_values(struct host_layout *layout, struct recipe *recipe);

#endif
