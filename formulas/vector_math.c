#include "formulas/vector_math.h"

#ifdef __x86_64__
#include "base/target.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* The two precisions travel in the same registers, and a function of one operand ignores the
 * second. So one type serves for all. */
typedef float packet __attribute__((vector_size(32)));
typedef packet vector_function(packet, packet);

static vector_function *functions[2][ELEMENTWISE_COUNT];

/* The library is opened and not linked, since older versions lack some functions and other C
 * libraries lack it all. The names follow the vector ABI of x86-64, in which "d" means AVX2. */
static void look_up(void) {
  const struct target host = host_target();
  void *library = target_runs(&host, SIMD_AVX2) ? dlopen("libmvec.so.1", RTLD_NOW) : NULL;
  for (int code = DO_POWER; library && code < ELEMENTWISE_COUNT; code++)
    for (int is_float = 0; is_float < 2; is_float++) {
      char name[32];
      snprintf(name, sizeof name, "_ZGVdN%d%.*s_%s%s", is_float ? 8 : 4, elementwise[code].operands,
               "vv", elementwise[code].function, is_float ? "f" : "");
      functions[is_float][code] = (vector_function *)dlsym(library, name);
    }
}

void find_vector_functions(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, look_up);
}

/* Lanes beyond `bytes` are given a number for which every function is quick, in either precision.
 */
static inline __attribute__((always_inline, target("avx2"))) void
apply_to_packet(vector_function *function, char *result, const char *a, const char *b,
                size_t bytes) {
  packet first = 1 + (packet){0}, second = first;
  memcpy(&first, a, bytes);
  memcpy(&second, b, bytes);
  first = function(first, second);
  memcpy(result, &first, bytes);
}

static __attribute__((target("avx2"))) void
apply_to_all(vector_function *function, char *result, const char *a, const char *b, size_t bytes) {
  size_t done = 0;
  for (; done + sizeof(packet) <= bytes; done += sizeof(packet))
    apply_to_packet(function, result + done, a + done, b + done, sizeof(packet));
  if (done < bytes)
    apply_to_packet(function, result + done, a + done, b + done, bytes - done);
}

bool apply_vector_function(int code, bool is_float, void *result, const void *a, const void *b,
                           int count) {
  vector_function *function = functions[is_float][code];
  if (function)
    apply_to_all(function, result, a, elementwise[code].operands == 2 ? b : a,
                 (size_t)count * (is_float ? sizeof(float) : sizeof(double)));
  return function;
}
#else
void find_vector_functions(void) {}

bool apply_vector_function(int code, bool is_float, void *result, const void *a, const void *b,
                           int count) {
  (void)code, (void)is_float, (void)result, (void)a, (void)b, (void)count;
  return false;
}
#endif
