#include "formulas/vector_math.h"

#ifdef __x86_64__
#include "base/target.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static void *functions[2][ELEMENTWISE_COUNT];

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
      functions[is_float][code] = dlsym(library, name);
    }
}

void find_vector_functions(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, look_up);
}

bool apply_vector_function(int code, bool is_float, void *result, const void *a, const void *b,
                           int count) {
  void *function = functions[is_float][code];
  if (function)
    call_vector_function(function, result, a, elementwise[code].operands == 2 ? b : a,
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
