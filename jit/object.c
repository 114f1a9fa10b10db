#include "jit/object.h"

#include "base/clock.h"
#include "base/error.h"
#include "jit/cache.h"

static void remark(struct provenance *provenance) {
  if (!strstr(buffer_text(&provenance->remarks), spmv_last_error()))
    buffer_join(&provenance->remarks, "; ", spmv_last_error());
}

/* A cached object is used only if `compiler` made it. But `compiler` is NULL if none can be run
 * here, and then an object from any compiler is used. */
static bool find_cached(const struct compilation *compilation, const struct compiler *compiler,
                        const struct options *options, struct buffer *object,
                        struct provenance *provenance) {
  struct cache cache;
  struct entry entry = {0};
  if (options->cache == CACHE_OFF)
    return false;
  spmv_status status = cache_open(&cache, false);
  if (!status)
    status = cache_read(&cache, ENTRY_KERNEL, compilation_key(compilation),
                        options->cache == CACHE_ON, &entry);
  if (!status && !is_for_nvrtc(compilation) && check_clang_object(compilation, &entry.object))
    status = FAIL(SPMV_ERROR_FILE, "the cached kernel %s cannot be used: %s",
                  compilation_key(compilation).text, spmv_last_error());
  if (status && status != SPMV_ERROR_ARGUMENT)
    remark(provenance);
  char maker[sizeof compiler->identity];
  bool usable = !status && (!compiler || strcmp(entry_note(&entry, "compiler", maker, sizeof maker),
                                                compiler->identity) == 0);
  if (usable) {
    *object = entry.object;
    entry.object = (struct buffer){0};
  } else if (!status) {
    log_line(options, "the cached kernel is from another compiler, %s", maker);
  }
  entry_free(&entry);
  return usable;
}

/* Writes the object to the cache. If `object` is NULL, it writes only the source, for `spmv-jit
 * cache warm --pending`. */
static void keep(const struct compilation *compilation, const struct compiler *compiler,
                 const struct options *options, const struct buffer *object,
                 struct provenance *provenance) {
  struct cache cache;
  struct entry entry = {0};
  if (options->cache != CACHE_ON)
    return;
  entry_add_note(&entry, "flags", "%s", compilation->flags);
  buffer_print(&entry.source, "%s", compilation->code);
  if (object) {
    entry_add_note(&entry, "compiler", "%s", compiler->identity);
    buffer_append(&entry.object, object->data, object->size);
  }
  if (cache_open(&cache, true) || cache_write(&cache, object ? ENTRY_KERNEL : ENTRY_PENDING,
                                              compilation_key(compilation), &entry))
    remark(provenance);
  else if (object)
    cache_remove(&cache, ENTRY_PENDING, compilation_key(compilation));
  entry_free(&entry);
}

spmv_status obtain_object(const struct compilation *compilation, const struct options *options,
                          struct buffer *object, struct provenance *provenance) {
  if (provenance->object.size &&
      strcmp(provenance->key.text, compilation_key(compilation).text) == 0) {
    *object = provenance->object;
    provenance->object = (struct buffer){0};
    return SPMV_OK;
  }
  spmv_status (*find)(struct compiler *) = is_for_nvrtc(compilation) ? find_nvrtc : find_clang;
  struct compiler compiler;
  bool found = options->jit != JIT_CACHED && find(&compiler) == SPMV_OK;
  if (find_cached(compilation, found ? &compiler : NULL, options, object, provenance)) {
    log_line(options, "found kernel %s in the cache", compilation_key(compilation).text);
    return SPMV_OK;
  }
  if (options->jit == JIT_CACHED) {
    keep(compilation, NULL, options, NULL, provenance);
    return FAIL(SPMV_ERROR_COMPILER, "the kernel is not in the cache, and jit=cached starts no "
                                     "compiler; \"spmv-jit cache warm\" adds it");
  }
  if (options->only_loads)
    return FAIL(SPMV_ERROR_COMPILER, "the kernel is not in the cache");
  if (!found)
    TRY(find(&compiler)); /* The search is repeated to record its error. */
  double start = clock_seconds();
  TRY(compiler.compile(&compiler, compilation, object));
  log_line(options, "compiled kernel %s with %s in %.0f ms", compilation_key(compilation).text,
           compiler.name, 1e3 * (clock_seconds() - start));
  provenance->compiled = true;
  keep(compilation, &compiler, options, object, provenance);
  return SPMV_OK;
}

void discard_object(const struct compilation *compilation, const struct options *options) {
  struct cache cache;
  if (options->cache == CACHE_ON && cache_open(&cache, false) == SPMV_OK)
    cache_remove(&cache, ENTRY_KERNEL, compilation_key(compilation));
}
