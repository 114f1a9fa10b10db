#include "runtime/backends/passes.h"

#define DEFINE_PASS(name, hooks)                                                                   \
  const struct pass_code name##_code = {{name##_loop0, name##_loop1, name##_loop2, name##_loop3},  \
                                        sizeof(struct sums) / sizeof(double),                      \
                                        name##_number,                                             \
                                        {name##_end0, name##_end1, name##_end2, name##_end3}};
FOR_EACH_PASS(DEFINE_PASS)
