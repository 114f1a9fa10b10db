/* spmv-jit cache path, list, show and verify. None of them counts as a use of an entry. */
#include "base/output.h"
#include "cli/command.h"
#include "jit/cache.h"
#include "jit/compiler.h"

#include <stdlib.h>

struct contents {
  struct cache cache;
  struct buffer list;
  const struct listed_entry *begin, *end;
};

typedef spmv_status inspector(const struct invocation *invocation, const struct contents *contents,
                              json_t *report);

static spmv_status inspect(const struct invocation *invocation, inspector *look, json_t *report) {
  struct contents contents = {0};
  TRY(cache_open(&contents.cache, false));
  spmv_status status = cache_list(&contents.cache, &contents.list);
  contents.begin = (const struct listed_entry *)buffer_text(&contents.list);
  contents.end = contents.begin + contents.list.size / sizeof *contents.begin;
  if (!status)
    status = look(invocation, &contents, report);
  buffer_free(&contents.list);
  return status;
}

static const struct listed_entry *find_kernel(const struct contents *contents,
                                              const struct entry *recipe) {
  char key[DIGEST_DIGITS + 1];
  entry_note(recipe, "kernel", key, sizeof key);
  for (const struct listed_entry *e = contents->begin; e < contents->end; e++)
    if (e->kind == ENTRY_KERNEL && !e->unfinished && strcmp(e->key.text, key) == 0)
      return e;
  return NULL;
}

static void report_notes(json_t *report, const struct entry *entry, const char *keys) {
  for (size_t length = 0; *keys; keys += length + (keys[length] == ' ')) {
    char key[32], value[PATH_MAX];
    length = strcspn(keys, " ");
    snprintf(key, sizeof key, "%.*s", (int)length, keys);
    if (!*entry_note(entry, key, value, sizeof value))
      continue;
    if (strlen(value) < 19 && !value[strspn(value, "0123456789")])
      report_count(report, key, strtoll(value, NULL, 10));
    else
      report_text(report, key, value);
  }
}

static void report_last_use(json_t *report, const struct listed_entry *entry) {
  char text[32];
  strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime(&entry->used.tv_sec));
  report_text(report, "last_use", text);
}

static spmv_status list(const struct invocation *invocation, const struct contents *contents,
                        json_t *report) {
  (void)invocation;
  int64_t bytes = 0, counts[ENTRY_KINDS] = {0};
  json_t *rows = report_list(report, "entries");
  for (const struct listed_entry *e = contents->begin; e < contents->end; e++) {
    struct entry entry = {0};
    bytes += e->bytes;
    counts[e->kind] += !e->unfinished;
    if (e->kind != ENTRY_RECIPE || e->unfinished ||
        cache_read(&contents->cache, e->kind, e->key, false, &entry))
      continue;
    const struct listed_entry *kernel = find_kernel(contents, &entry);
    json_t *row = report_row(rows);
    report_notes(row, &entry, "fingerprint rows cols type strategy target");
    report_count(row, "bytes", e->bytes + (kernel ? kernel->bytes : 0));
    report_last_use(row, e);
    report_text(row, "key", e->key.text);
    entry_free(&entry);
  }
  report_count(report, "kernels", counts[ENTRY_KERNEL]);
  report_count(report, "pending", counts[ENTRY_PENDING]);
  report_count(report, "bytes", bytes);
  report_text(report, "path", contents->cache.path);
  return SPMV_OK;
}

static bool has_prefix(const struct contents *contents, const struct listed_entry *e,
                       const char *prefix) {
  struct entry entry = {0};
  char fingerprint[DIGEST_DIGITS + 1] = "";
  if (e->kind == ENTRY_RECIPE && !cache_read(&contents->cache, e->kind, e->key, false, &entry))
    entry_note(&entry, "fingerprint", fingerprint, sizeof fingerprint);
  entry_free(&entry);
  return !e->unfinished && (strncmp(e->key.text, prefix, strlen(prefix)) == 0 ||
                            strncmp(fingerprint, prefix, strlen(prefix)) == 0);
}

static spmv_status show_entry(const struct invocation *invocation, const struct listed_entry *found,
                              const struct entry *entry, const struct entry *kernel,
                              json_t *report) {
  const char *object = flag_value(invocation, "object");
  if ((object || flag_value(invocation, "source")) &&
      !(object ? kernel->object.size : kernel->source.size))
    return FAIL(SPMV_ERROR_FILE, "the kernel of %s is not in the cache", found->key.text);
  if (object)
    TRY(write_file(object, kernel->object.data, kernel->object.size));
  if (object && strcmp(object, "-") == 0)
    return SPMV_OK;
  if (flag_value(invocation, "source") && !invocation->json)
    return write_file("-", kernel->source.data, kernel->source.size);
  report_text(report, "key", found->key.text);
  report_text(report, "kind", entry_kind_names[found->kind]);
  report_last_use(report, found);
  report_notes(
      report, entry,
      "fingerprint rows cols entries type longest_row histogram target strategy recipe kernel");
  report_notes(report, kernel, "compiler flags");
  report_count(report, "source_bytes", (int64_t)kernel->source.size);
  report_count(report, "object_bytes", (int64_t)kernel->object.size);
  if (invocation->json)
    report_text(report, "source", buffer_text(&kernel->source));
  return SPMV_OK;
}

static spmv_status show(const struct invocation *invocation, const struct contents *contents,
                        json_t *report) {
  const char *prefix = invocation->operands[0];
  const struct listed_entry *found = NULL;
  for (const struct listed_entry *e = contents->begin; e < contents->end; e++) {
    if (!has_prefix(contents, e, prefix))
      continue;
    if (found)
      return FAIL(SPMV_ERROR_FILE, "\"%s\" is ambiguous: it fits the keys %s and %s", prefix,
                  found->key.text, e->key.text);
    found = e;
  }
  if (!found)
    return FAIL(SPMV_ERROR_FILE, "no fingerprint or key in the cache begins with \"%s\"", prefix);
  struct entry entry = {0}, kernel = {0};
  TRY(cache_read(&contents->cache, found->kind, found->key, false, &entry));
  const struct listed_entry *compiled = find_kernel(contents, &entry);
  spmv_status status =
      compiled ? cache_read(&contents->cache, ENTRY_KERNEL, compiled->key, false, &kernel)
               : SPMV_OK;
  if (!status)
    status = show_entry(invocation, found, &entry, found->kind == ENTRY_RECIPE ? &kernel : &entry,
                        report);
  entry_free(&entry);
  entry_free(&kernel);
  return status;
}

static spmv_status verify_entry(const struct cache *cache, const struct listed_entry *listed) {
  struct entry entry = {0};
  char flags[1024];
  TRY(cache_read(cache, listed->kind, listed->key, false, &entry));
  const struct compilation compilation = {buffer_text(&entry.source),
                                          entry_note(&entry, "flags", flags, sizeof flags)};
  const bool sound = listed->kind != ENTRY_KERNEL || is_for_nvrtc(&compilation) ||
                     !check_clang_object(&compilation, &entry.object);
  entry_free(&entry);
  return sound ? SPMV_OK : FAIL(SPMV_ERROR_FILE, "the object is faulty: %s", spmv_last_error());
}

static spmv_status verify(const struct invocation *invocation, const struct contents *contents,
                          json_t *report) {
  const bool removes = flag_value(invocation, "remove");
  int64_t sound = 0;
  json_t *damaged = report_list(report, "damaged");
  for (const struct listed_entry *e = contents->begin; e < contents->end; e++) {
    if (e->unfinished)
      continue;
    spmv_status status = verify_entry(&contents->cache, e);
    if (status == SPMV_ERROR_MEMORY)
      return status;
    sound += status == SPMV_OK;
    if (status != SPMV_ERROR_FILE)
      continue;
    json_t *row = report_row(damaged);
    report_text(row, "file", e->name);
    report_text(row, "fault", strrchr(spmv_last_error(), ':') + 2);
    if (removes)
      cache_remove(&contents->cache, e->kind, e->key);
  }
  report_count(report, "sound", sound);
  if (!json_array_size(damaged))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_FILE, "the cache has damaged entries; %s",
              removes ? "they were removed" : "they are never run, and --remove deletes them");
}

static spmv_status run_path(const struct invocation *invocation, json_t *report) {
  struct cache cache;
  TRY(cache_open(&cache, false));
  if (invocation->json)
    report_text(report, "path", cache.path);
  else
    puts(cache.path);
  return SPMV_OK;
}

static spmv_status run_list(const struct invocation *invocation, json_t *report) {
  return inspect(invocation, list, report);
}
static spmv_status run_show(const struct invocation *invocation, json_t *report) {
  return inspect(invocation, show, report);
}
static spmv_status run_verify(const struct invocation *invocation, json_t *report) {
  return inspect(invocation, verify, report);
}

const struct command cache_path_command = {"cache path", "",      "Print the cache's folder", 0, 0,
                                           false,        run_path};
const struct command cache_list_command = {
    "cache list", "",      "List the matrices in the cache, most recently used first", 0, 0,
    false,        run_list};
const struct command cache_show_command = {
    "cache show",
    "PREFIX",
    "Show one entry, by the start of its fingerprint or key",
    1,
    1,
    false,
    run_show,
    {{"source", NULL, "print its kernel's source instead"},
     {"object", "FILE", "write its object, for a disassembler"}}};
const struct command cache_verify_command = {
    "cache verify", "",         "Check every entry, and fail if one is damaged", 0, 0,
    false,          run_verify, {{"remove", NULL, "delete the damaged ones"}}};
