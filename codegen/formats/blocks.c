#include "codegen/formats/blocks.h"

#include "base/error.h"
#include "codegen/encodings/encoding.h"

struct parameter block_parameter = {
    {"block", OPTION_SIDES, "auto", 2, 6, "rows x columns of a block"}, .order = 30};

/* A part's entries are counted in 32 bits, and here a row is never split. */
enum { LONGEST_ROW = 1 << 28 };

/* Opens an empty block. The last on the right is moved left, so that it lies inside x. */
static bool add_block(struct packing *packing, int32_t column) {
  int rows = block_rows(packing->recipe), cols = block_cols(packing->recipe);
  buffer_append(&packing->steps, &column, sizeof column);
  uint8_t *masks = buffer_extend(&packing->masks, (size_t)cols);
  uint32_t *slots = add_slots(packing, (int64_t)rows * cols);
  if (masks)
    memset(masks, 0, (size_t)cols);
  if (slots)
    memset(slots, 0xff, (size_t)(rows * cols) * sizeof *slots);
  return !(packing->steps.failed || packing->masks.failed || packing->slots.failed);
}

/* A very wide matrix has fewer of these than columns of blocks, so that memory follows the entries.
 * Two columns that share one, in the same row of blocks, only open more blocks than they need. */
static uint32_t workspace_mask(const spmv_matrix *A, const struct recipe *recipe) {
  const int64_t wanted = smaller(A->cols / block_cols(recipe), larger(A->entries, 1 << 16));
  return (uint32_t)((1ULL << bit_length((uint64_t)wanted)) - 1);
}

/* The workspace holds, for each column of blocks, its latest block in the row being packed. A stale
 * number is told by the column that it leads to. A repeated entry opens another block. */
static bool pack_block_row(struct packing *packing, const struct part *part, int64_t first_row) {
  const spmv_matrix *A = packing->problem->matrix;
  uint32_t rows = (uint32_t)block_rows(packing->recipe),
           cols = (uint32_t)block_cols(packing->recipe);
  uint32_t *latest = packing->workspace, count = 0, mask = workspace_mask(A, packing->recipe);
  size_t header = packing->steps.size, first_mask = packing->masks.size,
         first_slot = packing->slots.size;
  if (!buffer_extend(&packing->steps, sizeof count))
    return false;
  for (uint32_t lane = 0; lane < rows && first_row + lane < part->end_row; lane++)
    for (int64_t k = row_begin(A, first_row + lane), end = row_begin(A, first_row + lane + 1);
         k < end; k++) {
      uint32_t column = (uint32_t)column_of(A, k), *block = &latest[column / cols & mask];
      int32_t left = (int32_t)smaller(column - column % cols, A->cols - cols);
      size_t place = (size_t)*block * cols + (column - (uint32_t)left);
      bool open = *block < count &&
                  ((const int32_t *)(packing->steps.data + header))[1 + *block] == left &&
                  !((uint8_t)packing->masks.data[first_mask + place] >> lane & 1);
      if (!open) {
        if (!add_block(packing, left))
          return false;
        *block = count++;
        place = (size_t)*block * cols + (column - (uint32_t)left);
      }
      ((uint8_t *)packing->masks.data)[first_mask + place] |= (uint8_t)(1 << lane);
      if (packing->keeps_slots)
        ((uint32_t *)(packing->slots.data + first_slot))[place * rows + lane] =
            (uint32_t)(k - part->first_entry);
    }
  memcpy(packing->steps.data + header, &count, sizeof count);
  /* A column of up to four rows is half a slice's vector. */
  double steps = (double)count * cols * (rows <= 4 ? 0.5 : 1);
  packing->tally.count[FIXED_STEPS] += steps;
  packing->tally.count[BLOCKS] += count;
  packing->tally.count[DECODES] += steps;
  packing->tally.count[ROWS] += rows;
  packing->tally.count[MISPREDICTIONS] += 0.5;
  return true;
}

void pack_block_rows(struct packing *packing, struct part *part) {
  for (int64_t row = part->first_row; row < part->end_row && pack_block_row(packing, part, row);)
    row += block_rows(packing->recipe);
}

static struct packer packer_of(const struct problem *problem, const struct candidate *candidate) {
  const struct blocking *blocking = candidate->strategy->variant;
  const struct recipe *recipe = &candidate->recipe;
  struct packer packer = {.cut = default_cut(problem),
                          .pack_part = blocking->pack_part,
                          .workspace_bytes = ((size_t)workspace_mask(problem->matrix, recipe) + 1) *
                                             sizeof(uint32_t),
                          .slot_unit = block_rows(recipe) * block_cols(recipe),
                          .slots_per_entry = 1.25};
  if (blocking->band)
    packer.cut.most_rows = (int64_t)blocking->band * block_rows(recipe);
  packer.cut.multiple = block_rows(recipe);
  packer.cut.strictly = true;
  packer.cut.splits_rows = false;
  return packer;
}

spmv_status propose_blocks(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  struct recipe *recipe = &candidate.recipe;
  const int side =
      problem->profile->block || !*problem->wanted.strategy ? problem->profile->block : 2;
  recipe_choose(recipe, &problem->wanted, &block_parameter, 11 * side);
  if (!block_rows(recipe))
    return decline(candidates, "the entries do not form dense blocks");
  if (problem->matrix->cols < block_cols(recipe))
    return decline(candidates, "the matrix is narrower than a block");
  if (problem->matrix->longest > LONGEST_ROW)
    return decline(candidates, "a row has more than 2^28 entries");
  const struct packer packer = packer_of(problem, &candidate);
  TRY(sample_parts(&candidate.tally, problem, recipe, &packer));
  if (refuses_padding(candidates, problem, candidate.tally.count[SLOTS]))
    return SPMV_OK;
  /* The gaps in a block must hold zero, so every value needs a slot. */
  while (next_variant(problem, recipe))
    if (encoding_of(recipe)->fill_slots)
      add_packed(candidates, problem, candidate, true);
  return SPMV_OK;
}

spmv_status pack_blocks(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  const struct packer packer = packer_of(problem, choice);
  TRY(partition(layout, problem->matrix, packer.cut));
  return pack_parts(layout, problem, &choice->recipe, &packer);
}

void describe_blocks(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  const struct blocking *blocking = choice->strategy->variant;
  const int rows = block_rows(&choice->recipe);
  describe_constant(kernel, "BLOCK_ROWS", rows, "rows of a block");
  describe_constant(kernel, "BLOCK_COLS", block_cols(&choice->recipe), "columns of a block");
  /* A block is read so seldom, beside its arithmetic, that one kernel can serve any streams. */
  describe_constant(kernel, "ANY_STREAMS", kernel->purpose == FOR_PREBUILDING,
                    "the layout says how many streams there are");
  describe_constant(kernel, "BAND", blocking->band, "the most rows of blocks in a part");
  describe_cpu_arithmetic(kernel, problem->matrix, 1 << bit_length((uint64_t)rows - 1));
  describe_template(kernel, "cpu/values.h");
  describe_template(kernel, blocking->traversal);
}
