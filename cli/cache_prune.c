/* spmv-jit cache prune and clear. Both remove only files that this project named. */
#include "base/number.h"
#include "cli/command.h"
#include "jit/cache.h"

static spmv_status remove_beyond(struct cache_limits limits, json_t *report) {
  struct cache cache;
  int64_t files = 0, bytes = 0;
  TRY(cache_open(&cache, false));
  spmv_status status = cache_prune(&cache, limits, &files, &bytes);
  report_count(report, "removed_files", files);
  report_count(report, "removed_bytes", bytes);
  return status;
}

static spmv_status prune(const struct invocation *invocation, json_t *report) {
  const char *size = flag_value(invocation, "size"), *age = flag_value(invocation, "age");
  struct cache_limits limits;
  TRY(cache_default_limits(&limits));
  if (size && !parse_bytes(size, &limits.bytes))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "--size %s is not valid; write bytes, or a size such as 500K, 20M or 1G", size);
  if (age && !parse_seconds(age, &limits.seconds_unused))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "--age %s is not valid; write a time such as 90s, 15m, 12h or 30d", age);
  return remove_beyond(limits, report);
}

static spmv_status clear(const struct invocation *invocation, json_t *report) {
  (void)invocation;
  return remove_beyond((struct cache_limits){0}, report);
}

const struct command cache_prune_command = {
    "cache prune",
    "",
    "Remove the least recently used entries",
    0,
    0,
    false,
    prune,
    {{"size", "SIZE", "keep at most this much, as in 20M"},
     {"age", "TIME", "remove what has not been used for this long, as in 30d"}}};
const struct command cache_clear_command = {"cache clear", "",   "Remove every entry", 0, 0,
                                            false,         clear};
