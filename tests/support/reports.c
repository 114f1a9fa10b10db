#include "tests/support/reports.h"

#include <jansson.h>

static json_t *report;

void run_for_report(int status, const char *arguments) {
  json_error_t error;
  json_decref(report);
  report = json_loads(shell(status, "spmv-jit %s --json 2>errors", arguments), 0, &error);
  ck_assert_msg(json_is_object(report), "%s: %s", arguments, error.text);
}

static const json_t *reported(const char *path) {
  const json_t *value = report;
  for (char *rest = (char *)text("%s", path), *key = NULL; (key = strsep(&rest, "."));)
    value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                 : json_object_get(value, key);
  ck_assert_msg(value, "the report has no %s", path);
  return value;
}

const char *reported_text(const char *path) { return json_string_value(reported(path)); }

double reported_number(const char *path) {
  const json_t *value = reported(path);
  return json_is_array(value)  ? (double)json_array_size(value)
         : json_is_true(value) ? 1
                               : json_number_value(value);
}
