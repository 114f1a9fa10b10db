/* Calls one of libmvec's functions for AVX2. The build gives this file -mavx2, because under a
 * target attribute alone Clang would pass the vectors in memory and not in registers. */
#include "formulas/vector_math.h"

#include <string.h>

#ifdef __AVX2__
/* The two precisions travel in the same registers, and a function of one operand ignores the
 * second. So one type serves for all. */
typedef float packet __attribute__((vector_size(32)));
typedef packet vector_function(packet, packet);

/* Lanes beyond `bytes` have a number for which every function is quick, in either precision. */
static inline void call_on_packet(vector_function *function, char *result, const char *a,
                                  const char *b, size_t bytes) {
  packet first = 1 + (packet){0}, second = first;
  memcpy(&first, a, bytes);
  memcpy(&second, b, bytes);
  first = function(first, second);
  memcpy(result, &first, bytes);
}

void call_vector_function(void *function, char *result, const char *a, const char *b,
                          size_t bytes) {
  size_t done = 0;
  for (; done + sizeof(packet) <= bytes; done += sizeof(packet))
    call_on_packet((vector_function *)function, result + done, a + done, b + done, sizeof(packet));
  if (done < bytes)
    call_on_packet((vector_function *)function, result + done, a + done, b + done, bytes - done);
}
#endif
