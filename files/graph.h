/* A graph from a file: Matrix Market, an edge list, or a table of ratings. */
#ifndef SPMV_FILES_GRAPH_H
#define SPMV_FILES_GRAPH_H

#include "base/buffer.h"
#include "matrix/matrix.h"

/* Users and items are named apart. Each rating is an edge both ways. */
enum node_kind { NODE_PLAIN = 'n', NODE_USER = 'u', NODE_ITEM = 'i' };

struct graph_format {
  bool ratings, unweighted, undirected;
  const char *separator; /* NULL to tell from the file */
  int header;            /* 1 or 0, or -1 to tell from the file; then it is set to what was found */
};

struct graph {
  spmv_matrix *matrix;
  /* Each name is its kind, its text and a terminator. A matrix's nodes have none but their numbers.
   */
  struct buffer names, starts;
  uint32_t *buckets; /* an open hash table of node + 1 */
  int64_t bucket_count;
};

/* `path` may also be a generator. Free the graph either way. */
spmv_status graph_read(struct graph *graph, const char *path, struct graph_format *format);
void graph_free(struct graph *graph);

/* -1 if there is none. */
int64_t graph_find(const struct graph *graph, enum node_kind kind, const char *name);
const char *graph_name(const struct graph *graph, int64_t node, char number[24]);
enum node_kind graph_kind(const struct graph *graph, int64_t node);

/* Finds or adds a node; -1 if memory runs out. */
int64_t graph_intern(struct graph *graph, enum node_kind kind, const char *name);

#endif
