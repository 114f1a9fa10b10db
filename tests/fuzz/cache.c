/* Any bytes are an entry that fits in them, or an error. Mutation could never keep a checksum
 * right, so the input is tried again with one; and so its notes reach the option parser. */
#include "jit/cache.h"
#include "base/options.h"
#include "codegen/option_words.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct cache cache = {"/tmp/spmv-jit-fuzz-XXXXXX"};
static const struct digest key = {"0123456789abcdef0123456789abcdef"};
static char path[PATH_MAX + 64];

static void tidy(void) {
  unlink(path);
  rmdir(cache.path);
}

static void read_as_entry(const void *bytes, size_t size) {
  const char *file = as_file(bytes, size);
  if (!*path) {
    expect(mkdtemp(cache.path) && atexit(tidy) == 0);
    snprintf(path, sizeof path, "%s/%s.recipe", cache.path, key.text);
    expect(symlink(file, path) == 0 && chmod(file, 0600) == 0);
  }
  struct entry entry = {0};
  if (cache_read(&cache, ENTRY_RECIPE, key, false, &entry)) {
    expect_matrix_or_error(NULL);
    return;
  }
  char words[64];
  expect(entry.notes.size + entry.source.size + entry.object.size < size);
  options_parse(&(struct options){0}, entry_note(&entry, "recipe", words, sizeof words));
  entry_free(&entry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct buffer sealed = {0};
  buffer_append(&sealed, data, size);
  buffer_append(&sealed, digest_bytes(data, size).text, DIGEST_DIGITS);
  read_as_entry(data, size);
  read_as_entry(sealed.data, sealed.size);
  buffer_free(&sealed);
  return 0;
}
