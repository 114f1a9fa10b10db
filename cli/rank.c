/* spmv-jit rank: PageRank, random walk with restart, and recommendation. */
#include "base/clock.h"
#include "base/csv.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/output.h"
#include "cli/solver_command.h"
#include "cli/tables/read.h"
#include "files/market.h"

#include <unistd.h>

/* The graph, the node at which each query restarts (-1 for anywhere), and one column of scores for
 * each query. */
struct rankings {
  struct graph graph;
  bool ratings;
  int64_t top, queries, nodes[MOST_REPEATS];
  double *scores;
  double *weights; /* of restarting at each node, or NULL */
};

struct scored {
  double score;
  int64_t node;
};

static int best_first(const void *left, const void *right) {
  const struct scored *a = left, *b = right;
  return a->score != b->score ? (a->score < b->score ? 1 : -1) : a->node < b->node ? -1 : 1;
}

/* Moves the best `top` to the front, in order. Candidates are sorted only when 2 * top of them
 * have gathered, so the time is close to linear in the number of nodes. */
static void select_best(struct scored *all, int64_t count, int64_t top) {
  int64_t kept = 0;
  double least = -INFINITY;
  for (int64_t i = 0; top && i < count; i++) {
    if (all[i].score > least)
      all[kept++] = all[i];
    if (kept / 2 < top)
      continue;
    qsort(all, (size_t)kept, sizeof *all, best_first);
    kept = top;
    least = all[top - 1].score;
  }
  qsort(all, (size_t)kept, sizeof *all, best_first);
}

/* Lists the best nodes of one query. With ratings, it lists only the items that the walk reaches
 * and that the user has not rated. A score of -1 marks a node to leave out. */
static spmv_status report_top(json_t *list, const struct rankings *rankings, int64_t query) {
  const struct graph *graph = &rankings->graph;
  const spmv_matrix *A = graph->matrix;
  const int64_t from = rankings->nodes[query];
  struct scored *all = allocate(A->rows, sizeof *all);
  if (!all)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < A->rows; i++) {
    double score = rankings->scores[query * A->rows + i];
    all[i] = (struct scored){
        rankings->ratings && (graph_kind(graph, i) != NODE_ITEM || score == 0) ? -1 : score, i};
  }
  if (rankings->ratings && from >= 0)
    for (int64_t k = row_begin(A, from); k < row_begin(A, from + 1); k++)
      all[column_of(A, k)].score = -1;
  select_best(all, A->rows, rankings->top);
  for (int64_t i = 0; i < smaller(rankings->top, A->rows) && all[i].score >= 0; i++) {
    char number[24];
    json_t *row = report_row(list);
    if (rankings->queries > 1)
      report_text(row, "from", graph_name(graph, from, number));
    report_count(row, "rank", i + 1);
    report_text(row, rankings->ratings ? "item" : "node", graph_name(graph, all[i].node, number));
    report_number(row, "score", all[i].score);
  }
  free(all);
  return SPMV_OK;
}

/* Puts users before items, and then sorts by name, so that 9 comes before 10. */
static int by_name(const void *left, const void *right, void *graph) {
  const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  char numbers[2][24];
  if (graph_kind(graph, a) != graph_kind(graph, b))
    return graph_kind(graph, a) == NODE_USER ? -1 : 1;
  return strverscmp(graph_name(graph, a, numbers[0]), graph_name(graph, b, numbers[1]));
}

/* An array has no names, so its rows go in an order that the user can work out. */
static spmv_status write_array(const char *path, const struct rankings *rankings) {
  const int64_t n = rankings->graph.matrix->rows;
  int64_t *ordering = allocate(n, sizeof *ordering);
  double *sorted = allocate(n * rankings->queries, sizeof *sorted);
  spmv_status status = SPMV_ERROR_MEMORY;
  if (ordering && sorted) {
    for (int64_t i = 0; i < n; i++)
      ordering[i] = i;
    if (rankings->graph.buckets)
      qsort_r(ordering, (size_t)n, sizeof *ordering, by_name, (void *)&rankings->graph);
    for (int64_t q = 0; q < rankings->queries; q++)
      for (int64_t i = 0; i < n; i++)
        sorted[q * n + i] = rankings->scores[q * n + ordering[i]];
    status = market_write_array(path, sorted, n, rankings->queries, 0);
  }
  free(ordering);
  free(sorted);
  return status;
}

static spmv_status write_scores(const char *path, const struct rankings *rankings) {
  const struct graph *graph = &rankings->graph;
  const int64_t n = graph->matrix->rows;
  const char *dot = strrchr(path, '.');
  if (dot && strcmp(dot, ".mtx") == 0)
    return write_array(path, rankings);
  struct output output;
  char number[24];
  TRY(output_open(&output, path));
  const bool to_terminal = isatty(fileno(output.file));
  fputs(rankings->queries > 1 ? "node" : "node,score", output.file);
  for (int64_t q = 0; rankings->queries > 1 && q < rankings->queries; q++) {
    fputc(',', output.file);
    write_csv_text(output.file, graph_name(graph, rankings->nodes[q], number), to_terminal);
  }
  fputs(rankings->ratings ? ",kind\n" : "\n", output.file);
  for (int64_t i = 0; i < n; i++) {
    write_csv_text(output.file, graph_name(graph, i, number), to_terminal);
    for (int64_t q = 0; q < rankings->queries; q++)
      fprintf(output.file, ",%.17g", rankings->scores[q * n + i]);
    fputs(!rankings->ratings                  ? "\n"
          : graph_kind(graph, i) == NODE_USER ? ",user\n"
                                              : ",item\n",
          output.file);
  }
  return output_commit(&output);
}

static spmv_status rank(const struct invocation *invocation, const struct options *options,
                        struct rankings *rankings, json_t *report) {
  const spmv_matrix *A = rankings->graph.matrix;
  const char *output = flag_value(invocation, "output");
  if (!(rankings->scores = allocate(rankings->queries * A->rows, sizeof(double))))
    return SPMV_ERROR_MEMORY;
  const double start = clock_seconds();
  spmv_solver *solver = create_showing_progress(A, options);
  if (!solver)
    return spmv_last_status();
  spmv_status status =
      rankings->weights ? spmv_rank_personalized(solver, 1, rankings->weights, rankings->scores)
                        : spmv_rank(solver, rankings->queries, rankings->nodes, rankings->scores);
  report_solver(report, solver, clock_seconds() - start);
  spmv_solver_free(solver);
  TRY(status);
  json_t *list = report_list(report, "top");
  for (int64_t q = 0; q < rankings->queries; q++)
    TRY(report_top(list, rankings, q));
  if (output && strcmp(output, "-") == 0)
    json_object_clear(report);
  return output ? write_scores(output, rankings) : SPMV_OK;
}

/* Whether the text is two or three names with commas between them. */
static bool lists_fields(const char *text) {
  int names = 0;
  for (; *text && *text != ','; names++) {
    text += strcspn(text, ",");
    text += *text && text[1];
  }
  return !*text && (names == 2 || names == 3);
}

static void print_warnings(const struct buffer *warnings) {
  show_progress(NULL);
  for (size_t at = 0; at < warnings->size; at += strlen(warnings->data + at) + 1) {
    fputs("spmv-jit: warning: ", stderr);
    print_safely(stderr, warnings->data + at);
    fputc('\n', stderr);
  }
}

static spmv_status read_and_rank(const struct invocation *invocation, const struct options *options,
                                 struct rankings *rankings, json_t *report) {
  const char *header = flag_value(invocation, "header"),
             *path =
                 rankings->ratings ? flag_value(invocation, "ratings") : invocation->operands[0];
  const char *separator = flag_value(invocation, "separator");
  struct table_format format = {.ratings = rankings->ratings,
                                .unweighted = flag_value(invocation, "unweighted"),
                                .undirected = flag_value(invocation, "undirected"),
                                .directed = flag_value(invocation, "directed"),
                                .separator =
                                    separator && strcmp(separator, "tab") == 0 ? "\t" : separator,
                                .header = header ? strcmp(header, "yes") == 0 : -1,
                                .fields = flag_value(invocation, "fields")};
  TRY(read_decimal_flag(invocation, &format.decimal));
  if (header && !format.header && strcmp(header, "no") != 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "--header takes yes or no");
  if (format.directed && (format.undirected || format.ratings))
    return FAIL(SPMV_ERROR_ARGUMENT, "--directed cannot go with --undirected or --ratings");
  if (format.fields && !lists_fields(format.fields))
    return FAIL(SPMV_ERROR_ARGUMENT, "--fields takes SOURCE,TARGET or SOURCE,TARGET,WEIGHT");
  show_progress("reading");
  TRY(read_graph(&rankings->graph, path, &format));
  rankings->ratings = format.ratings;
  const char *names[MOST_REPEATS];
  rankings->queries = flag_values(invocation, "from", names);
  for (int64_t q = 0; q < rankings->queries; q++)
    if ((rankings->nodes[q] = graph_find(&rankings->graph,
                                         rankings->ratings ? NODE_USER : NODE_PLAIN, names[q])) < 0)
      return FAIL(SPMV_ERROR_FILE, "%s has no %s \"%s\"", path, rankings->ratings ? "user" : "node",
                  names[q]);
  const char *weights = flag_value(invocation, "personalization");
  if (weights && !(rankings->weights = read_seeds(weights, format.decimal, &rankings->graph,
                                                  rankings->ratings ? NODE_USER : NODE_PLAIN)))
    return spmv_last_status();
  print_warnings(&rankings->graph.warnings);
  if (!rankings->queries)
    rankings->nodes[rankings->queries++] = -1;
  report_text(report, "graph", path);
  report_count(report, "nodes", rankings->graph.matrix->rows);
  report_count(report, "edges",
               rankings->graph.matrix->entries / (1 + (format.ratings && format.undirected)));
  report_text(report, "columns", buffer_text(&rankings->graph.columns));
  report_truth(report, "directed", !format.undirected);
  if (rankings->graph.buckets) {
    report_truth(report, "header", format.header);
    report_truth(report, "weighted", !format.unweighted);
  }
  return rank(invocation, options, rankings, report);
}

static spmv_status run(const struct invocation *invocation, json_t *report) {
  struct options options = invocation->options;
  struct rankings rankings = {.ratings = flag_value(invocation, "ratings"), .top = 10};
  const char *top = flag_value(invocation, "top");
  options.method = METHOD_WALK;
  TRY(check_solver_options(&options));
  if (flag_value(invocation, "from") && flag_value(invocation, "personalization"))
    return FAIL(SPMV_ERROR_ARGUMENT, "--from and --personalization both say where to restart");
  if (invocation->operand_count == rankings.ratings)
    return FAIL(SPMV_ERROR_ARGUMENT, "rank needs either a GRAPH or --ratings FILE");
  if (invocation->type > 0)
    return FAIL(SPMV_ERROR_ARGUMENT, "rank works in double");
  if (top && (!parse_integer(top, &rankings.top) || rankings.top < 0))
    return FAIL(SPMV_ERROR_ARGUMENT, "--top takes a whole number");
  spmv_status status = read_and_rank(invocation, &options, &rankings, report);
  graph_free(&rankings.graph);
  free(rankings.scores);
  free(rankings.weights);
  return status;
}

const struct command rank_command = {
    "rank",
    "[GRAPH]",
    "Rank the nodes of a Matrix Market file or an edge list, or recommend items",
    0,
    1,
    true,
    run,
    {{"from", "NODE", "restart at this node, not at any; repeat it for a batch"},
     {"personalization", "FILE", "restart by these weights: a table of node and weight"},
     {"ratings", "FILE", "a table of user, item and rating, instead of a graph"},
     {"restart", "C", "the chance of restarting at each step; 0.15 by default"},
     {"top", "N", "how many nodes to list; 10 by default"},
     {"output", "FILE", "write every score: as a vector if FILE ends in .mtx, or else as CSV"},
     {"tolerance", "T", "stop when a step changes the scores by less; 1e-8 by default"},
     {"iterations", "N", "the most steps allowed"},
     {"fields", "SOURCE,TARGET[,WEIGHT]", "the columns to use, by title or by number from 1"},
     {"header", "yes|no", "whether the first row holds titles; detected by default"},
     {"separator", "TEXT", "the text between fields, or tab; detected by default"},
     DECIMAL_FLAG,
     {"directed", NULL, "each row is an edge one way, whatever the file says"},
     {"undirected", NULL, "each row is an edge both ways, whatever the file says"},
     {"unweighted", NULL, "give every edge the weight 1"}}};
