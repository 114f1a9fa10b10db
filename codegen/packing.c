#include "codegen/packing.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "codegen/encodings/encoder.h"
#include "codegen/room.h"
#include "codegen/strategy.h"
#include "matrix/sample.h"

/* A sample is some stretches of rows. They must be many, since matrices are uneven, and long, since
 * a format may sort a stretch's rows. */
enum { FEWEST_STRETCHES = 4, MOST_STRETCHES = 16, SHORTEST_STRETCH = 1024 };

/* An array has room for this many times what is expected. A sample may also miss a few rows that
 * are unlike the rest, so there is a little more for each entry. Pages that stay unused cost only
 * their addresses. */
static const double margin = 1.3, further_step_bytes = 1.0 / 8, further_slots = 1.0 / 32;

/* A vector load that starts in a part's slots may run this many past them. */
enum { OVERRUN_SLOTS = 8 };

/* How the parts of one pass get their places in the arrays. */
enum placing {
  CLAIMED,  /* Each takes the next room that is free, when it has been packed. */
  NOWHERE,  /* They are only measured. */
  MEASURED, /* They follow each other, by the sizes that an earlier pass found. */
};

struct sizes {
  int64_t step_bytes, slots;
};

/* What one thread keeps from part to part. */
struct hand {
  _Alignas(64) struct packing packing;
  struct room_claim steps, slots;
};

struct work {
  struct room steps, slots;
  struct host_layout *layout;
  const struct packer *packer;
  struct hand *hands;
  struct sizes *sizes; /* of each part */
  int threads;
  enum placing placing;
  atomic_bool overflows;
};

static void pack_one(struct packing *packing, const struct packer *packer, struct part *part) {
  packing->tally = (struct tally){0};
  packing->steps.size = packing->masks.size = packing->slots.size = 0;
  packing->slot_count = 0;
  packer->pack_part(packing, part);
  packing->parts_packed++;
  packing->tally.count[STRUCTURE_BYTES] += (double)(packing->steps.size + sizeof *part);
  packing->tally.count[SLOTS] = (double)packing->slot_count;
}

/* Gives a part its places, if there is room. Its neighbours are then unknown, so it is followed by
 * empty slots of its own in each stream. */
static bool claim_places(struct work *work, struct hand *hand, struct part *part) {
  struct packing *packing = &hand->packing;
  const int64_t empty = packing->slot_count && packing->keeps_slots
                            ? round_up(OVERRUN_SLOTS, work->slots.unit) * work->layout->view.streams
                            : 0;
  void *slots = empty ? buffer_extend(&packing->slots, (size_t)empty * sizeof(uint32_t)) : NULL;
  if (slots)
    memset(slots, 0xff, (size_t)empty * sizeof(uint32_t));
  part->steps_at = claim_room(&work->steps, &hand->steps,
                              round_up((int64_t)packing->steps.size, work->steps.unit));
  part->values_at = claim_room(&work->slots, &hand->slots, packing->slot_count + empty);
  if (part->steps_at < 0 || part->values_at < 0)
    work->overflows = true;
  return !work->overflows;
}

static void copy_out(const void *array, int64_t at, const struct buffer *buffer) {
  if (array && buffer->size)
    memcpy((char *)array + at, buffer->data, buffer->size);
}

static bool has_failed(const struct packing *packing) {
  return packing->steps.failed || packing->masks.failed || packing->slots.failed;
}

static void write_part(const struct work *work, const struct packing *packing, int64_t n) {
  struct host_layout *layout = work->layout;
  const struct part *part = layout_parts(layout) + n;
  copy_out(layout->view.array[STEPS].data, part->steps_at, &packing->steps);
  if (work->packer->slots_in_mask)
    copy_out(layout->view.array[MASKS].data, part->values_at / work->packer->slots_in_mask,
             &packing->masks);
  copy_out(layout->slots, part->values_at * (int64_t)sizeof *layout->slots, &packing->slots);
  if (layout->slots)
    layout->slot_ends[n] = part->values_at + packing->slot_count;
  encode_part(layout, n, (const uint32_t *)packing->slots.data,
              (int64_t)(packing->slots.size / sizeof(uint32_t)), packing->problem->matrix,
              &packing->problem->profile->values);
}

/* A part is packed into the thread's own buffers, and goes to the layout while they are still in
 * the cache. */
static void pack_nth(void *context, int64_t n, int thread) {
  struct work *work = context;
  struct hand *hand = &work->hands[thread];
  struct packing *packing = &hand->packing;
  struct part *part = (struct part *)layout_parts(work->layout) + n;
  const spmv_matrix *A = packing->problem->matrix;
  if (!packing->parts_packed && work->placing == CLAIMED && work->layout->view.streams == 1)
    layout_touch(work->layout, thread);
  packing->unfetched = value_of(A, part->first_entry);
  packing->values_end = packing->keeps_slots && part_work(part) <= MOST_PART_WORK
                            ? value_of(A, part->end_entry)
                            : packing->unfetched;
  pack_one(packing, work->packer, part);
  part->work_before = relative_work(packing->problem, packing->recipe, &packing->tally);
  work->sizes[n] = (struct sizes){(int64_t)packing->steps.size, packing->slot_count};
  const bool has_places =
      work->placing == CLAIMED ? claim_places(work, hand, part) : work->placing == MEASURED;
  if (has_places && !has_failed(packing))
    write_part(work, packing, n);
}

static spmv_status run_pass(struct work *work, enum placing placing) {
  work->placing = placing;
  for (int t = 0; t < work->threads; t++)
    work->hands[t].packing.keeps_slots = placing != NOWHERE && work->layout->encoding->fill_slots;
  parallel_for(work->layout->view.parts, work->threads, pack_nth, work);
  for (int t = 0; t < work->threads; t++)
    if (has_failed(&work->hands[t].packing))
      return FAIL(SPMV_ERROR_MEMORY, "there is not enough memory");
  return SPMV_OK;
}

/* Returns the sum of the parts' sizes. If they are `lined_up`, each is placed after the last. */
static struct sizes add_up(const struct work *work, bool lined_up) {
  struct sizes total = {0};
  for (int64_t n = 0; n < work->layout->view.parts; n++) {
    struct part *part = (struct part *)layout_parts(work->layout) + n;
    if (lined_up) {
      part->steps_at = total.step_bytes;
      part->values_at = total.slots;
    }
    total.step_bytes += work->sizes[n].step_bytes;
    total.slots += work->sizes[n].slots;
  }
  return total;
}

static int64_t mask_bytes(const struct packer *packer, int64_t slots) {
  return packer->slots_in_mask ? slots / packer->slots_in_mask : 0;
}

/* The values come last, so that the room which they leave over is never touched. */
static spmv_status allocate_arrays(const struct work *work, struct sizes expected,
                                   struct sizes capacity) {
  struct host_layout *layout = work->layout;
  const struct problem *problem = work->hands->packing.problem;
  const int64_t masks = mask_bytes(work->packer, capacity.slots),
                before_values = capacity.step_bytes + masks;
  if (!problem->target.uploads)
    TRY(layout_reserve(layout, problem->spare_arena,
                       before_values + encoded_bytes(layout, expected.slots),
                       before_values + encoded_bytes(layout, capacity.slots)));
  if (!layout_allocate(layout, STEPS, capacity.step_bytes, 1) ||
      !layout_allocate(layout, MASKS, masks, 1) ||
      !layout_allocate(layout, VALUES, encoded_bytes(layout, capacity.slots), 1))
    return SPMV_ERROR_MEMORY;
  if (problem->options->values != VALUES_CHANGING)
    return SPMV_OK;
  layout->slots = allocate(capacity.slots, sizeof *layout->slots);
  layout->slot_ends = allocate(layout->view.parts, sizeof *layout->slot_ends);
  return layout->slots && layout->slot_ends ? SPMV_OK : SPMV_ERROR_MEMORY;
}

/* Returns whether the parts were placed. If not, they have been measured. */
static spmv_status pack_in_one_pass(struct work *work, bool *placed) {
  enum { LEAST_PART_STEPS = 64, STEP_ALIGNMENT = 8 };
  struct host_layout *layout = work->layout;
  const struct packer *packer = work->packer;
  const double entries = (double)layout->view.entries;
  const int64_t unit = layout->slot_unit, parts = layout->view.parts,
                empty = round_up(OVERRUN_SLOTS, unit) * layout->view.streams;
  const struct sizes expected = {(int64_t)packer->step_bytes, (int64_t)packer->slots},
                     capacity = {
                         (int64_t)(margin * packer->step_bytes + further_step_bytes * entries) +
                             LEAST_PART_STEPS * parts,
                         round_up((int64_t)(margin * packer->slots + further_slots * entries) +
                                      empty * parts,
                                  unit)};
  const struct buffer arena = layout->arena;
  work->steps =
      (struct room){0, expected.step_bytes, capacity.step_bytes, STEP_ALIGNMENT, work->threads};
  work->slots = (struct room){0, expected.slots, capacity.slots, unit, work->threads};
  const bool has_room = !allocate_arrays(work, expected, capacity);
  const spmv_status status = run_pass(work, has_room ? CLAIMED : NOWHERE);
  *placed = has_room && !work->overflows;
  if (*placed) {
    const struct sizes used = add_up(work, false);
    layout->slot_count = used.slots;
    layout->unused[STEPS] = capacity.step_bytes - used.step_bytes;
    layout->unused[MASKS] = mask_bytes(packer, capacity.slots - used.slots);
    layout->unused[VALUES] =
        encoded_bytes(layout, capacity.slots) - encoded_bytes(layout, used.slots);
  } else {
    layout_unpack(layout, arena);
  }
  return status;
}

static spmv_status pack_all(struct work *work) {
  struct host_layout *layout = work->layout;
  bool placed = false;
  TRY(layout->is_compact || work->hands->packing.problem->target.uploads
          ? run_pass(work, NOWHERE)
          : pack_in_one_pass(work, &placed));
  if (!placed) {
    const struct sizes total = add_up(work, true);
    layout->slot_count = total.slots;
    TRY(allocate_arrays(work, total, total));
    clear_ends_of_streams(layout);
    TRY(run_pass(work, MEASURED));
  }
  accumulate_work(layout);
  return SPMV_OK;
}

/* A workspace is sized for the worst case, and is mostly left untouched. So it is on small pages.
 */
static void *new_workspace(const struct packer *packer) {
  void *memory = malloc(packer->workspace_bytes + 1);
  if (!memory)
    record_failure(SPMV_ERROR_MEMORY, "there is not enough memory");
  return memory;
}

static struct buffer buffer_of(double bytes) {
  enum { LEAST_BYTES = 2048 };
  char *data = allocate_scratch((int64_t)bytes + LEAST_BYTES);
  return (struct buffer){data, .capacity = data ? (size_t)bytes + LEAST_BYTES : 0, .failed = !data};
}

/* The caller allocates the buffers, since a thread's own first allocation takes system calls. They
 * have room for a part that is somewhat larger than most. */
static bool open_hand(struct packing *packing, const struct work *work) {
  const struct packer *packer = work->packer;
  const double share = margin / (double)larger(work->layout->view.parts, 1),
               slots = work->layout->encoding->fill_slots ? share * packer->slots : 0;
  packing->workspace = new_workspace(packer);
  packing->steps = buffer_of(share * packer->step_bytes);
  packing->masks = buffer_of((double)mask_bytes(packer, (int64_t)slots));
  packing->slots = buffer_of(slots * sizeof(uint32_t));
  return packing->workspace && !has_failed(packing);
}

static void close_hand(struct packing *packing) {
  free(packing->workspace);
  buffer_free(&packing->steps);
  buffer_free(&packing->masks);
  buffer_free(&packing->slots);
}

static int threads_to_pack(const struct problem *problem) {
  return threads_for_pass(problem->threads, 2 * (problem->matrix->entries + problem->matrix->rows));
}

/* Beyond a few huge pages, each thread clears its own as it packs. */
struct buffer likely_arena(const struct problem *problem) {
  enum { INDEX_BYTES = 2, MOST_BYTES = 6 << 20 };
  const spmv_matrix *A = problem->matrix;
  int64_t slot = (int64_t)value_size(A->flags);
  for (struct recipe recipe = {0}; next_encoding(problem, &recipe);)
    slot = smaller(slot, (int64_t)slot_bytes(encoding_of(&recipe), A->flags));
  const int64_t bytes = (slot + INDEX_BYTES) * A->entries + INDEX_BYTES * A->rows;
  return bytes < MOST_BYTES && !problem->profile->constant_stencil.shapes &&
                 !problem->target.uploads && problem->options->memory != MEMORY_IN_PLACE &&
                 threads_to_pack(problem) > 1
             ? new_arena(bytes, 5 * bytes / 2)
             : (struct buffer){0};
}

spmv_status pack_parts(struct host_layout *layout, const struct problem *problem,
                       const struct recipe *recipe, const struct packer *packer) {
  const int threads = threads_to_pack(problem);
  TRY(encoder_start(layout, problem, recipe, (int)larger(packer->slot_unit, 1)));
  struct work work = {.layout = layout,
                      packer,
                      allocate_zeroed(threads, sizeof *work.hands),
                      allocate(layout->view.parts, sizeof *work.sizes),
                      threads};
  bool ready = work.hands && work.sizes;
  for (int t = 0; ready && t < threads; t++) {
    work.hands[t].packing = (struct packing){problem, recipe, packer->shared};
    ready = open_hand(&work.hands[t].packing, &work);
  }
  const spmv_status status = ready ? pack_all(&work) : SPMV_ERROR_MEMORY;
  for (int t = 0; work.hands && t < threads; t++)
    close_hand(&work.hands[t].packing);
  free(work.hands);
  free(work.sizes);
  return status;
}

/* The first rows of a part, with about this much work in them. */
static struct part shortened(struct part part, const spmv_matrix *A, int multiple, int64_t work) {
  const int64_t rows = part.end_row - part.first_row,
                wanted = round_up(larger(rows * work / part_work(&part), 1), multiple);
  if (part.fragment < 0 && wanted < rows) {
    part.end_row = part.first_row + (int32_t)wanted;
    part.end_entry = row_begin(A, part.end_row);
  }
  return part;
}

spmv_status sample_parts(struct tally *tally, const struct problem *problem,
                         const struct recipe *recipe, const struct packer *packer) {
  const int64_t budget = problem->profile->sample_work;
  struct host_layout layout = {0};
  struct packing packing = {problem, recipe, packer->shared, new_workspace(packer),
                            .only_counts = true};
  const spmv_status status =
      packing.workspace ? partition(&layout, problem->matrix, packer->cut) : SPMV_ERROR_MEMORY;
  const int64_t samples =
      status ? 0
             : smaller(layout.view.parts,
                       clamp(budget / SHORTEST_STRETCH, FEWEST_STRETCHES, MOST_STRETCHES));
  *tally = (struct tally){0};
  for (int64_t s = 0; s < samples && !packing.steps.failed; s++) {
    /* One stretch stands for its share of the parts, in proportion to their work. */
    struct part part =
        shortened(layout_parts(&layout)[sample_position(layout.view.parts, samples, s)],
                  problem->matrix, packer->cut.multiple, budget / samples);
    int64_t work = 0;
    for (int64_t i = share_begin(layout.view.parts, samples, s);
         i < share_begin(layout.view.parts, samples, s + 1); i++)
      work += part_work(&layout_parts(&layout)[i]);
    pack_one(&packing, packer, &part);
    for (int event = 0; event < EVENT_COUNT; event++)
      tally->count[event] += packing.tally.count[event] * (double)work / (double)part_work(&part);
  }
  layout_free(&layout);
  const bool failed = buffer_status(&packing.steps) || buffer_status(&packing.masks);
  close_hand(&packing);
  return failed ? SPMV_ERROR_MEMORY : status;
}
