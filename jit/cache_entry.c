/* Reads and writes one cache entry, in its file format. */
#include "base/error.h"
#include "base/output.h"
#include "base/system.h"
#include "jit/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const entry_kind_names[ENTRY_KINDS] = {"kernel", "recipe", "pending"};

enum { FORMAT_VERSION = 1, SECTIONS = 3, LARGEST_ENTRY = 16 << 20 };
static const char no_memory[] = "there is not enough memory";
static const char magic[8] = {'s', 'p', 'm', 'v', '-', 'j', 'i', 't'};

/* An entry's file is this header, then the sections, and last the digest of all that comes before.
 * Numbers are little-endian. */
struct header {
  char magic[8];
  uint32_t version, kind;
  char key[DIGEST_DIGITS];
  uint64_t section_bytes[SECTIONS];
};

enum { ENTRY_PATH_BYTES = PATH_MAX + 64 };

static char *path_of(char path[ENTRY_PATH_BYTES], const struct cache *cache, enum entry_kind kind,
                     struct digest key) {
  snprintf(path, ENTRY_PATH_BYTES, "%s/%s.%s", cache->path, key.text, entry_kind_names[kind]);
  return path;
}

/* Splits a file's bytes into an entry. Returns what is wrong with them, or NULL. */
static const char *decode(const struct buffer *bytes, enum entry_kind kind, struct digest key,
                          struct entry *entry) {
  struct header header;
  if (bytes->size < sizeof header + DIGEST_DIGITS)
    return "it is cut short";
  memcpy(&header, bytes->data, sizeof header);
  size_t body = bytes->size - DIGEST_DIGITS, at = sizeof header;
  if (memcmp(header.magic, magic, sizeof magic) != 0)
    return "it is not a cache entry";
  if (header.version != FORMAT_VERSION)
    return "its format version is unknown";
  if (memcmp(digest_bytes(bytes->data, body).text, bytes->data + body, DIGEST_DIGITS) != 0)
    return "its checksum is wrong";
  if (header.kind != kind || memcmp(header.key, key.text, DIGEST_DIGITS) != 0)
    return "it belongs under another name";
  struct buffer *sections[SECTIONS] = {&entry->notes, &entry->source, &entry->object};
  for (int i = 0; i < SECTIONS; at += header.section_bytes[i++]) {
    if (header.section_bytes[i] > body - at)
      return "its sections overrun it";
    buffer_append(sections[i], bytes->data + at, header.section_bytes[i]);
    if (sections[i]->failed)
      return no_memory;
  }
  return NULL;
}

static const char *read_whole(int descriptor, struct buffer *bytes) {
  struct stat file;
  if (descriptor < 0 || fstat(descriptor, &file) != 0)
    return strerror(errno);
  if (!S_ISREG(file.st_mode) || file.st_size > LARGEST_ENTRY)
    return "it is not a cache entry";
  if ((file.st_mode & (S_IWGRP | S_IWOTH)) || (file.st_uid != geteuid() && file.st_uid != 0))
    return "other users can write it";
  char *data = buffer_extend(bytes, (size_t)file.st_size);
  if (!data)
    return no_memory;
  return read(descriptor, data, bytes->size) == file.st_size ? NULL : "it cannot be read whole";
}

spmv_status cache_read(const struct cache *cache, enum entry_kind kind, struct digest key,
                       bool is_use, struct entry *entry) {
  char path[ENTRY_PATH_BYTES];
  int descriptor = open(path_of(path, cache, kind, key), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0 && errno == ENOENT)
    return FAIL(SPMV_ERROR_ARGUMENT, "the cache has no %s %s", entry_kind_names[kind], key.text);
  if (descriptor < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
    return FAIL(SPMV_ERROR_MEMORY, "cannot open %s: %s", path, strerror(errno));
  struct buffer bytes = {0};
  const char *fault = read_whole(descriptor, &bytes);
  if (!fault)
    fault = decode(&bytes, kind, key, entry);
  if (!fault && is_use)
    futimens(descriptor, NULL);
  if (descriptor >= 0)
    close(descriptor);
  buffer_free(&bytes);
  if (!fault)
    return SPMV_OK;
  entry_free(entry);
  if (fault == no_memory)
    return FAIL(SPMV_ERROR_MEMORY, "cannot read %s: %s", path, fault);
  return FAIL(SPMV_ERROR_FILE, "the cache entry %s is damaged: %s", path, fault);
}

static spmv_status encode(struct buffer *bytes, enum entry_kind kind, struct digest key,
                          const struct entry *entry) {
  const struct buffer *sections[SECTIONS] = {&entry->notes, &entry->source, &entry->object};
  struct header header = {
      .version = FORMAT_VERSION,
      .kind = kind,
      .section_bytes = {sections[0]->size, sections[1]->size, sections[2]->size}};
  memcpy(header.magic, magic, sizeof magic);
  memcpy(header.key, key.text, DIGEST_DIGITS);
  buffer_append(bytes, &header, sizeof header);
  for (int i = 0; i < SECTIONS; i++) {
    TRY(buffer_status(sections[i]));
    buffer_append(bytes, sections[i]->data, sections[i]->size);
  }
  buffer_append(bytes, digest_bytes(bytes->data, bytes->size).text, DIGEST_DIGITS);
  return buffer_status(bytes);
}

spmv_status cache_write(const struct cache *cache, enum entry_kind kind, struct digest key,
                        const struct entry *entry) {
  char path[ENTRY_PATH_BYTES];
  struct cache_limits limits;
  struct buffer bytes = {0};
  struct output output;
  TRY(cache_default_limits(&limits));
  spmv_status status = encode(&bytes, kind, key, entry);
  if (!status && !file_size_is_allowed(bytes.size))
    status =
        FAIL(SPMV_ERROR_FILE, "cannot write to the cache %s: %s", cache->path, strerror(EFBIG));
  if (!status)
    status = output_open_replacing(&output, path_of(path, cache, kind, key), 0644);
  if (!status) {
    fwrite(bytes.data, 1, bytes.size, output.file);
    status = output_commit(&output);
  }
  buffer_free(&bytes);
  /* Pruning lists the whole folder, which costs little beside a compile. Recipes are small and are
   * written without compiling, so only one in 16 of them causes a pruning. */
  int64_t files_removed = 0, bytes_removed = 0;
  if (!status && (kind != ENTRY_RECIPE || key.text[0] == '0'))
    cache_prune(cache, limits, &files_removed, &bytes_removed);
  return status;
}

void cache_remove(const struct cache *cache, enum entry_kind kind, struct digest key) {
  char path[ENTRY_PATH_BYTES];
  unlink(path_of(path, cache, kind, key));
}

void entry_add_note(struct entry *entry, const char *key, const char *format, ...) {
  struct buffer *notes = &entry->notes;
  buffer_print(notes, "%s=", key);
  size_t start = notes->size;
  va_list arguments;
  va_start(arguments, format);
  buffer_print_list(notes, format, arguments);
  va_end(arguments);
  for (size_t i = start; i < notes->size; i++)
    if ((unsigned char)notes->data[i] < ' ')
      notes->data[i] = '?';
  buffer_print(notes, "\n");
}

const char *entry_note(const struct entry *entry, const char *key, char *value, size_t size) {
  size_t length = strlen(key);
  *value = '\0';
  for (const char *line = buffer_text(&entry->notes); *line; line += *line == '\n') {
    size_t end = strcspn(line, "\n");
    if (strncmp(line, key, length) == 0 && line[length] == '=')
      snprintf(value, size, "%.*s", (int)(end - length - 1), line + length + 1);
    line += end;
  }
  return value;
}

void entry_free(struct entry *entry) {
  buffer_free(&entry->notes);
  buffer_free(&entry->source);
  buffer_free(&entry->object);
}
