#include "solvers/krylov/stint.h"

/* The goal for the estimate, which is in the scaled norm if the rows are uneven. */
static double goal_of_estimate(const spmv_solver *solver) {
  return is_uneven(solver->weights) ? solver->goal.scaled : solver->goal.plain;
}

/* The device must halt wherever the host finds the goal met, however each rounds, since the host
 * then looks at the vectors. */
spmv_status stints_send_scalars(struct stints *stints) {
  const double margin = 1 + 1e-9;
  spmv_solver *solver = stints->solver;
  const struct place place = solver->workspace.place;
  const double goal =
      margin * goal_of_estimate(solver) *
      (is_uneven(solver->weights) ? solver->size_of_b.scaled : solver->size_of_b.plain);
  stints->scalars.goal = goal * goal;
  stints->number++;
  if (!solver->own_vectors[SCALARS])
    TRY(vector_allocate(&solver->workspace, sizeof(struct logbook), &solver->own_vectors[SCALARS]));
  solver->vectors[SCALARS] = solver->own_vectors[SCALARS];
  return place.backend->copy(place.device, solver->vectors[SCALARS],
                             &(struct logbook){stints->scalars}, sizeof(struct logbook), TO_DEVICE);
}

/* The products after a halt are wasted. So a stint ends where the rate so far would meet the goal,
 * and is no longer than the run so far, or than a few iterations. A caller's preconditioner is
 * never called in vain. */
static int64_t length_of_stint(const spmv_solver *solver, int64_t most) {
  enum { FIRST_STINT = 4 };
  const struct iteration *run = &solver->iteration;
  if (!solver->workspace.place.backend->enqueues || solver->preconditioner.callback)
    return 1;
  const int64_t so_far = spmv_solver_iterations(solver), done = so_far - run->began,
                allowed = solver->options.iterations - (so_far - solver->earlier_iterations);
  const double to_go = log(run->estimate / goal_of_estimate(solver)),
               gone = log(run->first / run->estimate),
               expected = to_go <= 0 ? 1
                          : gone > 0 ? ceil((double)done * to_go / gone)
                                     : INFINITY;
  const int64_t length = (int64_t)fmin(expected, (double)clamp(done, FIRST_STINT, LONGEST_STINT));
  return larger(1, smaller(length, smaller(most, allowed)));
}

struct enqueuing {
  struct stints *stints;
  stint_iteration *iterate;
  int64_t length;
};

static spmv_status enqueue(void *argument) {
  const struct enqueuing *on = argument;
  for (int64_t i = 0; i < on->length; i++)
    TRY(on->iterate(on->stints, i == 0));
  return SPMV_OK;
}

spmv_status run_stint(struct stints *stints, stint_iteration *iterate, int64_t most) {
  spmv_solver *solver = stints->solver;
  struct krylov_scalars *scalars = &stints->scalars;
  const struct place place = solver->workspace.place;
  const int64_t noted = scalars->iterations;
  struct enqueuing work = {stints, iterate, length_of_stint(solver, most)};
  TRY(solver->preconditioner.callback ? enqueue(&work)
                                      : place.backend->within(place.device, enqueue, &work));
  struct logbook book;
  TRY(place.backend->copy(place.device, &book, solver->vectors[SCALARS], sizeof book, TO_HOST));
  *scalars = book.scalars;
  stints->halt = book.halted_stint == stints->number ? (enum halt)book.halt : NO_HALT;
  stints->number++;
  for (int64_t i = noted; i < scalars->iterations; i++) {
    const struct squares *squares = &book.squares[i % LONGEST_STINT];
    TRY(end_weighed_iteration(solver, squares->own,
                              needs_weighing(solver) ? &squares->weighed : NULL));
  }
  return SPMV_OK;
}
