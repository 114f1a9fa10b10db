/* The machine that a kernel is made for: this one, or one named by the `target` option. */
#ifndef SPMV_BASE_TARGET_H
#define SPMV_BASE_TARGET_H

#include "base/common.h"
#include "spmv_jit.h"

/* Whatever differs between these is a row of a table, in the layer that it concerns. */
enum device_kind { DEVICE_CPU, DEVICE_CUDA, DEVICE_KINDS };
extern const char *const device_names[DEVICE_KINDS]; /* as the option `device` has them */

/* The instruction sets. Compiled code depends only on the set and not on the model of CPU, so one
 * object serves every CPU that has it. Each of x86's includes those before it. */
enum simd { SIMD_AUTO, SIMD_SSE2, SIMD_AVX2, SIMD_AVX512, SIMD_NEON, SIMD_CUDA };

/* Families of CPU that were measured to want different kernels. */
enum family { FAMILY_OTHER, FAMILY_INTEL, FAMILY_ZEN4, FAMILY_ZEN5 };

/* What the cost model and the compilers need to know of a machine. It is plain data. */
struct target {
  char name[24];
  enum simd simd;
  int64_t core_cache;   /* bytes of cache that a core has to itself (L2) */
  int64_t shared_cache; /* bytes of cache that the cores share (L3) */
  enum family family;
  int capability; /* a GPU's, as in sm_90 */
  enum device_kind device;
  bool uploads; /* A layout's arrays are copied to it, and freed on the host, one by one. */
};

struct target host_target(void);

struct target gpu_target(int capability);

spmv_status find_target(const char *name, struct target *target);

/* Whether the target can run code that was compiled for this instruction set. */
bool target_runs(const struct target *target, enum simd simd);

/* The size of a vector register. */
int simd_bytes(enum simd simd);

/* The architecture for a compiler's -march. */
const char *simd_architecture(enum simd simd);

/* The name of all the machines that run the same code as the target does in this instruction set.
 */
const char *target_architecture(const struct target *target, enum simd simd);

#endif
