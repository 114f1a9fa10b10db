/* The cache's folder: where it is, whether to trust it, what is in it, and keeping it small. */
#include "base/error.h"
#include "base/number.h"
#include "base/output.h"
#include "jit/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  /* These limits hold about four thousand kernels, and their recipes. */
  DEFAULT_BYTES = 256 << 20,
  DEFAULT_FILES = 8192,
  /* No writer takes this long, so an older temporary was left by one that died. */
  ABANDONED_SECONDS = 3600
};

static spmv_status locate(struct cache *cache) {
  const char *chosen = secure_getenv("SPMV_JIT_CACHE_DIR"), *base = secure_getenv("XDG_CACHE_HOME"),
             *home = secure_getenv("HOME");
  int length = 0;
  if (chosen && *chosen)
    length = snprintf(cache->path, PATH_MAX, "%s", chosen);
  else if (base && *base == '/')
    length = snprintf(cache->path, PATH_MAX, "%s/spmv-jit", base);
  else if (home && *home == '/' && access(home, F_OK) == 0)
    length = snprintf(cache->path, PATH_MAX, "%s/.cache/spmv-jit", home);
  else
    return FAIL(SPMV_ERROR_FILE, "there is no home folder for the cache; set SPMV_JIT_CACHE_DIR");
  return length < PATH_MAX ? SPMV_OK : FAIL(SPMV_ERROR_FILE, "the cache's path is too long");
}

spmv_status cache_open(struct cache *cache, bool create) {
  TRY(locate(cache));
  struct stat folder;
  if (create && access(cache->path, F_OK) != 0)
    TRY(make_folder(cache->path, 0700));
  if (stat(cache->path, &folder) != 0)
    return errno == ENOENT && !create
               ? SPMV_OK
               : FAIL(SPMV_ERROR_FILE, "cannot use the cache %s: %s", cache->path, strerror(errno));
  if (!S_ISDIR(folder.st_mode))
    return FAIL(SPMV_ERROR_FILE, "the cache %s is not a folder", cache->path);
  if (folder.st_uid != geteuid() && folder.st_uid != 0)
    return FAIL(SPMV_ERROR_FILE,
                "the cache %s is not used, because it holds code and belongs to another user",
                cache->path);
  if (folder.st_mode & (S_IWGRP | S_IWOTH))
    return FAIL(SPMV_ERROR_FILE,
                "the cache %s is not used, because it holds code and other users can write it; "
                "chmod go-w cures that",
                cache->path);
  return SPMV_OK;
}

static bool is_hexadecimal(const char *text, size_t digits) {
  return strspn(text, "0123456789abcdef") == digits;
}

/* Our names are KEY.KIND, and while they are being written, KEY.KIND.part-RANDOM. */
static bool parse_name(const char *name, struct listed_entry *entry) {
  if (!is_hexadecimal(name, DIGEST_DIGITS) || name[DIGEST_DIGITS] != '.')
    return false;
  for (int kind = 0; kind < ENTRY_KINDS; kind++) {
    const char *rest = name + DIGEST_DIGITS + 1;
    size_t length = strlen(entry_kind_names[kind]), mark = strlen(OUTPUT_TEMPORARY_MARK);
    if (strncmp(rest, entry_kind_names[kind], length) != 0)
      continue;
    rest += length;
    if (*rest && !(strncmp(rest, OUTPUT_TEMPORARY_MARK, mark) == 0 &&
                   is_hexadecimal(rest + mark, 16) && !rest[mark + 16]))
      return false;
    *entry = (struct listed_entry){.kind = (enum entry_kind)kind, .unfinished = *rest};
    memcpy(entry->name, name, strlen(name));
    memcpy(entry->key.text, name, DIGEST_DIGITS);
    return true;
  }
  return false;
}

static int newest_first(const void *left, const void *right) {
  const struct listed_entry *a = left, *b = right;
  if (a->used.tv_sec != b->used.tv_sec)
    return a->used.tv_sec > b->used.tv_sec ? -1 : 1;
  if (a->used.tv_nsec != b->used.tv_nsec)
    return a->used.tv_nsec > b->used.tv_nsec ? -1 : 1;
  return strcmp(a->name, b->name);
}

spmv_status cache_list(const struct cache *cache, struct buffer *list) {
  DIR *folder = opendir(cache->path);
  if (!folder)
    return errno == ENOENT
               ? SPMV_OK
               : FAIL(SPMV_ERROR_FILE, "cannot list %s: %s", cache->path, strerror(errno));
  const int descriptor = dirfd(folder);
  for (const struct dirent *file = NULL; descriptor >= 0 && (file = readdir(folder));) {
    struct listed_entry entry;
    struct stat facts;
    if (!parse_name(file->d_name, &entry) ||
        fstatat(descriptor, file->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0 ||
        S_ISDIR(facts.st_mode))
      continue;
    entry.bytes = facts.st_size;
    entry.used = facts.st_mtim;
    buffer_append(list, &entry, sizeof entry);
  }
  closedir(folder);
  if (list->size)
    qsort(list->data, list->size / sizeof(struct listed_entry), sizeof(struct listed_entry),
          newest_first);
  return buffer_status(list);
}

spmv_status cache_default_limits(struct cache_limits *limits) {
  const char *text = secure_getenv("SPMV_JIT_CACHE_LIMIT");
  *limits = (struct cache_limits){DEFAULT_BYTES, DEFAULT_FILES, INT64_MAX};
  if (!text || !*text || parse_bytes(text, &limits->bytes))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_ARGUMENT, "SPMV_JIT_CACHE_LIMIT must be a size such as 500M, not \"%s\"",
              text);
}

spmv_status cache_prune(const struct cache *cache, struct cache_limits limits,
                        int64_t *files_removed, int64_t *bytes_removed) {
  struct buffer list = {0};
  spmv_status status = cache_list(cache, &list);
  int64_t bytes = 0, files = 0;
  for (size_t at = 0; at < list.size && !status; at += sizeof(struct listed_entry)) {
    const struct listed_entry *entry = (const struct listed_entry *)(list.data + at);
    int64_t unused = larger(0, time(NULL) - entry->used.tv_sec);
    if (!entry->unfinished && unused < limits.seconds_unused) {
      bytes += entry->bytes;
      if (++files <= limits.files && bytes <= limits.bytes)
        continue;
    }
    if (entry->unfinished && unused < ABANDONED_SECONDS && limits.files > 0)
      continue;
    char path[PATH_MAX + sizeof entry->name];
    snprintf(path, sizeof path, "%s/%s", cache->path, entry->name);
    if (unlink(path) == 0) {
      ++*files_removed;
      *bytes_removed += entry->bytes;
    } else if (errno != ENOENT) {
      status = FAIL(SPMV_ERROR_FILE, "cannot remove %s: %s", path, strerror(errno));
    }
  }
  buffer_free(&list);
  return status;
}
