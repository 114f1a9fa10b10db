/* Clang, as a child process. In this process it would start sooner, but would need C++, break with
 * each LLVM release, and let a compiler's crash into the user's solver. */
#include "base/error.h"
#include "base/number.h"
#include "jit/compiler.h"
#include "jit/process.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  OLDEST_CLANG = 14,
  NEWEST_CLANG = 40,
  /* A hundred times what a large kernel takes. */
  DEFAULT_SECONDS = 30,
  MOST_ARGUMENTS = 48
};

void clang_flags(enum simd simd, bool reproducible, struct buffer *flags) {
  /* The templates say what to unroll and vectorise. Left to itself, Clang takes longer, and turns
   * scalar loads into gather instructions. */
  buffer_print(flags,
               "--target=%s-linux-gnu -march=%s%s -ffp-contract=%s -std=c11 -O1 "
               "-DINLINES_EVERYTHING -mllvm -inline-threshold=100000 -fno-vectorize "
               "-fno-slp-vectorize -fno-unroll-loops "
               "-fPIC -ffreestanding -fno-stack-protector "
               "-fno-asynchronous-unwind-tables" SPMV_JIT_KERNEL_FLAGS,
               simd == SIMD_NEON ? "aarch64" : "x86_64", simd_architecture(simd),
               simd == SIMD_AVX512 ? " -mprefer-vector-width=512" : "",
               reproducible ? "off" : "fast");
}

/* The table of sections is written last, so an object that has all of it was finished. */
static bool is_whole_object(const struct buffer *object) {
  Elf64_Ehdr header;
  if (object->size < sizeof header)
    return false;
  memcpy(&header, object->data, sizeof header);
  return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_REL &&
         header.e_shnum > 0 &&
         header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize == object->size;
}

static spmv_status compile(const struct compiler *compiler, const struct job *job,
                           struct buffer *object) {
  const char *limit = secure_getenv("SPMV_JIT_COMPILE_SECONDS");
  int64_t seconds = DEFAULT_SECONDS;
  if (limit && (!parse_integer(limit, &seconds) || seconds < 1))
    return FAIL(SPMV_ERROR_COMPILER,
                "SPMV_JIT_COMPILE_SECONDS must be a positive whole number, not \"%s\"", limit);
  char words[1024], *rest = words, *arguments[MOST_ARGUMENTS + 1] = {(char *)compiler->name};
  snprintf(words, sizeof words,
           "%s -DKERNEL_NAME=" KERNEL_PREFIX "%s -fno-crash-diagnostics -w -c -x c - -o -",
           job->flags, job_key(job).text);
  for (int i = 1; i < MOST_ARGUMENTS; i++)
    arguments[i] = strsep(&rest, " ");
  TRY(run_process(arguments, job->code, (double)seconds, object));
  return is_whole_object(object)
             ? SPMV_OK
             : FAIL(SPMV_ERROR_COMPILER, "%s did not write a whole object file", compiler->name);
}

static bool try_path(struct compiler *compiler, const char *path) {
  struct stat file;
  char resolved[PATH_MAX];
  if (access(path, X_OK) != 0 || stat(path, &file) != 0 || !S_ISREG(file.st_mode) ||
      !realpath(path, resolved))
    return false;
  snprintf(compiler->name, sizeof compiler->name, "%s", path);
  snprintf(compiler->identity, sizeof compiler->identity, "%s, %lld bytes, dated %lld", resolved,
           (long long)file.st_size, (long long)file.st_mtime);
  compiler->compile = compile;
  return true;
}

/* Only absolute folders count: the working directory is no place to look for a compiler. */
static bool try_name(struct compiler *compiler, const char *name) {
  if (strchr(name, '/'))
    return try_path(compiler, name);
  const char *folders = secure_getenv("PATH");
  for (const char *folder = folders ? folders : "/usr/local/bin:/usr/bin"; *folder;
       folder += *folder == ':') {
    char path[PATH_MAX];
    int length = (int)strcspn(folder, ":");
    if (*folder == '/' && snprintf(path, sizeof path, "%.*s/%s", length, folder, name) < PATH_MAX &&
        try_path(compiler, path))
      return true;
    folder += length;
  }
  return false;
}

spmv_status find_clang(struct compiler *compiler) {
  const char *chosen = secure_getenv("SPMV_JIT_CLANG");
  if (chosen && *chosen)
    return try_name(compiler, chosen)
               ? SPMV_OK
               : FAIL(SPMV_ERROR_COMPILER, "SPMV_JIT_CLANG names %s, which is not a program",
                      chosen);
  for (int version = NEWEST_CLANG; version >= OLDEST_CLANG; version--) {
    char name[NAME_MAX];
    snprintf(name, sizeof name, "clang-%d", version);
    if (try_name(compiler, name))
      return SPMV_OK;
  }
  if (try_name(compiler, "clang"))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_COMPILER,
              "there is no Clang on the PATH; install Clang %d or later, or set SPMV_JIT_CLANG",
              OLDEST_CLANG);
}
