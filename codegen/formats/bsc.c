/* bsc: the blocks of bsr, column by column. A part is a stripe of rows with columns of its own, so
 * no two threads add to the same row.
 *
 *     a b . .     column 0, 2 blocks: rows 0 1    values a c b d  e 0 0 0
 *     c d . .     column 2, 1 block:  row  1      values f 0 g h
 *     e . f g
 *     . . . h                                                          with block=2x2 */
#include "base/memory.h"
#include "codegen/formats/blocks.h"

/* The sums of a stripe stay in the L1 cache. */
enum { STRIPE = 256 };

struct block {
  int32_t column, row;
  uint32_t index; /* in the order of bsr */
};

static int by_column(const void *left, const void *right) {
  const struct block *a = left, *b = right;
  if (a->column != b->column)
    return a->column < b->column ? -1 : 1;
  return a->index < b->index ? -1 : 1;
}

static void list_blocks(struct block *blocks, int64_t count, const int32_t *step) {
  for (int64_t row = 0, i = 0; i < count; row++)
    for (int32_t left = *step++; left > 0; left--, i++)
      blocks[i] = (struct block){*step++, (int32_t)row, (uint32_t)i};
}

/* Puts the last `count` records of a buffer in the order of the blocks. */
static void reorder(struct buffer *buffer, size_t size, const struct block *blocks, int64_t count) {
  char *records = buffer->data + buffer->size - (size_t)count * size;
  char *before = allocate_copy(records, count, size);
  for (int64_t i = 0; before && i < count; i++)
    memcpy(records + (size_t)i * size, before + blocks[i].index * size, size);
  buffer->failed |= !before;
  free(before);
}

static void write_columns(struct packing *packing, const struct block *blocks, int64_t count) {
  for (int64_t first = 0, end = 0; first < count; first = end) {
    while (end < count && blocks[end].column == blocks[first].column)
      end++;
    buffer_append(&packing->steps, (int32_t[]){(int32_t)(end - first), blocks[first].column},
                  2 * sizeof(int32_t));
    for (int64_t i = first; i < end; i++)
      buffer_append(&packing->steps, &blocks[i].row, sizeof(int32_t));
    packing->tally.count[MISPREDICTIONS] += 0.5;
  }
  buffer_append(&packing->steps, &(int32_t){0}, sizeof(int32_t));
  packing->tally.count[BLOCKS] += (double)count; /* each loads and stores its sum */
}

static void pack_part(struct packing *packing, struct part *part) {
  const size_t cols = (size_t)block_cols(packing->recipe),
               slots = cols * (size_t)block_rows(packing->recipe);
  pack_block_rows(packing, part);
  if (packing->steps.failed || packing->masks.failed || packing->slots.failed)
    return;
  const int64_t count = packing->slot_count / (int64_t)slots;
  struct block *blocks = allocate(count, sizeof *blocks);
  packing->steps.failed = !blocks;
  if (!blocks)
    return;
  list_blocks(blocks, count, (const int32_t *)packing->steps.data);
  qsort(blocks, (size_t)count, sizeof *blocks, by_column);
  if (count)
    reorder(&packing->masks, cols, blocks, count);
  if (count && packing->keeps_slots)
    reorder(&packing->slots, slots * sizeof(uint32_t), blocks, count);
  packing->steps.size = 0;
  write_columns(packing, blocks, count);
  free(blocks);
}

static const struct blocking by_columns = {pack_part, STRIPE, "cpu/block_columns.h"};

const struct strategy bsc_strategy = {
    "bsc",
    "dense blocks by columns, in stripes of rows",
    {[OPERATION_SPMV] = {propose_blocks, pack_blocks, describe_blocks}},
    {&block_parameter},
    &by_columns,
    .by_name = true};
