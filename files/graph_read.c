/* Edge lists and ratings: finding the header and the columns, and collecting the edges. */
#include "files/generate.h"
#include "files/graph.h"
#include "files/market.h"
#include "files/table.h"
#include "files/triplets.h"

#include <math.h>

enum { FROM, TO, WEIGHT, ROLES, NOT_A_WEIGHT = ROLES };

/* What headers call each column: in lower case, without punctuation or a final "id". */
static const char *const titles[] = {
    [FROM] = " user customer reviewer source src from fromnode sourcenode node1 origin ",
    [TO] = (" item movie product book isbn asin business target dst dest destination to tonode "
            "targetnode node2 "),
    [WEIGHT] = " rating bookrating score stars overall weight value count ",
    [NOT_A_WEIGHT] = " timestamp time date datetime ts unixtime year id createdat "};

static bool has_title(const char *field, int role) {
  char word[32] = " ";
  size_t length = 1;
  for (; *field && length < sizeof word - 2; field++)
    if (!strchr(" _-.#%", *field))
      word[length++] = (char)(*field >= 'A' && *field <= 'Z' ? *field - 'A' + 'a' : *field);
  if (role <= TO && length > 3 && strcmp(word + length - 2, "id") == 0)
    length -= 2;
  memcpy(word + length, " ", 2);
  return length > 1 && strstr(titles[role], word);
}

static int find_title(const struct row *row, int role) {
  for (int i = 0; i < row->count; i++)
    if (has_title(row->field[i], role))
      return i;
  return -1;
}

/* A missing value ("NA", or an empty weight) counts as a number, so that it is later refused as a
 * weight, and is not taken for a title. */
static bool is_number(const struct table_reader *reader, const struct row *row, int column) {
  return column < row->count &&
         (parse_field(reader, row->field[column], &(double){0}) ||
          strcmp(row->field[column], "NA") == 0 || (column == WEIGHT && !*row->field[column]));
}

/* Whether the field looks like a count of seconds or milliseconds since 1970. */
static bool is_time(const char *field) {
  return !field[strspn(field, "0123456789")] && strlen(field) >= 9 && strlen(field) <= 13;
}

/* The first row is a header if it has no numbers, and either it has the usual titles, or the second
 * row has numbers in both columns of names or in the column of weights. */
static bool looks_like_header(const struct table_reader *reader, const struct row *first,
                              const struct row *second) {
  bool numbered[ROLES];
  for (int i = 0; i < first->count; i++)
    if (is_number(reader, first, i))
      return false;
  for (int i = 0; i < ROLES; i++)
    numbered[i] = i < first->count && is_number(reader, second, i);
  return (find_title(first, FROM) >= 0 && find_title(first, TO) >= 0) ||
         (numbered[FROM] && numbered[TO]) || numbered[WEIGHT];
}

static bool is_free(const int column[ROLES], int i) {
  return i != column[FROM] && i != column[TO] && i != column[WEIGHT];
}

/* Finds the columns of the two nodes and the weight. A column with a known title gets that role.
 * A role that is left over takes the next free column after that of the role before it. */
static void find_columns(const struct table_reader *reader, const struct row *header,
                         const struct row *sample, int column[ROLES]) {
  /* The index column of a data frame is skipped. pandas gives it an empty title. R gives it none,
   * so that the other titles are shifted by one. */
  const int shift = header && sample->count == header->count + 1 && *sample->field[header->count],
            first = shift || (header && !*header->field[0]);
  for (int role = 0; role < ROLES; role++)
    column[role] = header && find_title(header, role) >= 0 ? find_title(header, role) + shift : -1;
  const int count = (int)larger(sample->count, first + ROLES - 1);
  for (int role = FROM; role <= TO; role++)
    for (int i = 0, start = role == TO ? column[FROM] - first : 0;
         column[role] < 0 && i < count - first; i++)
      if (is_free(column, first + (start + i) % (count - first)))
        column[role] = first + (start + i) % (count - first);
  const int third = first + WEIGHT;
  const bool titled_otherwise = header && third - shift < header->count &&
                                has_title(header->field[third - shift], NOT_A_WEIGHT);
  if (column[WEIGHT] < 0 && is_free(column, third) && is_number(reader, sample, third) &&
      !is_time(sample->field[third]) && !titled_otherwise)
    column[WEIGHT] = third;
}

struct reading {
  struct graph *graph;
  struct table_reader reader;
  struct triplets edges;
  int column[ROLES];
  bool ratings;
  bool began_with_two; /* whether the first row had two fields, so that no row may have a weight */
};

static spmv_status add_edge(struct reading *reading, const struct row *row) {
  struct input *input = reading->reader.input;
  const int *column = reading->column;
  const int64_t line = input->line;
  double weight = 1;
  input->line = row->line;
  if (smaller(column[FROM], column[TO]) < 0 || row->count <= larger(column[FROM], column[TO]) ||
      !*row->field[column[FROM]] || !*row->field[column[TO]])
    return INPUT_FAIL(input, "expected %s, separated by \"%s\"",
                      reading->ratings ? "a user and an item" : "two nodes",
                      *reading->reader.separator == '\t' ? "\\t" : reading->reader.separator);
  const char *from = row->field[column[FROM]], *to = row->field[column[TO]];
  char *text = column[WEIGHT] >= 0 && column[WEIGHT] < row->count ? row->field[column[WEIGHT]] : "";
  if (column[WEIGHT] >= 0 && (!parse_field(&reading->reader, text, &weight) || !isfinite(weight)))
    return INPUT_FAIL(input,
                      "the weight from %.80s to %.80s is \"%.40s\", which is not a finite number",
                      from, to, text);
  if (reading->began_with_two && row->count > WEIGHT && !is_time(row->field[WEIGHT]) &&
      parse_field(&reading->reader, row->field[WEIGHT], &(double){0}))
    return INPUT_FAIL(
        input,
        "this row has a weight, but the first has none; give each row one, or use --unweighted");
  if (weight < 0)
    return INPUT_FAIL(input, "the edge from %.80s to %.80s has the negative weight %s", from, to,
                      text);
  input->line = line;
  const int64_t tail =
      graph_intern(reading->graph, reading->ratings ? NODE_USER : NODE_PLAIN, from);
  const int64_t head =
      tail < 0 ? -1 : graph_intern(reading->graph, reading->ratings ? NODE_ITEM : NODE_PLAIN, to);
  if (larger(tail, head) >= MOST_ROWS - 1)
    return INPUT_FAIL(input, "there are more than %d nodes", MOST_ROWS - 1);
  return head >= 0 && triplets_add(&reading->edges, tail, head, &weight)
             ? SPMV_OK
             : input_lacks_memory(input);
}

static spmv_status read_edges(struct reading *reading, struct graph_format *format,
                              struct row rows[2]) {
  struct table_reader *reader = &reading->reader;
  TRY(read_row(reader, &rows[0]));
  TRY(read_row(reader, &rows[1]));
  if (format->header < 0)
    format->header = rows[0].count && looks_like_header(reader, &rows[0], &rows[1]);
  if (!rows[format->header].count)
    return FAIL(SPMV_ERROR_FILE, "%s holds no %s", reader->input->name,
                format->ratings ? "ratings" : "edges");
  find_columns(reader, format->header ? &rows[0] : NULL, &rows[format->header], reading->column);
  reading->began_with_two =
      !format->unweighted && reading->column[WEIGHT] < 0 && rows[format->header].count == 2;
  if (format->unweighted)
    reading->column[WEIGHT] = -1;
  format->unweighted = reading->column[WEIGHT] < 0;
  if (!format->header)
    TRY(add_edge(reading, &rows[0]));
  while (rows[1].count) {
    TRY(add_edge(reading, &rows[1]));
    TRY(read_row(reader, &rows[1]));
  }
  return SPMV_OK;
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

static spmv_status read_table(struct graph *graph, struct input *input, char *first_line,
                              struct graph_format *format) {
  struct reading reading = {graph,
                            {input, first_line, format->separator},
                            {format->ratings || format->undirected ? SPMV_SYMMETRIC : 0},
                            .ratings = format->ratings};
  struct row rows[2] = {{{0}}};
  spmv_status status = read_edges(&reading, format, rows);
  const int64_t nodes = (int64_t)(graph->starts.size / sizeof(size_t));
  if (status)
    triplets_free(&reading.edges);
  else if (!(graph->matrix = triplets_finish(&reading.edges, nodes, nodes)))
    status = spmv_last_status();
  else
    status = check_totals(graph, input);
  buffer_free(&rows[0].text);
  buffer_free(&rows[1].text);
  return status;
}

/* Chooses the file of an archive to read, counting from 0. The choice is -1 if the archive holds a
 * Matrix Market file, since spmv_matrix_read then has its own rule. */
static spmv_status choose_member(struct input *input, bool ratings, int *chosen) {
  int candidates = 0;
  bool found = true;
  for (int i = 0; found; i++) {
    const char *name = file_name(input->member);
    const bool wanted =
        ratings ? strcasestr(name, "ratings") || strcmp(name, "u.data") == 0 : is_matrix_file(name);
    if (*name != '.' && (wanted || (strncasecmp(name, "readme", 6) != 0 && ++candidates == 1)))
      *chosen = wanted && !ratings ? -1 : i;
    if (*name != '.' && wanted)
      return SPMV_OK;
    TRY(input_next_file(input, &found));
  }
  return candidates == 1
             ? SPMV_OK
             : FAIL(SPMV_ERROR_FILE,
                    "%s holds %d files that could be the table; unpack the one you want",
                    input->path, candidates);
}

/* Opens an archive again at the table that it holds. If it holds a matrix, this reads that into
 * the graph instead. */
static spmv_status open_member(struct graph *graph, struct input *input, const char *path,
                               bool ratings) {
  int chosen = 0;
  if (!input->can_reopen)
    return FAIL(
        SPMV_ERROR_FILE,
        "an archive must be read twice, so give its path, and not standard input or a pipe");
  TRY(choose_member(input, ratings, &chosen));
  input_close(input);
  if (chosen < 0)
    return (graph->matrix = spmv_matrix_read(path)) ? SPMV_OK : spmv_last_status();
  TRY(input_open(input, path));
  for (; chosen >= 0; chosen--)
    TRY(input_next_file(input, &(bool){false}));
  return SPMV_OK;
}

static spmv_status read_input(struct graph *graph, struct input *input, const char *path,
                              struct graph_format *format) {
  bool found = false;
  char *line = NULL;
  TRY(input_next_file(input, &found));
  if (!found)
    return FAIL(SPMV_ERROR_FILE, "%s is empty", input->name);
  if (input->member)
    TRY(open_member(graph, input, path, format->ratings));
  if (graph->matrix)
    return SPMV_OK;
  do
    TRY(input_next_line(input, &line));
  while (line && !line[strspn(line, " \t")]);
  if (!line || !strcasestr(line, "%MatrixMarket"))
    return read_table(graph, input, line, format);
  if (format->ratings)
    return FAIL(SPMV_ERROR_FILE, "%s is a Matrix Market file, not a table of user, item and rating",
                input->name);
  return (graph->matrix = market_parse(input, line, 0)) ? SPMV_OK : spmv_last_status();
}

spmv_status graph_read(struct graph *graph, const char *path, struct graph_format *format) {
  struct input input;
  spmv_status status = SPMV_OK;
  *graph = (struct graph){0};
  if (is_spec(path) && !format->ratings) {
    if (!(graph->matrix = matrix_generate(path)))
      return spmv_last_status();
  } else {
    status = input_open(&input, path);
    if (!status)
      status = input_verify(&input, read_input(graph, &input, path, format));
    input_close(&input);
  }
  const spmv_matrix *A = graph->matrix;
  for (int64_t k = 0; A && format->unweighted && k < A->entries * components(A->flags); k++)
    ((double *)A->values)[k] = 1;
  return status;
}
