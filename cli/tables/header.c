/* Finds the titles of a table, and the row at which its data begin. */
#include "base/number.h"
#include "cli/tables/table.h"

/* A comment is a header, and not prose, if it fits the rows and has both titles that they need. */
static bool has_commented_header(const struct table *table) {
  const struct row *comment = &table->comment;
  bool has[UNTITLED + 1] = {false};
  for (int i = 0; i < comment->count; i++)
    has[read_title(comment->field[i]).role] = true;
  return comment->count <= table->rows->count &&
         (table->nodes == 2 ? has[SOURCE] && has[TARGET]
                            : table->nodes && has[NODE] && has[WEIGHT]);
}

/* Whether a row is 0,1,2 or V1,V2,V3, as pandas and R write in place of titles. */
static bool numbers_the_columns(const struct row *row) {
  bool numbers = row->count > 1;
  for (int first = !*row->field[0], i = first; numbers && i < row->count; i++) {
    const int letter = *row->field[i] == 'V' || *row->field[i] == 'X';
    int64_t number = 0;
    numbers = parse_integer(row->field[i] + letter, &number) && number == i - first + letter;
  }
  return numbers;
}

/* Such a row is data after all if it names a known node, or one that the sample names again.
 * Between blanks, which pandas seldom writes, it is data above any other numbers. */
static bool is_numbered_header(struct table *table, const struct row *row) {
  if (!row[1].count || !table->nodes || has_commented_header(table))
    return false;
  bool recurs = row->is_node;
  for (const struct row *other = row + 1; table->nodes == 2 && other->count; other++)
    for (int i = 0; i < 4; i++)
      recurs |= strcmp(row->field[i / 2], field_at(other, i % 2)) == 0;
  const bool blanks = strchr(" \t", *row->separator);
  if (*row->field[0] != '0' || kind_of(row[1].field[0]) != NUMBER || (recurs && blanks))
    return !recurs;
  warn(table, row->line,
       recurs || blanks
           ? "this row was read as data; if it holds titles, remove it or give --header yes"
           : "this row was read as numbering the columns; if it is an edge, give --header no");
  return !recurs && !blanks;
}

/* A header has the titles that --fields names; or known titles; or words above numbers; or no title
 * for its first column, which is how pandas and R write an index. */
static bool is_header(struct table *table, const struct row *row) {
  const bool sure = table->format->header > 0 || (!*row->field[0] && *field_at(row + 1, 0));
  int numbers[2] = {0}; /* below the titles of the nodes, and below the others */
  if (row->count < table->nodes || (table->nodes && row[1].count && !is_split_alike(row, row + 1)))
    return false;
  if (table->format->fields && follow_fields(table, NULL))
    return !follow_fields(table, row);
  if (numbers_the_columns(row))
    return sure || (!(table->claims & FIXED) && is_numbered_header(table, row));
  for (int i = 0; i < row->count; i++) {
    if (kind_of(row->field[i]) > AMOUNT)
      return false;
    numbers[i >= table->nodes] += column_kind(row + 1, i) > AMOUNT;
  }
  return sure || count_titles(row, row + 1) > (row->is_node || row->count > 1) ||
         (!row->is_node && (numbers[0] == 2 || numbers[1]));
}

/* The rows above a header are a heading, if none of them could be a row beneath it. */
static bool has_heading(const struct table *table, const struct row *header) {
  for (const struct row *row = table->rows; row < header; row++)
    if (row->is_node ||
        (is_split_alike(row, header) &&
         (row->count == header->count || kind_of(field_at(row, table->nodes)) == NUMBER)))
      return false;
  return true;
}

/* The last line of a heading may pass for a header, until one with more titles follows. If --header
 * yes asks for a first row that cannot hold titles, such as a count of the edges, it is skipped. */
void find_header(struct table *table) {
  const struct row *rows = table->rows, *header = NULL;
  const int stated = table->format->header;
  for (const struct row *row = rows; stated && row->count && row <= rows + MOST_HEADING_ROWS; row++)
    if (header ? row == header + 1 &&
                     (!table->nodes || count_titles(row, row + 1) > 1 + count_titles(header, row))
               : has_heading(table, row))
      header = is_header(table, row) ? row : header;
  for (const struct row *row = rows; header && row < header; row++)
    for (int i = 0; i < row->count; i++)
      table->claims |= read_claims(row->field[i]);
  table->next = table->sample = header ? header + 1 : rows + (stated > 0 && rows->count);
  table->header = !header && stated && has_commented_header(table) ? &table->comment : header;
}
