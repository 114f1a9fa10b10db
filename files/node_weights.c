#include "files/node_weights.h"

#include "base/memory.h"
#include "files/table.h"

#include <math.h>

static spmv_status read_weights(double *weights, struct input *input, struct row *row,
                                const struct graph *graph, enum node_kind kind) {
  struct table_reader reader = {input};
  bool found = false, any = false;
  TRY(input_next_file(input, &found));
  for (bool first = true; found; first = false) {
    TRY(read_row(&reader, row));
    if (row->count == 0)
      break;
    const int64_t node = graph_find(graph, kind, row->field[0]);
    double weight = 1;
    const bool is_number = row->count == 1 || parse_decimal(row->field[1], &weight);
    if (first && node < 0 && !is_number)
      continue;
    if (row->count > 2)
      return INPUT_FAIL(input, "there are %d fields, and a row is a node and its weight",
                        row->count);
    if (node < 0)
      return INPUT_FAIL(input, "the graph has no node \"%.100s\"", row->field[0]);
    if (!is_number || !isfinite(weights[node] + weight) || weight < 0)
      return INPUT_FAIL(input, "the weight \"%.40s\" is not a finite number of at least 0",
                        row->field[1]);
    weights[node] += weight;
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
