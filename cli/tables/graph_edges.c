/* Turns each row of a table into an edge, and checks what only the whole table can show. */
#include "base/number.h"
#include "cli/tables/graph_table.h"
#include "files/triplets.h"

#include <math.h>
#include <stdio.h>

enum { POINT, COMMA, MARKS };

struct reading {
  struct graph_table table;
  struct triplets edges;
  int64_t rows;
  bool weighted, one_way; /* whether any row has had a weight, and any an edge in one direction */
  bool first_row_recurs;  /* whether a later row has named a node of the first */
  bool uneven;            /* whether there has been a warning about the length of a row */
  /* For each mark: whether a weight has shown it to be the decimal mark, and the first line on
   * which it may instead separate thousands. */
  bool decimal[MARKS];
  int64_t ambiguous[MARKS];
};

#define ROW_FAIL(table, row, ...)                                                                  \
  ((table)->reader.input->line = (row)->line, INPUT_FAIL((table)->reader.input, __VA_ARGS__))

/* A row of another length than the first may have been split inside a name, or be a list of
 * neighbours. The first field that only one of the two rows has shows whether that is harmless. */
static spmv_status check_length(struct reading *reading, const struct row *row) {
  const struct graph_table *table = &reading->table;
  const int width = table->width, odd = (int)smaller(row->count, width),
            weight = table->column[WEIGHT];
  if (row->count == width || table->konect || (table->header && row->count < width))
    return SPMV_OK;
  const struct row *longer = row->count > width ? row : table->sample;
  const enum field_kind kind = kind_of(longer, odd);
  if (kind == TIME || *field_at(longer, odd) == '#' ||
      (kind == TEXT && weight >= 0 && weight < odd))
    return SPMV_OK;
  const bool is_weight = odd == WEIGHT && longer->count == odd + 1 && kind > TEXT,
             optional_text = kind <= TEXT && !table->header && *table->reader.separator != ' ';
  if (table->format->fields || optional_text || (is_weight && table->format->unweighted)) {
    if (!reading->uneven)
      warn_of_row(table, row, "this row has %d fields, but the first has %d", row->count, width);
    reading->uneven = true;
    return SPMV_OK;
  }
  if (is_weight && longer == row && !table->header)
    return ROW_FAIL(
        table, row,
        "this row has a weight, but the first has none; give each row one, or use --unweighted");
  return refuse_columns(table, row,
                        "this row has %d fields, but the first has %d, so a name may hold the "
                        "separator, or the rows may be lists of neighbours",
                        row->count, width);
}

/* Returns the value of the key 'weight' in a Python dictionary, or NULL if it has no such key. The
 * value is cut out of the text in place, and out of any wrapper such as np.float64(). */
static char *weight_attribute(char *text) {
  for (int depth = 0, quote = 0; *text; text++) {
    if (quote) {
      quote = *text == quote ? 0 : quote;
      text += *text == '\\' && text[1];
    } else if (depth == 1 && (!strncmp(text, "'weight':", 9) || !strncmp(text, "\"weight\":", 9))) {
      text += 9;
      text[strcspn(text, ",})")] = '\0';
      return strchr(text, '(') ? strchr(text, '(') + 1 : text + strspn(text, " ");
    } else {
      quote = strchr("'\"", *text) ? *text : 0;
      depth += (*text == '{') - (*text == '}');
    }
  }
  return NULL;
}

static void note_decimal_mark(struct reading *reading, const struct row *row, const char *text) {
  const size_t whole = strspn(text, "0123456789");
  if (text[whole] != '.' && text[whole] != ',')
    return;
  const int mark = text[whole] == ',';
  if (!may_separate_thousands(text))
    reading->decimal[mark] = true;
  else if (!reading->ambiguous[mark])
    reading->ambiguous[mark] = row->line;
}

static spmv_status read_weight(struct reading *reading, const struct row *row, double *weight) {
  const struct graph_table *table = &reading->table;
  char *from = row->field[table->column[FROM]], *to = row->field[table->column[TO]],
       *text = field_at(row, table->column[WEIGHT]);
  if (table->format->unweighted || table->column[WEIGHT] < 0 ||
      (table->attributes && (!*text || (is_attributes(text) && !(text = weight_attribute(text))))))
    return SPMV_OK;
  if (!parse_decimal(text, weight) || !isfinite(*weight))
    return ROW_FAIL(table, row,
                    "the weight from %.80s to %.80s is \"%.40s\", which is not a finite number%s",
                    from, to, text, *text ? "" : "; fill it in, or use --unweighted");
  if (*weight < 0)
    return ROW_FAIL(table, row, "the edge from %.80s to %.80s has the negative weight %s", from, to,
                    text);
  note_decimal_mark(reading, row, text);
  reading->weighted = true;
  return SPMV_OK;
}

static spmv_status add_edge(struct reading *reading, const struct row *row) {
  const struct graph_table *table = &reading->table;
  const bool ratings = table->format->ratings;
  const char *from = field_at(row, table->column[FROM]), *to = field_at(row, table->column[TO]),
             *type = field_at(row, table->column[DIRECTION]);
  double weight = 1;
  if (!*from || !*to || !is_split_alike(row, table->sample))
    return refuse_columns(table, row, "expected %s, separated by \"%s\"",
                          ratings ? "a user and an item" : "two nodes",
                          *table->sample->separator == '\t' ? "\\t" : table->sample->separator);
  if (*type && !is_direction(type))
    return ROW_FAIL(table, row, "the type \"%.40s\" is neither Directed nor Undirected", type);
  TRY(check_length(reading, row));
  TRY(read_weight(reading, row, &weight));
  const int64_t tail = graph_intern(table->graph, ratings ? NODE_USER : NODE_PLAIN, from),
                head = tail < 0 ? -1
                                : graph_intern(table->graph, ratings ? NODE_ITEM : NODE_PLAIN, to);
  if (larger(tail, head) >= MOST_ROWS - 1)
    return ROW_FAIL(table, row, "there are more than %d nodes", MOST_ROWS - 1);
  const bool both_ways = *type == 'U' || *type == 'u';
  reading->one_way |= !both_ways;
  reading->first_row_recurs |= reading->rows++ && smaller(tail, head) < 2;
  return head >= 0 && triplets_add(&reading->edges, tail, head, &weight) &&
                 (!both_ways || tail == head || triplets_add(&reading->edges, head, tail, &weight))
             ? SPMV_OK
             : input_lacks_memory(table->reader.input);
}

/* An ambiguous weight is settled by the others. Failing that, a point is a decimal point, and a
 * comma is one only between semicolons, as a spreadsheet with decimal commas writes them. */
static spmv_status check_decimal_marks(const struct reading *reading) {
  const struct graph_table *table = &reading->table;
  for (int mark = 0; mark < MARKS; mark++)
    if (reading->ambiguous[mark] && !reading->decimal[mark] &&
        (reading->decimal[!mark] || (mark == COMMA && *table->reader.separator != ';')))
      return ROW_FAIL(table, &(struct row){.line = reading->ambiguous[mark]},
                      "the weight is ambiguous, since its %s may separate thousands; write every "
                      "weight with a decimal point, and no such separator",
                      mark == COMMA ? "comma" : "point");
  return SPMV_OK;
}

static bool is_node(const struct graph_table *table, const char *name) {
  return graph_find(table->graph, table->format->ratings ? NODE_USER : NODE_PLAIN, name) >= 0;
}

/* A Matrix Market file that has lost its banner begins with its size and its number of entries. */
static bool begins_with_sizes(const struct reading *reading) {
  const struct graph_table *table = &reading->table;
  const struct row *first = table->sample;
  int64_t size = 0, entries = 0, node = 0;
  bool fits = first->count == 3 && strcmp(first->field[0], first->field[1]) == 0 &&
              parse_integer(first->field[0], &size) && parse_integer(first->field[2], &entries) &&
              entries == reading->rows - 1;
  for (int i = 0; fits && i < 2 * table->samples; i++)
    fits = parse_integer(field_at(first + i / 2, i % 2), &node) && node >= 1 && node <= size;
  return fits;
}

/* Tests what was assumed of the first rows against the nodes of the whole graph. */
static spmv_status check_assumptions(const struct reading *reading) {
  const struct graph_table *table = &reading->table;
  const struct row *first = table->sample;
  for (const struct row *row = first; row < first + table->samples; row++)
    if (is_node(table, field_at(row, table->spare_text)))
      return refuse_columns(table, row,
                            "column %d names nodes too, so the two ends of an edge are not certain",
                            table->spare_text + 1);
  if (table->spare_text >= 0 && !table->header)
    warn_of_row(table, first,
                "column %d has no title, and was not used; --fields chooses the columns",
                table->spare_text + 1);
  if (table->format->header >= 0 || table->konect)
    return SPMV_OK;
  if (!table->header && begins_with_sizes(reading))
    return ROW_FAIL(table, first,
                    "this looks like the size line of a Matrix Market file with no banner; add "
                    "\"%%%%MatrixMarket matrix coordinate real general\" above it, or give "
                    "--header no if it is an edge");
  if (table->header && !table->titled && *table->header->field[0] &&
      is_node(table, title_of(table, table->column[FROM])))
    warn_of_row(
        table, table->header,
        "this row was read as a header, but it names a node; give --header no if it is an edge");
  const int from = table->column[FROM], to = table->column[TO];
  const bool numbered = kind_of(first, from) > TEXT && kind_of(first + 1, from) > TEXT;
  if (!table->header && reading->rows > 1 && !reading->first_row_recurs && !numbered &&
      kind_of(first, to) <= kind_of(first, from))
    warn_of_row(table, first,
                "this row was read as an edge, but no other row names its nodes; give --header yes "
                "if it holds titles");
  return SPMV_OK;
}

static spmv_status read_edges(struct reading *reading) {
  struct graph_table *table = &reading->table;
  struct graph_format *format = table->format;
  struct row *next = &table->rows[SAMPLE_ROWS + 1];
  TRY(find_columns(table));
  reading->edges.flags = format->undirected ? SPMV_SYMMETRIC : 0;
  for (int i = 0; i < table->samples; i++)
    TRY(add_edge(reading, &table->sample[i]));
  for (;;) {
    TRY(read_row(&table->reader, next));
    if (!next->count)
      break;
    TRY(add_edge(reading, next));
  }
  TRY(check_decimal_marks(reading));
  TRY(check_assumptions(reading));
  /* A column is reported as --fields would take it, so a title that looks like a number is not. */
  for (int role = FROM; role <= (reading->weighted ? WEIGHT : TO); role++) {
    const char *title = title_of(table, table->column[role]);
    const bool usable = title[strspn(title, "0123456789")] && !strchr(title, ',');
    buffer_join(&table->graph->columns, ",", usable ? title : "");
    if (!usable)
      buffer_print(&table->graph->columns, "%d", table->column[role] + 1);
  }
  format->header = table->header != NULL;
  format->unweighted = !reading->weighted;
  format->undirected |= !reading->one_way;
  TRY(buffer_status(&table->graph->columns));
  return buffer_status(&table->graph->warnings);
}

/* A walk divides by the total weight that leaves a node, so that total must be finite. */
static spmv_status check_totals(const struct graph *graph, const struct input *input) {
  const spmv_matrix *A = graph->matrix;
  for (int64_t node = 0; node < A->rows; node++) {
    double total = 0;
    for (int64_t k = row_begin(A, node); k < row_begin(A, node + 1); k++)
      total += ((const double *)A->values)[k];
    if (isinf(total))
      return FAIL(SPMV_ERROR_FILE,
                  "%s: the weights of the edges from %.80s add up to more than a double holds",
                  input->name, graph_name(graph, node, (char[24]){0}));
  }
  return SPMV_OK;
}

/* A file from KONECT begins with a line such as "% sym unweighted". */
static bool follow_konect(const char *line, struct graph_format *format) {
  char shape[6] = "", weights[12] = "";
  if (!line || sscanf(line, "%% %5s %11s", shape, weights) < 1 ||
      (strcmp(shape, "sym") != 0 && strcmp(shape, "asym") != 0 && strcmp(shape, "bip") != 0))
    return false;
  format->undirected |= *shape == 's';
  format->ratings |= *shape == 'b';
  format->unweighted |= !format->fields && strcmp(weights, "unweighted") == 0;
  return true;
}

spmv_status graph_read_table(struct graph *graph, struct input *input, char *first_line,
                             struct graph_format *format) {
  struct reading reading = {{graph,
                             format,
                             {input, first_line, format->separator},
                             .konect = follow_konect(first_line, format)}};
  reading.table.reader.bare_names = reading.table.konect && !format->separator;
  format->undirected = !format->directed && (format->undirected || format->ratings);
  const spmv_status status = read_edges(&reading);
  for (int i = 0; i < COUNT_OF(reading.table.rows); i++)
    buffer_free(&reading.table.rows[i].text);
  if (status) {
    triplets_free(&reading.edges);
    return status;
  }
  if (reading.table.reader.doubtful_comment)
    warn_of_row(
        &reading.table, &(struct row){.line = reading.table.reader.doubtful_comment},
        "this line was taken for a comment; if it is an edge, put its first name in quotes");
  const int64_t nodes = (int64_t)(graph->starts.size / sizeof(size_t));
  graph->matrix = triplets_finish(&reading.edges, nodes, nodes);
  return graph->matrix ? check_totals(graph, input) : spmv_last_status();
}
