/* The frame around every strategy that copies the matrix. The strategy packs one part; this shares
 * the parts among threads, finds room for their output, and has the values encoded. Packing a few
 * parts in the same way, and counting, is how such a strategy learns what it would cost. */
#ifndef SPMV_CODEGEN_PACKING_H
#define SPMV_CODEGEN_PACKING_H

#include "codegen/model/cost.h"
#include "codegen/partition.h"

/* One thread's state. The frame owns its buffers and its workspace. */
struct packing {
  const struct problem *problem;
  const struct recipe *recipe;
  const void *shared; /* the packer's own, for all threads */
  void *workspace;    /* kept from part to part, and uninitialised at first */
  int64_t parts_packed;

  /* These are of the current part, and start empty. The frame tallies its bytes and slots. */
  struct buffer steps, masks, slots;
  int64_t slot_count;
  struct tally tally;

  const char *unfetched, *values_end; /* the values that count_slots has yet to prefetch */

  bool keeps_slots;
  bool only_counts; /* This is a sample, so its steps need only have the right size. */
};

/* How a format packs. */
struct packer {
  struct cut cut;
  void (*pack_part)(struct packing *packing, struct part *part);
  const void *shared;
  size_t workspace_bytes;
  int slot_unit;     /* the slots that its kernel reads together */
  int slots_in_mask; /* that a byte of MASKS stands for, or 0 if it writes none */

  /* What it is expected to write in all. If it writes much more, the matrix is packed twice. */
  double step_bytes, slots;
};

/* Packing is busy computing, and filling the slots then waits for memory. So as many values are
 * fetched now, when that costs nothing. */
static inline void count_slots(struct packing *packing, int64_t count) {
  const char *next = packing->unfetched;
  for (int64_t bytes = count * (int64_t)value_size(packing->problem->matrix->flags);
       bytes > 0 && next < packing->values_end; bytes -= 64, next += 64)
    __builtin_prefetch(next, 0, 2);
  packing->unfetched = next;
  packing->slot_count += count;
}

/* Adds `count` slots, for the caller to fill with entries counted from the part's first, or with
 * NO_ENTRY. NULL if they need not be filled. */
static inline uint32_t *add_slots(struct packing *packing, int64_t count) {
  count_slots(packing, count);
  return packing->keeps_slots ? buffer_extend(&packing->slots, (size_t)count * sizeof(uint32_t))
                              : NULL;
}

/* Fills a layout that has been partitioned by the packer's cut, in one pass over the matrix. Where
 * a part then lies in the arrays depends on when it was ready. A layout that must be compact, or is
 * to be uploaded, is measured first. */
spmv_status pack_parts(struct host_layout *layout, const struct problem *problem,
                       const struct recipe *recipe, const struct packer *packer);

/* An arena that will probably suit the layout, for a problem that has only been profiled. It is
 * empty unless there is another thread to clear it, and that would save time. */
struct buffer likely_arena(const struct problem *problem);

/* What packing the whole matrix would count, from a sample of it. */
spmv_status sample_parts(struct tally *tally, const struct problem *problem,
                         const struct recipe *recipe, const struct packer *packer);

#endif
