/* Each stripe takes two passes over its entries. The first finds its pieces, which gives each a
 * lane of a slice, and the second writes them there. */
#include "runtime/tiles/packer.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "runtime/tiles/panels.h"

/* A longer piece is spread over a slice of its own, and then has little padding for its size. */
enum { LONGEST_SHORT = 128 };

/* A stripe repays fetching x if it has this many entries, and as many as there are columns. With
 * more rows than this, its sums would not stay in a core's cache. Each thread has several stripes,
 * and several shares, so that they all finish together. */
enum { STRIPE_ENTRIES = 1 << 19, MOST_STRIPE_ROWS = 1 << 15, PARTS_PER_THREAD = 4 };

enum { LINE = 64 };

struct piece {
  uint16_t panel, row;
  uint32_t length;
};

/* What is known of one tile while its stripe is packed. */
struct draft {
  int64_t long_pieces, long_steps;
  /* For each length, the number of short pieces; and then the lane that the next of them takes,
   * counted through all of the stripe's slices. */
  int64_t of_length[LONGEST_SHORT + 1];
  struct tile_slice *next_long;
};

/* Where the next entry of a row goes, in one panel. */
struct cursor {
  int64_t slot, stride;
};

/* A thread's scratch. All but `pieces` has an element for each panel. */
struct desk {
  struct piece *pieces;
  struct draft *drafts;
  struct cursor *cursors;
  uint32_t *lengths;
};

struct packing {
  struct tiles *tiles;
  const spmv_matrix *matrix;
  const uint32_t *places;
  char *desks;
  int64_t desk_bytes;
  _Atomic int64_t used; /* bytes of the layout's memory */
};

static int64_t stored_size(const struct tiles *tiles) {
  return (int64_t)(tiles->narrow ? sizeof(float) : value_size(tiles->type));
}

/* ---- The first pass ---- */

static inline struct piece *close_piece(struct desk desk, struct piece *piece, uint32_t panel,
                                        int64_t row) {
  *piece = (struct piece){(uint16_t)panel, (uint16_t)row, desk.lengths[panel]};
  desk.lengths[panel] = 0;
  return piece + (piece->length > 0);
}

/* A row's pieces are collected from the panels, or from its entries if it has fewer of those. */
INLINE int64_t find_pieces(const struct packing *on, const struct stripe *stripe, struct desk desk,
                           size_t size) {
  const spmv_matrix A = arrays_of(on->matrix);
  const uint32_t *places = on->places, panels = (uint32_t)on->tiles->panels.count;
  const int base = index_base(A.flags);
  struct piece *next = desk.pieces;
  for (int64_t row = 0; row < stripe->rows; row++) {
    const int64_t begin = row_begin(&A, stripe->first_row + row),
                  end = row_begin(&A, stripe->first_row + row + 1);
    for (int64_t k = begin; k < end; k++)
      desk.lengths[places[integer_at(A.columns, size, k) - base] >> 16]++;
    for (uint32_t panel = 0; end - begin >= panels && panel < panels; panel++)
      next = close_piece(desk, next, panel, row);
    for (int64_t k = begin; end - begin < panels && k < end; k++)
      next = close_piece(desk, next, places[integer_at(A.columns, size, k) - base] >> 16, row);
  }
  return next - desk.pieces;
}

static void count_pieces(struct desk desk, int64_t pieces) {
  for (const struct piece *piece = desk.pieces; piece < desk.pieces + pieces; piece++) {
    struct draft *draft = &desk.drafts[piece->panel];
    if (piece->length <= LONGEST_SHORT) {
      draft->of_length[piece->length]++;
    } else {
      draft->long_pieces++;
      draft->long_steps += divide_up(piece->length, TILE_LANES);
    }
  }
}

/* ---- Making room ---- */

/* A place in a stripe, by the slices and steps before it. */
struct mark {
  int64_t slices, steps;
};

/* A slice of short pieces has as many steps as its first, which is its longest. */
static struct mark measure_drafts(const struct draft *drafts, int64_t panels) {
  struct mark total = {0};
  for (const struct draft *draft = drafts; draft < drafts + panels; draft++) {
    total.slices += draft->long_pieces;
    total.steps += draft->long_steps;
    for (int64_t length = LONGEST_SHORT, lanes = 0; length > 0; length--) {
      const int64_t before = divide_up(lanes, TILE_LANES);
      lanes += draft->of_length[length];
      total.slices += divide_up(lanes, TILE_LANES) - before;
      total.steps += (divide_up(lanes, TILE_LANES) - before) * length;
    }
  }
  return total;
}

/* Returns the bytes that a stripe needs, and sets its pointers unless `memory` is NULL. */
static int64_t lay_out(struct stripe *stripe, char *memory, const struct tiles *tiles,
                       struct mark end) {
  const int64_t slots = end.steps * TILE_LANES,
                slices = round_up((tiles->panels.count + 1) * (int64_t)sizeof(uint32_t), LINE),
                columns =
                    slices + round_up((end.slices + 1) * (int64_t)sizeof(struct tile_slice), LINE),
                even = columns +
                       round_up((slots + ROW_STEPS_AHEAD * TILE_LANES) * (int64_t)sizeof(uint16_t),
                                LINE),
                half = round_up(slots / 2 * stored_size(tiles), LINE);
  if (memory)
    *stripe = (struct stripe){stripe->first_row,
                              stripe->rows,
                              (uint32_t *)memory,
                              (struct tile_slice *)(memory + slices),
                              (uint16_t *)(memory + columns),
                              {memory + even, memory + even + half}};
  return even + 2 * half;
}

/* Makes some steps all padding, until entries are written over them. */
static inline void clear_steps(const struct stripe *stripe, int64_t first, int64_t steps,
                               int64_t size) {
  enum { HALF = TILE_LANES / 2 };
  memset(stripe->columns + first * TILE_LANES, 0, (size_t)steps * sizeof(uint16_t[TILE_LANES]));
  for (int half = 0; half < 2; half++)
    memset((char *)stripe->values[half] + first * HALF * size, 0, (size_t)(steps * HALF * size));
}

/* Gives a tile's slices their steps, from `at` on, and returns where the next tile begins. The long
 * pieces come first, and each will say where the next begins. */
static struct mark open_tile(struct stripe *stripe, struct draft *draft, struct mark at,
                             int64_t size) {
  draft->next_long = stripe->slices + at.slices;
  draft->next_long->first_step = (uint32_t)at.steps;
  at.slices += draft->long_pieces;
  at.steps += draft->long_steps;
  int64_t lane = at.slices * TILE_LANES, open_steps = 0;
  for (int64_t length = LONGEST_SHORT; length > 0; length--) {
    const int64_t count = draft->of_length[length];
    draft->of_length[length] = lane;
    lane += count;
    for (; at.slices * TILE_LANES < lane; at.slices++, at.steps += length) {
      stripe->slices[at.slices] = (struct tile_slice){(uint32_t)at.steps};
      open_steps = length;
    }
    /* Only a slice that this length does not fill can have padding. */
    if (open_steps && lane % TILE_LANES)
      clear_steps(stripe, at.steps - open_steps, open_steps, size);
    open_steps = 0;
  }
  return at;
}

/* ---- The second pass ---- */

INLINE struct cursor open_piece(const struct stripe *stripe, struct draft *draft,
                                struct piece piece, int64_t size) {
  if (piece.length > LONGEST_SHORT) {
    struct tile_slice *slice = draft->next_long++;
    slice[1].first_step = slice->first_step + (uint32_t)divide_up(piece.length, TILE_LANES);
    for (int lane = 0; lane < TILE_LANES; lane++)
      slice->rows[lane] = piece.row;
    clear_steps(stripe, slice[1].first_step - 1, 1, size);
    return (struct cursor){(int64_t)slice->first_step * TILE_LANES, 1};
  }
  const uint64_t lane = (uint64_t)draft->of_length[piece.length]++;
  struct tile_slice *slice = stripe->slices + lane / TILE_LANES;
  const int64_t backward = (int64_t)(lane % 2);
  slice->rows[lane % TILE_LANES] = piece.row;
  return (struct cursor){(slice->first_step + backward * (piece.length - 1)) * TILE_LANES +
                             (int64_t)(lane % TILE_LANES),
                         TILE_LANES - backward * 2 * TILE_LANES};
}

static inline char *value_in(const struct stripe *stripe, int64_t slot, int64_t size) {
  return (char *)stripe->values[slot & 1] + (slot >> 1) * size;
}

/* Entries are given their slots in one loop, and are written in another. In one loop, each cursor
 * would be read only once the core knew where the entry before had gone. */
enum { QUEUE = 256 };
struct queue {
  int64_t first_entry, count;
  int64_t slots[QUEUE];
  uint16_t columns[QUEUE];
};

INLINE void write_entries(const struct stripe *stripe, const struct queue *queue, const void *from,
                          int64_t size, bool narrow) {
  const struct stripe to = *stripe;
  for (int64_t i = 0, count = queue->count; i < count; i++) {
    const int64_t slot = queue->slots[i];
    char *value = value_in(&to, slot, size);
    to.columns[slot] = queue->columns[i];
    if (narrow)
      *(float *)value = (float)((const double *)from)[i];
    else
      memcpy(value, (const char *)from + i * size, (size_t)size);
  }
}

/* Constant arguments give each case a loop without branches. */
static void empty_queue(const struct packing *on, const struct stripe *stripe,
                        struct queue *queue) {
  const void *from = value_of(on->matrix, queue->first_entry);
  const int64_t size = stored_size(on->tiles);
  if (on->tiles->narrow)
    write_entries(stripe, queue, from, 4, true);
  else if (size == 4)
    write_entries(stripe, queue, from, 4, false);
  else if (size == 8)
    write_entries(stripe, queue, from, 8, false);
  else
    write_entries(stripe, queue, from, 16, false);
  queue->first_entry += queue->count;
  queue->count = 0;
}

INLINE void write_pieces(const struct packing *on, const struct stripe *stripe, struct desk desk,
                         int64_t pieces, size_t index_bytes) {
  const spmv_matrix A = arrays_of(on->matrix);
  const uint32_t *places = on->places;
  const int base = index_base(A.flags);
  const int64_t size = stored_size(on->tiles);
  struct queue queue = {row_begin(&A, stripe->first_row)};
  int64_t k = queue.first_entry;
  for (const struct piece *piece = desk.pieces, *last = piece + pieces; piece < last;) {
    const int64_t row = piece->row, end = row_begin(&A, stripe->first_row + row + 1);
    for (; piece < last && piece->row == row; piece++)
      desk.cursors[piece->panel] = open_piece(stripe, &desk.drafts[piece->panel], *piece, size);
    while (k < end) {
      const int64_t stop = smaller(queue.count + end - k, QUEUE);
      for (int64_t i = queue.count; i < stop; i++, k++) {
        const uint32_t place = places[integer_at(A.columns, index_bytes, k) - base];
        struct cursor *cursor = &desk.cursors[place >> 16];
        const int64_t slot = queue.slots[i] = cursor->slot;
        queue.columns[i] = (uint16_t)place;
        cursor->slot = slot + cursor->stride;
        __builtin_prefetch(value_in(stripe, slot, size), 1);
      }
      if ((queue.count = stop) == QUEUE)
        empty_queue(on, stripe, &queue);
    }
  }
  empty_queue(on, stripe, &queue);
}

static int64_t bytes_for_panels(int64_t panels) {
  return round_up(
      panels * (int64_t)(sizeof(struct draft) + sizeof(struct cursor) + sizeof(uint32_t)), LINE);
}

static struct desk clear_desk(const struct packing *on, int thread) {
  const int64_t panels = on->tiles->panels.count;
  char *memory = memset(on->desks + thread * on->desk_bytes, 0, (size_t)bytes_for_panels(panels));
  struct desk desk = {(struct piece *)(memory + bytes_for_panels(panels)), (struct draft *)memory};
  desk.cursors = (struct cursor *)(desk.drafts + panels);
  desk.lengths = (uint32_t *)(desk.cursors + panels);
  return desk;
}

static void pack_stripe(void *context, int64_t s, int thread) {
  struct packing *on = context;
  const struct tiles *tiles = on->tiles;
  struct stripe *stripe = &tiles->stripes[s];
  const struct desk desk = clear_desk(on, thread);
  const int64_t pieces = index_size(on->matrix->flags) == 4 ? find_pieces(on, stripe, desk, 4)
                                                            : find_pieces(on, stripe, desk, 8);
  count_pieces(desk, pieces);
  const struct mark end = measure_drafts(desk.drafts, tiles->panels.count);
  lay_out(stripe, tiles->memory + atomic_fetch_add(&on->used, lay_out(stripe, NULL, tiles, end)),
          tiles, end);
  struct mark at = {0};
  for (int64_t panel = 0; panel < tiles->panels.count; panel++) {
    stripe->first_slice[panel] = (uint32_t)at.slices;
    at = open_tile(stripe, &desk.drafts[panel], at, stored_size(tiles));
  }
  stripe->first_slice[tiles->panels.count] = (uint32_t)at.slices;
  stripe->slices[at.slices] = (struct tile_slice){(uint32_t)at.steps};
  if (index_size(on->matrix->flags) == 4)
    write_pieces(on, stripe, desk, pieces, 4);
  else
    write_pieces(on, stripe, desk, pieces, 8);
}

/* ---- The whole matrix ---- */

/* Cuts the rows, and returns the most entries that a stripe has; or -1 on failure. */
static int64_t cut_stripes(struct tiles *tiles, const spmv_matrix *A, int threads) {
  const int64_t by_entries = divide_up(A->entries, larger(STRIPE_ENTRIES, A->cols)),
                wanted = round_up(larger(by_entries, PARTS_PER_THREAD * threads), threads);
  int64_t fullest = 0;
  if (!(tiles->stripes = allocate(wanted + A->rows / MOST_STRIPE_ROWS + 1, sizeof *tiles->stripes)))
    return -1;
  for (int64_t s = 1, row = 0; row < A->rows; s++) {
    const int64_t entry = share_begin(A->entries, wanted, s),
                  end = entry < A->entries ? row_of_entry(A, entry) : A->rows;
    for (int64_t left = divide_up(end - row, MOST_STRIPE_ROWS); left > 0; left--) {
      const int64_t rows = divide_up(end - row, left);
      tiles->stripes[tiles->stripe_count++] = (struct stripe){row, rows};
      tiles->tallest = larger(tiles->tallest, rows);
      fullest = larger(fullest, row_begin(A, row + rows) - row_begin(A, row));
      row += rows;
    }
  }
  return fullest;
}

/* The most that the stripes can need. Pages that they leave untouched cost no memory. A long piece
 * is padded by less than a step, and all of a tile's short ones by less than its longest slice. */
static int64_t most_bytes(const struct tiles *tiles, int64_t entries) {
  const int64_t count = smaller(tiles->stripe_count * tiles->panels.count, entries),
                steps = entries / TILE_LANES + entries / LONGEST_SHORT + count * LONGEST_SHORT + 1;
  const struct mark most = {entries / TILE_LANES + count, smaller(steps, entries)};
  return lay_out(NULL, NULL, tiles, most) +
         tiles->stripe_count * lay_out(NULL, NULL, tiles, (struct mark){1, 1});
}

static spmv_status pack_stripes(struct tiles *tiles, const spmv_matrix *A, const uint32_t *places,
                                int threads) {
  const int64_t fullest = cut_stripes(tiles, A, threads);
  if (fullest < 0)
    return SPMV_ERROR_MEMORY;
  const int64_t pieces = smaller(fullest, tiles->tallest * tiles->panels.count) + 1;
  struct packing on = {tiles, A, places,
                       .desk_bytes = bytes_for_panels(tiles->panels.count) +
                                     round_up(pieces * (int64_t)sizeof(struct piece), LINE)};
  tiles->memory = allocate(most_bytes(tiles, A->entries), 1);
  if (!tiles->memory || !(on.desks = allocate(threads, (size_t)on.desk_bytes)))
    return SPMV_ERROR_MEMORY;
  parallel_for(tiles->stripe_count, threads, pack_stripe, &on);
  free(on.desks);
  tiles->bytes = on.used + (tiles->cols + tiles->panels.positions) * (int64_t)sizeof(int32_t);
  return SPMV_OK;
}

/* A slice costs about as much as this many more steps. */
static int64_t work_of(const struct stripe *stripe, int64_t panel) {
  enum { SLICE_STEPS = 2 };
  return steps_of(stripe, panel) +
         SLICE_STEPS * (stripe->first_slice[panel + 1] - stripe->first_slice[panel]);
}

/* Each share has sums of its own to clear and to add, so it takes at least a step for each. */
static spmv_status cut_shares(struct tiles *tiles, int threads) {
  const struct panels *panels = &tiles->panels;
  const int64_t parts = threads > 1 ? 2 * PARTS_PER_THREAD * threads : 1;
  int64_t total = 0;
  for (int64_t s = 0; s < tiles->stripe_count; s++)
    for (int64_t panel = 0; panel < panels->count; panel++)
      total += work_of(&tiles->stripes[s], panel);
  if (!(tiles->shares = allocate(panels->count + parts, sizeof *tiles->shares)))
    return SPMV_ERROR_MEMORY;
  tiles->sum_count = panels->positions;
  for (int32_t panel = 0; panel < panels->count; panel++) {
    struct share *share = &tiles->shares[tiles->share_count++];
    *share = (struct share){panel, .sums_at = panels->first[panel]};
    for (int64_t s = 0, work = 0; s < tiles->stripe_count; s++, share->end_stripe++) {
      if (work > larger(total / parts, panels->first[panel + 1] - panels->first[panel])) {
        share = &tiles->shares[tiles->share_count++];
        *share = (struct share){panel, (int32_t)s, (int32_t)s, tiles->sum_count};
        tiles->sum_count += panels->first[panel + 1] - panels->first[panel];
        work = 0;
      }
      work += work_of(&tiles->stripes[s], panel);
    }
  }
  return SPMV_OK;
}

bool fits_in_tiles(const spmv_matrix *A) {
  return A->cols <= MOST_TILED_COLUMNS && A->longest <= INT32_MAX;
}

struct tiles *tiles_pack(const spmv_matrix *A, int threads, bool narrow) {
  struct tiles *tiles = allocate(1, sizeof *tiles);
  if (!tiles)
    return NULL;
  *tiles = (struct tiles){A->flags & TYPE_FLAGS, narrow, A->rows, A->cols};
  uint32_t *places = allocate(A->cols, sizeof *places);
  const bool failed = !places || panels_make(&tiles->panels, A, places) ||
                      pack_stripes(tiles, A, places, threads) || cut_shares(tiles, threads);
  free(places);
  if (failed)
    tiles_free(tiles);
  return failed ? NULL : tiles;
}

void tiles_free(struct tiles *tiles) {
  panels_free(&tiles->panels);
  free(tiles->stripes);
  free(tiles->memory);
  free(tiles->shares);
  free(tiles);
}
