/* Several right-hand sides in one call. */
#include "tests/support/systems.h"

enum { VECTORS = 14 };

/* B and X in either order, with some room between their rows or columns. */
struct block {
  spmv_order order;
  int64_t rows, ld;
  unsigned type;
  void *B, *X;
};

static int64_t place_of(const struct block *block, int64_t i, int v) {
  return block->order == SPMV_ROW_MAJOR ? i * block->ld + v : v * block->ld + i;
}

/* The vectors differ in size by many decades. X is zero. */
static struct block make_block(const spmv_matrix *A, spmv_order order) {
  const size_t count = (size_t)(A->rows + 1) * (VECTORS + 1), size = value_size(A->flags);
  struct block block = {order,
                        A->rows,
                        (order == SPMV_ROW_MAJOR ? VECTORS : A->rows) + 1,
                        A->flags,
                        calloc(count, size),
                        calloc(count, size)};
  for (int v = 0; v < VECTORS; v++) {
    void *b = consistent_side(A, (uint64_t)v);
    for (int64_t i = 0; i < A->rows; i++)
      set_number(block.B, A->flags, place_of(&block, i, v),
                 pow(30, v - 7) * number_at(b, A->flags, i));
    free(b);
  }
  return block;
}

static spmv_status solve_block(spmv_solver *solver, const struct block *block) {
  return spmv_solve_many(solver, block->order, VECTORS, block->B, block->ld, block->X, block->ld);
}

static void *copy_of(const struct block *block, const void *vectors, int v) {
  void *copy = calloc((size_t)block->rows, value_size(block->type));
  for (int64_t i = 0; i < block->rows; i++)
    set_number(copy, block->type, i, number_at(vectors, block->type, place_of(block, i, v)));
  return copy;
}

static double residual_of(const spmv_matrix *A, const struct block *block, int v) {
  void *b = copy_of(block, block->B, v), *x = copy_of(block, block->X, v);
  const double residual = relative_residual(A, b, x);
  free(b);
  free(x);
  return residual;
}

static void free_all(spmv_solver *solver, spmv_matrix *A, struct block *block) {
  spmv_solver_free(solver);
  spmv_matrix_free(A);
  free(block->B);
  free(block->X);
}

static int count_call(void *calls, int64_t iteration, double residual) {
  (void)iteration, (void)residual;
  ++*(int64_t *)calls;
  return 0;
}

static const struct {
  struct grid_system system;
  const char *options;
  unsigned type;
  bool is_together;
} cases[] = {{{20}, "", 0, true},
             {{20, .shift = 1}, "", SPMV_FLOAT, true},
             {{20, .scaling = 2}, "method=cg preconditioner=jacobi", SPMV_COMPLEX, true},
             {{24, .shuffled = true}, "method=cg preconditioner=ic0 reorder=on", 0, true},
             {{24, .shuffled = true}, "method=minres reorder=on preconditioner=jacobi", 0, true},
             {{20, .wind = 2, .scaling = 2}, "method=bicgstab preconditioner=ilu0", 0, true},
             {{20, .wind = 2, .scaling = 2}, "method=bicgstab preconditioner=jacobi", 0, true},
             {{40, .shuffled = true}, "preconditioner=amg reorder=on storage=float", 0, true},
             {{40, .wind = 3}, "preconditioner=amg", 0, true},
             {{30, .shift = 0.1}, "preconditioner=amg", SPMV_FLOAT, true},
             {{30, .floats = true, .cliques = 9}, "preconditioner=amg", 0, true},
             {{20}, "preconditioner=amg", SPMV_COMPLEX},
             {{20, .floats = true}, "", 0, true},
             {{30, .shift = -1.2345}, "", 0, true},
             {{20, .wind = 2}, "method=direct", SPMV_COMPLEX},
             {{20, .wind = 2}, "method=direct", SPMV_FLOAT},
             {{12, .wind = 2}, "method=gmres"},
             {{12}, "preconditioner=chebyshev"},
             {{12}, "method=d4-bicgstab"}};

/* Two batches should take about the iterations of two vectors. */
START_TEST(each_vector_is_solved) {
  spmv_matrix *A = grid_matrix(cases[_i / 2].system, cases[_i / 2].type);
  struct block block = make_block(A, (spmv_order)(_i % 2));
  spmv_solver *solver = spmv_solver_create(A, cases[_i / 2].options);
  int64_t calls = 0;
  assert_ok(spmv_solver_set_progress(solver, count_call, &calls));
  assert_ok(solve_block(solver, &block));
  for (int v = 0; v < VECTORS; v++) {
    ck_assert_int_eq(spmv_solver_outcome_of(solver, v), SPMV_CONVERGED);
    ck_assert_double_le(residual_of(A, &block, v), A->flags & SPMV_FLOAT ? 1e-5 : 1e-8);
  }
  if (cases[_i / 2].is_together)
    ck_assert_int_le(calls, 3 * check_solve_with(A, cases[_i / 2].options) + VECTORS);
  check_solver(solver, A);
  free_all(solver, A, &block);
}
END_TEST

START_TEST(a_vector_that_fails_stops_no_other) {
  spmv_matrix *A = grid_matrix((struct grid_system){20, .floats = true}, 0);
  struct block block = make_block(A, (spmv_order)_i);
  double *B = block.B, *X = block.X;
  for (int i = 0; i < A->rows; i++) {
    B[place_of(&block, i, 0)] = 0;
    B[place_of(&block, i, 9)] = 1;
    for (int v = 0; v < 10; v++)
      X[place_of(&block, i, v)] = v == 7 || v < 2 || v == 9 ? 3 : 0;
  }
  B[place_of(&block, 5, 1)] = NAN;
  spmv_solver *solver = spmv_solver_create(A, NULL);
  assert_refused(solve_block(solver, &block), SPMV_ERROR_NO_CONVERGENCE, "NaN (for vector 2,");
  ck_assert_int_eq(spmv_solver_outcome(solver), SPMV_NOT_FINITE);
  for (int v = 0; v <= VECTORS; v++) {
    ck_assert_int_eq(spmv_solver_outcome_of(solver, v), v == 1         ? SPMV_NOT_FINITE
                                                        : v == 9       ? SPMV_BREAKDOWN
                                                        : v == VECTORS ? SPMV_UNSOLVED
                                                                       : SPMV_CONVERGED);
    ck_assert(v < 2 || v == 9 || v == VECTORS || residual_of(A, &block, v) <= 1e-8);
  }
  double mean = 0;
  for (int i = 0; i < A->rows; i++) {
    ck_assert(X[place_of(&block, i, 0)] == 0 && X[place_of(&block, i, 1)] == 3 &&
              X[place_of(&block, i, 9)] == 3);
    mean += X[place_of(&block, i, 7)] / (double)A->rows;
  }
  ck_assert_double_eq_tol(mean, 3, 1e-12);
  assert_refused(spmv_solve_many(solver, block.order, VECTORS, B, 2, X, block.ld),
                 SPMV_ERROR_ARGUMENT, "at least");
  free_all(solver, A, &block);
}
END_TEST

static int stop_at_thirty(void *unused, int64_t iteration, double residual) {
  (void)unused, (void)residual;
  return iteration == 30;
}

START_TEST(the_limit_holds_for_each_and_the_callback_stops_all) {
  spmv_matrix *A = grid_matrix((struct grid_system){20}, 0);
  struct block block = make_block(A, SPMV_COLUMN_MAJOR);
  spmv_solver *solver = spmv_solver_create(A, _i ? "method=cg" : "method=cg iterations=30");
  assert_ok(spmv_solver_set_progress(solver, _i ? stop_at_thirty : NULL, NULL));
  assert_refused(solve_block(solver, &block), SPMV_ERROR_NO_CONVERGENCE, "after 30 iterations");
  for (int v = 0; v < VECTORS; v++) {
    const bool was_begun = !_i || v < 8;
    ck_assert_int_eq(spmv_solver_outcome_of(solver, v), !_i         ? SPMV_NOT_CONVERGED
                                                        : was_begun ? SPMV_STOPPED
                                                                    : SPMV_UNSOLVED);
    const double residual = residual_of(A, &block, v);
    ck_assert(was_begun ? residual > 1e-8 && residual < 0.1 : residual == 1);
  }
  free_all(solver, A, &block);
}
END_TEST

static int stop_at_first(void *calls, int64_t iteration, double residual) {
  (void)iteration, (void)residual;
  return ++*(int64_t *)calls == 1;
}

START_TEST(a_stop_is_heard_in_a_batch_that_has_a_zero) {
  spmv_matrix *A = grid_matrix((struct grid_system){20}, 0);
  struct block block = make_block(A, SPMV_COLUMN_MAJOR);
  memset(block.B, 0, (size_t)A->rows * sizeof(double));
  spmv_solver *solver = spmv_solver_create(A, NULL);
  int64_t calls = 0;
  assert_ok(spmv_solver_set_progress(solver, stop_at_first, &calls));
  assert_refused(solve_block(solver, &block), SPMV_ERROR_NO_CONVERGENCE, "callback");
  ck_assert_int_eq(calls, 1);
  free_all(solver, A, &block);
}
END_TEST

/* The second vector is so small that it would vanish in floats beside the others. */
START_TEST(a_cycle_in_lanes_agrees_with_one_for_each_vector) {
  const unsigned type = _i % 3 == 2 ? SPMV_FLOAT : 0;
  spmv_matrix *A = _i / 3 % 2 ? truss_matrix(5, type)
                              : grid_matrix((struct grid_system){70, .wind = _i % 2}, type);
  struct block block = make_block(A, (spmv_order)(_i / 6));
  spmv_plan *plan = spmv_jit_compile_with(A, _i % 3 == 1 ? "inverse=amg storage=float"
                                                         : "inverse=amg degree=2 storage=exact");
  for (int64_t i = 0; !type && i < A->rows; i++)
    ((double *)block.B)[place_of(&block, i, 1)] *= 1e-100;
  const int64_t ld = block.ld;
  assert_ok(type ? spmv_apply_many_s(plan, block.order, VECTORS, -2, block.B, ld, 0, block.X, ld)
                 : spmv_apply_many(plan, block.order, VECTORS, -2, block.B, ld, 0, block.X, ld));
  for (int v = 0; v < VECTORS; v++) {
    void *b = copy_of(&block, block.B, v), *x = copy_of(&block, block.X, v);
    double apart = 0, size = 0;
    assert_ok(type ? spmv_apply_s(plan, 2, b, 1, x) : spmv_apply(plan, 2, b, 1, x));
    for (int64_t i = 0; i < A->rows; i++) {
      apart = hypot(apart, real_at(x, type, i));
      size = hypot(size, real_at(block.X, type, place_of(&block, i, v)));
    }
    ck_assert_double_lt(apart, (_i % 3 ? 1e-4 : 1e-12) * size);
    free(b);
    free(x);
  }
  spmv_plan_free(plan);
  free_all(NULL, A, &block);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_vector_is_solved, 0, 2 * COUNT_OF(cases));
  tcase_add_loop_test(tests, a_vector_that_fails_stops_no_other, 0, 2);
  tcase_add_loop_test(tests, the_limit_holds_for_each_and_the_callback_stops_all, 0, 2);
  tcase_add_test(tests, a_stop_is_heard_in_a_batch_that_has_a_zero);
  tcase_add_loop_test(tests, a_cycle_in_lanes_agrees_with_one_for_each_vector, 0, 12);
  return NULL;
}
