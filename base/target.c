#include "base/target.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/number.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { KIB = 1024, MIB = 1024 * KIB };

const char *const device_names[] = {[DEVICE_CPU] = "cpu", [DEVICE_CUDA] = "cuda"};

/* Cache sizes are those of a typical server part, and only steer the cost model. */
static const struct target targets[] = {
    {"x86-64", SIMD_SSE2, 256 * KIB, 8 * MIB},
    {"x86-64-v2", SIMD_SSE2, 256 * KIB, 8 * MIB},
    {"x86-64-v3", SIMD_AVX2, 512 * KIB, 32 * MIB},
    {"x86-64-v4", SIMD_AVX512, MIB, 32 * MIB},
    {"nehalem", SIMD_SSE2, 256 * KIB, 8 * MIB, FAMILY_INTEL},
    {"sandybridge", SIMD_SSE2, 256 * KIB, 20 * MIB, FAMILY_INTEL},
    {"ivybridge", SIMD_SSE2, 256 * KIB, 25 * MIB, FAMILY_INTEL},
    {"haswell", SIMD_AVX2, 256 * KIB, 30 * MIB, FAMILY_INTEL},
    {"broadwell", SIMD_AVX2, 256 * KIB, 35 * MIB, FAMILY_INTEL},
    {"skylake", SIMD_AVX2, 256 * KIB, 8 * MIB, FAMILY_INTEL},
    {"alderlake", SIMD_AVX2, 1280 * KIB, 30 * MIB, FAMILY_INTEL},
    {"skylake-avx512", SIMD_AVX512, MIB, 32 * MIB, FAMILY_INTEL},
    {"cascadelake", SIMD_AVX512, MIB, 32 * MIB, FAMILY_INTEL},
    {"icelake-server", SIMD_AVX512, 1280 * KIB, 48 * MIB, FAMILY_INTEL},
    {"sapphirerapids", SIMD_AVX512, 2 * MIB, 96 * MIB, FAMILY_INTEL},
    {"emeraldrapids", SIMD_AVX512, 2 * MIB, 256 * MIB, FAMILY_INTEL},
    {"graniterapids", SIMD_AVX512, 2 * MIB, 256 * MIB, FAMILY_INTEL},
    {"znver1", SIMD_AVX2, 512 * KIB, 8 * MIB},
    {"znver2", SIMD_AVX2, 512 * KIB, 16 * MIB},
    {"znver3", SIMD_AVX2, 512 * KIB, 32 * MIB},
    {"znver4", SIMD_AVX512, MIB, 32 * MIB, FAMILY_ZEN4},
    {"znver5", SIMD_AVX512, MIB, 32 * MIB, FAMILY_ZEN5},
    {"aarch64", SIMD_NEON, MIB, 32 * MIB},
    {"cortex-a72", SIMD_NEON, 256 * KIB, MIB},
    {"neoverse-n1", SIMD_NEON, MIB, 32 * MIB},
    {"neoverse-v1", SIMD_NEON, MIB, 32 * MIB},
    {"neoverse-v2", SIMD_NEON, 2 * MIB, 36 * MIB},
};

static enum simd host_simd(void) {
#ifdef __x86_64__
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")))
    return SIMD_SSE2;
  if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512cd")))
    return SIMD_AVX2;
  return SIMD_AVX512;
#else
  return SIMD_NEON;
#endif
}

static enum family host_family(enum simd simd) {
#ifdef __x86_64__
  if (__builtin_cpu_is("intel"))
    return FAMILY_INTEL;
  /* Zen 3 and Zen 4 share a family number, and only the second has AVX-512. */
  if (simd == SIMD_AVX512)
    return __builtin_cpu_is("amdfam19h") ? FAMILY_ZEN4 : FAMILY_ZEN5;
#endif
  (void)simd;
  return FAMILY_OTHER;
}

static struct target host;

/* This runs only once, because in a virtual machine each question about a cache traps to the
 * hypervisor. */
static void describe_host(void) {
  long core = sysconf(_SC_LEVEL2_CACHE_SIZE), shared = sysconf(_SC_LEVEL3_CACHE_SIZE);
  host.simd = host_simd();
  snprintf(host.name, sizeof host.name, "%s",
           host.simd == SIMD_NEON ? "aarch64" : simd_architecture(host.simd));
  host.core_cache = core > 0 ? core : MIB;
  /* A large server reports the whole socket's, of which one program can count on a share. */
  host.shared_cache = shared > 0 ? smaller(shared, 32 * MIB) : 32 * MIB;
  host.family = host_family(host.simd);
}

struct target host_target(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, describe_host);
  return host;
}

struct target gpu_target(int capability) {
  struct target target = {
      "", SIMD_CUDA, 256 * KIB, 40 * MIB, .capability = capability, DEVICE_CUDA, .uploads = true};
  snprintf(target.name, sizeof target.name, "sm_%d", capability);
  return target;
}

spmv_status find_target(const char *name, struct target *target) {
  int64_t capability = 0;
  if (strncmp(name, "sm_", 3) == 0 && parse_integer(name + 3, &capability) && capability >= 50 &&
      capability < 1000) {
    *target = gpu_target((int)capability);
    return SPMV_OK;
  }
  for (int i = 0; i < COUNT_OF(targets); i++)
    if (strcmp(name, targets[i].name) == 0) {
      *target = targets[i];
      return SPMV_OK;
    }
  struct buffer names = {0};
  for (int i = 0; i < COUNT_OF(targets); i++)
    buffer_join(&names, ", ", targets[i].name);
  record_failure(SPMV_ERROR_ARGUMENT,
                 "target=%s is not a known CPU or GPU; use host, %s, or a name like sm_90", name,
                 buffer_text(&names));
  buffer_free(&names);
  return SPMV_ERROR_ARGUMENT;
}

bool target_runs(const struct target *target, enum simd simd) {
  return target->simd >= SIMD_NEON ? simd == target->simd : simd <= target->simd;
}

int simd_bytes(enum simd simd) { return simd == SIMD_AVX512 ? 64 : simd == SIMD_AVX2 ? 32 : 16; }

const char *simd_architecture(enum simd simd) {
  static const char *const names[SIMD_CUDA + 1] = {[SIMD_SSE2] = "x86-64",
                                                   [SIMD_AVX2] = "x86-64-v3",
                                                   [SIMD_AVX512] = "x86-64-v4",
                                                   [SIMD_NEON] = "armv8-a"};
  return names[simd];
}

const char *target_architecture(const struct target *target, enum simd simd) {
  return simd_architecture(simd) ? simd_architecture(simd) : target->name;
}
