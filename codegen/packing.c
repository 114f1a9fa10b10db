#include "codegen/packing.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "codegen/encodings/encoder.h"
#include "matrix/sample.h"

/* A sample is some stretches of rows. They must be many, since matrices are uneven, and long, since
 * a format may sort a stretch's rows. */
enum { FEWEST_STRETCHES = 4, MOST_STRETCHES = 16, SHORTEST_STRETCH = 1024 };

/* A thread that starts late, or has slow parts, leaves some of its shards to the others. */
enum { SHARDS_PER_THREAD = 6 };

/* A stretch of parts, and where its output goes in the whole. */
struct shard {
  struct packing packing;
  int64_t first_part, end_part;
  int64_t steps_at, masks_at, slots_at;
  char apart[64]; /* keeps two threads off one cache line */
};

static void pack_one(struct packing *packing, const struct packer *packer, struct part *part) {
  packing->tally = (struct tally){0};
  part->steps_at = (int64_t)packing->steps.size;
  part->values_at = packing->slot_count;
  packer->pack_part(packing, part);
  packing->parts_packed++;
  packing->tally.count[STRUCTURE_BYTES] +=
      (double)(packing->steps.size + sizeof *part) - (double)part->steps_at;
  packing->tally.count[SLOTS] = (double)(packing->slot_count - part->values_at);
}

static spmv_status packing_end(struct packing *packing) {
  packing->steps.failed |= packing->masks.failed || packing->slots.failed;
  spmv_status status = buffer_status(&packing->steps);
  buffer_free(&packing->steps);
  buffer_free(&packing->masks);
  buffer_free(&packing->slots);
  return status;
}

static void pack_shard(struct shard *shard, const struct packer *packer, struct part *parts) {
  struct packing *packing = &shard->packing;
  for (int64_t i = shard->first_part; i < shard->end_part && !packing->steps.failed; i++) {
    pack_one(packing, packer, &parts[i]);
    parts[i].work_before = relative_work(packing->problem, packing->recipe, &packing->tally);
  }
}

static spmv_status allocate_arrays(struct host_layout *layout, struct shard *shards, int count,
                                   const struct packer *packer) {
  const struct problem *problem = shards->packing.problem;
  int64_t steps = 0, masks = 0;
  for (struct shard *shard = shards; shard < shards + count; shard++) {
    const struct packing *packing = &shard->packing;
    if (packing->steps.failed || packing->masks.failed || packing->slots.failed)
      return SPMV_ERROR_MEMORY;
    shard->steps_at = steps;
    shard->masks_at = masks;
    shard->slots_at = layout->slot_count;
    for (int64_t i = shard->first_part; i < shard->end_part; i++) {
      struct part *part = (struct part *)layout_parts(layout) + i;
      part->steps_at += steps;
      part->values_at += layout->slot_count;
    }
    steps += (int64_t)packing->steps.size;
    masks += (int64_t)packing->masks.size;
    layout->slot_count += packing->slot_count;
  }
  if (!layout_allocate(layout, STEPS, steps, 1) || !layout_allocate(layout, MASKS, masks, 1))
    return SPMV_ERROR_MEMORY;
  if (problem->options->values == VALUES_CHANGING) {
    layout->slots = allocate(layout->slot_count, sizeof *layout->slots);
    if (!layout->slots)
      return SPMV_ERROR_MEMORY;
  }
  return encoder_start(layout, problem, shards->packing.recipe, (int)larger(packer->slot_unit, 1));
}

static void copy_out(void *array, int64_t at, const struct buffer *buffer) {
  if (array && buffer->size)
    memcpy((char *)array + at, buffer->data, buffer->size);
}

/* The thread that will multiply these parts is the first to touch their pages. */
static void place_shard(struct host_layout *layout, struct shard *shard) {
  struct packing *packing = &shard->packing;
  const struct problem *problem = packing->problem;
  copy_out((void *)layout->view.array[STEPS].data, shard->steps_at, &packing->steps);
  copy_out((void *)layout->view.array[MASKS].data, shard->masks_at, &packing->masks);
  copy_out(layout->slots, shard->slots_at * (int64_t)sizeof *layout->slots, &packing->slots);
  for (int64_t i = shard->first_part; packing->slots.size && i < shard->end_part; i++) {
    const uint32_t *slots = (const uint32_t *)packing->slots.data +
                            (layout_parts(layout)[i].values_at - shard->slots_at);
    encode_part(layout, i, slots, problem->matrix, &problem->profile->values);
  }
}

/* A thread keeps its workspace from shard to shard. */
struct workspace {
  void *memory;
  int64_t parts_packed;
};

struct shard_work {
  struct host_layout *layout;
  const struct packer *packer;
  struct shard *shards;
  struct workspace *workspaces;
};

static void pack_nth(void *context, int64_t n, int thread) {
  const struct shard_work *work = context;
  struct packing *packing = &work->shards[n].packing;
  struct workspace *own = &work->workspaces[thread];
  packing->workspace = own->memory;
  packing->parts_packed = own->parts_packed;
  pack_shard(&work->shards[n], work->packer, (struct part *)layout_parts(work->layout));
  own->parts_packed = packing->parts_packed;
}

static void place_nth(void *context, int64_t n, int thread) {
  const struct shard_work *work = context;
  (void)thread;
  place_shard(work->layout, &work->shards[n]);
}

/* Lends a buffer the next bytes of the scratch, or only counts them if that is NULL. */
static void lend(struct buffer *buffer, double bytes, char *scratch, int64_t *used) {
  const int64_t capacity = round_up((int64_t)bytes, 64);
  if (scratch && capacity)
    *buffer = (struct buffer){scratch + *used, .capacity = (size_t)capacity, .borrowed = true};
  *used += capacity;
}

/* Page faults would cost more than the packing, so all the shards' buffers start in one array,
 * which is large enough for huge pages. Returns its size. */
static int64_t share_scratch(const struct shard_work *work, int shards, char *scratch) {
  const struct part *parts = layout_parts(work->layout);
  int64_t used = 0;
  for (struct shard *shard = work->shards; shard < work->shards + shards; shard++) {
    double entries = 0;
    for (int64_t i = shard->first_part; i < shard->end_part; i++)
      entries += (double)(parts[i].end_entry - parts[i].first_entry);
    lend(&shard->packing.steps, work->packer->step_bytes_per_entry * entries, scratch, &used);
    if (shard->packing.keeps_slots)
      lend(&shard->packing.slots, work->packer->slots_per_entry * entries * sizeof(uint32_t),
           scratch, &used);
  }
  return used;
}

static spmv_status run_job(struct shard_work *work, int shards, int threads) {
  char *scratch = allocate_scratch(share_scratch(work, shards, NULL));
  if (!scratch)
    return SPMV_ERROR_MEMORY;
  share_scratch(work, shards, scratch);
  parallel_for(shards, threads, pack_nth, work);
  spmv_status status = allocate_arrays(work->layout, work->shards, shards, work->packer);
  if (!status) {
    parallel_for(shards, threads, place_nth, work);
    accumulate_work(work->layout);
  }
  for (int i = 0; i < shards; i++)
    if (packing_end(&work->shards[i].packing))
      status = SPMV_ERROR_MEMORY;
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
  const int threads = threads_for_pass(problem->threads,
                                       2 * (problem->matrix->entries + problem->matrix->rows)),
            shards = threads > 1 ? threads * SHARDS_PER_THREAD : 1;
  struct shard_work work = {layout, packer, allocate(shards, sizeof *work.shards),
                            allocate_zeroed(threads, sizeof *work.workspaces)};
  bool ready = work.shards && work.workspaces;
  for (int t = 0; ready && t < threads; t++)
    ready = (work.workspaces[t].memory = new_workspace(packer));
  for (int i = 0; ready && i < shards; i++)
    work.shards[i] = (struct shard){
        {problem, recipe, packer->shared, .keeps_slots = encoding_of(recipe)->fill_slots},
        .first_part = share_begin(layout->view.parts, shards, i),
        .end_part = share_begin(layout->view.parts, shards, i + 1)};
  const spmv_status status = ready ? run_job(&work, shards, threads) : SPMV_ERROR_MEMORY;
  for (int t = 0; work.workspaces && t < threads; t++)
    free(work.workspaces[t].memory);
  free(work.workspaces);
  free(work.shards);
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
  struct packing packing = {problem, recipe, packer->shared, new_workspace(packer)};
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
    packing.steps.size = packing.masks.size = 0;
    pack_one(&packing, packer, &part);
    for (int event = 0; event < EVENT_COUNT; event++)
      tally->count[event] += packing.tally.count[event] * (double)work / (double)part_work(&part);
  }
  layout_free(&layout);
  free(packing.workspace);
  return packing_end(&packing) ? SPMV_ERROR_MEMORY : status;
}
