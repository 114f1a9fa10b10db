/* The library's own passes.
 *
 * Each is written once, for all four types and both devices, in a file whose name ends in _passes.h
 * and which lies beside the code that uses it. A pass called NAME is a `struct NAME` of operands,
 * and a function NAME_at that does one element. Only its last operand may be NULL. The build finds
 * those, makes their loops for the CPU, and keeps their text for a GPU's compiler.
 *
 * The passes of a file FILE_passes.h can keep their scalars in the device's memory, so that the
 * host need not wait for them. The file then has two hooks. FILE_begin completes a copy of the
 * operands from that memory, and returns whether to run at all. FILE_end is given the sums once,
 * where they were made, and may change that memory. */
#ifndef SPMV_RUNTIME_BACKENDS_PASSES_H
#define SPMV_RUNTIME_BACKENDS_PASSES_H

#include "codegen/operations/pass.h"
#include "pass_list.h"
#include "runtime/backends/common_passes.h"
#include "templates/sums.h"

#define PASS_NUMBER(name, hooks) name##_number,
enum { FOR_EACH_PASS(PASS_NUMBER) PASS_COUNT };

#define DECLARE_PASS(name, hooks)                                                                  \
  extern const struct pass_code name##_code;                                                       \
  pass_function name##_loop0, name##_loop1, name##_loop2, name##_loop3;                            \
  pass_ending name##_end0, name##_end1, name##_end2, name##_end3;
FOR_EACH_PASS(DECLARE_PASS)

/* A pointer to a pass, which lasts until the end of the enclosing block. `sums` points to a struct
 * sums, or is NULL. The other arguments initialise the operands. */
#define PASS(name, length, sums, ...)                                                              \
  (&(const struct pass){&name##_code, &(const struct name){__VA_ARGS__}, length, (double *)(sums)})

/* The initialiser of a scalar operand, from a complex number. */
#define PARTS(number) {creal(number), cimag(number)}

extern const char pass_source[];

#endif
