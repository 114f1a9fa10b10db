/* What the GPU's strategies share: their cost model, the templates that every kernel has, and
 * tiles. */
#ifndef SPMV_CODEGEN_FORMATS_GPU_GPU_H
#define SPMV_CODEGEN_FORMATS_GPU_GPU_H

#include "base/error.h"
#include "codegen/packing.h"
#include "codegen/strategy.h"
#include "templates/cuda/geometry.h"

/* What one product would do, which the cost model turns into a time. */
struct gpu_work {
  double structure_bytes, slots;
  double lane_steps; /* the steps of all lanes together, including idle ones */
  double chain;      /* the most steps that one thread takes */
  int launches;
  bool against_guideline;    /* A published rule of thumb prefers another strategy. */
  bool values_outside_slots; /* This rules out the encodings by row and by column. */
};

/* The first adds a candidate as it is, and the second in each encoding that applies. */
void add_on_gpu(struct candidates *candidates, const struct problem *problem,
                struct candidate candidate, struct gpu_work work);
void add_encoded_on_gpu(struct candidates *candidates, const struct problem *problem,
                        struct candidate candidate, struct gpu_work work);

/* Returns the work of reading CSR in place. A strategy adds the rest of its own. */
struct gpu_work csr_work(const spmv_matrix *A);

/* The guideline of Yu and others, which is to use csr5 where most rows are short or their lengths
 * vary widely. */
bool guideline_prefers_tiles(const struct problem *problem);

/* Asks that `blocks` fit on a multiprocessor, which leaves each thread 256 / blocks registers. A
 * complex kernel gets twice as many. describe_cuda asks for 4. */
void describe_residents(struct kernel_description *kernel, const struct problem *problem,
                        int blocks);

/* Adds the arithmetic, the traversal's templates (up to a NULL), and the kernels around them. */
void describe_cuda(struct kernel_description *kernel, const struct problem *problem,
                   const char *const traversal[]);

/* Whether a block of vectors is better cut into tiles than given a thread for each row. */
bool spmm_prefers_tiles(const struct problem *problem);

/* Gives the layout its SPLIT_ROWS, in the form that the kernel `join` wants. It frees `splits`. */
spmv_status adopt_split_rows(struct host_layout *layout, struct buffer *splits);

/* Starts a layout that borrows the three arrays of CSR. */
void borrow_csr(struct host_layout *layout, const spmv_matrix *A);

/* ---- Tiles; templates/cuda/tiles.cuh describes them ---- */

/* The steps that each lane takes through a tile. */
extern struct parameter depth_parameter;
enum { LEAST_DEPTH = 2, MOST_DEPTH = 8 };

/* The greatest depth at which this many items still give each multiprocessor a block. */
int depth_to_fill_device(int64_t items);

/* The tiles so far. It starts zeroed, and finish_tiles hands its buffers to a layout. */
struct tiling {
  struct buffer tiles, split_rows;
};

/* Adds the next tile, which starts in `row`. `number` is what the kernel calls that row: csr5 does
 * not count the empty ones. `continues` says that the row began in an earlier tile. */
void add_tile(struct tiling *tiling, int64_t row, int64_t number, bool continues);

/* Gives the layout its TILES, its SPLIT_ROWS and its count of fragments. `end_number` is the number
 * that follows the last row's. */
spmv_status finish_tiles(struct tiling *tiling, struct host_layout *layout, int64_t end_number);

#endif
