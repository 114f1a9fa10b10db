/* spmv_solve_many: solves a batch of right-hand sides together, and then finishes each by itself.
 *
 * The batch is one long system, whose matrix has A in each diagonal block. That has the eigenvalues
 * of A, so a Krylov method takes about as many iterations as for one, and needs no code of its own
 * (Jbilou, Messaoudi and Sadok, 1999). Its products and preconditioner read the matrix once for
 * all. What it finds is only a head start, and each vector is judged as spmv_solve would judge it.
 */
#include "base/memory.h"
#include "base/threads/threads.h"
#include "runtime/backends/copying.h"
#include "solvers/solve.h"

#include <inttypes.h>
#include <stdio.h>

/* A batch is filled up with zeros, so fewer vectors than this are quicker in turn. */
enum { FEWEST_TOGETHER = 5 };

/* A call's vectors. Those that are being solved are copied to `b` and `x`, one after another. */
struct many {
  struct strided B, X;
  int64_t vectors;
  size_t bytes; /* of each */
  char *b, *x;

  /* The batch. A system is left closed if it has nothing to iterate on. */
  struct system systems[BATCH_WIDTH];
  bool has_head_start;
  struct buffer history;
  int64_t earlier_iterations;

  /* How the first vector to fail has ended. */
  struct failure {
    spmv_status status;
    spmv_outcome outcome;
    struct norms residual;
    struct buffer history;
    char message[MESSAGE_BYTES];
  } failure;
};

static struct strided vector_in(const spmv_solver *solver, struct strided block, int64_t v) {
  const int64_t size = (int64_t)value_size(solver->workspace.type);
  return (struct strided){(char *)block.start + v * block.vector_stride * size, block.row_stride};
}

static void copy_vector(const spmv_solver *solver, struct strided to, struct strided from) {
  const int64_t rows = solver->matrix->rows;
  copy_block(&(struct block_copy){to, from, NULL, rows, 1}, solver->workspace.type,
             threads_for_pass(solver->workspace.threads, rows));
}

/* Opens vector v as the system in this place of the batch. */
static spmv_status open_vector(spmv_solver *solver, struct many *on, int64_t v, int64_t place) {
  char *b = on->b + (size_t)place * on->bytes, *x = on->x + (size_t)place * on->bytes;
  copy_vector(solver, (struct strided){b, 1}, vector_in(solver, on->B, v));
  copy_vector(solver, (struct strided){x, 1}, vector_in(solver, on->X, v));
  return system_open(solver, &on->systems[place], b, b, x);
}

/* ---- Together ---- */

/* The product with a short stencil of constants reads little but the vectors, and a batch would
 * only push those out of the nearer caches. */
static bool is_bound_by_vectors(const spmv_solver *solver) {
  enum { LEAST_ROWS = 1000, LONGEST_STENCIL = 8 };
  const struct traits *traits = &solver->chooser.traits;
  const spmv_matrix *A = solver->matrix;
  return solver->inverse == INVERSE_NONE && traits->constant_diagonal && !traits->is_scattered &&
         !(A->flags & SPMV_COMPLEX) && A->rows >= LEAST_ROWS &&
         A->entries < LONGEST_STENCIL * A->rows;
}

static bool takes_batches(const spmv_solver *solver) {
  return solver->method == &direct_method
             ? !(solver->workspace.type & SPMV_FLOAT)
             : krylov_takes_batches(solver) && !is_bound_by_vectors(solver);
}

/* Returns how many of its systems are open. */
static int open_batch(spmv_solver *solver, struct many *on, int64_t first) {
  int count = 0;
  for (int place = 0; place < BATCH_WIDTH; place++) {
    if (first + place < on->vectors && open_vector(solver, on, first + place, place))
      system_close(&on->systems[place], false);
    count += on->systems[place].b != NULL;
    if (on->systems[place].b)
      continue;
    memset(on->b + (size_t)place * on->bytes, 0, on->bytes);
    memset(on->x + (size_t)place * on->bytes, 0, on->bytes);
  }
  return count;
}

/* The long system's goal is the least residual that any of its vectors allows. */
static void take_up_batch(spmv_solver *solver, struct many *on) {
  struct system whole = {0};
  struct norms allowed = {INFINITY, INFINITY};
  for (struct system *one = on->systems; one < on->systems + BATCH_WIDTH; one++) {
    if (!one->b)
      continue;
    if (!on->has_head_start)
      system_restart(solver, one);
    whole.size_of_b = (struct norms){hypot(whole.size_of_b.plain, one->size_of_b.plain),
                                     hypot(whole.size_of_b.scaled, one->size_of_b.scaled)};
    allowed = (struct norms){fmin(allowed.plain, one->tolerance * one->size_of_b.plain),
                             fmin(allowed.scaled, one->tolerance * one->size_of_b.scaled)};
  }
  system_take_up(solver, &whole);
  solver->goal = (struct norms){allowed.plain / whole.size_of_b.plain,
                                allowed.scaled / whole.size_of_b.scaled};
}

/* This fails only if the caller says stop. After any other failure the vectors start afresh, and
 * each finds its own reason. */
static spmv_status iterate_together(spmv_solver *solver, struct many *on) {
  spmv_status status = chooser_begin(solver);
  while (!status && takes_batches(solver)) {
    take_up_batch(solver, on);
    status = solver->method->solve(solver, on->b, on->x);
    on->has_head_start = !status || solver->outcome == SPMV_STOPPED || has_gained(solver);
    if (!chooser_moves_on(solver, &status))
      break;
    status = SPMV_OK;
  }
  chooser_end(solver, status);
  if (status && solver->outcome == SPMV_STOPPED)
    return status;
  on->has_head_start &= !status;
  on->earlier_iterations = solver->earlier_iterations;
  on->history.size = 0;
  buffer_append(&on->history, solver->history.data, solver->history.size);
  on->has_head_start &= !on->history.failed;
  return SPMV_OK;
}

static spmv_status solve_together(spmv_solver *solver, struct many *on, int64_t first) {
  solver->width = BATCH_WIDTH;
  const int count = open_batch(solver, on, first);
  spmv_status status = start_call(solver);
  if (!status && count >= FEWEST_TOGETHER)
    status = iterate_together(solver, on);
  solver->width = 1;
  return status;
}

/* ---- In turn ---- */

static void keep_failure(spmv_solver *solver, struct failure *failure, spmv_status status,
                         int64_t v) {
  buffer_free(&failure->history);
  *failure = (struct failure){status, solver->outcome, solver->residual, solver->history};
  solver->history = (struct buffer){0};
  snprintf(failure->message, sizeof failure->message, "%s", spmv_last_error());
  const size_t length = strlen(failure->message);
  snprintf(failure->message + length, sizeof failure->message - length,
           " (for vector %" PRId64 ", counting from 1)", v + 1);
}

static spmv_status report_failure(spmv_solver *solver, struct failure *failure) {
  buffer_free(&solver->history);
  solver->history = failure->history;
  solver->outcome = failure->outcome;
  solver->residual = failure->residual;
  return FAIL(failure->status, "%s", failure->message);
}

static spmv_status finish_vector(spmv_solver *solver, struct many *on, int64_t v, int64_t place) {
  struct system *system = &on->systems[place];
  const bool has_head_start = system->b && on->has_head_start;
  spmv_status status = start_call(solver);
  if (has_head_start) {
    solver->earlier_iterations = on->earlier_iterations;
    buffer_append(&solver->history, on->history.data, on->history.size);
    status = buffer_status(&solver->history);
  } else if (!system->b) {
    status = open_vector(solver, on, v, place);
  }
  return finish_system(solver, system, status, has_head_start);
}

static void give_back(const spmv_solver *solver, const struct many *on, int64_t v, int64_t place) {
  copy_vector(solver, vector_in(solver, on->X, v), (struct strided){on->systems[place].x, 1});
}

/* A vector that does not converge stops no other. Any that are in the batch when the call is
 * stopped get their last iterates. Returns whether it can go on. */
static bool solve_some(spmv_solver *solver, struct many *on, int64_t first, int64_t count) {
  on->has_head_start = false;
  solver->sides_left = on->vectors - first;
  spmv_status status = count > 1 ? solve_together(solver, on, first) : SPMV_OK;
  bool goes_on = !status;
  if (status)
    keep_failure(solver, &on->failure, status, first);
  for (int64_t place = 0, v = first; place < count; place++, v++) {
    if (goes_on) {
      status = finish_vector(solver, on, v, place);
      goes_on = !status || (status == SPMV_ERROR_NO_CONVERGENCE && solver->outcome != SPMV_STOPPED);
      if (status && (!on->failure.status || !goes_on))
        keep_failure(solver, &on->failure, status, v);
    } else if (on->systems[place].b) {
      system_close(&on->systems[place], on->has_head_start && solver->outcome == SPMV_STOPPED);
    } else {
      continue;
    }
    give_back(solver, on, v, place);
    solver->outcomes[v] = (uint8_t)solver->outcome;
  }
  return goes_on;
}

static spmv_status solve_all(spmv_solver *solver, struct many *on) {
  const size_t room = on->bytes * (on->vectors >= FEWEST_TOGETHER ? BATCH_WIDTH : 1);
  if (!(solver->outcomes = allocate_zeroed(on->vectors, 1)) || !(on->b = allocate(2, room)))
    return SPMV_ERROR_MEMORY;
  solver->outcome_count = on->vectors;
  solver->outcome = SPMV_CONVERGED;
  on->x = on->b + room;
  for (int64_t first = 0, count = 0; first < on->vectors; first += count) {
    const int64_t left = on->vectors - first;
    count = left >= FEWEST_TOGETHER && takes_batches(solver) ? smaller(left, BATCH_WIDTH) : 1;
    if (!solve_some(solver, on, first, count))
      break;
  }
  free(on->b);
  buffer_free(&on->history);
  return on->failure.status ? report_failure(solver, &on->failure) : SPMV_OK;
}

spmv_status spmv_solve_many(spmv_solver *solver, spmv_order order, int64_t vectors, const void *B,
                            int64_t ldb, void *X, int64_t ldx) {
  TRY(start_call(solver));
  const bool by_rows = order == SPMV_ROW_MAJOR;
  const int64_t rows = solver->matrix->rows, least = by_rows ? vectors : rows;
  if (!by_rows && order != SPMV_COLUMN_MAJOR)
    return FAIL(SPMV_ERROR_ARGUMENT, "the order is %d, which is neither of the two", (int)order);
  if (vectors < 0 || ldb < least || ldx < least)
    return FAIL(SPMV_ERROR_ARGUMENT,
                "vectors must be at least 0, and ldb and ldx at least %" PRId64, least);
  if (rows && vectors && !(B && X))
    return FAIL(SPMV_ERROR_ARGUMENT, "%s is NULL", B ? "X" : "B");
  struct many many = {{(void *)B, by_rows ? ldb : 1, by_rows ? 1 : ldb},
                      {X, by_rows ? ldx : 1, by_rows ? 1 : ldx},
                      rows ? vectors : 0,
                      (size_t)rows * value_size(solver->workspace.type)};
  TRY(solving_begin(solver, vectors));
  const spmv_status status = solve_all(solver, &many);
  solving_end(solver);
  return status;
}

spmv_outcome spmv_solver_outcome_of(const spmv_solver *solver, int64_t vector) {
  if (!solver || vector < 0)
    return SPMV_UNSOLVED;
  if (!solver->outcome_count)
    return vector == 0 || solver->matrix->rows == 0 ? solver->outcome : SPMV_UNSOLVED;
  return vector < solver->outcome_count ? (spmv_outcome)solver->outcomes[vector] : SPMV_UNSOLVED;
}
