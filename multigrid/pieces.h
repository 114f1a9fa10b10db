/* Fills a matrix of blocks whose rows' lengths are not known beforehand.
 *
 * The rows are made in rounds. In each, the threads fill some pieces, which stay in the cache, and
 * then copy them into place. */
#ifndef SPMV_MULTIGRID_PIECES_H
#define SPMV_MULTIGRID_PIECES_H

#include "base/buffer.h"
#include "multigrid/blocks.h"

struct piece {
  _Alignas(64) struct buffer columns, values;
  int64_t first, end; /* of its rows */
  int64_t place;      /* of its first block */
};

/* Appends the blocks of the piece's rows to its buffers. For each row, it sets the matrix's next
 * offset to the number that they then hold. */
typedef void piece_maker(void *context, struct piece *piece, int thread);

/* M has room for `most` blocks, and this returns SPMV_ERROR_UNSUPPORTED if they do not fit. `work`
 * is about the number of entries that making it reads. */
spmv_status fill_by_pieces(const struct blocks *M, int64_t most, int64_t work, int threads,
                           piece_maker *make, void *context);

#endif
