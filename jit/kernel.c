#include "jit/kernel.h"

#include "base/memory.h"
#include "jit/plugin.h"

#include <pthread.h>
#include <stdio.h>

/* Guards the linker and the list. It is not held while a compiler runs. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static const struct linker_plugin *linker;
static struct kernel *loaded;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

/* A child must not inherit the lock from a thread that it does not have. */
__attribute__((constructor)) static void hold_lock_across_forks(void) {
  pthread_atfork(lock, unlock, unlock);
}

const char *linker_description(void) {
  lock();
  if (!linker)
    linker = plugin_open("orc-*.so", SPMV_ERROR_COMPILER);
  const char *description = linker ? linker->description : NULL;
  unlock();
  if (!description)
    record_failure(SPMV_ERROR_COMPILER,
                   "LLVM's linker is missing (%s); install llvm-dev and build spmv-jit again",
                   spmv_last_error());
  return description;
}

static struct kernel *share_loaded(struct digest key) {
  struct kernel *kernel = loaded;
  while (kernel && strcmp(kernel->key.text, key.text) != 0)
    kernel = kernel->next;
  if (kernel)
    kernel->references++;
  return kernel;
}

static struct kernel *link_object(struct digest key, const struct buffer *object) {
  char symbol[sizeof KERNEL_PREFIX + DIGEST_DIGITS], message[MESSAGE_BYTES];
  struct kernel *kernel = allocate(1, sizeof *kernel);
  if (!kernel)
    return NULL;
  snprintf(symbol, sizeof symbol, KERNEL_PREFIX "%s", key.text);
  *kernel = (struct kernel){.key = key, .references = 1, .next = loaded};
  kernel->address = linker->load(object->data, object->size, symbol, &kernel->handle, message);
  if (kernel->address)
    return loaded = kernel;
  record_failure(SPMV_ERROR_COMPILER, "%s could not link the kernel: %s", linker->description,
                 message);
  free(kernel);
  return NULL;
}

spmv_status kernel_acquire(const struct job *job, const struct options *options,
                           struct kernel **kernel, struct provenance *provenance) {
  struct digest key = job_key(job);
  lock();
  *kernel = share_loaded(key);
  unlock();
  if (*kernel)
    return SPMV_OK;
  struct buffer object = {0};
  if (obtain_object(job, options, &object, provenance) == SPMV_OK && linker_description()) {
    lock();
    *kernel = share_loaded(key); /* another thread may have been quicker */
    if (!*kernel)
      *kernel = link_object(key, &object);
    unlock();
  }
  buffer_free(&object);
  return *kernel ? SPMV_OK : spmv_last_status();
}

void kernel_release(struct kernel *kernel) {
  if (!kernel)
    return;
  lock();
  if (--kernel->references == 0) {
    struct kernel **link = &loaded;
    while (*link != kernel)
      link = &(*link)->next;
    *link = kernel->next;
    linker->unload(kernel->handle);
    free(kernel);
  }
  unlock();
}
