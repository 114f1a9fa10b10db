/* Graphs, seeds and vectors from the files that people have. docs/tool.md states the rules. */
#ifndef SPMV_CLI_TABLES_READ_H
#define SPMV_CLI_TABLES_READ_H

#include "base/buffer.h"
#include "matrix/matrix.h"

/* In a table of ratings, a user and an item with the same name are different nodes. Each rating is
 * an edge in both directions. */
enum node_kind { NODE_PLAIN = 'n', NODE_USER = 'u', NODE_ITEM = 'i' };

/* A graph owns its adjacency matrix and the names of its nodes. */
struct graph {
  spmv_matrix *matrix;
  /* `names` holds each node's kind, text and terminator in turn, and `starts` their offsets. Both
   * are empty for a graph that came from a matrix, whose nodes are numbered from 1. */
  struct buffer names, starts;
  uint32_t *buckets; /* an open-addressed hash table of node + 1, with 0 for an empty bucket */
  int64_t bucket_count;
  struct buffer columns;  /* those that were used, as --fields would take them */
  struct buffer warnings; /* each doubt that remains, as a string with its terminator */
};

void graph_free(struct graph *graph);

/* Returns the node with this name, or -1 if there is none. */
int64_t graph_find(const struct graph *graph, enum node_kind kind, const char *name);

/* The name belongs to the graph, or is written into `number` if the nodes are numbered. */
const char *graph_name(const struct graph *graph, int64_t node, char number[24]);
enum node_kind graph_kind(const struct graph *graph, int64_t node);

/* Finds or adds a node; -1 if memory runs out. */
int64_t graph_intern(struct graph *graph, enum node_kind kind, const char *name);

/* What the command line says of a table. read_graph sets `ratings`, `unweighted`, `undirected` and
 * `header` to what it found. */
struct table_format {
  bool ratings, unweighted, undirected, directed;
  const char *separator; /* NULL to tell from the file */
  int header;            /* 1 or 0, or -1 to tell from the file */
  const char *fields;    /* "SOURCE,TARGET[,WEIGHT]" as titles or numbers, or NULL */
  char decimal;          /* '.' or ',', or 0 to tell from the file */
};

/* `path` holds a matrix or a table of edges, or is a generator. Call graph_free even on failure. */
spmv_status read_graph(struct graph *graph, const char *path, struct table_format *format);

/* Each returns an array for the caller to free, or NULL on failure. Seeds are nodes of this kind,
 * and the array has a weight for every node of the graph. */
double *read_seeds(const char *path, char decimal, struct graph *graph, enum node_kind kind);
void *read_vector(const char *path, char decimal, int64_t length, unsigned type);

#endif
