#include "runtime/tune/distributed/rank_groups.h"

#include "base/error.h"
#include "runtime/backends/product.h"
#include "runtime/tune/distributed/exchange.h"

#include <math.h>

enum { SIZE, MEAN_ROW, SPREAD, GAIN, TRAITS };

/* How far apart two blocks may be, in powers of two: in their entries, in their mean row, in their
 * longest row over the mean, and in what the model expects to gain. The blocks of one mesh are well
 * inside these, its boundary too. A graph's rows are spread a hundred times as far as a mesh's. */
static const float tolerance[TRAITS] = {1.5F, 0.6F, 2, 0.5F};

struct signature {
  struct digest kind; /* what must be the same; empty if the rank is not tuning */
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

/* In order, each rank follows the first leader that it is like, or else leads. Every rank works out
 * the same for its own kind. Leaders are moved to the front, and are few, being far apart. */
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
