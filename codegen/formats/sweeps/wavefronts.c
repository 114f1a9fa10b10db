/* sliced, for a sweep. Rows of one wavefront do not need each other, so four of like length are
 * solved together, one in each lane. Consecutive rows with nearly the same columns, such as the
 * unknowns of a mesh's supernode, are a dense block instead: each column is one load of y for all
 * of them. A row that finds no company is summed along its length. With two lanes:
 *
 *     p . . . . .     slice  rows 0 1
 *     . p . . . .     slice  rows 2 3    columns 0 1              values a b
 *     a . p . . .     block  rows 4 5    columns 1 | 2 | 3        values c f | d g | e 0 | h
 *     . b . p . .
 *     . c d e p .
 *     . f g . h p
 *
 * templates/cpu/sweep_groups.h describes the stream. */
#include "base/error.h"
#include "codegen/formats/sweeps/schedule.h"
#include "codegen/formats/sweeps/sweeps.h"
#include "templates/cpu/sweep_groups.h"

enum {
  /* Shorter rows gain nothing from a block, whose columns are taken four at a time. */
  SHORTEST_BLOCK_ROW = 4,
  /* A row that is alone is summed in scalars up to this length, since adding up lanes is slow. */
  LONGEST_SHORT_ROW = 7,
  /* Rows are sorted by length up to this. Longer ones are as quick alone as in a slice. */
  SORTED_LENGTHS = 62,
  /* A segment's rows of x and y are visited in no order, so they should fit in a core's cache. */
  MOST_SEGMENT_ROWS = 16384
};

/* A row joins a block if that adds at most this many slots for each of its entries. */
static const double most_slots_per_entry = 1.7;

/* Few triangles need more than this, with the padding of their blocks and slices. */
static const double usual_slots_per_entry = 1.25;

spmv_status propose_wavefronts(const struct problem *problem, struct candidate candidate,
                               struct candidates *candidates) {
  const double rows = (double)problem->matrix->rows, slots = 1.1 * (double)problem->matrix->entries;
  double *count = candidate.tally.count;
  count[SLOTS] = slots;
  count[STRUCTURE_BYTES] = 2 * slots + 4 * rows;
  count[GATHER_STEPS] = count[DECODES] = slots / 8;
  count[SLICES] = count[SCATTERS] = rows / 8;
  add_sweeps(candidates, problem, candidate);
  return SPMV_OK;
}

/* ---- Blocks ---- */

/* Only a row that needs the one before, or begins as it does, is worth comparing with it. */
static bool may_join(const struct triangle *T, int64_t row) {
  return row_length(T->strict, row - 1) >= SHORTEST_BLOCK_ROW &&
         row_length(T->strict, row) >= SHORTEST_BLOCK_ROW &&
         (columns_of_row(T, row + 1)[-1] == row - 1 ||
          *columns_of_row(T, row) == *columns_of_row(T, row - 1));
}

/* Marks the row's columns that lie before the block as the block's. Returns how many were not yet,
 * and sets `outside` to how many there are. */
static int64_t mark_columns(const struct triangle *T, int64_t row, int32_t first, int32_t *owner,
                            int64_t *outside) {
  const int32_t *columns = columns_of_row(T, row);
  int64_t fresh = 0, length = row_length(T->strict, row);
  while (length && columns[length - 1] >= first)
    length--;
  for (int64_t k = 0; k < length; k++) {
    fresh += owner[columns[k]] != first;
    owner[columns[k]] = first;
  }
  *outside = length;
  return fresh;
}

/* `owner` is zero at first, which does no harm since row 0 has no columns. */
static void find_blocks(struct schedule *schedule, const struct triangle *T, int32_t *owner) {
  for (int32_t first = 0, end = 0; first < T->strict->rows; first = end) {
    int64_t width = 0, outside = 0;
    for (end = first + 1;
         end < smaller(T->strict->rows, (int64_t)first + SWEEP_LANES) && may_join(T, end); end++) {
      if (end == first + 1)
        width = mark_columns(T, first, first, owner, &outside);
      const int64_t fresh = mark_columns(T, end, first, owner, &outside);
      if ((double)(width + (end + 1 - first) * fresh) > most_slots_per_entry * (double)outside)
        break;
      width += fresh;
    }
    schedule->first_row[schedule->supernodes++] = first;
  }
}

/* ---- Writing a part ---- */

/* How a column in sweep numbering is written: as origin + step * column, in 16 or 32 bits. It is
 * passed by value, so that the stores of a loop cannot seem to alter it. */
struct column_coding {
  int32_t origin, step;
  bool wide;
};

struct writer {
  struct packing *packing;
  const struct triangle *triangle;
  const int32_t *columns;
  int64_t first_entry;
  struct column_coding coding;
  int32_t *ordering; /* the place of the next row */
  struct sweep_group group;
  size_t group_at;
};

static void join_group(struct writer *writer, int kind, int64_t steps) {
  struct buffer *stream = &writer->packing->steps;
  struct sweep_group *group = &writer->group;
  if (group->kind != kind || group->steps != steps || group->count == UINT16_MAX) {
    *group = (struct sweep_group){(uint16_t)kind, 0, (int32_t)steps};
    writer->group_at = stream->size;
    buffer_extend(stream, sizeof *group);
  }
  group->count++;
  if (!stream->failed)
    memcpy(stream->data + writer->group_at, group, sizeof *group);
}

static void *add_columns(struct writer *writer, int64_t count) {
  return buffer_extend(&writer->packing->steps, (size_t)count * (writer->coding.wide ? 4 : 2));
}

static inline void set_column(struct column_coding coding, void *columns, int64_t at,
                              int32_t column) {
  const int32_t index = coding.origin + coding.step * column;
  if (coding.wide)
    memcpy((char *)columns + 4 * at, &index, 4);
  else
    memcpy((char *)columns + 2 * at, &(uint16_t){(uint16_t)index}, 2);
}

/* Writes a row to every `stride`th of some places. The padding comes first, so that the row's
 * latest column is the last thing to wait for. It repeats a column of the row, so it adds no
 * dependency. */
INLINE void write_row(struct writer *writer, int32_t row, void *columns, uint32_t *slots,
                      int64_t at, int64_t stride, int64_t places) {
  const int64_t begin = row_begin(writer->triangle->strict, row),
                end = row_begin(writer->triangle->strict, row + 1), first = writer->first_entry;
  const struct column_coding coding = writer->coding;
  const int32_t *given = writer->columns;
  *writer->ordering++ = (int32_t)flip_row(writer->triangle, row);
  if (!columns || !slots)
    return;
  for (int64_t k = end - places; k < end; k++, at += stride) {
    set_column(coding, columns, at, given[larger(k, begin)]);
    slots[at] = (uint32_t)(k - first) | -(uint32_t)(k < begin);
  }
}

static void write_slice(struct writer *writer, const int32_t rows[SWEEP_LANES], int64_t steps) {
  join_group(writer, SWEEP_SLICES, steps);
  void *columns = add_columns(writer, SWEEP_LANES * steps);
  uint32_t *slots = add_slots(writer->packing, SWEEP_LANES * steps);
  for (int lane = 0; lane < SWEEP_LANES; lane++)
    write_row(writer, rows[lane], columns, slots, lane, SWEEP_LANES, steps);
}

static void write_lone_row(struct writer *writer, int32_t row) {
  const int64_t length = row_length(writer->triangle->strict, row),
                steps = length <= LONGEST_SHORT_ROW ? length : divide_up(length - 1, SWEEP_LANES),
                places = length <= LONGEST_SHORT_ROW ? length : SWEEP_LANES * steps + 1;
  join_group(writer, length <= LONGEST_SHORT_ROW ? SWEEP_SHORT_ROWS : SWEEP_LONE_ROWS, steps);
  void *columns = add_columns(writer, places);
  write_row(writer, row, columns, add_slots(writer->packing, places), 0, 1, places);
}

/* Merges the columns of a block's rows, up to the block's own, and returns how many there are. If
 * `slots` is set, they are written. next[i] is moved on through row i. */
static inline int64_t merge_rows(struct writer *writer, int32_t first, int height, int64_t *next,
                                 const int64_t *end, void *columns, uint32_t *slots) {
  for (int64_t width = 0;; width++) {
    int32_t head[SWEEP_LANES], least = first;
    for (int i = 0; i < height; i++) {
      head[i] = next[i] < end[i] ? writer->columns[next[i]] : first;
      least = head[i] < least ? head[i] : least;
    }
    if (least == first)
      return width;
    if (slots)
      set_column(writer->coding, columns, width, least);
    for (int i = 0; i < height; i++) {
      if (slots)
        *slots++ = head[i] == least ? (uint32_t)(next[i] - writer->first_entry) : NO_ENTRY;
      next[i] += head[i] == least;
    }
  }
}

INLINE void write_block(struct writer *writer, int32_t first, int height) {
  int64_t next[SWEEP_LANES], begin[SWEEP_LANES], end[SWEEP_LANES];
  for (int i = 0; i < height; i++) {
    next[i] = begin[i] = row_begin(writer->triangle->strict, first + i);
    end[i] = row_begin(writer->triangle->strict, first + i + 1);
    *writer->ordering++ = (int32_t)flip_row(writer->triangle, first + i);
  }
  const int64_t width = merge_rows(writer, first, height, next, end, NULL, NULL),
                places = round_up(width, SWEEP_LANES), padding = places - width,
                inside = height * (height - 1) / 2;
  join_group(writer, SWEEP_BLOCKS + height - 2, places / SWEEP_LANES);
  char *columns = add_columns(writer, places);
  uint32_t *slots = add_slots(writer->packing, places * height + inside);
  if (!columns || !slots)
    return;
  for (int64_t j = 0; j < padding; j++)
    set_column(writer->coding, columns, j, writer->columns[begin[0]]);
  memset(slots, 0xff, (size_t)(padding * height) * sizeof *slots);
  merge_rows(writer, first, height, begin, end, columns + padding * (writer->coding.wide ? 4 : 2),
             slots + padding * height);
  slots += places * height;
  for (int i = 1; i < height; i++)
    for (int j = 0; j < i; j++)
      *slots++ = next[i] < end[i] && writer->columns[next[i]] == first + j
                     ? (uint32_t)(next[i]++ - writer->first_entry)
                     : NO_ENTRY;
}

/* A supernode, as a part sorts it. Blocks have rank 0, and rows follow from the longest down. */
struct ranked_supernode {
  int32_t row, wavefront;
  uint8_t height, rank;
};

/* Returns the steps of a slice of the next four supernodes, or -1 if they should not be one. */
static int64_t slice_steps(const struct ranked_supernode *supernode) {
  const struct ranked_supernode *last = supernode + SWEEP_LANES - 1;
  const int longest = SORTED_LENGTHS + 1 - supernode->rank,
            shortest = SORTED_LENGTHS + 1 - last->rank;
  return supernode->rank > 1 && last->wavefront == supernode->wavefront &&
                 (shortest > 0 || longest == 0) && longest - shortest <= 3 + longest / 2
             ? longest
             : -1;
}

static void write_supernodes(struct writer *writer, const struct ranked_supernode *supernode,
                             const struct ranked_supernode *end) {
  while (supernode < end) {
    const int64_t steps = end - supernode >= SWEEP_LANES ? slice_steps(supernode) : -1;
    if (steps >= 0)
      write_slice(
          writer,
          (int32_t[]){supernode[0].row, supernode[1].row, supernode[2].row, supernode[3].row},
          steps);
    else if (supernode->height == 1)
      write_lone_row(writer, supernode->row);
    else if (supernode->height == 2)
      write_block(writer, supernode->row, 2);
    else if (supernode->height == 3)
      write_block(writer, supernode->row, 3);
    else
      write_block(writer, supernode->row, 4);
    supernode += steps >= 0 ? SWEEP_LANES : 1;
  }
  join_group(writer, SWEEP_END, -1);
}

/* A stable counting sort. `next` has room for one more than the number of keys. */
static inline void sort_supernodes(struct ranked_supernode *to, const struct ranked_supernode *from,
                                   int64_t count, bool by_wavefront, int32_t *next, int64_t keys) {
  memset(next, 0, (size_t)(keys + 1) * sizeof *next);
  for (int64_t i = 0; i < count; i++)
    next[(by_wavefront ? from[i].wavefront : from[i].rank) + 1]++;
  for (int64_t key = 0; key < keys; key++)
    next[key + 1] += next[key];
  for (int64_t i = 0; i < count; i++)
    to[next[by_wavefront ? from[i].wavefront : from[i].rank]++] = from[i];
}

struct scheduled {
  struct schedule schedule;
  int32_t *ordering;
};

static void pack_part(struct packing *packing, struct part *part) {
  const struct scheduled *shared = packing->shared;
  const struct schedule *schedule = &shared->schedule;
  const struct triangle *T = packing->problem->triangle;
  const int32_t *bounds = schedule->first_supernode + (part - schedule->parts),
                *sequence = schedule->sequence + bounds[0],
                base = schedule->wavefront[schedule->first_row[*sequence]];
  const int64_t count = bounds[1] - bounds[0];
  struct ranked_supernode *supernodes = packing->workspace, *spare = supernodes + count;
  int64_t lowest = schedule->first_row[*sequence], wavefronts = 0;
  for (int64_t i = 0; i < count; i++) {
    const int32_t row = schedule->first_row[sequence[i]],
                  end = schedule->first_row[sequence[i] + 1];
    const int64_t length = smaller(row_length(T->strict, row), SORTED_LENGTHS);
    supernodes[i] =
        (struct ranked_supernode){row, schedule->wavefront[row] - base, (uint8_t)(end - row),
                                  (uint8_t)(end - row > 1 ? 0 : SORTED_LENGTHS + 1 - length)};
    wavefronts = larger(wavefronts, supernodes[i].wavefront + 1);
    for (int32_t r = row; length && r < end; r++)
      lowest = smaller(lowest, *columns_of_row(T, r));
  }
  const int64_t highest = supernodes[count - 1].row;
  sort_supernodes(spare, supernodes, count, false, (int32_t *)(spare + count), SORTED_LENGTHS + 2);
  sort_supernodes(supernodes, spare, count, true, (int32_t *)(spare + count), wavefronts);
  const struct sweep_frame frame = {(int32_t)flip_row(T, T->upper ? highest : lowest),
                                    highest - lowest > UINT16_MAX};
  struct writer writer = {packing,
                          T,
                          T->strict->columns,
                          part->first_entry,
                          {(int32_t)flip_row(T, 0) - frame.base, T->upper ? -1 : 1, frame.wide},
                          shared->ordering + part->first_row};
  buffer_append(&packing->steps, &frame, sizeof frame);
  write_supernodes(&writer, supernodes, supernodes + count);
}

static spmv_status pack_in_order(struct scheduled *shared, const struct problem *problem,
                                 const struct recipe *recipe, struct host_layout *layout) {
  const struct triangle *T = problem->triangle;
  struct schedule *schedule = &shared->schedule;
  TRY(schedule_open(schedule, T->strict->rows));
  const int64_t listed = T->strict->rows + SWEEP_LOOK_AHEAD;
  if (!(shared->ordering = layout_allocate(layout, ORDERING, listed, sizeof *shared->ordering)))
    return SPMV_ERROR_MEMORY;
  find_blocks(schedule, T, memset(shared->ordering, 0, (size_t)listed * sizeof(int32_t)));
  TRY(schedule_supernodes(schedule, layout, T->strict,
                          (struct segment_rows){0, MOST_SEGMENT_ROWS}));
  int64_t most = SORTED_LENGTHS + 2;
  for (int64_t i = 0; i < layout->view.parts; i++)
    most = larger(most, schedule->first_supernode[i + 1] - schedule->first_supernode[i]);
  const double slots = usual_slots_per_entry * (double)T->strict->entries;
  return pack_scheduled(
      layout, problem, recipe,
      &(struct packer){.pack_part = pack_part,
                       .shared = shared,
                       .workspace_bytes = (size_t)(most + 1) *
                                          (2 * sizeof(struct ranked_supernode) + sizeof(int32_t)),
                       .step_bytes = (T->strict->rows > UINT16_MAX ? 4 : 2) * slots +
                                     4 * (double)T->strict->rows,
                       .slots = slots});
}

spmv_status pack_wavefronts(const struct problem *problem, const struct candidate *choice,
                            struct host_layout *layout) {
  struct scheduled shared = {0};
  TRY(start_sweep(layout, problem->triangle));
  const spmv_status status = pack_in_order(&shared, problem, &choice->recipe, layout);
  schedule_free(&shared.schedule);
  return status;
}

void describe_wavefronts(const struct problem *problem, const struct candidate *choice,
                         struct kernel_description *kernel) {
  (void)choice;
  describe_sweep(kernel, problem);
  describe_template(kernel, "cpu/gather.h");
  describe_template(kernel, "cpu/sweep_groups.h");
  describe_template(kernel, "cpu/sweep_wavefronts.h");
}
