#include "codegen/formats/blocks.h"

#include "base/error.h"
#include "base/memory.h"
#include "codegen/encodings/encoding.h"
#include "codegen/prebuilt.h"

struct parameter block_parameter = {
    {"block", OPTION_SIDES, "auto", 2, 6, "rows x columns of a block"}, .position = 30};

struct parameter mirror_parameter = {{"mirror", OPTION_WORD, "auto|off|on",
                                      .help = "store one triangle of a symmetric matrix's blocks"},
                                     .position = 35,
                                     .first_is_off = true,
                                     .compresses = true};

static bool is_mirrored(const struct recipe *recipe) {
  return recipe_get(recipe, &mirror_parameter) == ON;
}

/* Which of a row's entries a list of blocks takes. The last two are for mirror=on, and leave out
 * the entries right of the diagonal block that lie inside the part. */
enum selection { EVERY_ENTRY, UNMIRRORED, MIRRORED };

/* A part's entries are counted in 32 bits, and here a row is never split. */
enum { LONGEST_ROW = 1 << 28 };

/* The PACKING_WORK of finding the block of one entry. */
enum { WORK_TO_PLACE = 3 };

/* The workspace has a bucket for each column of blocks. A very wide matrix gets fewer, so that
 * memory follows the entries. Two columns that share one, in the same row of blocks, only open more
 * blocks than they need. */
static uint32_t workspace_mask(const spmv_matrix *A, const struct recipe *recipe) {
  const int64_t wanted = smaller(A->cols / block_cols(recipe), larger(A->entries, 1 << 16));
  return (uint32_t)((1ULL << bit_length((uint64_t)wanted)) - 1);
}

static size_t workspace_bytes(const spmv_matrix *A, const struct recipe *recipe) {
  return ((size_t)workspace_mask(A, recipe) + 1) * sizeof(uint32_t);
}

/* The blocks of one row of blocks, as they are opened. The arrays have room for `room` of them. */
struct block_row {
  enum selection selection;
  uint32_t rows, cols, count, room;
  int32_t *left; /* the first column of each block */
  uint8_t *masks;
  uint32_t *slots; /* This is NULL unless they are kept. */
};

/* Gives the row room for `room` blocks at the end of each buffer, or takes back what it has over.
 */
static bool resize(struct packing *packing, struct block_row *row, uint32_t room) {
  struct buffer *buffers[] = {&packing->steps, &packing->masks, &packing->slots};
  const size_t sizes[] = {sizeof *row->left, row->cols, sizeof *row->slots * row->rows * row->cols};
  char *start[COUNT_OF(buffers)] = {0};
  for (int i = 0; i < (packing->keeps_slots ? 3 : 2); i++) {
    if (room < row->room)
      buffers[i]->size -= sizes[i] * (row->room - room);
    else if (!buffer_extend(buffers[i], sizes[i] * (room - row->room)))
      return !(packing->steps.failed = true);
    start[i] = buffers[i]->data + buffers[i]->size - sizes[i] * room;
  }
  if (room > row->room) {
    memset(start[1] + sizes[1] * row->room, 0, sizes[1] * (room - row->room));
    if (start[2])
      memset(start[2] + sizes[2] * row->room, 0xff, sizes[2] * (room - row->room));
  }
  *row = (struct block_row){
      row->selection, row->rows,           row->cols,           row->count,
      room,           (int32_t *)start[0], (uint8_t *)start[1], (uint32_t *)start[2]};
  return true;
}

/* Returns the number of the latest block in this row that begins at `left`, or row->count if there
 * is none. The workspace holds it for each column of blocks. A stale number is told by the column
 * that it leads to. */
static inline uint32_t find_block(const struct block_row *row, const uint32_t *latest,
                                  int32_t left) {
  return *latest < row->count && row->left[*latest] == left ? *latest : row->count;
}

static inline bool open_block(struct packing *packing, struct block_row *row, uint32_t *latest,
                              int32_t left, uint32_t more_room) {
  if (row->count == row->room && !resize(packing, row, row->room + row->room / 2 + more_room))
    return false;
  row->left[row->count] = left;
  *latest = row->count++;
  return true;
}

/* Places the entries of one row, and of `lanes` - 1 more that are like it. A repeated entry opens
 * another block. The last block on the right is moved left, to lie inside x. */
INLINE bool place_alike(struct packing *packing, const struct part *part, struct block_row *row,
                        int64_t first_row, uint32_t lane, uint32_t lanes, uint32_t cols) {
  const spmv_matrix *A = packing->problem->matrix, view = arrays_of(A);
  const int64_t begin = row_begin(A, first_row + lane), last_left = A->cols - cols;
  const uint32_t length = (uint32_t)row_length(A, first_row + lane),
                 first = (uint32_t)(begin - part->first_entry), rows = row->rows,
                 bits = ((1U << lanes) - 1) << lane, mask = workspace_mask(A, packing->recipe);
  const uint64_t reciprocal = reciprocal_of_side(cols);
  for (uint32_t i = 0; i < length;) {
    const uint32_t column = (uint32_t)column_of(&view, begin + i),
                   index = divide_by_side(column, reciprocal);
    const int32_t left = (int32_t)smaller((int64_t)index * cols, last_left);
    uint32_t *latest = (uint32_t *)packing->workspace + (index & mask),
             block = find_block(row, latest, left), across = column - (uint32_t)left;
    if (block >= row->count || row->masks[(size_t)block * cols + across] & bits) {
      block = row->count;
      if (!open_block(packing, row, latest, left, length / cols + 2))
        return false;
    }
    uint8_t *masks = row->masks + (size_t)block * cols;
    uint32_t *slots = row->slots ? row->slots + (size_t)block * cols * rows + lane : NULL;
    /* The next entries usually lie in the same block. */
    do {
      masks[across] |= (uint8_t)bits;
      for (uint32_t n = 0; slots && n < lanes; n++)
        slots[across * rows + n] = first + n * length + i;
    } while (++i < length && (across = (uint32_t)(column_of(&view, begin + i) - left)) < cols &&
             !(masks[across] & bits));
  }
  return true;
}

/* The same under mirror=on, where a block's slots and masks go by rows. The blocks tile the matrix
 * exactly. The packer's `shared` is the number of rows in a part. */
INLINE bool place_mirrored(struct packing *packing, const struct part *part, struct block_row *row,
                           int64_t first_row, uint32_t lane, uint32_t lanes, uint32_t side) {
  const spmv_matrix *A = packing->problem->matrix;
  const spmv_matrix view = {.flags = A->flags, .columns = A->columns};
  const int64_t begin = row_begin(A, first_row + lane), span = *(const int64_t *)packing->shared,
                lowest = first_row - first_row % span;
  const uint32_t length = (uint32_t)row_length(A, first_row + lane),
                 first = (uint32_t)(begin - part->first_entry),
                 mask = workspace_mask(A, packing->recipe);
  for (uint32_t i = 0; i < length; i++) {
    const uint32_t column = (uint32_t)column_of(&view, begin + i), across = column % side;
    const int32_t left = (int32_t)(column - across);
    if (row->selection == MIRRORED
            ? (uint64_t)(left - lowest) >= (uint64_t)(first_row - lowest)
            : (uint64_t)(left - lowest) < (uint64_t)span && left != first_row)
      continue;
    uint32_t *latest = (uint32_t *)packing->workspace + (column / side & mask),
             block = find_block(row, latest, left);
    if (block >= row->count || row->masks[(size_t)block * side + lane] >> across & 1) {
      block = row->count;
      if (!open_block(packing, row, latest, left, length / side / 2 + 2))
        return false;
    }
    for (uint32_t n = 0; n < lanes; n++) {
      const size_t place = (size_t)block * side + lane + n;
      row->masks[place] |= (uint8_t)(1 << across);
      if (row->slots)
        row->slots[place * side + across] = first + n * length + i;
    }
  }
  return true;
}

/* The commonest cases get loops of their own. */
static bool place_rows(struct packing *packing, const struct part *part, struct block_row *row,
                       int64_t first_row, uint32_t lane, uint32_t lanes) {
  if (row->selection != EVERY_ENTRY)
    return row->cols == 3 ? place_mirrored(packing, part, row, first_row, lane, lanes, 3)
                          : place_mirrored(packing, part, row, first_row, lane, lanes, row->cols);
  if (lanes == 3 && row->cols == 3)
    return place_alike(packing, part, row, first_row, lane, 3, 3);
  if (lanes == 6 && row->cols == 6)
    return place_alike(packing, part, row, first_row, lane, 6, 6);
  return lanes == 1 ? place_alike(packing, part, row, first_row, lane, 1, row->cols)
                    : place_alike(packing, part, row, first_row, lane, lanes, row->cols);
}

static bool pack_block_row(struct packing *packing, const struct part *part, int64_t first_row,
                           enum selection selection) {
  const spmv_matrix *A = packing->problem->matrix;
  struct block_row row = {selection, (uint32_t)block_rows(packing->recipe),
                          (uint32_t)block_cols(packing->recipe)};
  const uint32_t rows = (uint32_t)smaller(row.rows, part->end_row - first_row);
  const size_t header = packing->steps.size;
  if (!buffer_extend(&packing->steps, sizeof row.count))
    return false;
  for (uint32_t lane = 0, lanes = 0; lane < rows; lane += lanes) {
    lanes = 1;
    while (lane + lanes < rows && rows_are_alike(A, first_row + lane + lanes - 1, 2))
      lanes++;
    if (!place_rows(packing, part, &row, first_row, lane, lanes))
      return false;
    packing->tally.count[PACKING_WORK] += WORK_TO_PLACE * (double)row_length(A, first_row + lane);
  }
  if (!resize(packing, &row, row.count))
    return false;
  count_slots(packing, (int64_t)row.count * row.rows * row.cols);
  memcpy(packing->steps.data + header, &row.count, sizeof row.count);
  /* A column of up to four rows is half a slice's vector. */
  double steps = (double)row.count * row.cols * (row.rows <= 4 ? 0.5 : 1);
  const int uses = selection == MIRRORED ? 2 : 1;
  packing->tally.count[FIXED_STEPS] += uses * steps;
  /* A mirror image also loads and stores its part of y. */
  packing->tally.count[BLOCKS] += (selection == MIRRORED ? 3.0 : 1) * row.count;
  packing->tally.count[DECODES] += steps;
  packing->tally.count[ROWS] += row.rows;
  packing->tally.count[MISPREDICTIONS] += 0.5;
  return true;
}

void pack_block_rows(struct packing *packing, struct part *part) {
  if (packing->parts_packed == 0)
    memset(packing->workspace, 0, workspace_bytes(packing->problem->matrix, packing->recipe));
  const bool mirrored = is_mirrored(packing->recipe);
  for (int64_t row = part->first_row; row < part->end_row; row += block_rows(packing->recipe))
    if (!pack_block_row(packing, part, row, mirrored ? UNMIRRORED : EVERY_ENTRY) ||
        (mirrored && !pack_block_row(packing, part, row, MIRRORED)))
      return;
}

/* More parts balance the threads better, but leave fewer blocks
 * inside one. */
int64_t mirrored_span(const struct problem *problem, int side) {
  const int64_t parts = problem->threads > 1 ? 2 * problem->threads : 1;
  return round_up(larger(divide_up(problem->matrix->rows, parts), 1), side);
}

static struct packer packer_of(const struct problem *problem, const struct candidate *candidate) {
  const struct blocking *blocking = candidate->strategy->variant;
  const struct recipe *recipe = &candidate->recipe;
  struct packer packer = {.cut = default_cut(problem),
                          .pack_part = blocking->pack_part,
                          .workspace_bytes = workspace_bytes(problem->matrix, recipe),
                          .slot_unit = block_rows(recipe) * block_cols(recipe),
                          .slots_in_mask = block_rows(recipe),
                          .step_bytes = candidate->tally.count[STRUCTURE_BYTES],
                          .slots = candidate->tally.count[SLOTS]};
  if (blocking->stripe)
    packer.cut.most_rows = (int64_t)blocking->stripe * block_rows(recipe);
  packer.cut.multiple = block_rows(recipe);
  packer.cut.strictly = true;
  packer.cut.splits_rows = false;
  return packer;
}

static spmv_status add_variants(struct candidates *candidates, const struct problem *problem,
                                struct candidate candidate) {
  struct recipe *recipe = &candidate.recipe;
  struct packer packer = packer_of(problem, &candidate);
  const int64_t span = mirrored_span(problem, block_rows(recipe));
  packer.shared = &span;
  TRY(sample_parts(&candidate.tally, problem, recipe, &packer));
  if (refuses_padding(candidates, problem, candidate.tally.count[SLOTS]))
    return SPMV_OK;
  /* The gaps in a block must hold zero, so every value needs a slot. */
  while (next_variant(problem, recipe))
    if (encoding_of(recipe)->fill_slots)
      add_packed(candidates, problem, candidate, true);
  return SPMV_OK;
}

/* Returns why one triangle cannot stand for both, or NULL if it can. */
static const char *why_not_mirrored(const struct problem *problem,
                                    const struct candidate *candidate) {
  const struct blocking *blocking = candidate->strategy->variant;
  const int side = block_rows(&candidate->recipe);
  if (!blocking->mirrored_traversal || is_complex(problem) ||
      side != block_cols(&candidate->recipe) || problem->matrix->rows % side ||
      problem->matrix->entries > INT32_MAX)
    return "mirror=on needs bsr, real values, square blocks that divide the matrix, and fewer than "
           "2^31 entries";
  return problem->profile->symmetric
             ? NULL
             : "mirror=on needs an exactly symmetric matrix, or symmetry=assume";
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
  if (!is_mirrored(&problem->wanted))
    TRY(add_variants(candidates, problem, candidate));
  const char *refusal = why_not_mirrored(problem, &candidate);
  if (refusal)
    return is_mirrored(&problem->wanted) ? decline(candidates, refusal) : SPMV_OK;
  recipe_set(recipe, &mirror_parameter, ON);
  return add_variants(candidates, problem, candidate);
}

/* Moves `at` past the rows of blocks before `end`. Returns the first row that they add to. */
static int64_t pass_mirrored_rows(struct part *at, const int32_t *steps, int64_t end, int side) {
  int64_t lowest = at->first_row;
  for (; at->first_row < end; at->first_row += side) {
    const int32_t *plain = steps + at->steps_at / 4, *mirrored = plain + 1 + *plain;
    for (int32_t block = 1; block <= *mirrored; block++)
      lowest = smaller(lowest, mirrored[block]);
    at->steps_at += 4 * (2 + (int64_t)*plain + *mirrored);
    at->values_at += ((int64_t)*plain + *mirrored) * side * side;
  }
  return lowest;
}

/* A row is finished once no later lap of its part has a mirror image in it. */
static spmv_status cut_laps(struct host_layout *layout, int side) {
  const int64_t parts = layout->view.parts,
                count = 1 + layout->view.entries / larger(parts * MOST_PART_WORK, 1);
  if (!(layout->laps = allocate(parts * count, sizeof *layout->laps)))
    return SPMV_ERROR_MEMORY;
  layout->laps_per_part = count;
  for (int64_t p = 0; p < parts; p++) {
    struct lap *laps = layout->laps + p * count;
    struct part at = layout_parts(layout)[p];
    const int64_t first = at.first_row, nodes = (at.end_row - first) / side;
    for (int64_t n = 0; n < count; n++) {
      laps[n] = (struct lap){at, at.end_row};
      laps[n].rows.end_row = (int32_t)(first + side * share_begin(nodes, count, n + 1));
      const int64_t lowest =
          pass_mirrored_rows(&at, layout->view.array[STEPS].data, laps[n].rows.end_row, side);
      if (n > 0) /* An epilogue is quickest on whole slices. */
        laps[n - 1].finished = lowest - (lowest - first) % 8;
    }
    for (int64_t n = count - 1; n > 0; n--)
      laps[n - 1].finished = smaller(laps[n - 1].finished, laps[n].finished);
  }
  return SPMV_OK;
}

spmv_status pack_blocks(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  struct packer packer = packer_of(problem, choice);
  const int64_t span = mirrored_span(problem, block_rows(&choice->recipe));
  if (is_mirrored(&choice->recipe)) {
    packer.shared = &span;
    packer.cut.most_rows = span;
    packer.cut.work = problem->matrix->entries + problem->matrix->rows;
  }
  TRY(partition(layout, problem->matrix, packer.cut));
  TRY(pack_parts(layout, problem, &choice->recipe, &packer));
  return is_mirrored(&choice->recipe) ? cut_laps(layout, block_rows(&choice->recipe)) : SPMV_OK;
}

void describe_blocks(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  const struct blocking *blocking = choice->strategy->variant;
  const int rows = block_rows(&choice->recipe);
  describe_constant(kernel, "BLOCK_ROWS", rows, "rows of a block");
  describe_constant(kernel, "BLOCK_COLS", block_cols(&choice->recipe), "columns of a block");
  /* Mirrored and encoded blocks are for large matrices, so their one prebuilt kernel prefetches,
   * and reads any number of streams. */
  const bool rare = is_mirrored(&choice->recipe) || encoding_of(&choice->recipe) != encodings;
  if (kernel->purpose == FOR_PREBUILDING && rare) {
    describe_constant(kernel, "ANY_STREAMS", true, "the layout says how many streams there are");
    describe_constant(kernel, "PREFETCH", true, "data is fetched ahead of its use");
  }
  describe_constant(kernel, "STRIPE", blocking->stripe, "the most rows of blocks in a part");
  describe_cpu_arithmetic(kernel, problem->matrix, 1 << bit_length((uint64_t)rows - 1));
  describe_template(kernel, "cpu/values.h");
  describe_template(kernel, is_mirrored(&choice->recipe) ? blocking->mirrored_traversal
                                                         : blocking->traversal);
}

/* Square blocks are prebuilt wherever multiply-adds are fused. Those with the usual unknowns of a
 * node in mechanics are also mirrored, and hold doubles as floats. */
void prebuild_blocks(struct buffer *list, struct prebuilt kernel) {
  if (prebuilt_simd(&kernel) == SIMD_SSE2)
    return;
  for (int side = (int)block_parameter.row.least; side <= block_parameter.row.most; side++) {
    kernel = prebuilt_with(kernel, &block_parameter, 11 * side);
    add_prebuilt(list, kernel);
    add_prebuilt_streams(list, kernel);
    if (kernel.flags & SPMV_COMPLEX || (side != 2 && side != 3 && side != 6))
      continue;
    add_prebuilt(list, prebuilt_with(kernel, &mirror_parameter, ON));
    if (kernel.flags & SPMV_FLOAT)
      continue;
    const struct prebuilt narrow =
        prebuilt_with(kernel, &encoding_parameter, encoding_named("float"));
    add_prebuilt(list, narrow);
    add_prebuilt(list, prebuilt_with(narrow, &mirror_parameter, ON));
  }
}
