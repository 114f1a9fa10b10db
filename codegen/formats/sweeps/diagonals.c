/* stencil, for a sweep: a triangle that lies on a few diagonals needs no columns. Rows are taken in
 * their own order, four at a time. Each far diagonal is one load of y. The nearest is a recurrence,
 * which stays in a register. With two lanes:
 *
 *     p . . . . .     distances  4 1
 *     a p . . . .     values     0 0 0 a | 0 0 b c | d f e 0
 *     . b p . . .
 *     . . c p . .
 *     d . . e p .
 *     . f . . . p                                                                            */
#include "base/error.h"
#include "codegen/formats/sweeps/schedule.h"
#include "codegen/formats/sweeps/sweeps.h"

enum {
  /* A load that spans several stores must wait until they have all reached the cache. */
  NEAREST_FAR_DIAGONAL = 2 * SWEEP_LANES,
  /* A supernode is a run of rows. A long one streams well. */
  MOST_SUPERNODE_ROWS = 128,
  /* On a 3-D grid, a segment spans some planes, or the next could not start until it had ended. */
  PLANES_IN_SEGMENT = 2,
  /* On a 2-D grid, it spans some lines. The next can start once those have each begun, so a line is
   * cut into several times as many supernodes. */
  LINES_IN_SEGMENT = 16,
  SUPERNODES_IN_LINE = 64,
  FEWEST_SUPERNODE_ROWS = 16
};

static bool has_recurrence(const struct triangle *T) {
  return T->diagonals > 0 && T->distance[T->diagonals - 1] == 1;
}

static int far_diagonals(const struct triangle *T) { return T->diagonals - has_recurrence(T); }

/* Whether the triangle is that of a plane grid with long lines. */
static bool is_flat(const struct triangle *T) {
  return far_diagonals(T) && T->distance[0] < 2 * (int64_t)T->distance[far_diagonals(T) - 1] &&
         T->distance[0] >= SUPERNODES_IN_LINE / 2 * FEWEST_SUPERNODE_ROWS;
}

static struct segment_rows segment_of(const struct triangle *T) {
  const int64_t reach = T->diagonals ? T->distance[0] : 0;
  return is_flat(T) ? (struct segment_rows){PLANES_IN_SEGMENT * reach, LINES_IN_SEGMENT * reach}
                    : (struct segment_rows){PLANES_IN_SEGMENT * reach, MOST_ROWS};
}

spmv_status propose_diagonals(const struct problem *problem, struct candidate candidate,
                              struct candidates *candidates) {
  const struct triangle *T = problem->triangle;
  const double rows = (double)T->strict->rows, slots = rows * T->diagonals;
  if (T->diagonals < 0)
    return decline(candidates, "the triangle does not fill a few diagonals");
  if (far_diagonals(T) && T->distance[far_diagonals(T) - 1] < NEAREST_FAR_DIAGONAL)
    return decline(candidates, "a diagonal is too near the main one for a vector of rows");
  double *count = candidate.tally.count;
  count[SLOTS] = slots;
  count[FIXED_STEPS] = count[DECODES] = slots / 8;
  count[SLICES] = rows / 8;
  count[ROWS] = has_recurrence(T) ? rows : 0;
  add_sweeps(candidates, problem, candidate);
  return SPMV_OK;
}

/* Where threads could share the work, a supernode ends with each line of a grid. Otherwise it would
 * tie that line to the next. */
static void find_supernodes(struct schedule *schedule, const struct triangle *T) {
  const bool cuts_lines = has_recurrence(T) && far_diagonals(T) && is_worth_pipelining(T->strict);
  const int64_t most = is_flat(T)
                           ? clamp(round_up(T->distance[0] / SUPERNODES_IN_LINE, SWEEP_LANES),
                                   FEWEST_SUPERNODE_ROWS, MOST_SUPERNODE_ROWS)
                           : MOST_SUPERNODE_ROWS;
  for (int64_t row = 0, first = -most; row < T->strict->rows; row++)
    if (row - first == most ||
        (cuts_lines && (!row_length(T->strict, row) || columns_of_row(T, row + 1)[-1] != row - 1)))
      schedule->first_row[schedule->supernodes++] = (int32_t)(first = row);
}

static void write_supernode(struct packing *packing, const struct part *part, int32_t first,
                            int32_t end) {
  const struct triangle *T = packing->problem->triangle;
  const int64_t count = round_up(end - first, SWEEP_LANES) * T->diagonals;
  buffer_append(&packing->steps, (int32_t[]){first, end - first}, 2 * sizeof(int32_t));
  uint32_t *slots = count ? add_slots(packing, count) : NULL;
  if (!slots)
    return;
  memset(slots, 0xff, (size_t)count * sizeof *slots);
  const int32_t *columns = T->strict->columns;
  for (int32_t row = first; row < end; row++) {
    /* Lanes are in the order of memory, which an upper triangle goes through backward. */
    const int64_t lane = (row - first) % SWEEP_LANES;
    uint32_t *slot =
        slots + (row - first - lane) * T->diagonals + (T->upper ? SWEEP_LANES - 1 - lane : lane);
    for (int64_t k = row_begin(T->strict, row), stop = row_begin(T->strict, row + 1), d = 0;
         k < stop; k++, d++) {
      while (T->distance[d] != row - columns[k])
        d++;
      slot[d * SWEEP_LANES] = (uint32_t)(k - part->first_entry);
    }
  }
}

/* Supernodes that follow each other are written as one run. */
static void pack_part(struct packing *packing, struct part *part) {
  const struct schedule *schedule = packing->shared;
  const int32_t *bounds = schedule->first_supernode + (part - schedule->parts),
                *sequence = schedule->sequence;
  for (int32_t at = bounds[0], next = 0; at < bounds[1]; at = next) {
    for (next = at + 1; next < bounds[1] && sequence[next] == sequence[next - 1] + 1;)
      next++;
    write_supernode(packing, part, schedule->first_row[sequence[at]],
                    schedule->first_row[sequence[next - 1] + 1]);
  }
  buffer_append(&packing->steps, (int32_t[]){0, 0}, 2 * sizeof(int32_t));
}

spmv_status pack_diagonals(const struct problem *problem, const struct candidate *choice,
                           struct host_layout *layout) {
  const struct triangle *T = problem->triangle;
  TRY(start_sweep(layout, T));
  int32_t *distances = layout_allocate(layout, LENGTHS, T->diagonals, sizeof *distances);
  if (!distances)
    return SPMV_ERROR_MEMORY;
  memcpy(distances, T->distance, (size_t)T->diagonals * sizeof *distances);
  struct schedule schedule;
  spmv_status status = schedule_open(&schedule, T->strict->rows);
  if (!status) {
    find_supernodes(&schedule, T);
    status = schedule_supernodes(&schedule, layout, T->strict, segment_of(T));
  }
  if (!status)
    status = pack_scheduled(
        layout, problem, &choice->recipe,
        &(struct packer){.pack_part = pack_part,
                         .shared = &schedule,
                         .step_bytes = 8 * (double)(schedule.supernodes + layout->view.parts),
                         .slots =
                             (double)((T->strict->rows + schedule.supernodes) * T->diagonals)});
  schedule_free(&schedule);
  return status;
}

void describe_diagonals(const struct problem *problem, const struct candidate *choice,
                        struct kernel_description *kernel) {
  const struct triangle *T = problem->triangle;
  const bool general = kernel->purpose == FOR_PREBUILDING;
  (void)choice;
  describe_constant(kernel, "ANY_STENCIL", general, "the diagonals are data");
  if (!general) {
    describe_constant(kernel, "FAR_DIAGONALS", far_diagonals(T), "diagonals that are loads of y");
    describe_constant(kernel, "RECURRENCE", has_recurrence(T), "a row needs the one before");
    describe_constant(kernel, "BACKWARD", T->upper, "the last row is solved first");
    struct number_table *table =
        describe_table(kernel, "distances", "How far each diagonal is from the main one");
    table->count = (int)larger(T->diagonals, 1);
    memcpy(table->numbers, T->distance, (size_t)T->diagonals * sizeof *T->distance);
  }
  describe_sweep(kernel, problem);
  describe_template(kernel, "cpu/sweep_diagonals.h");
}
