/* Any table is a clear error, or else a graph in which each node is found by its name, seeds that
 * a walk can use, or a vector. The first two bytes stand for the tool's flags. */
#include "cli/tables/read.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static void check_seeds(const char *path, char decimal) {
  static const char *const names[] = {"a", "b", "1", "2", "New York", "#1 Fan"};
  struct graph graph = {&(spmv_matrix){.rows = COUNT_OF(names)}};
  for (int i = 0; i < COUNT_OF(names); i++)
    graph_intern(&graph, NODE_PLAIN, names[i]);
  double *weights = read_seeds(path, decimal, &graph, NODE_PLAIN), total = 0;
  for (int i = 0; weights && i < COUNT_OF(names); i++) {
    expect(weights[i] >= 0 && isfinite(weights[i]));
    total += weights[i];
  }
  if (weights)
    expect(total > 0);
  else
    expect_matrix_or_error(NULL);
  free(weights);
  graph.matrix = NULL;
  graph_free(&graph);
}

static void check_vector(const char *path, char decimal, unsigned type) {
  void *vector = read_vector(path, decimal, 3, type);
  if (!vector)
    expect_matrix_or_error(NULL);
  free(vector);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const separators[] = {NULL, ",", "::", " "};
  static const char *const fields[] = {NULL,  NULL,    NULL,         NULL,
                                       "2,1", "1,3,2", "a,b,weight", "2,999"};
  if (size < 2)
    return -1;
  const char *path = as_file(data + 2, size - 2);
  struct graph graph;
  struct table_format format = {*data & 1,
                                *data & 2,
                                *data & 4,
                                data[1] & 8,
                                separators[*data >> 3 & 3],
                                (*data >> 6) % 3 - 1,
                                fields[data[1] & 7],
                                "\0.\0,"[data[1] >> 4 & 3]};
  const spmv_matrix *A = read_graph(&graph, path, &format) ? NULL : graph.matrix;
  expect_matrix_or_error(A);
  for (int64_t node = 0; A && node < smaller(A->rows, 1000); node++)
    expect(graph_find(&graph, graph_kind(&graph, node), graph_name(&graph, node, (char[24]){0})) ==
           node);
  expect(!A || graph.columns.size);
  graph_free(&graph);
  check_seeds(path, format.decimal);
  check_vector(path, format.decimal, data[1] >> 6);
  return 0;
}
