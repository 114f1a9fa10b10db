/* Reads the weights with which a walk restarts, from a table with a node on each row. */
#include "base/memory.h"
#include "cli/tables/table.h"

/* With no header, a row that is only a name has the weight 1. An empty cell is no such row. */
static spmv_status add_seed(struct table *table, const struct row *row, double *weights) {
  const char *name = field_at(row, table->column[SOURCE]);
  const int64_t node = graph_find(table->graph, table->kind, name);
  double weight = 1;
  if (node < 0)
    return ROW_FAIL(table, row, "the graph has no node \"%.100s\"", name);
  if (table->column[WEIGHT] >= 0 && (table->header || row->count + row->padding > 1))
    TRY(read_weight(table, row, field_at(row, table->column[WEIGHT]), &weight));
  else
    table->total++;
  weights[node] += weight;
  return SPMV_OK;
}

static spmv_status add_seeds(struct table *table, const char *path, double *weights) {
  const struct row *row = NULL;
  TRY(table_open(table, path, 0));
  TRY(find_columns(table));
  do {
    TRY(table_next(table, &row));
    TRY(row ? add_seed(table, row, weights) : SPMV_OK);
  } while (row);
  return table->total > 0 ? SPMV_OK : INPUT_FAIL(&table->input, "no node has a weight above 0");
}

double *read_seeds(const char *path, char decimal, struct graph *graph, enum node_kind kind) {
  struct table table = {1, &(struct table_format){.header = -1, .decimal = decimal},
                        &graph->warnings, graph, kind};
  double *weights = allocate_zeroed(graph->matrix->rows, sizeof *weights);
  const bool failed = !weights || table_close(&table, add_seeds(&table, path, weights));
  spmv_matrix_free(table.matrix);
  if (failed)
    free(weights);
  return failed ? NULL : weights;
}
