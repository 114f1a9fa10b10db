/* ---- What a pass's kernel is given beside its operands. This needs geometry.h and sums.h ---- */
#pragma once

/* Where the blocks leave their sums. `arrived` counts them, and is zero between kernels. */
struct block_sums {
  struct sums of_block[MOST_VECTOR_BLOCKS];
  unsigned arrived;
};

struct pass_frame {
  int64_t length;
  struct block_sums *blocks; /* NULL if no sums are wanted */
  void *mailbox; /* takes their total to the host; or NULL, if it is for the pass's `end` */
};
