#include "runtime/backends/passes.h"

#define DEFINE_PASS(name)                                                                          \
  const struct pass_code name##_code = {{name##_loop0, name##_loop1, name##_loop2, name##_loop3},  \
                                        sizeof(struct sums) / sizeof(double),                      \
                                        name##_number};
FOR_EACH_PASS(DEFINE_PASS)
