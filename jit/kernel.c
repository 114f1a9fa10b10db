#include "jit/kernel.h"

#include "base/memory.h"
#include "base/system.h"
#include "base/threads/background.h"
#include "base/threads/lock.h"
#include "jit/plugin.h"

#include <stdio.h>

/* This guards the linker and the list of loaded kernels. It is not held while a compiler runs. */
static struct lock lock;
static const struct linker_plugin *linker;
static struct kernel *loaded;

/* LLVM aborts the process when an allocation fails, so it is entered only with room to spare. Its
 * libraries take about 200 MB of address space, and a link takes a few megabytes. */
enum { ROOM_TO_LOAD = 384 << 20, ROOM_TO_LINK = 32 << 20 };

static spmv_status open_linker(void) {
  if (!has_address_space(ROOM_TO_LINK, true) ||
      (!linker && !has_address_space(ROOM_TO_LOAD, false)))
    return FAIL(SPMV_ERROR_MEMORY, "there is not enough memory for LLVM's linker");
  if (linker || (linker = plugin_open("orc-*.so", SPMV_ERROR_COMPILER)))
    return *linker->description
               ? SPMV_OK
               : FAIL(SPMV_ERROR_COMPILER,
                      "LLVM's linker is missing; install clang, which brings libLLVM, 14 or later");
  if (spmv_last_status() == SPMV_ERROR_MEMORY)
    return SPMV_ERROR_MEMORY;
  return FAIL(SPMV_ERROR_COMPILER,
              "LLVM's linker is missing (%s); install llvm-dev and build spmv-jit again",
              spmv_last_error());
}

const char *linker_description(void) {
  lock_acquire(&lock);
  const char *description = open_linker() ? NULL : linker->description;
  lock_release(&lock);
  return description;
}

static struct kernel *find_loaded(struct digest key) {
  struct kernel *kernel = loaded;
  while (kernel && strcmp(kernel->key.text, key.text) != 0)
    kernel = kernel->next;
  return kernel;
}

static struct kernel *link_object(struct digest key, const struct buffer *object) {
  char symbol[sizeof KERNEL_PREFIX + DIGEST_DIGITS], message[MESSAGE_BYTES];
  struct kernel *kernel = allocate(1, sizeof *kernel);
  if (!kernel)
    return NULL;
  snprintf(symbol, sizeof symbol, KERNEL_PREFIX "%s", key.text);
  *kernel = (struct kernel){.key = key, .next = loaded};
  kernel->address = linker->load(object->data, object->size, symbol, &kernel->handle, message);
  static bool linked_before; /* LLVM registers exit handlers as it loads, and in its first link. */
  if (!linked_before)
    background_stop_first();
  linked_before = true;
  if (kernel->address)
    return loaded = kernel;
  record_failure(SPMV_ERROR_COMPILER, "%s could not link the kernel: %s", linker->description,
                 message);
  free(kernel);
  return NULL;
}

/* A plan that wants the cache does not share a kernel that was made without it, or the kernel would
 * never be kept. */
static struct kernel *share_loaded(struct digest key, const struct options *options) {
  lock_acquire(&lock);
  struct kernel *kernel = find_loaded(key);
  if (kernel && (kernel->cached || options->cache != CACHE_ON))
    kernel->references++;
  else
    kernel = NULL;
  lock_release(&lock);
  return kernel;
}

static struct kernel *load_object(const struct compilation *compilation,
                                  const struct options *options, const struct buffer *object,
                                  bool compiled) {
  lock_acquire(&lock);
  struct kernel *kernel =
      find_loaded(compilation_key(compilation)); /* Another thread may have been quicker. */
  if (!kernel && !open_linker() && !(kernel = link_object(compilation_key(compilation), object)) &&
      spmv_last_status() == SPMV_ERROR_COMPILER)
    discard_object(compilation, options);
  if (kernel) {
    kernel->references++;
    kernel->compiled |= compiled;
    kernel->cached |= options->cache == CACHE_ON;
  }
  lock_release(&lock);
  return kernel;
}

spmv_status kernel_acquire(const struct compilation *compilation, const struct options *options,
                           struct kernel **kernel, struct provenance *provenance) {
  struct buffer object = {0};
  *kernel = share_loaded(compilation_key(compilation), options);
  if (*kernel)
    provenance->compiled |= (*kernel)->compiled && options->cache != CACHE_ON;
  else if (obtain_object(compilation, options, &object, provenance) == SPMV_OK)
    *kernel = load_object(compilation, options, &object, provenance->compiled);
  buffer_free(&object);
  return *kernel ? SPMV_OK : spmv_last_status();
}

void kernel_release(struct kernel *kernel) {
  if (!kernel)
    return;
  lock_acquire(&lock);
  if (--kernel->references == 0) {
    struct kernel **link = &loaded;
    while (*link != kernel)
      link = &(*link)->next;
    *link = kernel->next;
    linker->unload(kernel->handle);
    free(kernel);
  }
  lock_release(&lock);
}
