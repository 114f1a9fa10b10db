#include "cli/report.h"

#include "base/buffer.h"
#include "base/text.h"
#include "runtime/calls/plan.h"

#include <math.h>
#include <stdlib.h>

/* Jansson would leave out whatever it cannot allocate, and the report would look complete. */
static void *allocate_or_exit(size_t size) {
  void *memory = malloc(size);
  if (memory)
    return memory;
  fputs("spmv-jit: there is not enough memory for the report\n", stderr);
  _Exit(EXIT_FAILURE);
}

json_t *report_create(void) {
  json_set_alloc_funcs(allocate_or_exit, free);
  return json_object();
}

static json_t *text_value(const char *text) {
  static const char replacement[] = "\xef\xbf\xbd";
  char *valid = allocate_or_exit(strlen(text) * strlen(replacement) + 1), *end = valid;
  while (*text) {
    const struct character character = first_character(text);
    end = character.kind == CHARACTER_INVALID ? stpcpy(end, replacement)
                                              : mempcpy(end, text, (size_t)character.bytes);
    text += character.bytes;
  }
  json_t *value = json_stringn(valid, (size_t)(end - valid));
  free(valid);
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
  while (*text) {
    const struct character character = first_character(text);
    if (character.kind == CHARACTER_PRINTABLE)
      fwrite(text, 1, (size_t)character.bytes, file);
    else
      fputc('?', file);
    text += character.bytes;
  }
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

/* The width is counted in characters, not bytes. */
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

/* The first pass measures the columns, and the second prints them. Numbers are aligned right. The
 * spaces after a text are printed only when another column follows, so that no line ends in
 * blanks. */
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

/* ---- As JSON ---- */

/* Jansson escapes only the C0 controls, and JSON often goes to a terminal too. So the other control
 * characters are escaped here. Jansson never splits a character between pieces, and any newline in
 * a piece is part of its layout. */
static int print_json_piece(const char *piece, size_t size, void *unused) {
  (void)unused;
  for (const char *end = piece + size; piece < end;) {
    const struct character character = first_character(piece);
    if (character.kind == CHARACTER_CONTROL && *piece != '\n')
      printf("\\u%04x", character.code);
    else
      fwrite(piece, 1, (size_t)character.bytes, stdout);
    piece += character.bytes;
  }
  return 0;
}

void print_report(json_t *report, bool json) {
  if (!json_object_size(report))
    return;
  if (!json)
    print_text(report);
  else if (json_dump_callback(report, print_json_piece, NULL,
                              JSON_INDENT(2) | JSON_REAL_PRECISION(15)) == 0)
    putchar('\n');
}
