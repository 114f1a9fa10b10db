/* Any table is a clear error, or a graph in which each node is found by its name. The first two
 * bytes stand for the tool's flags. */
#include "cli/tables/graph.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const separators[] = {NULL, ",", "::", " "};
  static const char *const fields[] = {NULL,  NULL,    NULL,         NULL,
                                       "2,1", "1,3,2", "a,b,weight", "2,999"};
  if (size < 2)
    return -1;
  struct graph graph;
  struct graph_format format = {
      *data & 1,   *data & 2,          *data & 4, separators[*data >> 3 & 3], (*data >> 6) % 3 - 1,
      data[1] & 8, fields[data[1] & 7]};
  const spmv_matrix *A =
      graph_read(&graph, as_file(data + 2, size - 2), &format) ? NULL : graph.matrix;
  expect_matrix_or_error(A);
  for (int64_t node = 0; A && node < smaller(A->rows, 1000); node++)
    expect(graph_find(&graph, graph_kind(&graph, node), graph_name(&graph, node, (char[24]){0})) ==
           node);
  expect(!A || graph.columns.size);
  graph_free(&graph);
  return 0;
}
