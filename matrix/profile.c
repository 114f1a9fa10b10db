#include "matrix/profile.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/walk.h"

enum { FIRST_CACHE_BYTES = 32 << 10 }; /* much the same on every core */

/* A few formats are sampled, each at some twenty products' cost for an entry. A sample of this
 * share of the matrix therefore keeps the whole analysis to about three products. */
enum { WORK_PER_SAMPLED = 64, LEAST_SAMPLE_WORK = 2048, MOST_SAMPLE_WORK = 96 << 10 };

struct row_count {
  const spmv_matrix *matrix;
  _Atomic int64_t histogram[HISTOGRAM_BINS], irregular;
};

/* Counting the rows that reach each bin takes a few vector loops, where adding each row to its own
 * bin would wait for the row before. A length is held in 32 bits, unless it is longer. */
VECTORISED static void count_rows(void *context, int64_t begin, int64_t end, int thread) {
  enum { BATCH = 512 };
  struct row_count *total = context;
  const spmv_matrix A = arrays_of(total->matrix);
  int64_t histogram[HISTOGRAM_BINS] = {0}, irregular = 0;
  uint32_t room[2 + BATCH], *length = room + 2;
  (void)thread;
  for (int64_t first = begin; first < end; first += BATCH) {
    const int count = (int)smaller(end - first, BATCH);
    const bool are_short = row_begin(&A, first + count) - row_begin(&A, first) <= INT32_MAX;
    uint32_t all_bits = 0, changes = 0;
    for (int back = 1; back <= 2; back++)
      length[-back] = first >= back ? (uint32_t)row_length(&A, first - back) : UINT32_MAX;
    for (int i = 0; i < count; i++)
      all_bits |= length[i] = (uint32_t)row_length(&A, first + i);
    for (int i = 0; i < count; i++)
      changes += (length[i] != length[i - 1]) & (length[i] != length[i - 2]);
    irregular += changes;
    for (int bin = 0, reaching = count; are_short && bin <= bit_length(all_bits); bin++) {
      int beyond = 0;
      for (int i = 0; i < count; i++)
        beyond += length[i] >> bin != 0;
      histogram[bin] += reaching - beyond;
      reaching = beyond;
    }
    for (int i = 0; !are_short && i < count; i++)
      histogram[smaller(bit_length((uint64_t)row_length(&A, first + i)), HISTOGRAM_BINS - 1)]++;
  }
  for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
    if (histogram[bin])
      total->histogram[bin] += histogram[bin];
  total->irregular += irregular;
}

static void measure_rows(struct profile *profile, const spmv_matrix *A, int threads) {
  struct row_count total = {A};
  parallel_ranges(A->rows, threads, count_rows, &total);
  for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
    profile->histogram[bin] = total.histogram[bin];
  profile->irregular_rows = total.irregular;
}

enum { CHUNK = 1 << 20 };

struct hashing {
  const char *data;
  int64_t bytes;
  struct digest *chunks;
};

static void hash_chunk(void *context, int64_t i, int thread) {
  const struct hashing *on = context;
  (void)thread;
  on->chunks[i] = digest_bytes(on->data + i * CHUNK, (size_t)smaller(CHUNK, on->bytes - i * CHUNK));
}

/* The digest of the digests of fixed chunks, so that threads can share the work. */
static spmv_status add_array(struct digest *digest, const char *data, int64_t bytes, int threads) {
  int64_t count = divide_up(bytes, CHUNK);
  struct digest *chunks = allocate(count, sizeof *chunks);
  if (!chunks)
    return SPMV_ERROR_MEMORY;
  parallel_for(count, threads, hash_chunk, &(struct hashing){data, bytes, chunks});
  *digest = digest_pair(*digest, digest_bytes(chunks, (size_t)count * sizeof *chunks));
  free(chunks);
  return SPMV_OK;
}

/* These two facts come from samples. They are found thoroughly, whatever the profile's own are, so
 * that a matrix has one fingerprint. */
static spmv_status sample_for_fingerprint(const struct profile *profile, const spmv_matrix *A,
                                          int64_t *constant_shapes, int64_t *symmetric) {
  struct stencil *stencils = allocate_zeroed(2, sizeof *stencils);
  spmv_status status = stencils ? SPMV_OK : SPMV_ERROR_MEMORY;
  if (!status && !profile->values_ignored) {
    status = find_stencil(&stencils[0], A, false, MOST_STENCIL_SAMPLES);
    if (!status && stencils[0].shapes)
      status = find_stencil(&stencils[1], A, true, MOST_STENCIL_SAMPLES);
    *constant_shapes = stencils[1].shapes;
    *symmetric = sample_symmetry(A, true) > 0.5;
  }
  free(stencils);
  return status;
}

spmv_status take_fingerprint(struct profile *profile, const spmv_matrix *A, int64_t most_threads) {
  const int threads = threads_for_pass(most_threads, A->entries / 4);
  const struct value_classes *values = &profile->values;
  int64_t constant_shapes = 0, symmetric = 0;
  TRY(sample_for_fingerprint(profile, A, &constant_shapes, &symmetric));
  int64_t facts[] = {A->rows,
                     A->cols,
                     A->flags & ~(unsigned)(SPMV_COPY | SPMV_DEVICE),
                     values->constant,
                     values->exact_float,
                     values->exact_byte,
                     bit_length((uint64_t)values->table.size),
                     values->by_row != NULL,
                     values->by_column != NULL,
                     constant_shapes,
                     symmetric};
  profile->fingerprint = digest_bytes(facts, sizeof facts);
  TRY(add_array(&profile->fingerprint, A->offsets, (A->rows + 1) * (int64_t)offset_size(A->flags),
                threads));
  return add_array(&profile->fingerprint, A->columns, A->entries * (int64_t)index_size(A->flags),
                   threads);
}

static int stencil_samples(const struct profile *profile, const spmv_matrix *A) {
  enum { FEWEST = 24, SLICE_ROWS = 8 };
  const int64_t slice_work = SLICE_ROWS * (1 + A->entries / larger(A->rows, 1));
  return profile->thorough
             ? MOST_STENCIL_SAMPLES
             : (int)clamp(profile->sample_work / slice_work / 4, FEWEST, MOST_STENCIL_SAMPLES);
}

spmv_status profile_measure(struct profile *profile, const spmv_matrix *A, bool ignore_values,
                            bool thorough, int64_t cache_bytes, int64_t threads) {
  const int team = threads_for_pass(threads, A->rows + A->entries);
  memset(profile, 0, sizeof *profile);
  profile->values_ignored = ignore_values;
  profile->thorough = thorough;
  profile->sample_work = thorough ? MOST_SAMPLE_WORK
                                  : clamp((A->entries + A->rows) / WORK_PER_SAMPLED,
                                          LEAST_SAMPLE_WORK, MOST_SAMPLE_WORK);
  measure_rows(profile, A, team);
  sample_blocks(profile, A);
  TRY(sample_misses(&profile->first_cache, A, FIRST_CACHE_BYTES, thorough));
  TRY(sample_misses(&profile->core_cache, A, cache_bytes, thorough));
  TRY(find_stencil(&profile->stencil, A, false, stencil_samples(profile, A)));
  if (ignore_values)
    return SPMV_OK;
  if (profile->stencil.shapes)
    TRY(find_stencil(&profile->constant_stencil, A, true, stencil_samples(profile, A)));
  if (profile->stencil.shapes || thorough)
    profile->symmetry = sample_symmetry(A, thorough);
  return classify_values(&profile->values, A, team);
}

void profile_free(struct profile *profile) { value_classes_free(&profile->values); }

void measure_bandwidth(const spmv_matrix *A, int64_t *below, int64_t *above) {
  *below = *above = 0;
  for (struct walk w = walk_start(A); walk_next(&w);) {
    *below = larger(*below, w.row - w.column);
    *above = larger(*above, w.column - w.row);
  }
}
