/* A table that gives some of a graph's nodes a weight. */
#ifndef SPMV_CLI_TABLES_NODE_WEIGHTS_H
#define SPMV_CLI_TABLES_NODE_WEIGHTS_H

#include "cli/tables/graph.h"

/* Each row names a node of this kind, and may give its weight, which is otherwise 1. The first row
 * may hold titles, and the first column an index with no title. Returns a weight for every node,
 * for the caller to free; or NULL on failure. */
double *read_node_weights(const char *path, const struct graph *graph, enum node_kind kind);

#endif
