/* The cache: a folder of self-contained entries, by key. There are no locks. An entry is renamed
 * into place whole, and checked whole when it is read; any fault in one is a miss. docs/cache.md
 * gives the format. */
#ifndef SPMV_JIT_CACHE_H
#define SPMV_JIT_CACHE_H

#include "base/buffer.h"
#include "base/digest.h"

#include <limits.h>
#include <time.h>

enum entry_kind {
  ENTRY_KERNEL,  /* source and its object, by the digest of the source and flags */
  ENTRY_RECIPE,  /* what was chosen for a matrix, by its fingerprint and the options */
  ENTRY_PENDING, /* source that a run under jit=cached found no object for */
  ENTRY_KINDS
};
extern const char *const entry_kind_names[ENTRY_KINDS];

/* The contents of one entry. It owns its buffers, and entry_free releases them. */
struct entry {
  struct buffer notes; /* lines of key=value */
  struct buffer source, object;
};

struct cache {
  char path[PATH_MAX];
};

/* Finds the cache's folder. It refuses one that other users could write, because the cache holds
 * code. A missing folder is made if `create` is set, and otherwise counts as empty. */
spmv_status cache_open(struct cache *cache, bool create);

/* Fills a zeroed entry, for the caller to free. A missing entry is SPMV_ERROR_ARGUMENT, and a
 * damaged one SPMV_ERROR_FILE. `is_use` marks the entry as recently used. */
spmv_status cache_read(const struct cache *cache, enum entry_kind kind, struct digest key,
                       bool is_use, struct entry *entry);

/* Writes an entry, and may remove the least recently used ones to keep within the limits. */
spmv_status cache_write(const struct cache *cache, enum entry_kind kind, struct digest key,
                        const struct entry *entry);

void cache_remove(const struct cache *cache, enum entry_kind kind, struct digest key);

void entry_add_note(struct entry *entry, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Copies the value of a note, or "" if there is none, and returns the copy. */
const char *entry_note(const struct entry *entry, const char *key, char *value, size_t size);

void entry_free(struct entry *entry);

/* ---- The folder as a whole ---- */

/* What a listing of the folder says about one file. */
struct listed_entry {
  char name[96];
  enum entry_kind kind;
  struct digest key;
  bool unfinished; /* It is the temporary file of a write that has not ended. */
  int64_t bytes;
  struct timespec used;
};

/* Appends a listed_entry for each file that this project named, most recently used first. */
spmv_status cache_list(const struct cache *cache, struct buffer *list);

/* Entries are kept, newest first, while they are within all of these. */
struct cache_limits {
  int64_t bytes, files, seconds_unused;
};

/* Gives the default limits. SPMV_JIT_CACHE_LIMIT overrides the one on bytes. */
spmv_status cache_default_limits(struct cache_limits *limits);

spmv_status cache_prune(const struct cache *cache, struct cache_limits limits,
                        int64_t *files_removed, int64_t *bytes_removed);

#endif
