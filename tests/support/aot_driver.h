/* A program around ahead-of-time output that is called k, and is built by the tests for any CPU.
 * It reads trials from standard input: alpha, beta, x, y, and the values if they are CHANGING. It
 * writes each y. DRIVER_REAL and DRIVER_PARTS describe the type. The vectors end at pages that
 * cannot be touched. */
#define _DEFAULT_SOURCE
#include "k.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static DRIVER_REAL *read_guarded(size_t count) {
  const size_t page = 65536, bytes = count * DRIVER_PARTS * sizeof(DRIVER_REAL),
               room = (bytes / page + 1) * page;
  char *mapping =
      (char *)mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping + room, page, PROT_NONE) != 0)
    exit(1);
  if (fread(mapping + room - bytes, 1, bytes, stdin) != bytes)
    exit(0);
  return (DRIVER_REAL *)(mapping + room - bytes);
}

#if DRIVER_PARTS == 1
#define SCALAR(pointer) *(pointer)
#else
#define SCALAR(pointer) (pointer)
#endif

int main(void) {
  for (;;) {
    DRIVER_REAL *alpha = read_guarded(1), *beta = read_guarded(1), *x = read_guarded(k_COLS),
                *y = read_guarded(K_ROWS);
#if CHANGING
    k_apply_values(read_guarded(k_ENTRIES), SCALAR(alpha), x, SCALAR(beta), y);
#else
    k_apply(SCALAR(alpha), x, SCALAR(beta), y);
#endif
    fwrite(y, DRIVER_PARTS * sizeof(DRIVER_REAL), k_ROWS, stdout);
  }
}
