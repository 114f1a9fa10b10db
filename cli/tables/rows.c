/* Splits lines into fields, and tells rows from comments. */
#include "cli/tables/table.h"

#include <ctype.h>

/* Comments that go on for longer are rows put out of use, and would be slow to search for words. */
enum { MOST_COMMENT_LINES = 500 };

static const char blanks[] = " \t";

static int count_outside_quotes(const char *line, const char *separator) {
  int count = 0;
  for (bool quoted = false; *line; line++) {
    quoted ^= *line == '"';
    count += !quoted && strncmp(line, separator, strlen(separator)) == 0;
    if (!quoted && is_attributes(line + 1) && strchr(" \t,;|", *line))
      break;
  }
  return count;
}

static const char *find_separator(const char *line) {
  const int commas = count_outside_quotes(line, ",");
  if (count_outside_quotes(line, "\t"))
    return "\t";
  if (count_outside_quotes(line, "::") &&
      (!strpbrk(line, ", ") || strncmp(line + strspn(line, "0123456789"), "::", 2) == 0))
    return "::";
  /* Beside semicolons, a comma is a decimal point or part of a name. */
  if (count_outside_quotes(line, ";") >= larger(1, commas - count_outside_quotes(line, ", ")))
    return ";";
  /* Names may hold pipes, as in "gi|12 gi|34", where the first two words both have one. */
  const char *second = line + strcspn(line, " ");
  second += strspn(second, " ");
  const bool in_names =
      strcspn(line, "|") < strcspn(line, " ") && strcspn(second, "|") < strcspn(second, " ");
  return commas ? "," : count_outside_quotes(line, "|") && !in_names ? "|" : " ";
}

/* The length of the longest known node that begins the line. Whatever such a name holds is no
 * separator and no comment mark, so "New York" and "#1 Fan" need no quotes among seeds. */
static size_t node_length(const struct table *table, char *line) {
  enum { LONGEST_TRIED = 1000 };
  for (size_t end = table->graph ? strnlen(line, LONGEST_TRIED) : 0; end; end--) {
    const char next = line[end];
    line[end] = '\0';
    const bool found = strchr(" \t,;|:", next) && graph_find(table->graph, table->kind, line) >= 0;
    line[end] = next;
    if (found)
      return end;
  }
  return 0;
}

/* Copies a quoted field, which may go on over several lines, and moves past its closing quote. */
static spmv_status copy_quoted(struct table *table, char **at, struct row *row) {
  for (++*at; **at != '"' || (*at)[1] == '"';) {
    buffer_append(&row->text, **at ? *at : "\n", 1);
    if (**at)
      *at += 1 + (**at == '"');
    else
      TRY(input_next_line(&table->input, at));
    if (!*at || row->text.size > LONGEST_LINE)
      return ROW_FAIL(table, row, "a quotation that opens here is never closed");
  }
  ++*at;
  /* A quotation of several lines must end where a field ends. If it does not, a stray quote has
   * swallowed the rows up to the next quote. */
  if (table->input.line == row->line || strchr(",;:|\t", (*at)[strspn(*at, " ")]) ||
      *table->separator == ' ')
    return SPMV_OK;
  return ROW_FAIL(table, row, "a quotation that opens here is not closed at the end of a field");
}

static spmv_status split(struct table *table, char *at, const char *separator, struct row *row) {
  size_t starts[MOST_FIELDS], name = node_length(table, at);
  int count = 0;
  row->text.size = 0;
  row->line = table->input.line;
  row->quoted = *at == '"';
  row->is_node = name;
  for (; at; name = 0) {
    if (count < MOST_FIELDS)
      starts[count++] = row->text.size;
    while (!name && (*at == ' ' || (*at == '\t' && *separator != '\t')))
      at++;
    if (*at == '"' && !name)
      TRY(copy_quoted(table, &at, row));
    char *rest = is_attributes(at) && count > 2 && strchr(at, '}') ? strrchr(at, '}') : at + name,
         *end = *separator == ' ' ? strpbrk(rest, blanks) : strstr(rest, separator);
    size_t length = end ? (size_t)(end - at) : strlen(at);
    while (length && isblank((unsigned char)at[length - 1]))
      length--;
    buffer_append(&row->text, at, length);
    buffer_append(&row->text, "", 1);
    at = end ? end + strlen(separator) : NULL;
  }
  if (row->text.failed)
    return input_lacks_memory(&table->input);
  for (int i = 0; i < count; i++)
    row->field[i] = row->text.data + starts[i];
  for (row->count = count; row->count > 1 && !*row->field[row->count - 1];)
    row->count--;
  row->padding = count - row->count;
  return SPMV_OK;
}

/* A comment begins with '#', '%' or "// ". But "#tag,item" may be a row whose first name is a
 * hashtag, unless the nodes are numbers. */
static bool is_comment(struct table *table, char *line) {
  if ((*line != '#' && *line != '%') || is_error_cell(line) || node_length(table, line))
    return *line == '/' && line[1] == '/' && strchr(blanks, line[2]);
  const bool spaced = strchr(" \t#%", line[1]);
  if (table->numbered || !table->nodes)
    return true;
  if (!table->separator)
    return spaced || strchr(line, ' ') || !strpbrk(line, ",;|\t");
  if (!strstr(line, table->separator) || (spaced && strchr(blanks, *table->separator)))
    return true;
  warn(table, table->input.line,
       spaced ? "this line was taken for a comment; if it is a row, put its first name in quotes"
              : "this line was taken for a row; if it is a comment, put a space after its mark");
  return spaced;
}

/* Notes what a comment above the table claims, and keeps it if it has the greatest share of known
 * titles so far. In "# Columns: src -> dst (sorted)" the titles are src and dst. */
static spmv_status read_comment(struct table *table, char *line, struct row *spare) {
  const struct row best = table->comment, *none = &table->rows[SAMPLE_ROWS];
  table->claims |= read_claims(line);
  line += strspn(line, "#%/ \t");
  line += line[strcspn(line, ": \t,")] == ':' ? strcspn(line, ":") + 1 : 0;
  for (char *c = line; *c; c++)
    if (*c == '"' || *c == '>' || (*c == '-' && c[1] == '>'))
      *c = ' ';
    else if (*c == '(')
      memset(c, ' ', strcspn(c, ")") + (strchr(c, ')') != NULL));
  TRY(split(table, line, find_separator(line), spare));
  if (spare->count > 1 &&
      count_titles(spare, none) * best.count >= count_titles(&best, none) * spare->count) {
    table->comment = *spare;
    *spare = best;
  }
  return SPMV_OK;
}

/* Gives the next row, passing over comments and empty rows. */
spmv_status read_row(struct table *table, struct row *row) {
  for (;;) {
    char *line = table->pending;
    table->pending = NULL;
    row->count = 0;
    if (!line)
      TRY(input_next_line(&table->input, &line));
    if (!line)
      return SPMV_OK;
    /* Files that were joined may each have a byte-order mark. */
    while (*line == ' ' || (*line == '\xef' && !strncmp(line, "\xef\xbb\xbf", 3)))
      line += *line == ' ' ? 1 : 3;
    const bool has_tab = strchr(line, '\t'), first = row == table->rows;
    for (char *end = line + strlen(line); end > line && isblank((unsigned char)end[-1]);)
      *--end = '\0';
    /* Excel may name the separator on a first line such as "sep=;". */
    if (!line[strspn(line, " \t,;|\"")] ||
        (first && !strncmp(line, "sep=", 4) && strlen(line) <= 5))
      continue;
    if (is_comment(table, line)) {
      TRY(first && table->input.line <= MOST_COMMENT_LINES ? read_comment(table, line, row)
                                                           : SPMV_OK);
      continue;
    }
    const char *rest = line + node_length(table, line);
    const bool goes_on = *rest == '"' && !strchr(rest + 1, '"');
    if (!table->separator || (table->tentative && !goes_on && !strstr(rest, table->separator) &&
                              (*table->separator != '\t' || !strchr(rest, ' '))))
      table->separator = find_separator(rest);
    row->separator = table->separator;
    /* Some edge lists use tabs on one line and spaces on another, and KONECT's mix them on one. */
    const bool spaces = *table->separator == '\t' && (!has_tab || (table->claims & FIXED));
    TRY(split(table, line, spaces ? " " : table->separator, row));
    table->numbered = isdigit((unsigned char)*line) && isdigit((unsigned char)*field_at(row, 1));
    return SPMV_OK;
  }
}
