#include "cli/tables/node_weights.h"

#include "base/memory.h"
#include "cli/tables/table.h"

#include <fnmatch.h>
#include <math.h>

struct weighing {
  const struct graph *graph;
  enum node_kind kind;
  double *weights;
  enum { NO_TITLES, TITLES, DOUBTFUL_TITLES } titles;
  bool has_index; /* The first column only numbers the rows, as pandas writes it. */
  bool any;       /* Some weight is above 0. */
};

static int64_t find_node(const struct weighing *on, const char *name) {
  return graph_find(on->graph, on->kind, name);
}

/* A line such as "#1 Fan,3" is no comment if it begins with a node's name. */
static bool begins_with_node(const void *context, char *line) {
  enum { LONGEST_TRIED = 1000 };
  bool found = false;
  for (size_t end = 1; !found && end < LONGEST_TRIED && line[end - 1]; end++) {
    const char next = line[end];
    if (!strchr(" \t,;|:", next))
      continue;
    line[end] = '\0';
    found = find_node(context, line) >= 0;
    line[end] = next;
  }
  return found;
}

/* In a list with no other separator, the spaces in "New York" split a name. This joins all the
 * fields, or all but the last, if that makes a node's name. */
static void mend_name(const struct weighing *on, struct row *row) {
  if (*row->separator != ' ' || (row->count == 2 && find_node(on, row->field[0]) >= 0 &&
                                 parse_decimal(row->field[1], &(double){0})))
    return;
  for (int words = row->count; words >= larger(2, row->count - 1); words--) {
    for (int i = 1; i < row->count; i++)
      row->field[i][-1] = i < words ? ' ' : '\0';
    if (find_node(on, row->field[0]) >= 0) {
      row->field[1] = row->field[row->count - 1];
      row->count -= words - 1;
      return;
    }
  }
  for (int i = 1; i < row->count; i++)
    row->field[i][-1] = '\0';
}

static bool is_title_of_names(const char *field) {
  return fnmatch("@(name|node|id|node?(_)id|label|seed|source|user|user?(_)id)", field,
                 FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Two words that name no node are probably titles, but could be a name that is misspelt. */
static void read_titles(struct weighing *on, const struct row *first) {
  const bool is_untitled = !*first->field[0];
  if (find_node(on, first->field[0]) >= 0)
    return;
  on->has_index = is_untitled && (first->count > 2 || is_title_of_names(field_at(first, 1)));
  if (is_untitled || is_title_of_names(first->field[0]))
    on->titles = TITLES;
  else if (first->count > 1 && !parse_decimal(first->field[1], &(double){0}))
    on->titles = DOUBTFUL_TITLES;
}

static spmv_status read_weight(struct input *input, const struct row *row, double *weight) {
  char *text = row->field[row->count - 1];
  if (strchr(text, ',') && may_separate_thousands(text) && *row->separator != ';')
    return INPUT_FAIL(
        input, "the weight \"%s\" is ambiguous, since its comma may separate thousands", text);
  return parse_decimal(text, weight) && isfinite(*weight) && *weight >= 0
             ? SPMV_OK
             : INPUT_FAIL(input, "the weight \"%.40s\" is not a finite number of at least 0", text);
}

static spmv_status add_weight(struct weighing *on, struct input *input, const struct row *row) {
  const char *name = field_at(row, on->has_index);
  const int count = row->count - on->has_index;
  const int64_t node = find_node(on, name);
  double weight = 1;
  if (count > 2)
    return INPUT_FAIL(input, "there are %d fields, and a row is a node and its weight", count);
  if (node < 0)
    return INPUT_FAIL(input, "the graph has no node \"%.100s\"", name);
  if (count == 1 && on->titles == DOUBTFUL_TITLES && !on->any)
    return INPUT_FAIL(input,
                      "this row has no weight, so the first should name a node, and it does not");
  if (count == 2)
    TRY(read_weight(input, row, &weight));
  on->any |= weight > 0;
  on->weights[node] += weight;
  return isfinite(on->weights[node])
             ? SPMV_OK
             : INPUT_FAIL(input, "the weights of \"%.100s\" add up to more than a double holds",
                          name);
}

static spmv_status read_weights(struct weighing *on, struct input *input, struct row *row) {
  struct table_reader reader = {input, .is_row = begins_with_node, on};
  bool found = false;
  TRY(input_next_file(input, &found));
  for (bool first = true; found; first = false) {
    TRY(read_row(&reader, row));
    if (row->count == 0)
      break;
    mend_name(on, row);
    if (first)
      read_titles(on, row);
    if (!first || on->titles == NO_TITLES)
      TRY(add_weight(on, input, row));
  }
  return on->any ? SPMV_OK : INPUT_FAIL(input, "no node has a weight above 0");
}

double *read_node_weights(const char *path, const struct graph *graph, enum node_kind kind) {
  double *weights = allocate_zeroed(graph->matrix->rows, sizeof *weights);
  if (!weights)
    return NULL;
  struct input input;
  struct row row = {0};
  spmv_status status = input_open(&input, path);
  if (!status)
    status =
        input_verify(&input, read_weights(&(struct weighing){graph, kind, weights}, &input, &row));
  input_close(&input);
  buffer_free(&row.text);
  if (!status)
    return weights;
  free(weights);
  return NULL;
}
