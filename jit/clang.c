/* Finds Clang, and runs it as a child process. Linked into this process it would start sooner, but
 * would need C++, break with each LLVM release, and let a compiler's crash into the user's
 * solver. */
#include "base/error.h"
#include "base/number.h"
#include "base/threads/lock.h"
#include "jit/compiler.h"
#include "jit/elf.h"
#include "jit/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  OLDEST_CLANG = 14,
  NEWEST_CLANG = 40,
  /* This is a hundred times as long as a large kernel takes to compile. */
  DEFAULT_SECONDS = 30,
  MOST_ARGUMENTS = 48
};

/* With these flags every address is 64 bits long, so a kernel is right wherever its sections are
 * loaded. That costs a kernel no measurable time. */
#define ANY_ADDRESS_FLAGS "-fno-pic -mcmodel=large"

void clang_flags(enum simd simd, struct buffer *flags) {
  /* The templates say what to unroll and vectorise. Left to itself, Clang takes longer, and turns
   * scalar loads into gather instructions. */
  buffer_print(flags,
               "--target=%s-linux-gnu -march=%s%s -ffp-contract=off -std=c11 -O1 "
               "-DINLINE=static -mllvm -inline-threshold=100000 -fno-vectorize "
               "-fno-slp-vectorize -fno-unroll-loops " ANY_ADDRESS_FLAGS
               " -ffreestanding -fno-stack-protector "
               "-fno-asynchronous-unwind-tables" SPMV_JIT_KERNEL_FLAGS,
               simd == SIMD_NEON ? "aarch64" : "x86_64", simd_architecture(simd),
               simd == SIMD_AVX512 ? " -mprefer-vector-width=512" : "");
}

/* The compiler that last ran out of time, and the limit that it had. It is not waited for again. */
static struct {
  struct lock lock;
  struct digest identity;
  int64_t seconds;
} hung;

static spmv_status run_clang(const struct compiler *compiler, char *const arguments[],
                             const char *code, int64_t seconds, struct buffer *object) {
  const struct digest identity = digest_text(compiler->identity);
  lock_acquire(&hung.lock);
  bool timed_out = seconds <= hung.seconds && strcmp(hung.identity.text, identity.text) == 0;
  lock_release(&hung.lock);
  if (timed_out)
    return FAIL(SPMV_ERROR_COMPILER,
                "%s did not finish in %d seconds before, so it is not tried again", compiler->name,
                (int)seconds);
  const spmv_status status = run_process(arguments, code, (double)seconds, object, &timed_out);
  if (timed_out) {
    lock_acquire(&hung.lock);
    hung.identity = identity;
    hung.seconds = seconds;
    lock_release(&hung.lock);
  }
  return status;
}

/* A pending compilation that an earlier release left in the cache may lack ANY_ADDRESS_FLAGS. Only
 * that release will run its object, so its relocations are not checked. */
spmv_status check_clang_object(const struct compilation *compilation, const struct buffer *object) {
  char function[sizeof KERNEL_PREFIX + DIGEST_DIGITS];
  snprintf(function, sizeof function, KERNEL_PREFIX "%s", compilation_key(compilation).text);
  TRY(elf_check_links(object, function));
  return strstr(compilation->flags, ANY_ADDRESS_FLAGS) ? elf_check_any_address(object) : SPMV_OK;
}

static spmv_status compile(const struct compiler *compiler, const struct compilation *compilation,
                           struct buffer *object) {
  const char *limit = secure_getenv("SPMV_JIT_COMPILE_SECONDS");
  int64_t seconds = DEFAULT_SECONDS;
  if (limit && *limit && (!parse_integer(limit, &seconds) || seconds < 1))
    return FAIL(SPMV_ERROR_COMPILER,
                "SPMV_JIT_COMPILE_SECONDS must be a positive whole number, not \"%s\"", limit);
  char words[1024], *rest = words, *arguments[MOST_ARGUMENTS + 1] = {(char *)compiler->name};
  snprintf(words, sizeof words,
           "%s -DKERNEL_NAME=" KERNEL_PREFIX "%s -fno-crash-diagnostics -w -c -x c - -o -",
           compilation->flags, compilation_key(compilation).text);
  for (int i = 1; i < MOST_ARGUMENTS; i++)
    arguments[i] = strsep(&rest, " ");
  TRY(run_clang(compiler, arguments, compilation->code, seconds, object));
  return check_clang_object(compilation, object)
             ? FAIL(SPMV_ERROR_COMPILER, "the output of %s cannot be used: %s", compiler->name,
                    spmv_last_error())
             : SPMV_OK;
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

/* Searches the PATH. Relative folders are skipped, so that no compiler is taken from the working
 * directory. */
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
