/* What the GPU's strategies share: their cost model, the frame of their source, and tiles. */
#ifndef SPMV_CODEGEN_FORMATS_GPU_GPU_H
#define SPMV_CODEGEN_FORMATS_GPU_GPU_H

#include "base/error.h"
#include "codegen/packing.h"
#include "codegen/strategy.h"
#include "templates/cuda/geometry.h"

/* What one product would do. */
struct gpu_work {
  double structure_bytes, slots;
  double lane_steps; /* counting those of idle lanes */
  double chain;      /* the most steps that one thread takes */
  int launches;
  bool against_guideline;
  bool values_outside_slots; /* so no encoding may give one to a whole row or column */
};

/* The first adds a candidate as it is, and the second in each encoding that applies. */
void add_on_gpu(struct candidates *candidates, const struct problem *problem,
                struct candidate candidate, struct gpu_work work);
void add_encoded_on_gpu(struct candidates *candidates, const struct problem *problem,
                        struct candidate candidate, struct gpu_work work);

/* The work of reading CSR in place, for a strategy to complete. */
struct gpu_work csr_work(const spmv_matrix *A);

/* Yu and others' guideline: csr5 where most rows are short or their lengths vary widely. */
bool guideline_prefers_tiles(const struct problem *problem);

/* Adds the arithmetic, the traversal's templates (up to a NULL), and the kernels around them. */
void describe_cuda(struct kernel_description *kernel, const struct problem *problem,
                   const char *const traversal[]);

/* Whether a block of vectors is better cut into tiles than given a thread for each row. */
bool spmm_prefers_tiles(const struct problem *problem);

/* Starts a layout that borrows the three arrays of CSR. */
void borrow_csr(struct host_layout *layout, const spmv_matrix *A);

/* ---- Tiles; templates/cuda/tiles.cuh describes them ---- */

struct tiling {
  struct buffer tiles, split_rows;
};

/* Adds the next tile. It starts in `row`, which is called `number`, and may continue that row. */
void add_tile(struct tiling *tiling, int64_t row, int64_t number, bool continues);

/* Gives the layout its TILES, closed by `end_number`, its SPLIT_ROWS and its count of fragments. */
spmv_status finish_tiles(struct tiling *tiling, struct host_layout *layout, int64_t end_number);

#endif
