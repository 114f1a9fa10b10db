/* Putting a matrix's values into the slots of a layout, in the recipe's encoding. */
#ifndef SPMV_CODEGEN_ENCODINGS_ENCODER_H
#define SPMV_CODEGEN_ENCODINGS_ENCODER_H

#include "codegen/encodings/encoding.h"

/* Gives the layout its encoding, and any TABLE. Any ORDERING must be there by now. With several
 * streams, slots are dealt out to them `unit` at a time. */
spmv_status encoder_start(struct host_layout *layout, const struct problem *problem,
                          const struct recipe *recipe, int unit);

/* The size of VALUES, if it is to have room for this many slots. */
int64_t encoded_bytes(const struct host_layout *layout, int64_t slots);

/* Zeroes what follows the first layout->slot_count slots. */
void clear_ends_of_streams(struct host_layout *layout);

/* Fills one part's slots, given the entry in each. Plain values need no `classes`. */
void encode_part(struct host_layout *layout, int64_t index, const uint32_t *entries, int64_t count,
                 const spmv_matrix *A, const struct value_classes *classes);

/* Gives a layout the values of A, which has its pattern. Returns false if the layout must be packed
 * anew. One that borrows its arrays points at A's either way. */
bool layout_update(struct host_layout *layout, const spmv_matrix *A, int threads);

/* Takes the values out of a compact layout that was packed under values=changing, for a kernel that
 * is given them at each call. Any slots then hold positions, in the indirect encoding. */
spmv_status layout_leave_values(struct host_layout *layout);

#endif
