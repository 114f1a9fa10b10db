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

struct entry {
  struct buffer notes; /* lines of key=value */
  struct buffer source, object;
};

struct cache {
  char path[PATH_MAX];
};

/* Finds the folder, and refuses one that others could write: it holds code. With `create`, makes
 * it if need be; without, one that does not exist is simply empty. */
spmv_status cache_open(struct cache *cache, bool create);

/* Fills a zeroed entry, or says why not. `is_use` marks it as recently used. */
spmv_status cache_read(const struct cache *cache, enum entry_kind kind, struct digest key,
                       bool is_use, struct entry *entry);

/* Also evicts, to keep within the limits. */
spmv_status cache_write(const struct cache *cache, enum entry_kind kind, struct digest key,
                        const struct entry *entry);

void cache_remove(const struct cache *cache, enum entry_kind kind, struct digest key);

void entry_add_note(struct entry *entry, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Copies the value of a note, or "" if there is none, and returns the copy. */
const char *entry_note(const struct entry *entry, const char *key, char *value, size_t size);

void entry_free(struct entry *entry);

/* ---- The folder as a whole ---- */

struct listed_entry {
  char name[96];
  enum entry_kind kind;
  struct digest key;
  bool unfinished; /* a writer's temporary */
  int64_t bytes;
  struct timespec used;
};

/* Appends a listed_entry for each file that this project named, most recently used first. */
spmv_status cache_list(const struct cache *cache, struct buffer *list);

/* Entries are kept, newest first, while they are within all of these. */
struct cache_limits {
  int64_t bytes, files, seconds_unused;
};

/* The defaults, or SPMV_JIT_CACHE_LIMIT for the bytes. */
spmv_status cache_default_limits(struct cache_limits *limits);

spmv_status cache_prune(const struct cache *cache, struct cache_limits limits,
                        int64_t *files_removed, int64_t *bytes_removed);

#endif
