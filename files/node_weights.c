#include "files/node_weights.h"

#include "base/memory.h"
#include "files/table.h"

#include <math.h>

/* In a list with no other separator, the spaces in "New York" split a name. This joins all the
 * fields, or all but the last, if that makes a node's name. */
static void mend_name(struct row *row, const struct graph *graph, enum node_kind kind) {
  for (int words = row->count; words >= larger(2, row->count - 1); words--) {
    for (int i = 1; i < row->count; i++)
      row->field[i][-1] = i < words ? ' ' : '\0';
    if (graph_find(graph, kind, row->field[0]) >= 0) {
      row->field[1] = row->field[row->count - 1];
      row->count -= words - 1;
      return;
    }
  }
  for (int i = 1; i < row->count; i++)
    row->field[i][-1] = '\0';
}

static spmv_status read_weight(struct input *input, const struct row *row, double *weight) {
  char *text = row->field[1];
  if (strchr(text, ',') && may_separate_thousands(text) && *row->separator != ';')
    return INPUT_FAIL(
        input, "the weight \"%s\" is ambiguous, since its comma may separate thousands", text);
  return parse_decimal(text, weight) && isfinite(*weight) && *weight >= 0
             ? SPMV_OK
             : INPUT_FAIL(input, "the weight \"%.40s\" is not a finite number of at least 0", text);
}

static spmv_status read_weights(double *weights, struct input *input, struct row *row,
                                const struct graph *graph, enum node_kind kind) {
  struct table_reader reader = {input};
  bool found = false, any = false, has_titles = false;
  TRY(input_next_file(input, &found));
  for (bool first = true; found; first = false) {
    TRY(read_row(&reader, row));
    if (row->count == 0)
      break;
    double weight = 1;
    bool is_plain = row->count == 1 || (row->count == 2 && parse_decimal(row->field[1], &weight));
    if (*row->separator == ' ' && !(is_plain && graph_find(graph, kind, row->field[0]) >= 0))
      mend_name(row, graph, kind);
    const int64_t node = graph_find(graph, kind, row->field[0]);
    if (first && node < 0 && row->count > 1 && !parse_decimal(row->field[1], &weight)) {
      has_titles = true;
      continue;
    }
    if (row->count > 2)
      return INPUT_FAIL(input, "there are %d fields, and a row is a node and its weight",
                        row->count);
    if (node < 0)
      return INPUT_FAIL(input, "the graph has no node \"%.100s\"", row->field[0]);
    /* Otherwise a misspelt first name would be dropped as the titles of two columns. */
    if (has_titles && !any && row->count == 1)
      return INPUT_FAIL(input,
                        "this row has no weight, so the first should name a node, and it does not");
    weight = 1;
    if (row->count == 2)
      TRY(read_weight(input, row, &weight));
    if (!isfinite(weights[node] += weight))
      return INPUT_FAIL(input, "the weights of \"%.100s\" add up to more than a double holds",
                        row->field[0]);
    any |= weight > 0;
  }
  return any ? SPMV_OK : INPUT_FAIL(input, "no node has a weight above 0");
}

double *read_node_weights(const char *path, const struct graph *graph, enum node_kind kind) {
  double *weights = allocate_zeroed(graph->matrix->rows, sizeof *weights);
  if (!weights)
    return NULL;
  struct input input;
  struct row row = {0};
  spmv_status status = input_open(&input, path);
  if (!status)
    status = input_verify(&input, read_weights(weights, &input, &row, graph, kind));
  input_close(&input);
  buffer_free(&row.text);
  if (!status)
    return weights;
  free(weights);
  return NULL;
}
