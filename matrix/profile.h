/* The analyser: what there is to know about a matrix before choosing how to multiply it. Facts that
 * a kernel relies on are exact. The rest come from fixed samples, and only steer the choice. */
#ifndef SPMV_MATRIX_PROFILE_H
#define SPMV_MATRIX_PROFILE_H

#include "base/digest.h"
#include "matrix/stencil.h"
#include "matrix/value_classes.h"

enum { HISTOGRAM_BINS = 41, LARGEST_BLOCK = 6 };

/* The share of loads of x that would miss one cache: as the columns are numbered, and if they were
 * numbered by how often they are used. */
struct misses {
  double natural, hot_first;
};

struct profile {
  /* A quick analysis costs a few products, whatever the matrix's size. A thorough one takes some
   * milliseconds, and is for a search that will go on to compile and time its candidates. */
  bool thorough;
  int64_t sample_work; /* the entries and rows that a format may pack to learn what it would cost */

  /* Bin 0 counts the empty rows, and bin b those with 2^(b-1) <= length < 2^b. */
  int64_t histogram[HISTOGRAM_BINS];
  int64_t irregular_rows; /* whose length is that of neither of the two before */

  bool values_ignored;
  struct value_classes values;

  /* The share of entries that equal their mirror image. A quick analysis seeks it only in stencils.
   */
  double symmetry;
  bool symmetric; /* Either triangle may stand for both. This is sought only where it would pay. */
  struct stencil stencil, constant_stencil;

  int block; /* the side of the square blocks that take least space, or 0 if none helps */

  struct misses first_cache, core_cache; /* L1 and L2 */

  struct digest fingerprint; /* empty until take_fingerprint is called */
};

/* The caller frees the profile, even if this fails. */
spmv_status profile_measure(struct profile *profile, const spmv_matrix *A, bool ignore_values,
                            bool thorough, int64_t cache_bytes, int64_t threads);
void profile_free(struct profile *profile);

/* Hashes the whole pattern, the types and the class of the values, but not the values themselves.
 */
spmv_status take_fingerprint(struct profile *profile, const spmv_matrix *A, int64_t most_threads);

/* These divide a column by the side of a block, with a multiplication. It is exact below 2^31. */
static inline uint64_t reciprocal_of_side(uint64_t side) { return ((uint64_t)1 << 33) / side + 1; }
static inline uint32_t divide_by_side(uint64_t column, uint64_t reciprocal) {
  return (uint32_t)(column * reciprocal >> 33);
}

/* The shortest length in a bin of the histogram. */
static inline int64_t bin_floor(int bin) { return bin ? (int64_t)1 << (bin - 1) : 0; }

/* How far the entries reach below and above the main diagonal. */
void measure_bandwidth(const spmv_matrix *A, int64_t *below, int64_t *above);

/* Whether samples show the lengths of the rows repeating within a few thousand, as they do in a
 * batch of systems with one pattern. */
bool row_lengths_recur(const spmv_matrix *A);

/* ---- The parts of profile_measure ---- */

double sample_symmetry(const spmv_matrix *A, bool thorough);
void sample_blocks(struct profile *profile, const spmv_matrix *A);
spmv_status sample_misses(struct misses *misses, const spmv_matrix *A, int64_t cache_bytes,
                          bool thorough);

#endif
