/* Greedy aggregation, after Vanek, Mandel and Brezina (1996). It takes less time than a product, so
 * it is done by one thread, and its result does not depend on how many there are. */
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "multigrid/level.h"

enum { FREE = -2 };

/* The link must be strong for both of its nodes, or one with a small coefficient could join two
 * regions with large ones. */
static inline bool binds(const struct level *level, int64_t i, int64_t k) {
  const float mine = level->strongest[i], theirs = level->strongest[level->A.columns[k]];
  return (level->weights[k] >= STRONG_SHARE * (mine > theirs ? mine : theirs)) & (theirs > 0);
}

/* Where weak links leave a node with only part of its neighbourhood, as they do in a tetrahedral
 * mesh or between layers, aggregates would be small for their rows, and the next level dense.
 * Reaching a link further there saves more in set-up and in each cycle than it costs in iterations.
 * That is not so along a line, around a hub, or where a link pushes as hard as others pull. */
static bool reaches_further(const struct level *level, int64_t i) {
  enum { FEWEST_BOUND = 3, MOST_BOUND = 16, FEWEST_WEAK = 2 };
  int64_t bound = 0, pulling = 0;
  bool is_pushed = false;
  for (int64_t k = level->A.offsets[i], end = level->A.offsets[i + 1]; k < end; k++) {
    bound += binds(level, i, k);
    pulling += level->weights[k] > 0;
    is_pushed |= -level->weights[k] >= STRONG_SHARE * level->strongest[i];
  }
  return !is_pushed && bound >= FEWEST_BOUND && bound <= MOST_BOUND &&
         pulling - bound >= FEWEST_WEAK;
}

/* Puts the free nodes that are bound to node i in this aggregate. */
static inline void claim(const struct level *level, int64_t i, int32_t aggregate) {
  for (int64_t k = level->A.offsets[i], end = level->A.offsets[i + 1]; k < end; k++) {
    int32_t *own = level->aggregate + level->A.columns[k];
    *own += -(int32_t)(binds(level, i, k) & (*own == FREE)) & (aggregate - FREE);
  }
}

/* A node founds an aggregate with all that it is bound to, if they are all free. */
static void found_aggregates(struct level *level, bool is_finest) {
  const struct level on = *level;
  const bool may_reach = is_finest && on.A.height == 1;
  int32_t count = 0;
  for (int64_t i = 0; i < on.A.rows; i++) {
    if (on.aggregate[i] != FREE)
      continue;
    const int64_t begin = on.A.offsets[i], end = on.A.offsets[i + 1];
    int bound = 0, taken = 0;
    for (int64_t k = begin; k < end && !taken; k++) {
      bound |= binds(&on, i, k);
      taken |= binds(&on, i, k) & (on.aggregate[on.A.columns[k]] != FREE);
    }
    if (taken || !bound)
      continue;
    on.aggregate[i] = count;
    claim(&on, i, count);
    for (int64_t k = may_reach && reaches_further(&on, i) ? begin : end; k < end; k++)
      if (binds(&on, i, k))
        claim(&on, on.A.columns[k], count);
    count++;
  }
  level->aggregates = count;
}

struct joining {
  const struct level *level;
  int32_t *choice;
};

/* Each free node chooses the aggregate that pulls it most, if any pulls it strongly. */
static void choose(void *context, int64_t first, int64_t end, int thread) {
  const struct level on = *((const struct joining *)context)->level;
  int32_t *choice = ((const struct joining *)context)->choice;
  (void)thread;
  for (int64_t i = first; i < end; i++) {
    int32_t best = on.aggregate[i];
    float most = 0;
    for (int64_t k = on.A.offsets[i], stop = best == FREE ? on.A.offsets[i + 1] : k; k < stop;
         k++) {
      const int32_t other = on.aggregate[on.A.columns[k]];
      const float pull = (float)(other >= 0) * on.weights[k];
      best = pull > most ? other : best;
      most = pull > most ? pull : most;
    }
    choice[i] = most >= STRONG_SHARE * on.strongest[i] ? best : on.aggregate[i];
  }
}

/* A node that is still free follows a strong link, to an aggregate or to another such node. */
static void gather_rest(struct level *level) {
  const struct blocks *A = &level->A;
  int32_t *aggregate = level->aggregate;
  for (int64_t i = 0; i < A->rows; i++) {
    if (aggregate[i] != FREE)
      continue;
    int64_t best = -1;
    for (int64_t k = A->offsets[i]; k < A->offsets[i + 1]; k++)
      if (aggregate[A->columns[k]] != LEFT_OUT &&
          level->weights[k] >= STRONG_SHARE * level->strongest[i] &&
          (best < 0 || level->weights[k] > level->weights[best]))
        best = k;
    if (best >= 0 && aggregate[A->columns[best]] == FREE)
      aggregate[A->columns[best]] = (int32_t)level->aggregates++;
    aggregate[i] = best < 0 ? LEFT_OUT : aggregate[A->columns[best]];
  }
}

/* Aggregates are numbered as their first nodes are, so that the next level is as local as this one.
 */
static void renumber(const struct level *level, int32_t *number) {
  int32_t count = 0;
  memset(number, 0, (size_t)level->aggregates * sizeof *number);
  for (int32_t *own = level->aggregate; own < level->aggregate + level->A.rows; own++)
    if (*own != LEFT_OUT) {
      count += !number[*own];
      number[*own] = number[*own] ? number[*own] : count;
      *own = number[*own] - 1;
    }
}

spmv_status aggregate_nodes(struct level *level, bool is_finest, int threads) {
  const int64_t nodes = level->A.rows;
  int32_t *first = level->aggregate = allocate(nodes, sizeof *first);
  int32_t *choice = first ? allocate(nodes, sizeof *choice) : NULL;
  if (!choice)
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i < nodes; i++)
    first[i] = level->strongest[i] > 0 ? FREE : LEFT_OUT;
  found_aggregates(level, is_finest);
  parallel_ranges(nodes, threads_for_pass(threads, block_count(&level->A)), choose,
                  &(struct joining){level, choice});
  level->aggregate = choice;
  const int64_t founded = level->aggregates;
  gather_rest(level);
  if (level->aggregates > founded)
    renumber(level, first);
  free(first);
  return SPMV_OK;
}
