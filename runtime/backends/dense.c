#include "runtime/backends/dense.h"

#include "base/memory.h"
#include "base/threads/parallel.h"

void dense_scale(void *y, int64_t length, const double beta[2], unsigned type) {
  if (beta[0] == 0 && beta[1] == 0) {
    if (length)
      memset(y, 0, (size_t)length * value_size(type));
    return;
  }
  for (int64_t i = 0; i < length && !(type & SPMV_COMPLEX); i++)
    set_real(y, type, i, beta[0] * real_at(y, type, i));
  for (int64_t i = 0; i < length && (type & SPMV_COMPLEX); i++) {
    double re = real_at(y, type, 2 * i), im = real_at(y, type, 2 * i + 1);
    set_real(y, type, 2 * i, beta[0] * re - beta[1] * im);
    set_real(y, type, 2 * i + 1, beta[0] * im + beta[1] * re);
  }
}

static void dot_chunk(const void *x, const void *y, int64_t begin, int64_t end, unsigned type,
                      double dot[2]) {
  double re = 0, im = 0;
  for (int64_t i = begin; i < end && !(type & SPMV_COMPLEX); i++)
    re += real_at(x, type, i) * real_at(y, type, i);
  for (int64_t i = 2 * begin; i < 2 * end && (type & SPMV_COMPLEX); i += 2) {
    re += real_at(x, type, i) * real_at(y, type, i) +
          real_at(x, type, i + 1) * real_at(y, type, i + 1);
    im += real_at(x, type, i) * real_at(y, type, i + 1) -
          real_at(x, type, i + 1) * real_at(y, type, i);
  }
  dot[0] = re;
  dot[1] = im;
}

struct dot_loop {
  const void *x, *y;
  int64_t length;
  unsigned type;
  double (*sums)[2];
};

enum { CHUNKS_AT_A_TIME = 32 };

static void dot_chunks(void *context, int64_t index, int thread) {
  const struct dot_loop *on = context;
  (void)thread;
  for (int64_t b = index * CHUNKS_AT_A_TIME;
       b < (index + 1) * CHUNKS_AT_A_TIME && b * DOT_CHUNK < on->length; b++)
    dot_chunk(on->x, on->y, b * DOT_CHUNK, smaller((b + 1) * DOT_CHUNK, on->length), on->type,
              on->sums[b]);
}

spmv_status dense_dot(const void *x, const void *y, int64_t length, unsigned type, int threads,
                      double dot[2]) {
  int64_t chunks = divide_up(length, DOT_CHUNK);
  double(*sums)[2] = allocate(chunks, sizeof *sums);
  if (!sums)
    return SPMV_ERROR_MEMORY;
  parallel_for(divide_up(chunks, CHUNKS_AT_A_TIME), threads_for_pass(threads, 4 * length),
               dot_chunks, &(struct dot_loop){x, y, length, type, sums});
  dot[0] = dot[1] = 0;
  for (int64_t b = 0; b < chunks; b++) {
    dot[0] += sums[b][0];
    dot[1] += sums[b][1];
  }
  free(sums);
  return SPMV_OK;
}

enum { STRETCH_ELEMENTS = 8192 };

struct running_pass {
  const struct pass *pass;
  pass_function *function;
  double *shares; /* of the sums, or NULL */
};

static void run_stretch(void *context, int64_t s, int thread) {
  const struct running_pass *on = context;
  double unwanted[MOST_SUMS];
  (void)thread;
  on->function(on->pass->operands, s * STRETCH_ELEMENTS,
               smaller((s + 1) * STRETCH_ELEMENTS, on->pass->length),
               on->shares ? on->shares + s * on->pass->code->sum_count : unwanted);
}

spmv_status dense_pass(const struct pass *pass, unsigned type, int64_t threads, bool backward,
                       struct governor *governor) {
  double few_shares[1024];
  const int64_t stretches = divide_up(pass->length, STRETCH_ELEMENTS),
                count = pass->sums ? stretches * pass->code->sum_count : 0;
  double *shares = count <= COUNT_OF(few_shares) ? few_shares : allocate(count, sizeof *shares);
  if (!shares)
    return SPMV_ERROR_MEMORY;
  parallel_run(&(struct loop){
      run_stretch, &(struct running_pass){pass, pass->code->of_type[type], count ? shares : NULL},
      stretches, threads_for_pass(threads, 4 * pass->length * larger(pass->width, 1)), NULL,
      backward, governor});
  pass_add_shares(pass, type, shares, count ? stretches : 0);
  if (shares != few_shares)
    free(shares);
  return SPMV_OK;
}
