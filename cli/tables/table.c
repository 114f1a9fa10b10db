#include "cli/tables/table.h"

#include "base/number.h"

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

/* A comment begins with '#' or '%'. But "#tag,item" is a row whose first name is a hashtag, so a
 * line that has the separator is a comment only if a blank or another mark comes second. */
static bool is_comment(const struct table_reader *reader, const char *line) {
  if (*line != '#' && *line != '%')
    return false;
  if (strchr(" \t#%", line[1]))
    return true;
  return reader->separator ? !strstr(line, reader->separator)
                           : strchr(line, ' ') || !strpbrk(line, ",;|\t");
}

/* Gives the next line that holds a row, without the blanks around it. */
static spmv_status next_line(struct table_reader *reader, char **line, bool *has_tab) {
  for (;;) {
    *line = reader->pending;
    reader->pending = NULL;
    if (!*line)
      TRY(input_next_line(reader->input, line));
    if (!*line)
      return SPMV_OK;
    *line += strspn(*line, " ");
    *has_tab = strchr(*line, '\t');
    char *end = *line + strlen(*line);
    while (end > *line && strchr(blanks, end[-1]))
      *--end = '\0';
    /* Excel may name the separator on a first line such as "sep=;". */
    bool hint = !reader->separator && strncmp(*line, "sep=", 4) == 0 && end - *line <= 5;
    if (!(*line)[strspn(*line, " \t,;|\"")] || hint)
      continue;
    if (!is_comment(reader, *line) || (reader->is_row && reader->is_row(reader->context, *line)))
      return SPMV_OK;
    if (!reader->doubtful_comment && reader->separator && !strchr(blanks, *reader->separator) &&
        strstr(*line, reader->separator))
      reader->doubtful_comment = reader->input->line;
  }
}

/* Copies a quoted field, which may go on over several lines, and moves past its closing quote. */
static spmv_status copy_quoted(struct table_reader *reader, char **at, struct row *row) {
  for (++*at; **at != '"' || (*at)[1] == '"';) {
    buffer_append(&row->text, **at ? *at : "\n", 1);
    if (**at)
      *at += 1 + (**at == '"');
    else
      TRY(input_next_line(reader->input, at));
    if (!*at || row->text.size > LONGEST_LINE) {
      reader->input->line = row->line;
      return INPUT_FAIL(reader->input, "a quotation that opens here is never closed");
    }
  }
  ++*at;
  /* A quotation of several lines must end where a field ends. If it does not, a stray quote has
   * swallowed the rows up to the next quote. */
  if (reader->input->line == row->line || strchr(",;:|\t", (*at)[strspn(*at, " ")]) ||
      *reader->separator == ' ')
    return SPMV_OK;
  reader->input->line = row->line;
  return INPUT_FAIL(reader->input,
                    "a quotation that opens here is not closed at the end of a field");
}

spmv_status read_row(struct table_reader *reader, struct row *row) {
  char *at = NULL;
  size_t starts[MOST_FIELDS];
  row->count = 0;
  row->text.size = 0;
  bool has_tab = false;
  TRY(next_line(reader, &at, &has_tab));
  if (!at)
    return SPMV_OK;
  row->line = reader->input->line;
  if (!reader->separator || (reader->tentative && !strstr(at, reader->separator) &&
                             (*reader->separator != '\t' || !strchr(at, ' '))))
    reader->separator = find_separator(at);
  row->separator = reader->separator;
  /* Some edge lists use tabs on one line and spaces on another. */
  const char *separator =
      *reader->separator == '\t' && (!has_tab || reader->bare_names) ? " " : reader->separator;
  int count = 0;
  while (at) {
    if (count < MOST_FIELDS)
      starts[count++] = row->text.size;
    at += strspn(at, *separator == '\t' ? " " : blanks);
    if (*at == '"')
      TRY(copy_quoted(reader, &at, row));
    char *rest = is_attributes(at) && count > 2 && strchr(at, '}') ? strrchr(at, '}') : at,
         *end = *separator == ' ' ? strpbrk(rest, blanks) : strstr(rest, separator);
    size_t length = end ? (size_t)(end - at) : strlen(at);
    while (length && strchr(blanks, at[length - 1]))
      length--;
    buffer_append(&row->text, at, length);
    buffer_append(&row->text, "", 1);
    at = end ? end + strlen(separator) : NULL;
  }
  if (row->text.failed)
    return input_lacks_memory(reader->input);
  for (int i = 0; i < count; i++)
    row->field[i] = row->text.data + starts[i];
  row->count = count;
  while (row->count > 1 && !*row->field[row->count - 1])
    row->count--;
  return SPMV_OK;
}

bool parse_decimal(char *field, double *number) {
  char *comma = strchr(field, ',');
  if (comma)
    *comma = '.';
  const bool parsed = parse_real(field, number);
  if (comma)
    *comma = ',';
  return parsed;
}

bool may_separate_thousands(const char *text) {
  const size_t whole = strspn(text, "0123456789");
  return whole >= 1 && whole <= 3 && *text != '0' && strlen(text + whole) == 4 &&
         strchr(".,", text[whole]) && !strpbrk(text, "eE");
}
