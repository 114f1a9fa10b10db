#include "codegen/packing.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "codegen/encodings/encoder.h"
#include "matrix/sample.h"

/* A hundred thousand entries: enough to tell the strategies apart, in about a millisecond each. */
enum { SAMPLED_PARTS = 16, SAMPLED_PART_WORK = 6144 };

/* One thread's stretch of parts, and where its output goes in the whole. */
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
  packing->tally.count[STRUCTURE_BYTES] +=
      (double)(packing->steps.size + sizeof *part) - (double)part->steps_at;
  packing->tally.count[SLOTS] = (double)(packing->slot_count - part->values_at);
}

static struct packing packing_start(const struct problem *problem, const struct recipe *recipe,
                                    const struct packer *packer) {
  /* calloc, since a workspace is sized for the worst case, and its untouched pages are free. */
  struct packing packing = {problem, recipe, packer->shared,
                            .workspace = calloc(1, packer->workspace_bytes + 1)};
  packing.steps.failed = !packing.workspace;
  return packing;
}

static spmv_status packing_end(struct packing *packing) {
  packing->steps.failed |= packing->masks.failed || packing->slots.failed;
  spmv_status status = buffer_status(&packing->steps);
  buffer_free(&packing->steps);
  buffer_free(&packing->masks);
  buffer_free(&packing->slots);
  free(packing->workspace);
  return status;
}

static void presize(struct buffer *buffer, int64_t bytes) {
  buffer->data = bytes ? allocate(bytes, 1) : NULL;
  buffer->capacity = buffer->data ? (size_t)bytes : 0;
}

static void pack_shard(struct shard *shard, const struct packer *packer, struct part *parts) {
  struct packing *packing = &shard->packing;
  int64_t entries = 0;
  for (int64_t i = shard->first_part; i < shard->end_part; i++)
    entries += parts[i].end_entry - parts[i].first_entry;
  packing->keeps_slots = encoding_of(packing->recipe)->fill_slots;
  if (packing->keeps_slots)
    presize(&packing->slots,
            (int64_t)(packer->slots_per_entry * (double)entries * sizeof(uint32_t)));
  presize(&packing->steps, (int64_t)(packer->step_bytes_per_entry * (double)entries));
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
  buffer_free(&packing->steps);
  for (int64_t i = shard->first_part; packing->slots.size && i < shard->end_part; i++) {
    const uint32_t *slots = (const uint32_t *)packing->slots.data +
                            (layout_parts(layout)[i].values_at - shard->slots_at);
    encode_part(layout, i, slots, problem->matrix, &problem->profile->values);
  }
}

struct packing_job {
  struct host_layout *layout;
  const struct packer *packer;
  struct shard *shards;
};

static void pack_nth(void *context, int64_t n, int thread) {
  const struct packing_job *job = context;
  (void)thread;
  pack_shard(&job->shards[n], job->packer, (struct part *)layout_parts(job->layout));
}

static void place_nth(void *context, int64_t n, int thread) {
  const struct packing_job *job = context;
  (void)thread;
  place_shard(job->layout, &job->shards[n]);
}

spmv_status pack_parts(struct host_layout *layout, const struct problem *problem,
                       const struct recipe *recipe, const struct packer *packer) {
  int threads =
      threads_for_pass(problem->threads, problem->matrix->entries + problem->matrix->rows);
  struct shard *shards = allocate(threads, sizeof *shards);
  if (!shards)
    return SPMV_ERROR_MEMORY;
  struct packing_job job = {layout, packer, shards};
  for (int t = 0; t < threads; t++)
    shards[t] = (struct shard){packing_start(problem, recipe, packer),
                               .first_part = share_begin(layout->view.parts, threads, t),
                               .end_part = share_begin(layout->view.parts, threads, t + 1)};
  parallel_for(threads, threads, pack_nth, &job);
  spmv_status status = allocate_arrays(layout, shards, threads, packer);
  if (!status) {
    parallel_for(threads, threads, place_nth, &job);
    accumulate_work(layout);
  }
  for (int t = 0; t < threads; t++)
    if (packing_end(&shards[t].packing))
      status = SPMV_ERROR_MEMORY;
  free(shards);
  return status;
}

spmv_status sample_parts(struct tally *tally, const struct problem *problem,
                         const struct recipe *recipe, const struct packer *packer) {
  struct cut cut = packer->cut;
  if (cut.most_rows > cut.multiple)
    cut.work = smaller(cut.work, SAMPLED_PART_WORK);
  struct host_layout layout = {0};
  spmv_status status = partition(&layout, problem->matrix, cut);
  struct packing packing = packing_start(problem, recipe, packer);
  int64_t samples = status ? 0 : smaller(layout.view.parts, SAMPLED_PARTS);
  *tally = (struct tally){0};
  for (int64_t s = 0; s < samples && !packing.steps.failed; s++) {
    /* One part stands for its share of the parts, in proportion to their work. */
    struct part part = layout_parts(&layout)[sample_position(layout.view.parts, samples, s)];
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
  return packing_end(&packing) ? SPMV_ERROR_MEMORY : status;
}
