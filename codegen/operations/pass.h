/* A pass is one loop over dense vectors, with any scalars and sums. A product can take one as its
 * epilogue, and run it on each stretch of y while that is still in the cache. */
#ifndef SPMV_CODEGEN_OPERATIONS_PASS_H
#define SPMV_CODEGEN_OPERATIONS_PASS_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_SUMS = 16 };

/* Runs the elements from `begin` to before `end`, and sets `sums` to their share of each sum. */
typedef void pass_function(const void *operands, int64_t begin, int64_t end, double *sums);
typedef void pass_ending(const void *operands, const double *sums);

struct pass_code {
  pass_function *of_type[4]; /* for the CPU, by a matrix's type flags */
  int sum_count;
  int number;          /* among the library's own passes, which runtime/backends/passes.h lists */
  pass_ending *end[4]; /* as that file explains */
};

/* It borrows all that it points to. The vectors lie on the device that runs it. */
struct pass {
  const struct pass_code *code;
  const void *operands; /* a struct of the pass's own */
  int64_t length;
  double *sums;        /* NULL if they are not wanted */
  int64_t width;       /* the values in each element, if it has several */
  bool ends_on_device; /* The sums go to the code's `end`, and `sums` is only room for them. */
};

/* Adds up the shares of `count` stretches, in order, and ends the pass. */
static inline void pass_add_shares(const struct pass *pass, unsigned type, const double *shares,
                                   int64_t count) {
  for (int s = 0; pass->sums && s < pass->code->sum_count; s++) {
    pass->sums[s] = 0;
    for (int64_t i = 0; i < count; i++)
      pass->sums[s] += shares[i * pass->code->sum_count + s];
  }
  if (pass->ends_on_device)
    pass->code->end[type](pass->operands, pass->sums);
}

#endif
