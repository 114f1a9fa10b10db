/* Finds where a table of edges begins, and what each of its columns holds. */
#include "base/number.h"
#include "cli/tables/graph_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { OTHER = ROLES, MISSING };

/* The known words, in lower case and without punctuation. A node's title may also end in "id". The
 * earlier of two titles for weights wins. */
static const char *const words[] = {
    [FROM] = " user customer reviewer source src from fromnode sourcenode node1 origin ",
    [TO] = (" item movie product book isbn asin business target dst dest destination to tonode "
            "targetnode node2 "),
    [WEIGHT] = " rating bookrating weight score stars overall value count amount ",
    [DIRECTION] = " type ",
    [OTHER] = " timestamp time date datetime ts unixtime year id createdat index unnamed0 key ",
    [MISSING] = " na n/a null "};

/* Returns the field's place in a list of words, or NULL. */
static const char *find_word(const char *field, int list) {
  char word[32] = " ";
  size_t length = 1;
  for (; *field && length < sizeof word - 2; field++)
    if (!strchr(" _-.:#%", *field))
      word[length++] = (char)(*field >= 'A' && *field <= 'Z' ? *field - 'A' + 'a' : *field);
  if (list <= TO && length > 3 && strcmp(word + length - 2, "id") == 0)
    length -= 2;
  memcpy(word + length, " ", 2);
  return length > 1 ? strstr(words[list], word) : NULL;
}

static int find_title(const struct row *row, int role) {
  int best = -1;
  for (int i = 0; i < row->count; i++) {
    const char *word = find_word(row->field[i], role);
    if (word && (best < 0 || (role == WEIGHT && word < find_word(row->field[best], role))))
      best = i;
  }
  return best;
}

/* Whether a title such as "post_id" or "postId" says that its numbers are names. */
static bool is_identifier(const char *title) {
  const char *end = title + larger(0, (int64_t)strlen(title) - 3);
  return *end && strcasecmp(end + 1, "id") == 0 &&
         (strchr("_ .", *end) || (*end >= 'a' && end[1] == 'I'));
}

bool is_direction(const char *field) {
  return strcasecmp(field, "directed") == 0 || strcasecmp(field, "undirected") == 0;
}

/* A time is a date, or a count of seconds or milliseconds since 1970 that falls between 1990 and
 * 2040. A missing value such as "NA" counts as a number, so that it is refused as a weight. */
enum field_kind kind_of(const struct row *row, int column) {
  char *field = field_at(row, column);
  const size_t digits = strspn(field, "0123456789");
  double number = 0;
  if (parse_decimal(field, &number)) {
    const double seconds = number > 1e11 ? number / 1000 : number;
    return seconds > 6.3e8 && seconds < 2.2e9 && (!field[digits] || column > WEIGHT) ? TIME
                                                                                     : NUMBER;
  }
  if (column < WEIGHT || !*field)
    return *field ? TEXT : EMPTY;
  if (digits && strpbrk(field, "-/:") && !field[strspn(field, "0123456789-/:.+ TZ")])
    return TIME;
  return is_attributes(field) ? ATTRIBUTES : find_word(field, MISSING) ? NUMBER : TEXT;
}

/* The commonest kind of field in a column, from this row to the end of the sample. */
static enum field_kind column_kind(const struct row *row, int column) {
  int votes[FIELD_KINDS] = {0};
  enum field_kind best = EMPTY;
  for (; row->count; row++)
    votes[kind_of(row, column)]++;
  for (enum field_kind kind = TEXT; kind < FIELD_KINDS; kind++)
    if (votes[kind] && (best == EMPTY || votes[kind] >= votes[best]))
      best = kind;
  return best;
}

void warn_of_row(const struct graph_table *table, const struct row *row, const char *format, ...) {
  struct buffer *warnings = &table->graph->warnings;
  va_list arguments;
  va_start(arguments, format);
  buffer_print(warnings, "%s:%" PRId64 ": ", table->reader.input->name, row->line);
  buffer_print_list(warnings, format, arguments);
  buffer_append(warnings, "", 1);
  va_end(arguments);
}

spmv_status refuse_columns(const struct graph_table *table, const struct row *row,
                           const char *format, ...) {
  const struct row *first = table->header ? table->header : table->sample;
  char cause[256], split[400] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  for (int i = 0, at = 0; i < first->count && at < (int)sizeof split; i++)
    at += snprintf(split + at, sizeof split - (size_t)at, " [%.40s]", first->field[i]);
  table->reader.input->line = row->line;
  return INPUT_FAIL(table->reader.input,
                    "%s; the first row was split as%s; give --separator if that is wrong, or "
                    "choose the columns with --fields SOURCE,TARGET[,WEIGHT]",
                    cause, split);
}

/* ---- Where the table begins ---- */

/* Sets the columns that --fields names, taking `header` as the titles. It returns the first name
 * that is neither one of those nor a number, or NULL. */
static const char *follow_fields(struct graph_table *table, const struct row *header) {
  const char *name = table->format->fields;
  for (int role = FROM; role <= WEIGHT && *name; role++) {
    const size_t length = strcspn(name, ",");
    const long number = strspn(name, "0123456789") == length ? strtol(name, NULL, 10) : 0;
    table->column[role] = (int)smaller(number, INT_MAX) - 1;
    for (int i = 0; header && i < header->count && table->column[role] < 0; i++)
      if (strlen(header->field[i]) == length && strncmp(header->field[i], name, length) == 0)
        table->column[role] = i + table->shift;
    if (table->column[role] < 0)
      return name;
    name += length + (name[length] == ',');
  }
  return NULL;
}

/* A header has the titles that --fields names; or two known titles; or words above numbers; or no
 * title for its first column, which is how pandas and R write an index. */
static bool is_header(struct graph_table *table, const struct row *row) {
  if (table->format->fields && follow_fields(table, NULL))
    return !follow_fields(table, row);
  const bool indexed = !*row->field[0];
  int known = 0, numbered_nodes = 0, numbered_others = 0;
  for (int i = 0; i < row->count; i++) {
    int64_t number = 0;
    if (kind_of(row, i) > TEXT &&
        !(indexed && parse_integer(row->field[i], &number) && number == i - 1))
      return false;
    const bool numbered = kind_of(row + 1, i) > TEXT || column_kind(row + 1, i) > TEXT;
    *(i < WEIGHT ? &numbered_nodes : &numbered_others) += numbered;
  }
  for (int role = FROM; role <= WEIGHT; role++)
    known += find_title(row, role) >= 0;
  return table->format->header > 0 || indexed || known >= 2 || numbered_nodes == 2 ||
         numbered_others;
}

/* The rows above a header are a title if none of them could be an edge beneath it. */
static bool has_title_above(const struct graph_table *table, const struct row *header) {
  for (const struct row *row = table->rows; row < header; row++)
    if (is_split_alike(row, header) &&
        (row->count == header->count || kind_of(row, WEIGHT) == NUMBER))
      return false;
  return true;
}

static spmv_status find_start(struct graph_table *table) {
  const struct graph_format *format = table->format;
  struct row *rows = table->rows, *end = rows;
  for (; end < rows + SAMPLE_ROWS; end++) {
    table->reader.tentative = !format->separator && format->header && end - rows <= MOST_TITLE_ROWS;
    TRY(read_row(&table->reader, end));
    if (!end->count)
      break;
  }
  for (const struct row *row = rows;
       format->header && !table->header && row < end && row - rows <= MOST_TITLE_ROWS; row++)
    if (row->count > 1 && (row + 1 == end || is_split_alike(row, row + 1)) &&
        has_title_above(table, row) && is_header(table, row))
      table->header = row;
  if (!table->header && format->header > 0)
    table->header = rows;
  table->sample = table->header ? table->header + 1 : rows;
  table->samples = (int)(end - table->sample);
  if (table->samples > 0)
    return SPMV_OK;
  return FAIL(SPMV_ERROR_FILE, "%s holds no %s", table->reader.input->name,
              format->ratings ? "ratings" : "edges");
}

/* ---- What the columns hold ---- */

static bool is_free(const struct graph_table *table, int i) {
  return i != table->column[FROM] && i != table->column[TO] && i != table->column[WEIGHT];
}

/* Whether a column is free, and its title does not say what it holds. */
static bool is_unexplained(const struct graph_table *table, int i) {
  const char *title = title_of(table, i);
  return is_free(table, i) && !find_word(title, OTHER) && !find_word(title, DIRECTION);
}

/* A first column with no title is an index if it holds numbers. Where the header is merely a field
 * short, as R writes it, those must also differ, since it may be the last title that is missing. */
static bool is_index(const struct graph_table *table) {
  for (int i = 0; table->shift && i < table->samples; i++)
    for (int j = 0; j < i; j++)
      if (strcmp(table->sample[i].field[0], table->sample[j].field[0]) == 0)
        return false;
  return (table->titled && !table->shift) || column_kind(table->sample, 0) > TEXT;
}

static bool is_adjacency_matrix(const struct graph_table *table) {
  bool labelled = table->samples == table->width - 1 || table->width > SAMPLE_ROWS;
  for (int i = 0; labelled && i < table->samples; i++)
    labelled = strcmp(table->sample[i].field[0], title_of(table, i + 1)) == 0;
  return labelled && table->width > 2 && column_kind(table->sample, 1) != TEXT;
}

/* A node that no title names takes the next free column, and for the target that is the next
 * after the source's. */
static spmv_status place_nodes(struct graph_table *table, int first) {
  int *column = table->column;
  const int count = (int)larger(table->width - first, 2), third = first + 2;
  for (int role = FROM; role <= TO; role++)
    for (int i = 0, start = role == TO ? column[FROM] - first : 0; column[role] < 0 && i < count;
         i++)
      if (is_free(table, first + (start + i + count) % count))
        column[role] = first + (start + i + count) % count;
  if (table->titled || third >= table->width || !is_unexplained(table, third))
    return SPMV_OK;
  const char *from = field_at(table->sample, column[FROM]);
  const enum field_kind kind = column_kind(table->sample, third);
  if ((*from == '(' && !strchr(from, ')')) ||
      (kind == TEXT && column_kind(table->sample, table->width - 1) == ATTRIBUTES))
    return refuse_columns(table, table->sample, "the name of a node seems to hold the separator");
  if (find_word(title_of(table, column[FROM]), OTHER) ||
      find_word(title_of(table, column[TO]), OTHER) ||
      (kind == NUMBER && is_identifier(title_of(table, third))))
    return refuse_columns(table, table->header,
                          "the titles do not say which columns hold the nodes");
  if (kind == TEXT && *field_at(table->sample, third) != '#')
    table->spare_text = third;
  return SPMV_OK;
}

/* Numbers of 9 to 13 digits may be times or large weights. They are surely times only if all of
 * them fall in the usual years, and there is no title that might say otherwise. */
static bool may_be_time_or_weight(const struct graph_table *table, int column) {
  bool seen[FIELD_KINDS] = {false};
  for (int i = 0; i < table->samples; i++)
    seen[kind_of(table->sample + i, column)] = true;
  const size_t digits = strspn(field_at(table->sample, column), "0123456789");
  return (seen[TIME] && seen[NUMBER]) ||
         (digits >= 9 && digits <= 13 && (seen[NUMBER] || table->header));
}

/* With no title for it, the weight is the third column, if that is the only one of numbers left.
 * Where there is no header, a fourth is usually a time, and so it is only a doubt. */
static spmv_status place_weight(struct graph_table *table, int third) {
  const struct row *sample = table->sample;
  int rivals = 0, rival = 0;
  for (int i = table->width - 1; i >= third - 2; i--) {
    if (!is_unexplained(table, i) || is_identifier(title_of(table, i)))
      continue;
    const enum field_kind kind = column_kind(sample, i);
    const bool numeric = kind == NUMBER || (kind == TIME && kind_of(sample, i) == NUMBER);
    if (kind == ATTRIBUTES ? i == table->width - 1 && !rivals : numeric && i == third) {
      table->column[WEIGHT] = i;
    } else if (kind == NUMBER && !table->konect) {
      rivals++;
      rival = i;
    }
  }
  const bool weighted = table->column[WEIGHT] >= 0;
  if (table->format->unweighted)
    return SPMV_OK;
  if (weighted && rivals > !table->header)
    return refuse_columns(table, sample,
                          "several columns hold numbers, and no title says which is the weight");
  if (rivals)
    warn_of_row(table, sample,
                "column %d holds numbers, but was not used; --fields chooses the columns",
                rival + 1);
  if ((table->column[WEIGHT] == third || is_unexplained(table, third)) &&
      may_be_time_or_weight(table, third))
    warn_of_row(
        table, sample,
        "column %d may hold times or weights, and was read as %s; --fields chooses the columns",
        third + 1, weighted ? "weights" : "times");
  return SPMV_OK;
}

static spmv_status infer_columns(struct graph_table *table) {
  const struct row *header = table->header;
  const int first = header && !*title_of(table, 0);
  for (int role = FROM; header && role <= WEIGHT; role++)
    if (find_title(header, role) >= 0)
      table->column[role] = find_title(header, role) + table->shift;
  table->titled = table->column[FROM] >= 0 && table->column[TO] >= 0;
  if (header && is_adjacency_matrix(table))
    return refuse_columns(
        table, header,
        "this looks like an adjacency matrix, and not a list with one edge on each row");
  if (first && !is_index(table))
    return refuse_columns(table, header, "the first column has no title, and is not an index");
  TRY(place_nodes(table, first));
  return table->column[WEIGHT] < 0 ? place_weight(table, first + 2) : SPMV_OK;
}

static spmv_status choose_columns(struct graph_table *table) {
  const char *unknown = follow_fields(table, table->header);
  const int *column = table->column;
  /* With no header found, the title to blame is one that the first row lacks too. */
  if (unknown && !table->header && follow_fields(table, table->rows))
    unknown = follow_fields(table, table->rows);
  if (unknown)
    return refuse_columns(table, table->rows, "no column has the title \"%.*s\"",
                          (int)strcspn(unknown, ","), unknown);
  for (int role = FROM; role <= WEIGHT; role++)
    if (column[role] >= table->width || column[role] == column[(role + 1) % 3])
      return refuse_columns(table, table->sample,
                            column[role] < table->width ? "column %d is chosen twice"
                                                        : "there is no column %d",
                            column[role] + 1);
  return SPMV_OK;
}

spmv_status find_columns(struct graph_table *table) {
  const struct graph_format *format = table->format;
  TRY(find_start(table));
  const struct row *header = table->header, *sample = table->sample;
  table->shift = header && sample->count == header->count + 1;
  table->width = (int)larger(sample->count, header ? header->count : 0);
  table->column[FROM] = table->column[TO] = table->column[WEIGHT] = table->spare_text = -1;
  const int type = header && find_title(header, DIRECTION) >= 0
                       ? find_title(header, DIRECTION) + table->shift
                       : -1;
  table->column[DIRECTION] =
      !format->directed && !format->undirected && is_direction(field_at(sample, type)) ? type : -1;
  TRY(format->fields ? choose_columns(table) : infer_columns(table));
  table->attributes = column_kind(sample, table->column[WEIGHT]) == ATTRIBUTES;
  return SPMV_OK;
}
