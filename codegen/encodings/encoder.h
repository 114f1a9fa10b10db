/* Putting a matrix's values into the slots of a layout, in the recipe's encoding. */
#ifndef SPMV_CODEGEN_ENCODINGS_ENCODER_H
#define SPMV_CODEGEN_ENCODINGS_ENCODER_H

#include "codegen/encodings/encoding.h"

/* Adds TABLE, and VALUES with room for layout->slot_count slots. Any ORDERING must be there by now.
 * With several streams, slots are dealt out to them `unit` at a time. */
spmv_status encoder_start(struct host_layout *layout, const struct problem *problem,
                          const struct recipe *recipe, int unit);

/* Fills one part's slots, given the entry in each. Plain values need no `classes`. */
void encode_part(struct host_layout *layout, int64_t index, const uint32_t *entries,
                 const spmv_matrix *A, const struct value_classes *classes);

/* Gives a layout the values of A, which has its pattern. Returns false if the layout must be packed
 * anew. One that borrows its arrays points at A's either way. */
bool layout_update(struct host_layout *layout, const spmv_matrix *A, int threads);

/* Takes the values out of a layout that was packed under values=changing, for a kernel that is
 * given them at each call. Any slots then hold positions, in the indirect encoding. */
spmv_status layout_leave_values(struct host_layout *layout);

#endif
