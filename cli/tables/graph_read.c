/* Finds the graph in a file or an archive, which holds either a matrix or a table of edges. */
#include "cli/tables/graph_table.h"
#include "files/generate.h"
#include "files/market.h"
#include "matrix/walk.h"

#include <xxhash.h>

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
  if (candidates != 1 && input->foreign)
    return refuse_foreign(input->path, input->foreign);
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
    return graph_read_table(graph, input, line, format);
  if (format->ratings)
    return FAIL(SPMV_ERROR_FILE, "%s is a Matrix Market file, not a table of user, item and rating",
                input->name);
  return (graph->matrix = market_parse(input, line, 0)) ? SPMV_OK : spmv_last_status();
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
static spmv_status describe_matrix(struct graph *graph, struct graph_format *format) {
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
  return !status && graph->matrix && !graph->buckets ? describe_matrix(graph, format) : status;
}
