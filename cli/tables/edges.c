/* Reads a graph, from a table with an edge on each row or from a matrix. */
#include "base/number.h"
#include "cli/tables/table.h"
#include "files/generate.h"
#include "files/triplets.h"
#include "matrix/walk.h"

#include <ctype.h>
#include <xxhash.h>

struct edges {
  struct triplets triplets;
  int64_t rows;
  int direction;          /* Gephi's column that says Directed or Undirected, or -1 */
  bool attributes;        /* whether the weights are among NetworkX's attributes */
  bool weighted, one_way; /* whether any row has had a weight, and any an edge in one direction */
  bool joined;            /* whether another edge has met the first */
};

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

static bool is_direction(const char *field) {
  return strcasecmp(field, "directed") == 0 || strcasecmp(field, "undirected") == 0;
}

static enum node_kind node_kind(const struct table *table, enum role role) {
  return !table->format->ratings ? NODE_PLAIN : role == SOURCE ? NODE_USER : NODE_ITEM;
}

static spmv_status add_edge(struct graph *graph, struct table *table, const struct row *row,
                            struct edges *edges) {
  const char *from = field_at(row, table->column[SOURCE]),
             *to = field_at(row, table->column[TARGET]), *type = field_at(row, edges->direction);
  char *text = table->column[WEIGHT] < 0 || table->format->unweighted
                   ? NULL
                   : field_at(row, table->column[WEIGHT]);
  double weight = 1;
  if (*type && !is_direction(type))
    return ROW_FAIL(table, row, "the type \"%.40s\" is neither Directed nor Undirected", type);
  if (text && edges->attributes && (!*text || is_attributes(text)))
    text = weight_attribute(text);
  if (text && read_weight(table, row, text, &weight))
    return FAIL(SPMV_ERROR_FILE, "%s (--unweighted leaves the weights out)", spmv_last_error());
  const int64_t tail = graph_intern(graph, node_kind(table, SOURCE), from),
                head = tail < 0 ? -1 : graph_intern(graph, node_kind(table, TARGET), to);
  if (larger(tail, head) >= MOST_ROWS - 1)
    return ROW_FAIL(table, row, "there are more than %d nodes", MOST_ROWS - 1);
  const bool both_ways = *type == 'U' || *type == 'u';
  edges->rows++;
  edges->weighted |= text != NULL;
  edges->one_way |= !both_ways;
  edges->joined |= smaller(tail, head) < 2 && (tail != 0 || head != 1);
  return head >= 0 && triplets_add(&edges->triplets, tail, head, &weight) &&
                 (!both_ways || tail == head || triplets_add(&edges->triplets, head, tail, &weight))
             ? SPMV_OK
             : input_lacks_memory(&table->input);
}

/* Whether the first row is a bound on the nodes' numbers, and then the number of the other rows. */
static bool begins_with_sizes(const struct table *table, int64_t rows) {
  const struct row *first = table->sample;
  int64_t bound = 0, number = 0;
  bool fits = rows > 1 && first->count <= 3 && parse_integer(first->field[0], &bound) &&
              parse_integer(first->field[first->count - 1], &number) && number == rows - 1;
  for (int i = 2; fits && i < 2 * table->samples; i++)
    fits = parse_integer(field_at(first + i / 2, i % 2), &number) && number <= bound;
  return fits;
}

/* Tests what was assumed of the first row against the whole graph. A known title may well be a
 * node's name too, but hardly both. */
static spmv_status check_first_row(const struct graph *graph, struct table *table,
                                   const struct edges *edges) {
  const struct row *first = table->sample, *header = first > table->rows ? table->header : NULL;
  int doubts = 0;
  if (table->format->header >= 0 || (table->claims & FIXED))
    return SPMV_OK;
  for (int role = SOURCE; header && *header->field[0] && role <= TARGET; role++) {
    const int i = table->column[role];
    if (graph_find(graph, node_kind(table, role), field_at(header, i - table->shift)) >= 0)
      doubts += table->title[i].exact ? 1 : 2;
  }
  if (doubts > 1)
    return ROW_FAIL(table, header, "this header names a node too; give --header yes or no");
  if (!header && begins_with_sizes(table, edges->rows))
    return ROW_FAIL(table, first, "this row may count nodes and edges; give --header yes or no");
  if (!table->header && edges->rows > 1 && !edges->joined &&
      !isdigit((unsigned char)*first->field[0]) && kind_of(field_at(first, 1)) != NUMBER)
    warn(table, first->line,
         "no other edge meets this one; if the row holds titles, give --header yes");
  return SPMV_OK;
}

/* The command line overrules what the file claims. */
static spmv_status follow_claims(struct table *table, struct edges *edges) {
  struct table_format *format = table->format;
  const unsigned claims = table->claims;
  format->ratings |= (claims & BIPARTITE) != 0;
  format->unweighted |=
      !format->fields && !table->header && (claims & (WEIGHTED | UNWEIGHTED)) == UNWEIGHTED;
  const bool stated = format->directed || format->undirected || format->ratings;
  if (!stated && (claims & DIRECTED) && (claims & UNDIRECTED))
    return ROW_FAIL(table, table->rows,
                    "the comments above this row leave in doubt whether the graph is directed; "
                    "give --directed or --undirected");
  format->undirected = !format->directed && (stated || (claims & UNDIRECTED));
  for (int i = 0; !stated && table->width > 2 && table->header && i < table->width; i++)
    edges->direction = is_direction(field_at(table->sample, i)) ? i : edges->direction;
  format->undirected &= edges->direction < 0;
  edges->triplets.flags = format->undirected ? SPMV_SYMMETRIC : 0;
  return SPMV_OK;
}

static spmv_status read_edges(struct graph *graph, struct table *table, struct edges *edges) {
  const struct row *row = NULL;
  TRY(follow_claims(table, edges));
  TRY(find_columns(table));
  edges->attributes = column_kind(table->sample, table->column[WEIGHT]) == ATTRIBUTES;
  table->decimal = edges->attributes ? '.' : table->decimal;
  do {
    TRY(table_next(table, &row));
    TRY(row ? add_edge(graph, table, row, edges) : check_first_row(graph, table, edges));
  } while (row);
  /* A column is reported as --fields would take it, so a title that looks like a number is not. */
  for (int role = SOURCE; role <= (edges->weighted ? WEIGHT : TARGET); role++) {
    const char *title =
        table->header ? field_at(table->header, table->column[role] - table->shift) : "";
    const bool usable = title[strspn(title, DIGITS)] && !strchr(title, ',');
    buffer_join(&graph->columns, ",", usable ? title : "");
    if (!usable)
      buffer_print(&graph->columns, "%d", table->column[role] + 1);
  }
  table->format->header = table->header != NULL;
  table->format->unweighted = !edges->weighted;
  table->format->undirected |= !edges->one_way;
  TRY(buffer_status(&graph->columns));
  TRY(buffer_status(&graph->warnings));
  const int64_t nodes = (int64_t)(graph->starts.size / sizeof(size_t));
  return (graph->matrix = triplets_finish(&edges->triplets, nodes, nodes)) ? SPMV_OK
                                                                           : spmv_last_status();
}

/* Compares the sum of the entries' hashes with that of their mirror images, in a single pass. */
static bool is_symmetric(const spmv_matrix *A) {
  uint64_t difference = 0;
  for (struct walk w = walk_start(A); walk_next(&w);) {
    const double value = real_at(value_of(A, w.entry), A->flags, 0),
                 entry[] = {(double)w.row, (double)w.column, value},
                 mirror[] = {entry[1], entry[0], value};
    difference += XXH3_64bits(entry, sizeof entry) - XXH3_64bits(mirror, sizeof mirror);
  }
  return !difference;
}

/* A matrix says for itself which way its edges go. */
static spmv_status describe_matrix(struct graph *graph, struct table_format *format) {
  const spmv_matrix *A = graph->matrix;
  for (int64_t k = 0; format->unweighted && k < A->entries * components(A->flags); k++)
    ((double *)A->values)[k] = 1;
  const bool symmetric = is_symmetric(A);
  if (format->fields)
    return FAIL(SPMV_ERROR_ARGUMENT, "--fields is for edge lists, and this is a matrix");
  if (format->undirected || (format->directed && symmetric))
    return FAIL(SPMV_ERROR_ARGUMENT,
                "--%sdirected is for edge lists; a matrix says its own symmetry",
                format->undirected ? "un" : "");
  format->undirected = symmetric;
  buffer_print(&graph->columns, format->unweighted ? "row,column" : "row,column,value");
  return buffer_status(&graph->columns);
}

spmv_status read_graph(struct graph *graph, const char *path, struct table_format *format) {
  struct table table = {2, format, &graph->warnings};
  struct edges edges = {.direction = -1};
  *graph = (struct graph){0};
  if (is_spec(path) && !format->ratings)
    return (graph->matrix = matrix_generate(path)) ? describe_matrix(graph, format)
                                                   : spmv_last_status();
  spmv_status status = table_open(&table, path, 0);
  const bool is_matrix = (graph->matrix = table.matrix);
  status = table_close(&table, status || is_matrix ? status : read_edges(graph, &table, &edges));
  triplets_free(&edges.triplets);
  return !status && is_matrix ? describe_matrix(graph, format) : status;
}
