#include "matrix/reorder.h"

#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/sample.h"
#include "matrix/spaces.h"

/* Rows are visited in an order that is known a little beforehand, but scattered over memory. So a
 * row's offset is fetched twice this many rows ahead, and its entries this many. */
enum { AHEAD = 8 };

/* A breadth-first search over nodes, each of which is `side` rows. A node's first row stands for
 * all of them. The queue has room for one more than every node. */
struct search {
  const spmv_matrix *matrix;
  int64_t side, nodes;
  uint8_t *seen;
  int32_t *queue;
  int64_t head, tail;
  int64_t depth; /* the fronts so far, leaving out the nodes that have no neighbours */
};

static spmv_status search_open(struct search *search, const spmv_matrix *A, int side) {
  *search = (struct search){A, side > 1 && A->rows % side == 0 ? side : 1};
  search->nodes = A->rows / search->side;
  search->seen = allocate_zeroed(search->nodes, 1);
  search->queue = allocate(search->nodes + 1, sizeof *search->queue);
  return search->seen && search->queue ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static void search_close(struct search *search) {
  free(search->seen);
  free(search->queue);
}

static void start_from(struct search *search, int64_t node) {
  search->seen[node] = 1;
  search->queue[search->tail++] = (int32_t)node;
}

static inline void fetch_offset(const spmv_matrix *A, int64_t row) {
  __builtin_prefetch((const char *)A->offsets + row * (int64_t)offset_size(A->flags));
}

static inline void fetch_row(const spmv_matrix *A, const void *array, size_t size, int64_t row) {
  enum { MOST_BYTES = 256 };
  const char *first = (const char *)array + row_begin(A, row) * (int64_t)size;
  const int64_t bytes = smaller(row_length(A, row) * (int64_t)size, MOST_BYTES);
  for (int64_t at = 0; at < bytes + 63; at += 64)
    __builtin_prefetch(first + smaller(at, bytes));
}

static inline uint32_t node_of(const spmv_matrix *A, int64_t k, int64_t side) {
  return side == 1 ? (uint32_t)column_of(A, k) : (uint32_t)column_of(A, k) / (uint32_t)side;
}

/* Takes nodes from the queue up to `end`, and adds their new neighbours. Few neighbours are new,
 * and which cannot be predicted. So they are first tested without branches or stores, which lets
 * their loads overlap. */
static void expand(struct search *search, int64_t end) {
  const spmv_matrix A = arrays_of(search->matrix);
  const int64_t side = search->side;
  uint8_t *seen = search->seen;
  int32_t *queue = search->queue;
  int64_t tail = search->tail;
  for (int64_t head = search->head; head < end; head++) {
    if (head + 2 * (int64_t)AHEAD < tail) {
      fetch_offset(&A, queue[head + 2 * (int64_t)AHEAD] * side);
      fetch_row(&A, A.columns, index_size(A.flags), queue[head + AHEAD] * side);
    }
    /* One entry of each whole block is enough. A node that is missed is found from another. */
    const int64_t last = row_begin(&A, queue[head] * side + 1);
    for (int64_t first = row_begin(&A, queue[head] * side); first < last; first += 64 * side) {
      uint64_t unseen = 0, bit = 1;
      for (int64_t k = first, stop = smaller(last, first + 64 * side); k < stop;
           k += side, bit <<= 1)
        unseen |= seen[node_of(&A, k, side)] ? 0 : bit;
      for (; unseen; unseen &= unseen - 1) {
        const uint32_t node = node_of(&A, first + __builtin_ctzll(unseen) * side, side);
        queue[tail] = (int32_t)node;
        tail += !seen[node];
        seen[node] = 1;
      }
    }
  }
  search->head = end;
  search->tail = tail;
}

/* Where most entries lie on a diagonal with one of the next node's, the loads of x are in streams.
 * They may miss the cache, but are fetched ahead, and are cheaper than those of any other order. */
static bool follows_diagonals(const spmv_matrix *A, int64_t side) {
  enum { SAMPLES = 64, LONGEST_SEARCHED = 256 };
  int found = 0;
  for (int s = 0; s < SAMPLES && A->entries >= SAMPLES; s++) {
    const int64_t k = sample_position(A->entries, SAMPLES, s), next = row_of_entry(A, k) + side;
    bool continues = false;
    for (int64_t j = 0; next < A->rows && j < smaller(row_length(A, next), LONGEST_SEARCHED); j++)
      continues |= column_of(A, row_begin(A, next) + j) == column_of(A, k) + side;
    found += continues;
  }
  return 3 * found > 2 * SAMPLES;
}

/* Most of a ball in a mesh is interior, but most of one in a graph with hubs is surface. So this
 * grows a few balls, and compares the nodes that they reach with those inside. */
spmv_status is_like_mesh(const spmv_matrix *A, int side, bool *answer) {
  enum { BALLS = 3, BALL_NODES = 1024, MOST_REACHED = 4 };
  struct search search;
  const spmv_status status = search_open(&search, A, side);
  const int64_t size = smaller(BALL_NODES, search.nodes / (4 * (int64_t)MOST_REACHED * BALLS));
  int64_t inside = 0;
  for (int ball = 0; !status && A->entries >= BALLS && ball < BALLS; ball++) {
    const int64_t first = search.head = search.tail,
                  node = row_of_entry(A, sample_position(A->entries, BALLS, ball)) / search.side;
    if (!search.seen[node])
      start_from(&search, node);
    while (search.head < smaller(search.tail, first + size) &&
           search.tail - first <= 2 * (int64_t)MOST_REACHED * size)
      expand(&search, search.head + 1);
    inside += search.head - first;
  }
  *answer = inside > 0 && search.tail <= MOST_REACHED * inside;
  search_close(&search);
  return status;
}

spmv_status can_be_local(const spmv_matrix *A, int side, bool *answer) {
  const spmv_status status = is_like_mesh(A, side, answer);
  *answer = *answer && !follows_diagonals(A, side > 1 && A->rows % side == 0 ? side : 1);
  return status;
}

/* Numbers every node, beginning with `first`. Returns the size of the widest front, and sets
 * `farthest` to the last node reached in the connected component that has that front. */
static int64_t number_nodes(struct search *search, int64_t first, int64_t *farthest) {
  int64_t widest = 0;
  for (int64_t next = 0; search->tail < search->nodes; first = next) {
    const int64_t before = widest;
    search->depth -= row_length(search->matrix, first * search->side) <= search->side;
    for (start_from(search, first); search->head < search->tail; expand(search, search->tail)) {
      widest = larger(widest, search->tail - search->head);
      search->depth++;
    }
    if (widest > before)
      *farthest = search->queue[search->tail - 1];
    while (next < search->nodes && search->seen[next])
      next++;
  }
  return widest;
}

spmv_status graph_depth(const spmv_matrix *A, int64_t *depth) {
  struct search search;
  const spmv_status status = search_open(&search, A, 1);
  if (!status)
    number_nodes(&search, 0, &(int64_t){0});
  *depth = search.depth;
  search_close(&search);
  return status;
}

/* A row's columns span about two fronts, and slices are smallest if that fits in 16 bits. Fronts
 * are narrower from the edge of a mesh than from its middle, so wide ones are worth a second
 * search. */
static spmv_status find_ordering(int32_t *ordering, const spmv_matrix *A, int side) {
  enum { WIDE_FRONT = 3 << 13 };
  struct search search;
  int64_t farthest = 0;
  const spmv_status status = search_open(&search, A, side);
  const int64_t widest = status ? 0 : number_nodes(&search, 0, &farthest);
  if (widest > WIDE_FRONT) {
    memset(search.seen, 0, (size_t)search.nodes);
    search.head = search.tail = 0;
    number_nodes(&search, farthest, &farthest);
  }
  for (int64_t node = 0; !status && node < search.nodes; node++)
    for (int64_t i = 0; i < search.side; i++)
      *ordering++ = (int32_t)(search.queue[node] * search.side + i);
  search_close(&search);
  return status;
}

struct copying {
  const spmv_matrix *from;
  spmv_matrix *to;
  const int32_t *ordering, *position; /* Without the second, only the values are copied. */
};

static void copy_rows(void *context, int64_t first, int64_t end, int thread) {
  const struct copying *on = context;
  const spmv_matrix A = arrays_of(on->from);
  const spmv_matrix *B = on->to;
  const int32_t *ordering = on->ordering, *position = on->position;
  (void)thread;
  for (int64_t i = first; i < end; i++) {
    if (i + 2 * (int64_t)AHEAD < end) {
      fetch_offset(&A, ordering[i + 2 * (int64_t)AHEAD]);
      if (position)
        fetch_row(&A, A.columns, index_size(A.flags), ordering[i + AHEAD]);
      fetch_row(&A, A.values, value_size(A.flags), ordering[i + AHEAD]);
    }
    const int64_t from = row_begin(&A, ordering[i]), to = row_begin(B, i),
                  length = row_length(B, i);
    int32_t *columns = (int32_t *)B->columns + to;
    for (int64_t k = 0; position && k < length; k++)
      columns[k] = position[column_of(&A, from + k)];
    if (length)
      memcpy((void *)value_of(B, to), value_of(&A, from), (size_t)length * value_size(A.flags));
    for (int64_t k = 0; B->origin && k < length; k++)
      ((int64_t *)B->origin)[to + k] = from + k;
  }
}

/* Puts the longest rows first within each few hundred, which keeps the numbering as local. */
static void group_by_length(int32_t *ordering, const spmv_matrix *A) {
  enum { SPAN = 256, LENGTHS = 128 };
  for (int64_t first = 0; first < A->rows; first += SPAN) {
    const int64_t count = smaller(SPAN, A->rows - first);
    int32_t rows[SPAN], keys[SPAN], next[LENGTHS + 1] = {0};
    for (int64_t n = 0; n < count; n++) {
      rows[n] = ordering[first + n];
      keys[n] = (int32_t)larger(LENGTHS - 1 - row_length(A, rows[n]), 0);
    }
    for (int64_t n = 0; n < count; n++)
      next[keys[n] + 1]++;
    for (int key = 0; key < LENGTHS; key++)
      next[key + 1] += next[key];
    for (int64_t n = 0; n < count; n++)
      ordering[first + next[keys[n]]++] = rows[n];
  }
}

static spmv_matrix *reorder(const spmv_matrix *A, int side, bool groups, bool keep_origin,
                            int threads) {
  int32_t *ordering = allocate(A->rows, sizeof *ordering);
  const bool found = ordering && !find_ordering(ordering, A, side);
  if (found && groups)
    group_by_length(ordering, A);
  spmv_matrix *B = found ? matrix_permuted(A, ordering, keep_origin, threads) : NULL;
  free(ordering);
  return B;
}

spmv_matrix *matrix_reordered(const spmv_matrix *A, int side, bool keep_origin, int threads) {
  return reorder(A, side, false, keep_origin, threads);
}

spmv_matrix *matrix_localised(const spmv_matrix *A, int side, int threads) {
  bool groups = false;
  return side == 1 && is_like_mesh(A, side, &groups) ? NULL
                                                     : reorder(A, side, groups, false, threads);
}

static void copy_renumbered(spmv_matrix *B, const spmv_matrix *A, const int32_t *ordering,
                            const int32_t *position, int threads) {
  set_row_begin(B, 0, 0);
  for (int64_t i = 0, entries = 0; i < A->rows; i++)
    set_row_begin(B, i + 1, entries += row_length(A, ordering[i]));
  parallel_ranges(A->rows, threads_for_pass(threads, A->entries), copy_rows,
                  &(struct copying){A, B, ordering, position});
}

spmv_matrix *matrix_permuted(const spmv_matrix *A, const int32_t *ordering, bool keep_origin,
                             int threads) {
  spmv_matrix *B = matrix_allocate(A->rows, A->cols, A->entries, A->flags);
  int32_t *both = B ? B->owned[4] = allocate(2 * A->rows, sizeof *both) : NULL;
  if (both && keep_origin)
    B->origin = B->owned[3] = allocate(A->entries, sizeof *B->origin);
  if (!both || (keep_origin && !B->origin)) {
    spmv_matrix_free(B);
    return NULL;
  }
  int32_t *position = both + A->rows;
  B->ordering = memcpy(both, ordering, (size_t)A->rows * sizeof *ordering);
  for (int64_t i = 0; i < A->rows; i++)
    position[ordering[i]] = (int32_t)i;
  copy_renumbered(B, A, ordering, position, threads);
  if (!carry_spaces(B, A))
    return B;
  spmv_matrix_free(B);
  return NULL;
}

void matrix_permute_again(spmv_matrix *B, const spmv_matrix *A, int threads) {
  parallel_ranges(A->rows, threads_for_pass(threads, A->entries), copy_rows,
                  &(struct copying){A, B, B->ordering});
}

spmv_matrix *matrix_renumbered(const spmv_matrix *A, const int32_t *row_ordering,
                               const int32_t *column_ordering, int threads) {
  if (!row_ordering && !column_ordering)
    return matrix_retain(A);
  const int64_t unchanged = larger(row_ordering ? 0 : A->rows, column_ordering ? 0 : A->cols);
  int32_t *identity = allocate(unchanged, sizeof *identity);
  spmv_matrix *B = identity ? matrix_allocate(A->rows, A->cols, A->entries, A->flags) : NULL;
  for (int32_t i = 0; B && i < unchanged; i++)
    identity[i] = i;
  if (B)
    copy_renumbered(B, A, row_ordering ? row_ordering : identity,
                    column_ordering ? column_ordering + A->cols : identity, threads);
  free(identity);
  return B;
}
