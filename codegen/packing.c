#include "codegen/packing.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "codegen/encodings/encoder.h"
#include "matrix/sample.h"
#include "templates/cpu/schedule.h"

/* A sample is some stretches of rows. They must be many, since matrices are uneven, and long, since
 * a format may sort a stretch's rows. */
enum { FEWEST_STRETCHES = 4, MOST_STRETCHES = 16, SHORTEST_STRETCH = 1024 };

/* A thread has scratch for this many times its share of the parts, since it may take another's. */
static const double most_shares = 1.5;

/* What a part was packed into, until the size of the whole is known. */
enum { OF_SLOTS, OF_STEPS, OF_MASKS, OUTPUTS };
struct output {
  struct buffer of[OUTPUTS];
  int64_t masks_at;
};

/* What one thread keeps from part to part. */
struct hand {
  _Alignas(64) struct packing packing;
  char *scratch, *scratch_end; /* the part of its own that is still free */
};

struct work {
  struct host_layout *layout;
  const struct packer *packer;
  struct hand *hands;
  struct output *outputs;
  bool fetches_values; /* They will be read again, and can wait in the shared cache until then. */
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

/* Finds the room that each of a part's outputs is lent, and returns the sum. */
static int64_t find_room(const struct work *work, const struct packing *packing, int64_t entries,
                         int64_t room[OUTPUTS]) {
  enum { LEAST_ROOM = 2048 }; /* for what does not grow with the entries */
  const struct packer *packer = work->packer;
  const double per_entry[OUTPUTS] = {packing->keeps_slots * packer->slots_per_entry *
                                         sizeof(uint32_t),
                                     packer->step_bytes_per_entry, packer->mask_bytes_per_entry};
  for (int i = 0; i < OUTPUTS; i++)
    room[i] = round_up((int64_t)(per_entry[i] * (double)entries) + LEAST_ROOM, 64);
  return room[OF_SLOTS] + room[OF_STEPS] + room[OF_MASKS];
}

/* Page faults would cost more than the packing. So a part's outputs start in the thread's scratch,
 * which is on huge pages, and are then moved close together. One that outgrows its room moves to
 * the heap by itself. */
static void pack_nth(void *context, int64_t n, int thread) {
  const struct work *work = context;
  struct hand *hand = &work->hands[thread];
  struct packing *packing = &hand->packing;
  struct part *part = (struct part *)layout_parts(work->layout) + n;
  const spmv_matrix *A = packing->problem->matrix;
  struct buffer *buffers[OUTPUTS] = {&packing->slots, &packing->steps, &packing->masks};
  int64_t room[OUTPUTS];
  const bool fits = find_room(work, packing, part->end_entry - part->first_entry, room) <=
                    hand->scratch_end - hand->scratch;
  for (int64_t i = 0, at = 0; i < OUTPUTS; at += room[i++])
    *buffers[i] =
        fits ? (struct buffer){hand->scratch + at, .capacity = (size_t)room[i], .borrowed = true}
             : (struct buffer){0};
  if (work->fetches_values) {
    packing->unfetched = value_of(A, part->first_entry);
    packing->values_end = value_of(A, part->end_entry);
  }
  pack_one(packing, work->packer, part);
  for (int i = 0; i < OUTPUTS; i++) {
    struct buffer *kept = &work->outputs[n].of[i];
    *kept = *buffers[i];
    if (kept->borrowed && kept->data != hand->scratch)
      kept->data = memmove(hand->scratch, kept->data, kept->size);
    hand->scratch += kept->borrowed ? round_up((int64_t)kept->size, sizeof(int64_t)) : 0;
  }
  part->values_at = packing->slot_count; /* until the places are known */
  part->work_before = relative_work(packing->problem, packing->recipe, &packing->tally);
}

/* Gives each part its place in the layout's arrays, and allocates those. */
static spmv_status allocate_arrays(const struct work *work, const struct problem *problem,
                                   const struct recipe *recipe) {
  struct host_layout *layout = work->layout;
  int64_t steps = 0, masks = 0;
  for (int64_t n = 0; n < layout->view.parts; n++) {
    struct part *part = (struct part *)layout_parts(layout) + n;
    struct output *output = &work->outputs[n];
    for (int i = 0; i < OUTPUTS; i++)
      TRY(buffer_status(&output->of[i]));
    const int64_t slots = part->values_at;
    part->steps_at = steps;
    part->values_at = layout->slot_count;
    output->masks_at = masks;
    steps += (int64_t)output->of[OF_STEPS].size;
    masks += (int64_t)output->of[OF_MASKS].size;
    layout->slot_count += slots;
  }
  const int64_t values =
      layout->slot_count * (int64_t)slot_bytes(encoding_of(recipe), layout->type);
  TRY(layout_reserve(layout, problem->target.uploads ? 0 : steps + masks + values));
  if (!layout_allocate(layout, STEPS, steps, 1) || !layout_allocate(layout, MASKS, masks, 1))
    return SPMV_ERROR_MEMORY;
  if (problem->options->values == VALUES_CHANGING) {
    layout->slots = allocate(layout->slot_count, sizeof *layout->slots);
    if (!layout->slots)
      return SPMV_ERROR_MEMORY;
  }
  return encoder_start(layout, problem, recipe, (int)larger(work->packer->slot_unit, 1));
}

static void copy_out(const void *array, int64_t at, const struct buffer *buffer) {
  if (array && buffer->size)
    memcpy((char *)array + at, buffer->data, buffer->size);
}

static void place_nth(void *context, int64_t n, int thread) {
  const struct work *work = context;
  const struct problem *problem = work->hands[thread].packing.problem;
  struct host_layout *layout = work->layout;
  const struct part *part = layout_parts(layout) + n;
  const struct output *output = &work->outputs[n];
  const struct buffer *slots = &output->of[OF_SLOTS];
  copy_out(layout->view.array[STEPS].data, part->steps_at, &output->of[OF_STEPS]);
  copy_out(layout->view.array[MASKS].data, output->masks_at, &output->of[OF_MASKS]);
  copy_out(layout->slots, part->values_at * (int64_t)sizeof *layout->slots, slots);
  if (slots->size)
    encode_part(layout, n, (const uint32_t *)slots->data, problem->matrix,
                &problem->profile->values);
}

/* Each thread starts on the parts that it will multiply. It is then the first to touch their pages,
 * which puts them in the memory that is nearest to it. */
static void place_parts(struct work *work, int threads) {
  int32_t first[threads + 1];
  touch_pages(work->layout->arena.data, (int64_t)work->layout->arena.size, threads);
  accumulate_work(work->layout);
  for (int t = 0; t <= threads; t++)
    first[t] = (int32_t)first_part_of_thread(&work->layout->view, t, threads);
  parallel_run(&(struct loop){place_nth, work, work->layout->view.parts, threads, first});
}

/* Returns the scratch of all the threads, for the caller to free. */
static char *share_scratch(const struct work *work, int threads) {
  const struct part *parts = layout_parts(work->layout);
  int64_t entries = 0, most = 0, room[OUTPUTS];
  for (int64_t n = 0; n < work->layout->view.parts; n++) {
    entries += parts[n].end_entry - parts[n].first_entry;
    most = larger(most, parts[n].end_entry - parts[n].first_entry);
  }
  const int64_t taken = smaller(entries, (int64_t)(most_shares * (double)entries / threads) + most),
                each = whole_pages(find_room(work, &work->hands->packing, taken, room));
  char *scratch = allocate_scratch(threads * each);
  for (int t = 0; scratch && t < threads; t++) {
    work->hands[t].scratch = scratch + t * each;
    work->hands[t].scratch_end = scratch + (t + 1) * each;
  }
  return scratch;
}

static spmv_status pack_and_place(struct work *work, int threads) {
  const struct packing *packing = &work->hands->packing;
  char *scratch = share_scratch(work, threads);
  if (!scratch)
    return SPMV_ERROR_MEMORY;
  parallel_for(work->layout->view.parts, threads, pack_nth, work);
  const spmv_status status = allocate_arrays(work, packing->problem, packing->recipe);
  if (!status)
    place_parts(work, threads);
  for (int64_t n = 0; n < work->layout->view.parts; n++)
    for (int i = 0; i < OUTPUTS; i++)
      buffer_free(&work->outputs[n].of[i]);
  free(scratch);
  return status;
}

/* A workspace is sized for the worst case, and is mostly left untouched. So it is on small pages.
 */
static void *new_workspace(const struct packer *packer) {
  void *memory = malloc(packer->workspace_bytes + 1);
  if (!memory)
    record_failure(SPMV_ERROR_MEMORY, "there is not enough memory");
  return memory;
}

spmv_status pack_parts(struct host_layout *layout, const struct problem *problem,
                       const struct recipe *recipe, const struct packer *packer) {
  const int threads =
      threads_for_pass(problem->threads, 2 * (problem->matrix->entries + problem->matrix->rows));
  struct work work = {layout, packer, allocate_zeroed(threads, sizeof *work.hands),
                      allocate(layout->view.parts, sizeof *work.outputs)};
  work.fetches_values = encoding_of(recipe)->fill_slots &&
                        2 * csr_bytes(problem->matrix) < (double)problem->target.shared_cache;
  bool ready = work.hands && work.outputs;
  for (int t = 0; ready && t < threads; t++) {
    work.hands[t].packing = (struct packing){problem, recipe, packer->shared, new_workspace(packer),
                                             .keeps_slots = encoding_of(recipe)->fill_slots};
    ready = work.hands[t].packing.workspace;
  }
  const spmv_status status = ready ? pack_and_place(&work, threads) : SPMV_ERROR_MEMORY;
  for (int t = 0; work.hands && t < threads; t++)
    free(work.hands[t].packing.workspace);
  free(work.hands);
  free(work.outputs);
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
  free(packing.workspace);
  const bool failed = buffer_status(&packing.steps) || buffer_status(&packing.masks);
  buffer_free(&packing.steps);
  buffer_free(&packing.masks);
  return failed ? SPMV_ERROR_MEMORY : status;
}
