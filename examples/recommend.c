/* A recommender. Users and items are the nodes of one graph, and ratings are its edges. A walk that
 * keeps restarting at a user spends most time at the items that users with similar tastes rated
 * highly. */
#include <spmv_jit_solve.h>
#include <stdio.h>

enum { USERS = 4, ITEMS = 5, NODES = USERS + ITEMS, RATINGS = 9 };
static const char *const items[ITEMS] = {"tent", "stove", "lantern", "violin", "rosin"};

int main(void) {
  const int32_t user[RATINGS] = {0, 0, 1, 1, 1, 2, 2, 3, 3},
                item[RATINGS] = {4, 5, 4, 5, 6, 7, 8, 7, 6};
  const double rating[RATINGS] = {5, 4, 4, 5, 5, 5, 4, 5, 1};

  /* One triangle is given, so each rating is an edge both ways. */
  spmv_matrix *graph = spmv_matrix_coo(NODES, NODES, RATINGS, user, item, rating, SPMV_SYMMETRIC);
  spmv_solver *solver = spmv_solver_create(graph, "method=walk restart=0.15");
  spmv_matrix_free(graph);
  const int64_t everyone[USERS] = {0, 1, 2, 3};
  double scores[USERS][NODES];
  if (!solver || spmv_rank(solver, USERS, everyone, scores[0]) != SPMV_OK) {
    fprintf(stderr, "%s\n", spmv_last_error());
    return 1;
  }
  spmv_solver_free(solver);

  for (int r = 0; r < RATINGS; r++)
    scores[user[r]][item[r]] = 0;
  for (int u = 0; u < USERS; u++) {
    int best = USERS;
    for (int node = USERS; node < NODES; node++)
      best = scores[u][node] > scores[u][best] ? node : best;
    printf("user %d: %s\n", u, items[best - USERS]);
  }
  return 0;
}
