#include "cli/report.h"

#include "base/buffer.h"
#include "runtime/plan.h"

#include <math.h>

json_t *text_value(const char *text) {
  json_t *value = json_string(text);
  if (value)
    return value;
  struct buffer clean = {0};
  for (size_t length = 0; *text; text += length) {
    /* Jansson knows UTF-8: a character is the shortest prefix that it accepts. */
    for (length = 1; length <= strnlen(text, 4) && !(value = json_stringn(text, length));)
      length++;
    if (!value)
      length = 1;
    buffer_print(&clean, "%s", value ? json_string_value(value) : "\xef\xbf\xbd");
    json_decref(value);
  }
  value = json_string(buffer_text(&clean));
  buffer_free(&clean);
  return value;
}

void report_text(json_t *report, const char *key, const char *text) {
  json_object_set_new(report, key, text ? text_value(text) : json_null());
}
void report_count(json_t *report, const char *key, int64_t count) {
  json_object_set_new(report, key, json_integer(count));
}
void report_number(json_t *report, const char *key, double number) {
  json_object_set_new(report, key, isfinite(number) ? json_real(number) : json_null());
}
void report_truth(json_t *report, const char *key, bool truth) {
  json_object_set_new(report, key, json_boolean(truth));
}

json_t *report_list(json_t *report, const char *key) {
  json_object_set_new(report, key, json_array());
  return json_object_get(report, key);
}

json_t *report_row(json_t *list) {
  json_array_append_new(list, json_object());
  return json_array_get(list, json_array_size(list) - 1);
}

void report_matrix(json_t *report, const char *name, const spmv_matrix *A) {
  report_text(report, "matrix", name);
  report_count(report, "rows", A->rows);
  report_count(report, "cols", A->cols);
  report_count(report, "entries", A->entries);
  report_text(report, "type", type_name(A->flags));
}

void report_recipe(json_t *report, const struct recipe *recipe) {
  struct buffer words = {0};
  recipe_print(recipe, &words);
  report_text(report, "recipe", buffer_text(&words));
  buffer_free(&words);
}

void report_answer(json_t *report, const char *key, const char *answer) {
  json_t *number =
      answer && strcmp(key, "fingerprint") != 0 ? json_loads(answer, JSON_DECODE_ANY, NULL) : NULL;
  if (number)
    json_object_set_new(report, key, number);
  else
    report_text(report, key, answer);
}

void report_plan(json_t *report, const spmv_plan *plan) {
  for (const char *const *key = plan_info_keys; *key; key++)
    if (strcmp(*key, "source") != 0)
      report_answer(report, *key, spmv_plan_info(plan, *key));
}

/* ---- As text ---- */

void print_safely(FILE *file, const char *text) {
  for (; *text; text++)
    fputc((unsigned char)*text < ' ' || *text == '\177' ? '?' : *text, file);
}

static const char *cell_text(const json_t *value, char number[32]) {
  if (json_is_string(value))
    return json_string_value(value);
  if (json_is_boolean(value))
    return json_is_true(value) ? "yes" : "no";
  if (json_is_integer(value))
    snprintf(number, 32, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
  else
    snprintf(number, 32, json_is_real(value) ? "%.4g" : "-", json_real_value(value));
  return number;
}

/* In characters, not bytes. */
static int width_of(const char *text) {
  int width = 0;
  for (; *text; text++)
    width += (*text & 0xc0) != 0x80;
  return width;
}

static void print_key(const char *key) {
  for (; *key; key++)
    putchar(*key == '_' ? ' ' : *key);
}

static void print_table(const json_t *list) {
  enum { MOST_COLUMNS = 16 };
  int widths[MOST_COLUMNS] = {0};
  for (int printing = 0; printing < 2; printing++)
    for (size_t line = 0; line <= json_array_size(list); line++) {
      json_t *row = json_array_get(list, line ? line - 1 : 0), *value = NULL;
      const char *key = NULL;
      int column = 0, owed = 0;
      json_object_foreach (row, key, value) {
        char number[32];
        const char *text = line ? cell_text(value, number) : key;
        int spare = widths[column] - width_of(text);
        widths[column++] -= spare < 0 ? spare : 0;
        if (!printing)
          continue;
        printf("%*s", 2 + owed + (json_is_number(value) ? spare : 0), "");
        owed = json_is_number(value) ? 0 : spare;
        if (line)
          print_safely(stdout, text);
        else
          print_key(text);
      }
      if (printing)
        putchar('\n');
    }
}

static void print_text(json_t *report) {
  const char *key = NULL;
  json_t *value = NULL;
  int width = 0;
  bool first = true, after_table = false;
  json_object_foreach (report, key, value)
    width = (int)larger(width, json_is_array(value) ? 0 : width_of(key));
  json_object_foreach (report, key, value) {
    char number[32];
    if (after_table || (json_is_array(value) && !first))
      putchar('\n');
    print_key(key);
    first = false;
    after_table = json_is_array(value);
    if (after_table) {
      puts(json_array_size(value) ? ":" : ": none");
      if (json_array_size(value))
        print_table(value);
    } else {
      printf("%*s", width + 2 - width_of(key), "");
      print_safely(stdout, cell_text(value, number));
      putchar('\n');
    }
  }
}

void print_report(json_t *report, bool json) {
  if (!json_object_size(report))
    return;
  if (!json)
    print_text(report);
  else if (json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) == 0)
    putchar('\n');
}
