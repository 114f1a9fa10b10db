/* The names of a graph's nodes. */
#include "cli/tables/read.h"

#include "base/memory.h"
#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

static int64_t named_nodes(const struct graph *graph) {
  return (int64_t)(graph->starts.size / sizeof(size_t));
}
static const char *record_of(const struct graph *graph, int64_t node) {
  return graph->names.data + ((const size_t *)graph->starts.data)[node];
}

static uint32_t *bucket_of(const struct graph *graph, enum node_kind kind, const char *name) {
  for (uint64_t i = XXH3_64bits_withSeed(name, strlen(name), kind);; i++) {
    uint32_t *bucket = &graph->buckets[i & (uint64_t)(graph->bucket_count - 1)];
    const char *record = *bucket ? record_of(graph, *bucket - 1) : NULL;
    if (!record || (*record == (char)kind && strcmp(record + 1, name) == 0))
      return bucket;
  }
}

int64_t graph_intern(struct graph *graph, enum node_kind kind, const char *name) {
  const int64_t count = named_nodes(graph);
  if (2 * count >= graph->bucket_count) {
    free(graph->buckets);
    graph->bucket_count = larger(1024, 4 * graph->bucket_count);
    if (!(graph->buckets = allocate_zeroed(graph->bucket_count, sizeof *graph->buckets)))
      return -1;
    for (int64_t node = 0; node < count; node++)
      *bucket_of(graph, graph_kind(graph, node), record_of(graph, node) + 1) = (uint32_t)node + 1;
  }
  uint32_t *bucket = bucket_of(graph, kind, name);
  if (*bucket)
    return *bucket - 1;
  buffer_append(&graph->starts, &graph->names.size, sizeof(size_t));
  buffer_append(&graph->names, &(char){(char)kind}, 1);
  buffer_append(&graph->names, name, strlen(name) + 1);
  if (buffer_status(&graph->starts) || buffer_status(&graph->names))
    return -1;
  *bucket = (uint32_t)count + 1;
  return count;
}

int64_t graph_find(const struct graph *graph, enum node_kind kind, const char *name) {
  int64_t number = 0;
  if (graph->buckets)
    return (int64_t)*bucket_of(graph, kind, name) - 1;
  return parse_integer(name, &number) && number >= 1 && number <= graph->matrix->rows ? number - 1
                                                                                      : -1;
}

const char *graph_name(const struct graph *graph, int64_t node, char number[24]) {
  if (graph->buckets)
    return record_of(graph, node) + 1;
  snprintf(number, 24, "%" PRId64, node + 1);
  return number;
}

enum node_kind graph_kind(const struct graph *graph, int64_t node) {
  return graph->starts.size ? (enum node_kind) * record_of(graph, node) : NODE_PLAIN;
}

void graph_free(struct graph *graph) {
  spmv_matrix_free(graph->matrix);
  buffer_free(&graph->names);
  buffer_free(&graph->starts);
  buffer_free(&graph->columns);
  buffer_free(&graph->warnings);
  free(graph->buckets);
}
