#include "matrix/profile.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"
#include "matrix/walk.h"

enum { FIRST_CACHE_BYTES = 32 << 10 }; /* much the same on every core */

static void measure_rows(struct profile *profile, const spmv_matrix *A, int threads) {
  int64_t *histogram = profile->histogram, irregular = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : histogram[ : HISTOGRAM_BINS], irregular)
  for (int share = 0; share < threads; share++) {
    int64_t i = share_begin(A->rows, threads, share),
            end = share_begin(A->rows, threads, share + 1);
    int64_t last = i > 0 ? row_length(A, i - 1) : -1, before = i > 1 ? row_length(A, i - 2) : -1;
    for (; i < end; i++) {
      int64_t length = row_length(A, i);
      histogram[smaller(bit_length((uint64_t)length), HISTOGRAM_BINS - 1)]++;
      irregular += length != last && length != before;
      before = last;
      last = length;
    }
  }
  profile->irregular_rows = irregular;
}

/* The digest of the digests of fixed chunks, so that threads can share the work. */
static spmv_status add_array(struct digest *digest, const char *data, int64_t bytes, int threads) {
  enum { CHUNK = 1 << 20 };
  int64_t count = divide_up(bytes, CHUNK);
  struct digest *chunks = allocate(count, sizeof *chunks);
  if (!chunks)
    return SPMV_ERROR_MEMORY;
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int64_t i = 0; i < count; i++)
    chunks[i] = digest_bytes(data + i * CHUNK, (size_t)smaller(CHUNK, bytes - i * CHUNK));
  *digest = digest_pair(*digest, digest_bytes(chunks, (size_t)count * sizeof *chunks));
  free(chunks);
  return SPMV_OK;
}

/* The whole pattern, the types and the class of the values; not the values themselves. */
static spmv_status take_fingerprint(struct profile *profile, const spmv_matrix *A, int threads) {
  const struct value_classes *values = &profile->values;
  int64_t facts[] = {A->rows,
                     A->cols,
                     A->flags & ~(unsigned)(SPMV_COPY | SPMV_DEVICE),
                     values->constant,
                     values->exact_float,
                     values->exact_byte,
                     bit_length((uint64_t)values->table.size),
                     values->by_row != NULL,
                     values->by_column != NULL,
                     profile->constant_stencil.shapes,
                     profile->symmetry > 0.5};
  profile->fingerprint = digest_bytes(facts, sizeof facts);
  TRY(add_array(&profile->fingerprint, A->offsets, (A->rows + 1) * (int64_t)offset_size(A->flags),
                threads));
  return add_array(&profile->fingerprint, A->columns, A->entries * (int64_t)index_size(A->flags),
                   threads);
}

spmv_status profile_measure(struct profile *profile, const spmv_matrix *A, bool ignore_values,
                            int64_t cache_bytes, int64_t threads) {
  int team = threads_for_pass(threads, A->rows + A->entries);
  memset(profile, 0, sizeof *profile);
  profile->values_ignored = ignore_values;
  measure_rows(profile, A, team);
  sample_blocks(profile, A);
  TRY(sample_misses(&profile->first_cache, A, FIRST_CACHE_BYTES));
  TRY(sample_misses(&profile->core_cache, A, cache_bytes));
  TRY(find_stencil(&profile->stencil, A, false));
  if (!ignore_values) {
    TRY(classify_values(&profile->values, A, team));
    if (profile->stencil.shapes)
      TRY(find_stencil(&profile->constant_stencil, A, true));
    sample_symmetry(profile, A);
  }
  return take_fingerprint(profile, A, team);
}

void profile_free(struct profile *profile) { value_classes_free(&profile->values); }

void measure_bandwidth(const spmv_matrix *A, int64_t *below, int64_t *above) {
  *below = *above = 0;
  for (struct walk w = walk_start(A); walk_next(&w);) {
    *below = larger(*below, w.row - w.column);
    *above = larger(*above, w.column - w.row);
  }
}
