#include "runtime/tiles/store.h"

#include "base/memory.h"
#include "base/threads/lock.h"
#include "base/threads/parallel.h"
#include "matrix/value_classes.h"
#include "runtime/tiles/packer.h"

static struct lock lock;
static struct tiles *in_use;

/* ---- Reading the whole matrix ---- */

/* The values of a stretch are still in the core's cache when they are read for the second time. */
enum { STRETCH = 16384 };

struct reading {
  const spmv_matrix *matrix;
  bool rounds;
  atomic_bool narrow;
  struct digest *digests; /* one for each stretch of entries */
};

static void read_stretch(void *context, int64_t stretch, int thread) {
  struct reading *on = context;
  const spmv_matrix *A = on->matrix;
  const size_t first = (size_t)stretch * STRETCH, size = index_size(A->flags),
               count = (size_t)smaller(STRETCH, A->entries - stretch * STRETCH);
  const void *values = value_of(A, stretch * STRETCH);
  (void)thread;
  on->digests[stretch] =
      digest_pair(digest_bytes((const char *)A->columns + first * size, count * size),
                  digest_bytes(values, count * value_size(A->flags)));
  if (on->narrow && !can_be_floats(values, (int64_t)count, on->rounds))
    on->narrow = false;
}

static spmv_status read_matrix(const spmv_matrix *A, struct tiling tiling, struct digest *digest,
                               bool *narrow) {
  enum { FORM = TYPE_FLAGS | SPMV_OFFSETS_64 | SPMV_INDICES_64 | SPMV_ONE_BASED };
  const int64_t stretches = divide_up(A->entries, STRETCH);
  struct reading on = {A, tiling.rounds, !(A->flags & TYPE_FLAGS),
                       allocate(stretches + 2, sizeof *on.digests)};
  if (!on.digests)
    return SPMV_ERROR_MEMORY;
  parallel_for(stretches, tiling.threads, read_stretch, &on);
  const int64_t form[] = {A->cols, A->flags & FORM, tiling.threads, *narrow = on.narrow};
  on.digests[stretches] = digest_bytes(A->offsets, (size_t)(A->rows + 1) * offset_size(A->flags));
  on.digests[stretches + 1] = digest_bytes(form, sizeof form);
  *digest = digest_bytes(on.digests, (size_t)(stretches + 2) * sizeof *on.digests);
  free(on.digests);
  return SPMV_OK;
}

/* ---- The list ---- */

static struct tiles *find(const struct digest *digest) {
  lock_acquire(&lock);
  struct tiles *tiles = in_use;
  while (tiles && strcmp(tiles->digest.text, digest->text) != 0)
    tiles = tiles->next;
  if (tiles)
    tiles->references++;
  lock_release(&lock);
  return tiles;
}

/* Two threads that pack one matrix at the same time each keep their own copy. */
struct tiles *tiles_obtain(const spmv_matrix *A, struct tiling tiling) {
  struct digest digest;
  bool narrow = false;
  if (read_matrix(A, tiling, &digest, &narrow))
    return NULL;
  struct tiles *tiles = find(&digest);
  if (tiles || !(tiles = tiles_pack(A, tiling.threads, narrow)))
    return tiles;
  tiles->digest = digest;
  tiles->source = A->values;
  tiles->references = 1;
  lock_acquire(&lock);
  tiles->next = in_use;
  in_use = tiles;
  lock_release(&lock);
  return tiles;
}

void tiles_release(struct tiles *tiles) {
  if (!tiles)
    return;
  lock_acquire(&lock);
  tiles->source = NULL; /* That array may now be freed, and its address used again. */
  const bool was_last = --tiles->references == 0;
  struct tiles **link = &in_use;
  while (*link != tiles)
    link = &(*link)->next;
  if (was_last)
    *link = tiles->next;
  lock_release(&lock);
  if (was_last)
    tiles_free(tiles);
}

bool tiles_exist_for(const void *values) {
  lock_acquire(&lock);
  const struct tiles *tiles = in_use;
  while (tiles && tiles->source != values)
    tiles = tiles->next;
  lock_release(&lock);
  return tiles;
}
