/* A graph from a file: Matrix Market, an edge list, or a table of ratings. */
#ifndef SPMV_CLI_TABLES_GRAPH_H
#define SPMV_CLI_TABLES_GRAPH_H

#include "base/buffer.h"
#include "matrix/matrix.h"

/* In a table of ratings, a user and an item with the same name are different nodes. Each rating is
 * an edge in both directions. */
enum node_kind { NODE_PLAIN = 'n', NODE_USER = 'u', NODE_ITEM = 'i' };

/* How to read a table. graph_read sets `ratings`, `unweighted`, `undirected` and `header` to what
 * it found. */
struct graph_format {
  bool ratings, unweighted, undirected;
  const char *separator; /* NULL to tell from the file */
  int header;            /* 1 or 0, or -1 to tell from the file */
  bool directed;         /* whether to overrule a file that says it is undirected */
  const char *fields;    /* "SOURCE,TARGET[,WEIGHT]" as titles or numbers, or NULL */
};

/* A graph owns its adjacency matrix and the names of its nodes. */
struct graph {
  spmv_matrix *matrix;
  /* `names` holds each node's kind, text and terminator in turn, and `starts` their offsets. Both
   * are empty for a graph that came from a matrix, whose nodes are numbered from 1. */
  struct buffer names, starts;
  uint32_t *buckets; /* an open-addressed hash table of node + 1, with 0 for an empty bucket */
  int64_t bucket_count;
  struct buffer columns;  /* those that were used, in the form of `fields` */
  struct buffer warnings; /* each doubt that remains, as a string with its terminator */
};

/* `path` may also be a generator. Call graph_free even if this fails. */
spmv_status graph_read(struct graph *graph, const char *path, struct graph_format *format);
void graph_free(struct graph *graph);

/* Returns the node with this name, or -1 if there is none. */
int64_t graph_find(const struct graph *graph, enum node_kind kind, const char *name);

/* The name belongs to the graph, or is written into `number` if the nodes are numbered. */
const char *graph_name(const struct graph *graph, int64_t node, char number[24]);
enum node_kind graph_kind(const struct graph *graph, int64_t node);

/* Finds or adds a node; -1 if memory runs out. */
int64_t graph_intern(struct graph *graph, enum node_kind kind, const char *name);

#endif
