#include "runtime/tune/distributed/rank_groups.h"

#include "base/error.h"
#include "runtime/backends/executor.h"
#include "runtime/tune/distributed/exchange.h"

#include <math.h>

enum { SIZE, MEAN_ROW, SPREAD, GAIN, TRAITS };

/* The most by which two matrices of a group may differ, in powers of two: in their number of
 * entries, in their mean row length, in their longest row over that mean, and in the gain that the
 * model predicts. The blocks of one mesh are well within these limits, even at its boundary. The
 * ratio of longest to mean row is about a hundred times as large for a graph as for a mesh. */
static const float tolerance[TRAITS] = {1.5F, 0.6F, 2, 0.5F};

/* What a rank tells the others about its matrix. */
struct signature {
  struct digest kind; /* a hash of what must match exactly; empty if the rank is not tuning */
  int rank;
  float trait[TRAITS];
};
_Static_assert(sizeof(struct signature) <= ROOM_BYTES, "a signature must fit in a rank's room");

static void sign(struct signature *signature, const struct analysis *analysis,
                 const struct recipe *first) {
  const struct problem *problem = &analysis->problem;
  const spmv_matrix *A = problem->matrix;
  struct buffer kind = {0};
  buffer_print(&kind, "%s %s %d ", type_name(A->flags), problem->target.name, problem->threads);
  recipe_print(first, &kind);
  signature->kind = digest_text(buffer_text(&kind));
  buffer_free(&kind);
  double mean = 1 + (double)A->entries / (double)larger(A->rows, 1);
  double traits[TRAITS] = {1 + (double)A->entries, mean, (1 + (double)A->longest) / mean,
                           (built_in_candidate(problem).estimate.seconds + 1e-9) /
                               (analysis->ranking.candidates->estimate.seconds + 1e-9)};
  for (int t = 0; t < TRAITS; t++)
    signature->trait[t] = (float)log2(traits[t]);
}

static bool are_alike(const struct signature *a, const struct signature *b) {
  for (int t = 0; t < TRAITS; t++)
    if (fabsf(a->trait[t] - b->trait[t]) > tolerance[t])
      return false;
  return true;
}

/* Returns the first leader whose matrix is similar to this rank's, or else makes this rank a
 * leader. Ranks are taken in order, so every rank of one kind works out the same groups. The
 * leaders' signatures are moved to the front of `all`. They are few, since no two are similar. */
static int leader_of(struct signature *all, int *leaders, struct signature signature, int rank) {
  for (int i = 0; i < *leaders; i++)
    if (are_alike(&all[i], &signature))
      return all[i].rank;
  signature.rank = rank;
  all[(*leaders)++] = signature;
  return rank;
}

spmv_status find_rank_group(struct rank_group *group, const spmv_team *team, void *room,
                            const struct analysis *analysis, const struct recipe *first) {
  struct signature own, *all = room;
  memset(&own, 0, sizeof own);
  if (analysis)
    sign(&own, analysis, first);
  TRY(team_gather(team, &own, sizeof own, room));
  int leaders = 0;
  *group = (struct rank_group){group->followed};
  for (int rank = 0; rank < team->size; rank++)
    group->followed[rank] = analysis && strcmp(all[rank].kind.text, own.kind.text) == 0
                                ? leader_of(all, &leaders, all[rank], rank)
                                : -1;
  group->leader = group->followed[team->rank];
  for (int rank = 0; rank < team->size; rank++) {
    group->count += in_group(group, rank);
    group->place += in_group(group, rank) && rank < team->rank;
  }
  return SPMV_OK;
}
