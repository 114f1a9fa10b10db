#include "codegen/formats/sweeps/schedule.h"

#include "base/error.h"
#include "base/memory.h"
#include "codegen/formats/sweeps/sweeps.h"

/* Work is counted in entries, of which each takes about a nanosecond. */
enum {
  ROW_WORK = 2,
  /* The wavefronts of a larger segment are wider, but its rows of x and y must stay in the cache.
   */
  SEGMENT_WORK = 1 << 17,
  /* A thread follows the one before it at a distance of a wave or two. */
  WAVES = 16,
  /* Smaller parts would not repay the handover between threads. */
  LEAST_WAVE_WORK = 4096,
  /* A segment's wavefronts are counted in this many bins. */
  BINS = 4096
};

spmv_status schedule_open(struct schedule *schedule, int64_t rows) {
  *schedule = (struct schedule){.first_row = allocate(rows + 1, sizeof(int32_t)),
                                .sequence = allocate(rows, sizeof(int32_t)),
                                .wavefront = allocate(rows, sizeof(int32_t))};
  return schedule->first_row && schedule->sequence && schedule->wavefront ? SPMV_OK
                                                                          : SPMV_ERROR_MEMORY;
}

void schedule_free(struct schedule *schedule) {
  free(schedule->first_row);
  free(schedule->sequence);
  free(schedule->first_supernode);
  free(schedule->wavefront);
}

bool is_worth_pipelining(const spmv_matrix *strict) {
  return strict->entries + ROW_WORK * strict->rows >= 4 * SEGMENT_WORK;
}

struct scheduler {
  struct schedule *schedule;
  const spmv_matrix *matrix;
  struct pipeline *pipeline;
  struct buffer parts, first_supernodes;
  int32_t part_count, top_wavefront;

  /* These are only for a triangle that is pipelined. */
  int32_t *depth;                          /* each row's wavefront in the whole triangle */
  int32_t *part_of;                        /* each row's part */
  int32_t *needed_by;                      /* for each part, the last one that has needed it */
  int32_t segment_begin[CHAINS_IN_FLIGHT]; /* the first parts of the latest segments, in a ring */
};

static int64_t work_before(const struct scheduler *on, int64_t supernode) {
  const int64_t row = on->schedule->first_row[supernode];
  return row_begin(on->matrix, row) + ROW_WORK * row;
}

/* Gives a supernode's rows one more than the highest wavefront that they need, and at least
 * `least`. */
static inline int32_t raise_supernode(const struct scheduler *on, int32_t *wavefront,
                                      int64_t supernode, int32_t least) {
  const int32_t *columns = on->matrix->columns, first = on->schedule->first_row[supernode],
                end = on->schedule->first_row[supernode + 1];
  int32_t highest = least - 1;
  for (int32_t row = first; row < end; row++)
    wavefront[row] = highest;
  for (int64_t k = row_begin(on->matrix, first), stop = row_begin(on->matrix, end); k < stop; k++)
    highest = wavefront[columns[k]] > highest ? wavefront[columns[k]] : highest;
  for (int32_t row = first; row < end; row++)
    wavefront[row] = highest + 1;
  return highest + 1;
}

static void mark_needs(struct scheduler *on, int64_t supernode) {
  const int32_t *columns = on->matrix->columns, first = on->schedule->first_row[supernode],
                end = on->schedule->first_row[supernode + 1], part = on->part_count;
  int32_t *part_of = on->part_of, *needed_by = on->needed_by;
  for (int32_t row = first; row < end; row++)
    part_of[row] = part;
  for (int64_t k = row_begin(on->matrix, first), stop = row_begin(on->matrix, end); k < stop; k++)
    needed_by[part_of[columns[k]]] = part;
}

/* The newest part waits for the latest one that it needs in each segment that may be under way. */
static void add_waits(struct scheduler *on) {
  const int64_t segment = on->schedule->segments - 1;
  for (int64_t w = larger(segment + 1 - CHAINS_IN_FLIGHT, 0); w < segment; w++) {
    int32_t part = on->segment_begin[(w + 1) % CHAINS_IN_FLIGHT] - 1;
    while (part >= on->segment_begin[w % CHAINS_IN_FLIGHT] && on->needed_by[part] != on->part_count)
      part--;
    if (part >= on->segment_begin[w % CHAINS_IN_FLIGHT])
      pipeline_add_wait(on->pipeline, part);
  }
}

/* Adds the part that holds the sequence from `first` to before `end`, and moves `part` on past it.
 */
static void add_part(struct scheduler *on, struct part *part, int32_t first, int32_t end) {
  struct schedule *schedule = on->schedule;
  const int32_t least = on->top_wavefront + 1;
  int64_t work = 0;
  part->first_row = part->end_row;
  for (const int32_t *supernode = schedule->sequence + first; supernode < schedule->sequence + end;
       supernode++) {
    on->top_wavefront = (int32_t)larger(
        on->top_wavefront, raise_supernode(on, schedule->wavefront, *supernode, least));
    if (on->depth)
      mark_needs(on, *supernode);
    work += work_before(on, *supernode + 1) - work_before(on, *supernode);
    part->end_row += schedule->first_row[*supernode + 1] - schedule->first_row[*supernode];
  }
  buffer_append(&on->parts, part, sizeof *part);
  buffer_append(&on->first_supernodes, &first, sizeof first);
  pipeline_add_task(
      on->pipeline,
      !on->part_count ||
          (on->depth &&
           on->part_count == on->segment_begin[(schedule->segments - 1) % CHAINS_IN_FLIGHT]),
      work);
  if (on->depth)
    add_waits(on);
  on->part_count++;
}

/* Sorts a segment's supernodes by wave, and says where each wave ends. Returns the number of waves.
 */
static int cut_waves(struct scheduler *on, int32_t first, int32_t end, int32_t wave_end[WAVES]) {
  const int32_t *first_row = on->schedule->first_row;
  int64_t lowest = INT32_MAX, highest = 0;
  for (int32_t supernode = first; supernode < end; supernode++) {
    const int32_t depth = raise_supernode(on, on->depth, supernode, 0);
    lowest = smaller(lowest, depth);
    highest = larger(highest, depth);
  }
  const int shift = bit_length((uint64_t)(highest - lowest) / BINS);
  const int64_t whole = work_before(on, end) - work_before(on, first),
                share = larger(whole / WAVES + 1, LEAST_WAVE_WORK);
  struct {
    int64_t work;
    int32_t supernodes, wave;
  } bins[BINS] = {0};
  for (int32_t supernode = first; supernode < end; supernode++) {
    const int64_t bin = (on->depth[first_row[supernode]] - lowest) >> shift;
    bins[bin].work += work_before(on, supernode + 1) - work_before(on, supernode);
    bins[bin].supernodes++;
  }
  int waves = 0;
  for (int64_t bin = 0, work = share, at = first; bin <= (highest - lowest) >> shift; bin++) {
    if (work >= share && bins[bin].supernodes) {
      wave_end[waves++] = (int32_t)at;
      work = 0;
    }
    bins[bin].wave = waves - 1;
    work += bins[bin].work;
    at += bins[bin].supernodes;
  }
  for (int32_t supernode = first; supernode < end; supernode++)
    on->schedule
        ->sequence[wave_end[bins[(on->depth[first_row[supernode]] - lowest) >> shift].wave]++] =
        supernode;
  return waves;
}

static void add_segment(struct scheduler *on, int32_t first, int32_t end) {
  struct schedule *schedule = on->schedule;
  struct part part = {row_begin(on->matrix, schedule->first_row[first]),
                      row_begin(on->matrix, schedule->first_row[end]),
                      .end_row = schedule->first_row[first], .fragment = -1};
  int32_t wave_end[WAVES] = {end};
  for (int32_t supernode = first; !on->depth && supernode < end; supernode++)
    schedule->sequence[supernode] = supernode;
  const int waves = on->depth ? cut_waves(on, first, end, wave_end) : 1;
  on->segment_begin[schedule->segments++ % CHAINS_IN_FLIGHT] = on->part_count;
  for (int wave = 0; wave < waves; wave++)
    add_part(on, &part, wave ? wave_end[wave - 1] : first, wave_end[wave]);
}

/* Slots count a segment's entries in 32 bits, so no rule may make it larger than that. */
static void add_segments(struct scheduler *on, struct segment_rows rows) {
  const struct schedule *schedule = on->schedule;
  for (int32_t first = 0, end = 0; first < schedule->supernodes; first = end) {
    const int64_t before = work_before(on, first);
    for (end++; end < schedule->supernodes && work_before(on, end + 1) - before < INT32_MAX;
         end++) {
      const int64_t count = schedule->first_row[end] - schedule->first_row[first];
      if (count >= rows.most ||
          (count >= rows.least && work_before(on, end) - before >= SEGMENT_WORK))
        break;
    }
    add_segment(on, first, end);
  }
  buffer_append(&on->first_supernodes, &(int32_t){(int32_t)schedule->supernodes}, sizeof(int32_t));
}

spmv_status schedule_supernodes(struct schedule *schedule, struct host_layout *layout,
                                const spmv_matrix *strict, struct segment_rows rows) {
  struct scheduler on = {schedule, strict, &layout->pipeline};
  const bool banded = is_worth_pipelining(strict);
  schedule->first_row[schedule->supernodes] = (int32_t)strict->rows;
  if (banded) {
    on.depth = allocate(strict->rows, sizeof *on.depth);
    on.part_of = allocate(strict->rows, sizeof *on.part_of);
    const int64_t most_segments =
        work_before(&on, schedule->supernodes) / SEGMENT_WORK + strict->rows / rows.most + 2;
    on.needed_by = allocate_zeroed(WAVES * most_segments, sizeof *on.needed_by);
  }
  on.parts.failed = banded && !(on.depth && on.part_of && on.needed_by);
  if (!on.parts.failed)
    add_segments(&on, rows);
  free(on.depth);
  free(on.part_of);
  free(on.needed_by);
  on.parts.failed |= on.first_supernodes.failed;
  schedule->first_supernode = (int32_t *)on.first_supernodes.data;
  layout->view.parts = on.part_count;
  TRY(layout_adopt(layout, PARTS, &on.parts));
  schedule->parts = layout_parts(layout);
  return pipeline_finish(&layout->pipeline);
}

spmv_status pack_scheduled(struct host_layout *layout, const struct problem *problem,
                           const struct recipe *recipe, const struct packer *packer) {
  TRY(pack_parts(layout, problem, recipe, packer));
  fill_pivots(layout, problem->triangle);
  return SPMV_OK;
}
