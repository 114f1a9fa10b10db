/* An unstructured mesh: random points in a cube, each joined to all within a fixed distance. Nodes
 * are numbered cell by cell, which gives the locality of a well-ordered finite-element mesh and no
 * regular pattern; or else at random, which is worse than any mesher. The matrix is diagonally
 * dominant, with a dense block for each pair of nodes. */
#include "base/error.h"
#include "base/memory.h"
#include "files/generate.h"
#include "files/triplets.h"

#include <math.h>

/* The mean degree of a tetrahedral mesh. */
enum { NEIGHBOURS = 14 };

struct node {
  int64_t cell, number;
  double position[3];
};

struct mesh {
  const struct generator_spec *spec;
  struct node *nodes;
  int64_t *cell_begin;
  int64_t side; /* cells along an edge; a cell is at least `radius` wide */
  double radius;
  struct triplets triplets;
};

static int by_cell(const void *left, const void *right) {
  const struct node *a = left, *b = right;
  if (a->cell != b->cell)
    return a->cell < b->cell ? -1 : 1;
  return (a->position[0] > b->position[0]) - (a->position[0] < b->position[0]);
}

static void scatter_nodes(struct mesh *mesh, int64_t count) {
  uint64_t state = (uint64_t)mesh->spec->seed;
  for (struct node *node = mesh->nodes; node < mesh->nodes + count; node++) {
    node->cell = node->number = 0;
    for (int axis = 2; axis >= 0; axis--) {
      node->position[axis] = random_unit(&state);
      node->cell = node->cell * mesh->side + (int64_t)(node->position[axis] * (double)mesh->side);
    }
    mesh->cell_begin[node->cell + 1]++;
  }
  qsort(mesh->nodes, (size_t)count, sizeof *mesh->nodes, by_cell);
  for (int64_t cell = 0; cell < mesh->side * mesh->side * mesh->side; cell++)
    mesh->cell_begin[cell + 1] += mesh->cell_begin[cell];
  for (int64_t i = 0; i < count; i++) {
    struct node *other = &mesh->nodes[mesh->spec->shuffled ? random_below(&state, i + 1) : i];
    mesh->nodes[i].number = other->number;
    other->number = i;
  }
}

static bool are_joined(const struct mesh *mesh, int64_t a, int64_t b) {
  double square = 0;
  for (int axis = 0; axis < 3; axis++) {
    double gap = mesh->nodes[a].position[axis] - mesh->nodes[b].position[axis];
    square += gap * gap;
  }
  return square <= mesh->radius * mesh->radius;
}

static int64_t number_of(const struct mesh *mesh, int64_t row) {
  const int64_t unknowns = mesh->spec->unknowns;
  return mesh->nodes[row / unknowns].number * unknowns + row % unknowns;
}

static void add_row(struct mesh *mesh, int64_t row) {
  int64_t unknowns = mesh->spec->unknowns, node = row / unknowns, side = mesh->side;
  int64_t cell = mesh->nodes[node].cell, x = cell % side;
  double total = 1;
  for (int around = 0; around < 9; around++) {
    int64_t y = cell / side % side + around % 3 - 1, z = cell / side / side + around / 3 - 1;
    if (y < 0 || y >= side || z < 0 || z >= side)
      continue;
    const int64_t *line = mesh->cell_begin + side * (y + side * z);
    for (int64_t other = line[larger(x - 1, 0)]; other < line[smaller(x + 2, side)]; other++) {
      if (!are_joined(mesh, node, other))
        continue;
      for (int64_t column = other * unknowns; column < (other + 1) * unknowns; column++) {
        if (column == row)
          continue;
        double value = -coupling(mesh->spec, row, column);
        triplets_add(&mesh->triplets, number_of(mesh, row), number_of(mesh, column), &value);
        total -= value;
      }
    }
  }
  triplets_add(&mesh->triplets, number_of(mesh, row), number_of(mesh, row), &total);
}

spmv_matrix *generate_mesh(const struct generator_spec *spec) {
  int64_t count = spec->extents[0];
  if (count > MOST_ROWS / spec->unknowns) {
    record_failure(SPMV_ERROR_ARGUMENT, "the mesh has more than the limit of %d unknowns",
                   MOST_ROWS);
    return NULL;
  }
  int64_t rows = count * spec->unknowns;
  if (matrix_check_room(rows, rows, (double)(rows * spec->unknowns * (NEIGHBOURS + 1)), 0))
    return NULL;
  struct mesh mesh = {.spec = spec, .radius = cbrt(3 * NEIGHBOURS / (4 * M_PI * (double)count))};
  mesh.side = larger(1, (int64_t)(1 / mesh.radius));
  mesh.nodes = allocate(count, sizeof *mesh.nodes);
  mesh.cell_begin = allocate_zeroed(mesh.side * mesh.side * mesh.side + 1, sizeof *mesh.cell_begin);
  spmv_matrix *A = NULL;
  if (mesh.nodes && mesh.cell_begin) {
    scatter_nodes(&mesh, count);
    for (int64_t row = 0; row < rows; row++)
      add_row(&mesh, row);
    A = triplets_finish(&mesh.triplets, rows, rows);
  }
  free(mesh.nodes);
  free(mesh.cell_begin);
  return A;
}
