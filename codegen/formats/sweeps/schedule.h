/* The order in which a sweep takes its rows, and which of them may be solved at the same time.
 *
 * A format first groups consecutive rows into supernodes, which it solves whole. A supernode's
 * wavefront is one more than the highest among the supernodes that it needs. Consecutive supernodes
 * form a segment, and a segment is cut into parts by waves of wavefronts. A part then needs only
 * parts that are in no later segment and no higher wave, so the segments can run as the chains of a
 * pipeline:
 *
 *     wavefront ->
 *     segment 0   [ a ][ b ][ c ][ d ]              While one thread is at c,
 *     segment 1      [ e ][ f ][ g ][ h ]           another may be at e or f.
 *
 * None of this depends on the number of threads, so the results do not either. */
#ifndef SPMV_CODEGEN_FORMATS_SWEEPS_SCHEDULE_H
#define SPMV_CODEGEN_FORMATS_SWEEPS_SCHEDULE_H

#include "codegen/packing.h"

/* It owns its arrays. */
struct schedule {
  int64_t supernodes;
  int32_t *first_row; /* of each supernode, and then the number of rows. The format fills this. */

  int32_t
      *sequence; /* the supernodes, part by part, and in the order of their rows inside a part */
  int32_t *first_supernode; /* where each part begins in the sequence */
  const struct part *parts;
  int64_t segments;

  /* This is each row's wavefront, counting only the supernodes of its own part, above a base for
   * that part.
   */
  int32_t *wavefront;
};

/* Makes room for the first row of each supernode. The caller frees the schedule even on failure. */
spmv_status schedule_open(struct schedule *schedule, int64_t rows);
void schedule_free(struct schedule *schedule);

/* Whether a triangle is large enough for several threads. A small one has one part a segment. */
bool is_worth_pipelining(const spmv_matrix *strict);

/* A segment ends when it has enough work, but within these numbers of rows. */
struct segment_rows {
  int64_t least, most;
};

/* Gives the layout its parts and its pipeline. A part's entries are those of its segment, and its
 * rows are places in the order of solving. */
spmv_status schedule_supernodes(struct schedule *schedule, struct host_layout *layout,
                                const spmv_matrix *strict, struct segment_rows rows);

/* Packs the parts, and inverts the pivots. */
spmv_status pack_scheduled(struct host_layout *layout, const struct problem *problem,
                           const struct recipe *recipe, const struct packer *packer);

#endif
