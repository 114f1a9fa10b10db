/* Any table is a clear error, or a graph in which each node is found by its name. The first byte
 * stands for the tool's flags. */
#include "files/graph.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const separators[] = {NULL, ",", "::", " "};
  if (!size)
    return -1;
  struct graph graph;
  struct graph_format format = {*data & 1, *data & 2, *data & 4, separators[*data >> 3 & 3],
                                (*data >> 6) % 3 - 1};
  const spmv_matrix *A =
      graph_read(&graph, as_file(data + 1, size - 1), &format) ? NULL : graph.matrix;
  expect_matrix_or_error(A);
  for (int64_t node = 0; A && node < smaller(A->rows, 1000); node++)
    expect(graph_find(&graph, graph_kind(&graph, node), graph_name(&graph, node, (char[24]){0})) ==
           node);
  graph_free(&graph);
  return 0;
}
