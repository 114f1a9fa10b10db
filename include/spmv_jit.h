/* spmv-jit: sparse matrix-vector products, compiled for one matrix at run time.
 *
 *     spmv_matrix *A = spmv_matrix_csr(rows, cols, offsets, columns, values, 0);
 *     spmv_plan *plan = spmv_jit_compile(A);
 *     spmv_apply(plan, 1.0, x, 0.0, y);
 *
 * A call that fails returns NULL or a status, and spmv_last_error() says why. */
#ifndef SPMV_JIT_H
#define SPMV_JIT_H

#include <stdint.h>

/* The version of this header. spmv_version() gives that of the library which is running. */
#define SPMV_JIT_VERSION_MAJOR 0
#define SPMV_JIT_VERSION_MINOR 2
#define SPMV_JIT_VERSION_PATCH 0
#define SPMV_JIT_VERSION "0.2.0"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A matrix is a checked view of the caller's arrays. A plan is that matrix made ready for fast
 * products. The caller owns both, and frees them with spmv_matrix_free and spmv_plan_free. */
typedef struct spmv_matrix spmv_matrix;
typedef struct spmv_plan spmv_plan;

typedef enum spmv_status {
  SPMV_OK = 0,
  SPMV_ERROR_ARGUMENT = 1,
  SPMV_ERROR_MATRIX = 2,
  SPMV_ERROR_FILE = 3,
  SPMV_ERROR_MEMORY = 4,
  SPMV_ERROR_COMPILER = 5,
  SPMV_ERROR_DEVICE = 6,
  SPMV_ERROR_UNSUPPORTED = 7,
  SPMV_ERROR_NO_CONVERGENCE = 8,
  SPMV_ERROR_COMMUNICATION = 9
} spmv_status;

typedef enum spmv_order { SPMV_ROW_MAJOR = 0, SPMV_COLUMN_MAJOR = 1 } spmv_order;

/* Flags that say how to read a matrix's arrays. 0 means double, 32-bit, zero-based, general and
 * borrowed. */
enum {
  SPMV_FLOAT = 1,      /* single precision */
  SPMV_COMPLEX = 2,    /* pairs of real and imaginary parts */
  SPMV_OFFSETS_64 = 4, /* offsets are int64_t, not int32_t */
  SPMV_INDICES_64 = 8, /* row and column indices are int64_t, not int32_t */
  SPMV_ONE_BASED = 16, /* Fortran numbering, of offsets too */
  SPMV_SYMMETRIC = 32, /* one triangle is stored, either one */
  SPMV_HERMITIAN = 64, /* one triangle is stored, and the other is its conjugate */
  SPMV_COPY = 128,     /* the caller may free its arrays at once */
  SPMV_DEVICE = 256    /* the arrays are in GPU memory */
};

/* ---- Matrices ----
 * The arrays are checked here and never written. Without SPMV_COPY they must stay alive and
 * unchanged while the matrix or a plan of it lives. Indices may be unsorted or repeated; repeats
 * are summed. A matrix may be freed before its plans.
 *
 * Each constructor returns a matrix for the caller to free. It returns NULL with SPMV_ERROR_MATRIX
 * if an index or an offset is out of range, and the message names it. `offsets` has one more
 * element than there are rows in CSR, or columns in CSC. Each side is at most 2^31 - 1. */

spmv_matrix *spmv_matrix_csr(int64_t rows, int64_t cols, const void *offsets, const void *columns,
                             const void *values, unsigned flags);
spmv_matrix *spmv_matrix_csc(int64_t rows, int64_t cols, const void *offsets,
                             const void *row_indices, const void *values, unsigned flags);
spmv_matrix *spmv_matrix_coo(int64_t rows, int64_t cols, int64_t entries, const void *row_indices,
                             const void *column_indices, const void *values, unsigned flags);

/* Reads a Matrix Market file, which may be compressed or in an archive; "-" is standard input.
 * The result is general CSR with sorted columns, in double or complex double. A file that cannot be
 * read gives NULL and SPMV_ERROR_FILE, with the line at fault. */
spmv_matrix *spmv_matrix_read(const char *path);

/* The three sizes are -1 if the matrix is NULL. */
int64_t spmv_matrix_rows(const spmv_matrix *matrix);
int64_t spmv_matrix_cols(const spmv_matrix *matrix);
int64_t spmv_matrix_entries(const spmv_matrix *matrix);
unsigned spmv_matrix_flags(const spmv_matrix *matrix);

/* Gives the matrix's three arrays on the host, in the order that its constructor takes them. They
 * last as long as it does. Any of the three places may be NULL. */
spmv_status spmv_matrix_arrays(const spmv_matrix *matrix, const void **offsets,
                               const void **indices, const void **values);

/* Returns the sparse product A B for the caller to free, as general CSR with sorted columns; or
 * NULL on failure. A and B have one type. An entry whose terms cancel is kept as a zero. The bits
 * do not depend on the number of threads. Of the options, which may be NULL, it heeds `threads`,
 * and `op`, which applies to A. A product that is too large for the memory is refused with
 * SPMV_ERROR_MEMORY before it is built. */
spmv_matrix *spmv_matrix_multiply(const spmv_matrix *A, const spmv_matrix *B, const char *options);

/* Gives such a product the values for new A and B with the same patterns, in place and with the
 * same bits. Its plans then need spmv_update_matrix. If A B has an entry that C lacks, this fails
 * with SPMV_ERROR_MATRIX, and C's values mean nothing until it succeeds. */
spmv_status spmv_matrix_multiply_again(const spmv_matrix *A, const spmv_matrix *B, spmv_matrix *C);

/* Each gives a square matrix some vectors of its own type, stored one after another, in the place
 * of any that it had. They are copied, and need not be orthogonal. Plans and solvers that are made
 * afterwards use them. A count of 0 removes them.
 *
 * A near null space is what A nearly annihilates, such as the rigid-body modes of a solid, and
 * `amg` builds its coarse levels to reproduce it. It has at most 12 vectors. A null space is what A
 * annihilates exactly, and a solver leaves it out of x. */
spmv_status spmv_matrix_set_near_null_space(spmv_matrix *matrix, int64_t vectors, const void *B);
spmv_status spmv_matrix_set_null_space(spmv_matrix *matrix, int64_t vectors, const void *N);

/* Each of the functions that free takes NULL too. */
void spmv_matrix_free(spmv_matrix *matrix);

/* ---- Plans ---- */

/* Analyses the matrix, and chooses a storage format and a kernel for it. Returns a plan for the
 * caller to free, or NULL on failure. A missing compiler is no failure. Between updates, the
 * plan gives the same bits at every call. */
spmv_plan *spmv_jit_compile(const spmv_matrix *matrix);

/* Options are key=value words, as in "threads=4 calls=200". NULL means none. With an option such
 * as inverse=lower or inverse=ilu0, every product below has that inverse in the place of A. With
 * calls=adaptive the plan starts at once, and gets faster as the calls justify, so its last bits
 * may change. An unknown key or value is SPMV_ERROR_ARGUMENT, and the message lists the valid ones.
 * A request that cannot be honoured for this matrix or device is SPMV_ERROR_UNSUPPORTED. */
spmv_plan *spmv_jit_compile_with(const spmv_matrix *matrix, const char *options);

/* One V-cycle of multigrid from a zero guess, as a plan. A[0] is the finest of `levels` matrices.
 * P[k] takes level k + 1 to level k, and R[k] takes it back. R may be NULL, for the adjoints of P.
 * The last level is solved directly, and may be singular. Values are stored as floats unless the
 * options say storage=exact. */
spmv_plan *spmv_multigrid(int levels, const spmv_matrix *const A[], const spmv_matrix *const P[],
                          const spmv_matrix *const R[], const char *options);

/* Describes the plan. The key is one of: strategy, recipe, origin, reason, fingerprint, source,
 * target, threads, bytes, setup_seconds, break_even_calls, tuning, rounds. Other keys give NULL.
 * The text lasts until the plan is freed, or has given 64 other answers for that key. */
const char *spmv_plan_info(const spmv_plan *plan, const char *key);

/* The lengths of y and of x, which op=transpose swaps. They are -1 if the plan is NULL. */
int64_t spmv_plan_rows(const spmv_plan *plan);
int64_t spmv_plan_cols(const spmv_plan *plan);

/* Takes new values in the order of the matrix's own, and borrows or copies them as the matrix did.
 * No other call may use the plan meanwhile. After a failure, products are refused until an update
 * succeeds. */
spmv_status spmv_update_values(spmv_plan *plan, const void *values);

/* Takes new values from a matrix with the same pattern and type, in any order or format. They are
 * copied, unless they are stored as the plan's own were, and either lie in the array that it
 * borrows already or it has memory=in-place. Another pattern is refused with SPMV_ERROR_MATRIX, and
 * leaves the plan as it was. */
spmv_status spmv_update_matrix(spmv_plan *plan, const spmv_matrix *matrix);

void spmv_plan_free(spmv_plan *plan);

/* ---- Products ----
 * The suffix names the plan's type: none for double, _s for float, _z for complex double and _c
 * for complex float. Complex scalars go by pointer. x and y must not overlap. Products of one CPU
 * plan may run at the same time in different threads. The wrong suffix, a NULL or overlapping
 * operand, or a plan whose last update failed is SPMV_ERROR_ARGUMENT, and y is then untouched. A
 * call that needs scratch memory may also fail with SPMV_ERROR_MEMORY. */

/* y = alpha A x + beta y. With beta = 0, y is not read; with alpha = 0, x is not. */
spmv_status spmv_apply(spmv_plan *plan, double alpha, const double *x, double beta, double *y);
spmv_status spmv_apply_s(spmv_plan *plan, float alpha, const float *x, float beta, float *y);
spmv_status spmv_apply_z(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                         void *y);
spmv_status spmv_apply_c(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                         void *y);

/* y = A x and dot = conj(x) . y, for a square matrix. */
spmv_status spmv_apply_dot(spmv_plan *plan, const double *x, double *y, double *dot);
spmv_status spmv_apply_dot_s(spmv_plan *plan, const float *x, float *y, float *dot);
spmv_status spmv_apply_dot_z(spmv_plan *plan, const void *x, void *y, void *dot);
spmv_status spmv_apply_dot_c(spmv_plan *plan, const void *x, void *y, void *dot);

/* SpMM: Y = alpha A X + beta Y, where X and Y have `vectors` columns. ldx and ldy count the
 * elements from one row to the next (row-major) or from one column to the next (column-major). */
spmv_status spmv_apply_many(spmv_plan *plan, spmv_order order, int64_t vectors, double alpha,
                            const double *X, int64_t ldx, double beta, double *Y, int64_t ldy);
spmv_status spmv_apply_many_s(spmv_plan *plan, spmv_order order, int64_t vectors, float alpha,
                              const float *X, int64_t ldx, float beta, float *Y, int64_t ldy);
spmv_status spmv_apply_many_z(spmv_plan *plan, spmv_order order, int64_t vectors, const void *alpha,
                              const void *X, int64_t ldx, const void *beta, void *Y, int64_t ldy);
spmv_status spmv_apply_many_c(spmv_plan *plan, spmv_order order, int64_t vectors, const void *alpha,
                              const void *X, int64_t ldx, const void *beta, void *Y, int64_t ldy);

/* y = the sum over k < terms of coefficients[k] T_k(B) x, where T_k is a Chebyshev polynomial and B
 * is the square matrix A with [low, high] mapped to [-1, 1]. The coefficients have the plan's type.
 * On the CPU, each term is one pass over the matrix, and none over the vectors besides. It fails
 * with SPMV_ERROR_ARGUMENT if the terms grow, as they do when an eigenvalue lies outside the
 * interval. */
spmv_status spmv_apply_chebyshev(spmv_plan *plan, int64_t terms, const double *coefficients,
                                 double low, double high, const double *x, double *y);
spmv_status spmv_apply_chebyshev_s(spmv_plan *plan, int64_t terms, const float *coefficients,
                                   float low, float high, const float *x, float *y);
spmv_status spmv_apply_chebyshev_z(spmv_plan *plan, int64_t terms, const void *coefficients,
                                   double low, double high, const void *x, void *y);
spmv_status spmv_apply_chebyshev_c(spmv_plan *plan, int64_t terms, const void *coefficients,
                                   float low, float high, const void *x, void *y);

/* y = exp(t A) x, for a symmetric or Hermitian A; any other is refused with SPMV_ERROR_MATRIX. It
 * finds its own bounds and coefficients, and takes about |t| products for each unit of the
 * spectrum's radius, or fewer if t is real. For a complex matrix, t is complex too. */
spmv_status spmv_apply_exponential(spmv_plan *plan, double t, const double *x, double *y);
spmv_status spmv_apply_exponential_s(spmv_plan *plan, float t, const float *x, float *y);
spmv_status spmv_apply_exponential_z(spmv_plan *plan, const void *t, const void *x, void *y);
spmv_status spmv_apply_exponential_c(spmv_plan *plan, const void *t, const void *x, void *y);

/* The sampled dense product (SDDMM), which is the gradient of SpMM with respect to the matrix. For
 * stored entry k of the pattern, in row i and column j, values[k] = the sum over v < vectors of
 * U[i * ldu + v] conj(V[j * ldv + v]). All three arrays are on the host, have the pattern's type,
 * and `values` overlaps neither block. The pattern's own values are not read. Of the options, which
 * may be NULL, only `threads` matters, and the result does not depend on it. */
spmv_status spmv_sddmm(const spmv_matrix *pattern, int64_t vectors, const void *U, int64_t ldu,
                       const void *V, int64_t ldv, void *values, const char *options);

/* ---- On a GPU ----
 * These are for a plan made with device=cuda. The calls above then take host pointers, copy and
 * wait. These take device pointers, and only enqueue on a CUDA stream (NULL is the default one), so
 * they can be captured in a graph. Scalars are on the host. A GPU plan may have only one product in
 * flight at a time. */

spmv_status spmv_apply_device(spmv_plan *plan, double alpha, const double *x, double beta,
                              double *y, void *stream);
spmv_status spmv_apply_device_s(spmv_plan *plan, float alpha, const float *x, float beta, float *y,
                                void *stream);
spmv_status spmv_apply_device_z(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                                void *y, void *stream);
spmv_status spmv_apply_device_c(spmv_plan *plan, const void *alpha, const void *x, const void *beta,
                                void *y, void *stream);

spmv_status spmv_apply_many_device(spmv_plan *plan, spmv_order order, int64_t vectors, double alpha,
                                   const double *X, int64_t ldx, double beta, double *Y,
                                   int64_t ldy, void *stream);
spmv_status spmv_apply_many_device_s(spmv_plan *plan, spmv_order order, int64_t vectors,
                                     float alpha, const float *X, int64_t ldx, float beta, float *Y,
                                     int64_t ldy, void *stream);
spmv_status spmv_apply_many_device_z(spmv_plan *plan, spmv_order order, int64_t vectors,
                                     const void *alpha, const void *X, int64_t ldx,
                                     const void *beta, void *Y, int64_t ldy, void *stream);
spmv_status spmv_apply_many_device_c(spmv_plan *plan, spmv_order order, int64_t vectors,
                                     const void *alpha, const void *X, int64_t ldx,
                                     const void *beta, void *Y, int64_t ldy, void *stream);

/* Under values=changing this too only enqueues, except for an inverse. Otherwise it waits, and may
 * plan again. */
spmv_status spmv_update_values_device(spmv_plan *plan, const void *values, void *stream);

/* ---- Threads ---- */

/* The most threads that a plan uses by default, if the calling thread makes or calls it now. That
 * is OMP_NUM_THREADS, or else the cores that it may use; but no more than it has allowed through
 * spmv_set_thread_limit or omp_set_num_threads. */
int spmv_thread_limit(void);

/* Limits the calling thread's plans and products from now on, unless they have the option
 * `threads`. A limit of 0 lifts it. */
void spmv_set_thread_limit(int threads);

/* ---- Errors and version ---- */

/* The message and the status of this thread's most recent failure. */
const char *spmv_last_error(void);
spmv_status spmv_last_status(void);

/* Lets a binding report its own errors in the same way. Returns the status. */
spmv_status spmv_set_last_error(spmv_status status, const char *message);

const char *spmv_version(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
