! The Fortran module infers what it should, agrees with matmul, and refuses arrays that do not fit.
module callbacks
  use, intrinsic :: iso_c_binding
  implicit none
contains
  ! The inverse of the second difference on 7 points.
  integer(c_int) function invert(context, r, z) bind(C)
    type(c_ptr), value :: context, r, z
    real(c_double), pointer :: from(:), to(:)
    integer :: i, j
    call c_f_pointer(r, from, [7])
    call c_f_pointer(z, to, [7])
    to = [(sum([(min(i, j) * (8 - max(i, j)) * from(j), j=1, 7)]) / 8, i=1, 7)]
    invert = merge(1, 0, c_associated(context))
  end function

  integer(c_int) function stop_at_two(context, iteration, residual) bind(C)
    type(c_ptr), value :: context
    integer(c_int64_t), value :: iteration
    real(c_double), value :: residual
    real(c_double), pointer :: last
    call c_f_pointer(context, last)
    last = residual
    stop_at_two = merge(1, 0, iteration == 2)
  end function
end module

program test_fortran
  use callbacks
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use spmv_jit
  implicit none
  integer, parameter :: dense(3, 4) = reshape([1, 0, 4, 0, 0, 5, 2, 0, 0, 0, 3, 6], [3, 4])
  integer, parameter :: offsets(4) = [1, 3, 4, 7], columns(6) = [1, 3, 4, 1, 2, 4]
  integer, parameter :: row_indices(6) = [1, 1, 2, 3, 3, 3], x(4) = [1, 10, 100, 1000]
  real(real64), parameter :: values(6) = [1, 2, 3, 4, 5, 6]
  integer, parameter :: y(3) = matmul(dense, x)

  call every_format_width_and_base
  call every_type
  call sections_and_blocks
  call components
  call text_in_many_threads
  call triangles_and_files
  call borrowing_and_updates
  call refusals
  call solvers_and_inverses
  call callbacks_and_blocks
  call products_and_null_spaces
  print '(2a)', 'passed, with version ', spmv_version()

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what // '; the last error was: ' // spmv_last_error()
  end subroutine

  subroutine refused(failed, words)
    logical, intent(in) :: failed
    character(*), intent(in) :: words
    call check(failed, 'accepted, and not refused with: ' // words)
    call check(index(spmv_last_error(), words) > 0, 'expected: ' // words)
    call check(spmv_last_status() /= SPMV_OK, 'no status for: ' // words)
  end subroutine

  type(spmv_plan) function plan_of(A, options) result(plan)
    type(spmv_matrix), value :: A
    character(*), intent(in), optional :: options
    plan = spmv_jit_compile(A, options)
    call spmv_matrix_free(A)
    call check(spmv_valid(plan) .and. .not. spmv_valid(A), 'planning')
  end function

  subroutine gives(plan, input, expected, what)
    type(spmv_plan), value :: plan
    integer, intent(in) :: input(:), expected(:)
    character(*), intent(in) :: what
    real(real64) :: output(size(expected))
    output = 1
    call check(spmv_apply(plan, 2d0, dble(input), -1d0, output) == SPMV_OK, what)
    call check(all(nint(output) == 2 * expected - 1), what)
    call spmv_plan_free(plan)
  end subroutine

  subroutine every_format_width_and_base
    integer :: none(0)
    call gives(plan_of(spmv_matrix_csr(3, 4, offsets, columns, values)), x, y, 'CSR')
    call gives(plan_of(spmv_matrix_csr(3, 4, offsets - 1, columns - 1, values)), x, y, 'from 0')
    call gives(plan_of(spmv_matrix_csr(3_int64, 4, int(offsets, int64), columns, values), &
      'jit=required'), x, y, 'wide offsets')
    call gives(plan_of(spmv_matrix_csr(3, 4, offsets, int(columns, int64), values)), x, y, 'wide')
    call gives(plan_of(spmv_matrix_coo(3, 4, row_indices, columns, values)), x, y, 'COO')
    call gives(plan_of(spmv_matrix_csc(4, 3, offsets, columns, values), 'op=transpose   '), x, y, &
      'CSC, transposed')
    call gives(plan_of(spmv_matrix_csr(2, 4, [1, 1, 1], none, dble(none))), x, [0, 0], 'empty')
  end subroutine

  subroutine every_type
    complex(real32), parameter :: i = (0, 1)
    integer, parameter :: diagonal(3) = [1, 2, 3]
    real(real32) :: s(3), s_dot
    real(real64) :: d(3), d_dot
    complex(real32) :: c(3), c_dot
    complex(real64) :: z(3), z_dot
    type(spmv_plan) :: plan
    plan = plan_of(spmv_matrix_coo(3, 3, diagonal, diagonal, dble(diagonal)))
    call check(spmv_apply_dot(plan, dble(diagonal), d, d_dot) == SPMV_OK, 'double dot')
    call check(all(nint(d) == diagonal**2) .and. nint(d_dot) == 36, 'double dot')
    call refused(spmv_apply(plan, 1.0, real(diagonal), 0.0, s) /= SPMV_OK, 'for double values')
    call spmv_plan_free(plan)
    plan = plan_of(spmv_matrix_coo(3, 3, diagonal, diagonal, real(diagonal)))
    call check(spmv_apply_dot(plan, real(diagonal), s, s_dot) == SPMV_OK, 'float dot')
    call check(spmv_apply(plan, 2.0, real(diagonal), 1.0, s) == SPMV_OK, 'float')
    call check(all(nint(s) == 3 * diagonal**2) .and. nint(s_dot) == 36, 'float')
    call spmv_plan_free(plan)
    plan = plan_of(spmv_matrix_coo(3, 3, diagonal, diagonal, i * diagonal))
    call check(spmv_apply_dot(plan, i * diagonal, c, c_dot) == SPMV_OK, 'complex dot')
    call check(spmv_apply(plan, i, i * diagonal, 2 * i, c) == SPMV_OK, 'complex')
    call check(all(abs(c + 3 * i * diagonal**2) < 1e-6) .and. abs(c_dot - 36 * i) < 1e-6, 'complex')
    call spmv_plan_free(plan)
    plan = plan_of(spmv_matrix_coo(3, 3, diagonal, diagonal, (0d0, 1d0) * diagonal))
    call check(spmv_apply_dot(plan, (0d0, 1d0) * diagonal, z, z_dot) == SPMV_OK, 'wide dot')
    call check(spmv_apply(plan, (0d0, 1d0), (0d0, 1d0) * diagonal, (0d0, 2d0), z) == SPMV_OK, 'z')
    call check(all(abs(z - c) < 1e-6) .and. abs(z_dot - c_dot) < 1e-6, 'complex double')
    call spmv_plan_free(plan)
  end subroutine

  subroutine sections_and_blocks
    integer :: both(2, 6), k
    real(real64) :: backwards(6), wide_x(8, 2), wide_y(5, 2)
    type(spmv_plan) :: plan
    both(1, :) = row_indices
    both(2, :) = columns
    backwards = values(6:1:-1)
    plan = plan_of(spmv_matrix_coo(3, 4, both(1, :), both(2, :), backwards(6:1:-1)))
    both = -1 ! they were copied
    wide_x = reshape([(k, k = 1, 16)], [8, 2])
    wide_y = 7
    call check(spmv_apply(plan, 1d0, wide_x(1:8:2, :), 0d0, wide_y(2:4, :)) == SPMV_OK, 'block')
    call check(all(nint(wide_y(2:4, :) - matmul(dense, wide_x(1:8:2, :))) == 0), 'block')
    call check(all(nint(wide_y(1:5:4, :)) == 7), 'outside the section')
    call gives(plan, x, y, 'strided arrays')
  end subroutine

  subroutine components
    type item
      real(real64) :: value
      integer :: row, column
    end type
    type(item), target :: items(6)
    complex(real64) :: pairs(6)
    real(real64), pointer :: aimed(:)
    type(spmv_plan) :: plan
    items%value = values
    items%row = row_indices
    items%column = columns
    pairs = cmplx(2 * values, -7, real64)
    aimed => items%value
    call gives(plan_of(spmv_matrix_coo(3, 4, items%row, items%column, items%value)), x, y, 'items')
    call gives(plan_of(spmv_matrix_csr(3, 4, offsets, columns, aimed)), x, y, 'a pointer')
    plan = plan_of(spmv_matrix_csr(3, 4, offsets, columns, values))
    call check(spmv_update_values(plan, pairs%re) == SPMV_OK, 'real parts')
    call gives(plan, x, 2 * y, 'real parts')
  end subroutine

  subroutine text_in_many_threads
    type(spmv_plan) :: plan
    integer :: turn, wrong
    plan = plan_of(spmv_matrix_csr(3, 4, offsets, columns, values), 'strategy=csr jit=off')
    wrong = 0
    !$omp parallel do num_threads(4) reduction(+: wrong)
    do turn = 1, 200000
      if (len(spmv_plan_info(plan, merge('strategy', 'origin  ', mod(turn, 2) == 0))) /= &
        merge(3, 8, mod(turn, 2) == 0)) wrong = wrong + 1
    end do
    call check(wrong == 0, 'lengths of text')
    call spmv_plan_free(plan)
  end subroutine

  subroutine triangles_and_files
    type(spmv_matrix) :: A
    integer :: unit
    A = spmv_matrix_coo(2, 2, [1, 2], [1, 1], [2d0, 3d0], SPMV_SYMMETRIC)
    call gives(plan_of(A), [1, 10], [32, 3], 'one triangle')
    open (newunit=unit, file='fortran.mtx', status='replace')
    write (unit, '(a, /, a)') '%%MatrixMarket matrix coordinate real general', '1 2 1'
    write (unit, '(2i3, d12.4)') 1, 2, 5d0
    flush (unit)
    A = spmv_matrix_read('fortran.mtx  ')
    close (unit, status='delete')
    call check(A%rows == 1 .and. A%cols == 2 .and. A%entries == 1, 'the sizes of a file')
    call gives(plan_of(A), [1, 10], [50], 'a file')
    call refused(.not. spmv_valid(spmv_matrix_read('fortran.mtx')), 'fortran.mtx')
  end subroutine

  subroutine borrowing_and_updates
    integer, target :: my_offsets(4), my_columns(6)
    real(real64), target :: mine(12)
    type(spmv_plan) :: plan
    my_offsets = offsets
    my_columns = columns
    mine = [values, 2 * values]
    plan = plan_of(spmv_matrix_csr(3, 4, my_offsets, my_columns, mine(:6), copy=.false.))
    call check(spmv_plan_info(plan, 'origin') == 'built-in', 'information')
    call check(spmv_plan_info(plan, 'colour') == '', 'an unknown key')
    call refused(spmv_update_values(plan, mine(::2)) /= SPMV_OK, 'needs contiguous')
    call refused(spmv_update_values(plan, mine(:5)) /= SPMV_OK, 'values is 5, and must be 6')
    call refused(spmv_update_values(plan, real(values)) /= SPMV_OK, 'same type and kind')
    call check(spmv_update_values(plan, mine(7:)) == SPMV_OK, 'an update')
    call gives(plan, x, 2 * y, 'after an update')
    call refused(.not. spmv_valid(spmv_matrix_csr(3, 4, my_offsets, my_columns, mine(::2), &
      copy=.false.)), 'needs contiguous')
  end subroutine

  subroutine refusals
    real(real64) :: short(2), right(3), block(3, 2)
    type(spmv_plan) :: plan
    call refused(.not. spmv_valid(spmv_matrix_csr(4, 4, offsets, columns, values)), 'must be 5')
    call refused(.not. spmv_valid(spmv_matrix_csr(3, 4, offsets, columns(:5), values)), 'is 5')
    call refused(.not. spmv_valid(spmv_matrix_csr(3, 4, offsets, columns, values(:4))), 'is 4')
    call refused(.not. spmv_valid(spmv_matrix_csr(3, 3, offsets, columns, values)), 'outside 1..3')
    call refused(.not. spmv_valid(spmv_matrix_csr(3., 4, offsets, columns, values)), 'rows and')
    call refused(.not. spmv_valid(spmv_matrix_csr(3, 4, offsets, columns, values, 4)), 'inferred')
    call refused(spmv_apply(plan, 1d0, dble(x), 0d0, right) /= SPMV_OK, 'was not made')
    plan = plan_of(spmv_matrix_csr(3, 4, offsets, columns, values))
    call refused(spmv_apply(plan, 1d0, dble(x), 0d0, short) /= SPMV_OK, 'size(y, 1) is 2')
    call refused(spmv_apply(plan, 1d0, short, 0d0, right) /= SPMV_OK, 'size(x, 1) is 2')
    call refused(spmv_apply(plan, 1d0, spread(dble(x), 2, 3), 0d0, block) /= SPMV_OK, 'size(y, 2)')
    call spmv_plan_free(plan)
  end subroutine

  ! The matrix is the second difference on 7 points, and its coarse level has 3.
  subroutine solvers_and_inverses
    integer, parameter :: n = 7
    integer :: i
    integer, parameter :: rows(*) = [(i, i=1, n), (i, i=2, n), (i, i=1, n - 1)]
    integer, parameter :: cols(*) = [(i, i=1, n), (i, i=1, n - 1), (i, i=2, n)]
    real(real64), parameter :: second(*) = [(2d0, i=1, n), (-1d0, i=1, 2 * n - 2)]
    real(real64), parameter :: ones(n) = 1, exact(n) = [(i * (n + 1 - i) / 2d0, i=1, n)]
    real(real64) :: u(n), scores(n, 1), weights(n, 1), personal(n, 1)
    complex(real32) :: z(n)
    type(spmv_matrix) :: A(2), P(1), other
    type(spmv_plan) :: plan, product
    type(spmv_solver) :: solver
    A(1) = spmv_matrix_coo(n, n, rows, cols, second)
    A(2) = spmv_matrix_coo(3, 3, [1, 2, 3, 2, 3, 1, 2], [1, 2, 3, 1, 2, 2, 3], [1d0, 1d0, 1d0, (-0.5d0, i=1, 4)])
    P(1) = spmv_matrix_coo(n, 3, [1, 2, 3, 3, 4, 5, 5, 6, 7], [1, 1, 1, 2, 2, 2, 3, 3, 3], &
      [(0.5d0, 1d0, 0.5d0, i=1, 3)])

    plan = spmv_jit_compile(A(1), 'inverse=ilu0')
    call check(spmv_apply(plan, 1d0, ones, 0d0, u) == SPMV_OK, 'an inverse')
    call check(maxval(abs(u - exact)) < 1d-13, 'ilu0 of a tridiagonal matrix is exact')
    call spmv_plan_free(plan)

    plan = spmv_multigrid(A, P)
    solver = spmv_solver_create(A(1), 'method=cg tolerance=1e-12')
    call check(spmv_solver_set_preconditioner_plan(solver, plan) == SPMV_OK, 'a cycle for CG')
    u = 0
    call check(spmv_solve(solver, ones, u) == SPMV_OK, 'a solve')
    call check(maxval(abs(u - exact)) < 1d-10 .and. spmv_solver_residual(solver) <= 1d-12, 'its answer')
    call check(spmv_solver_info(solver, 'preconditioner') == 'plan', 'the name of its preconditioner')
    call check(spmv_solver_set_preconditioner_plan(solver) == SPMV_OK, 'no preconditioner')
    call check(spmv_solver_update_values(solver, 2 * second) == SPMV_OK, 'new values')
    call check(spmv_solve(solver, ones, u) == SPMV_OK .and. spmv_solver_iterations(solver) > 0, 'again')
    call check(maxval(abs(2 * u - exact)) < 1d-10, 'the answer for the new values')
    other = spmv_matrix_coo(n, n, cols, rows, 4 * second)
    call check(spmv_solver_update_matrix(solver, other) == SPMV_OK, 'a new matrix in another order')
    call check(spmv_solve(solver, ones, u) == SPMV_OK, 'a solve with the new matrix')
    call check(maxval(abs(4 * u - exact)) < 1d-10, 'the answer for the new matrix')
    call refused(spmv_solver_update_matrix(solver, A(2)) /= SPMV_OK, 'another pattern')
    product = spmv_jit_compile(A(1))
    call check(spmv_update_matrix(product, other) == SPMV_OK, 'a new matrix for a plan')
    call check(spmv_apply(product, 1d0, exact, 0d0, u) == SPMV_OK, 'a product with the new matrix')
    call check(maxval(abs(u - 4)) < 1d-12, 'its result')
    call spmv_plan_free(product)
    call spmv_matrix_free(other)
    other = spmv_matrix_csr(2, 2, [1, 2, 3], [2, 1, 0, 0], [5d0, 7d0, 0d0])
    product = spmv_jit_compile(other)
    call check(spmv_update_values(product, [6d0, 8d0, 0d0]) == SPMV_OK, 'arrays with room to spare')
    call check(spmv_apply(product, 1d0, [1d0, 2d0], 0d0, u(:2)) == SPMV_OK, 'a product with them')
    call check(maxval(abs(u(:2) - [12, 8])) < 1d-13, 'its result')
    call spmv_plan_free(product)
    call spmv_matrix_free(other)
    call spmv_set_thread_limit(1)
    call check(spmv_thread_limit() == 1, 'a limit on threads')
    call spmv_set_thread_limit(0)
    call check(spmv_version() == SPMV_JIT_VERSION, 'the version')
    call refused(spmv_solve(solver, ones(2:), u) /= SPMV_OK, 'size(b) is 6')
    call refused(spmv_solve(solver, cmplx(ones, kind=real32), z) /= SPMV_OK, 'same type and kind')
    call refused(.not. spmv_valid(spmv_multigrid(A, P(:0))), 'size(P) is 0')
    call refused(.not. spmv_valid(spmv_multigrid(A, P, R=P)), 'R[0] is 7 x 3')
    call spmv_solver_free(solver)
    call spmv_plan_free(plan)

    ! With [0, 4] mapped to [-1, 1], A = 2 T_0 + 2 T_1.
    plan = plan_of(spmv_matrix_coo(n, n, rows, cols, cmplx(second, kind=real32)))
    call check(spmv_apply_chebyshev(plan, [(2., 0.), (2., 0.)], 0., 4., cmplx(exact, kind=real32), z) &
      == SPMV_OK, 'a series')
    call check(maxval(abs(z - 1)) < 1e-5, 'the sum of the series')
    call spmv_plan_free(plan)

    call spmv_matrix_free(A(1))
    A(1) = spmv_matrix_coo(n, n, rows, cols, abs(second))
    solver = spmv_solver_create(A(1), 'method=walk')
    weights = reshape([0, 5, 0, 0, 0, 0, 0], [n, 1])
    call check(spmv_rank(solver, [2], scores) == SPMV_OK, 'a walk')
    call check(spmv_rank_personalized(solver, weights, personal) == SPMV_OK, 'a walk by weights')
    call check(maxloc(scores(:, 1), 1) == 2 .and. maxval(abs(scores - personal)) < 1d-12, 'its scores')
    call spmv_solver_free(solver)
  end subroutine

  subroutine callbacks_and_blocks
    integer :: i
    real(real64), parameter :: ones(7) = 1, exact(7) = [(i * (8 - i) / 2d0, i=1, 7)]
    real(real64) :: u(7), block(7, 2)
    real(real64), target :: last
    real(real64), allocatable :: history(:)
    type(spmv_matrix) :: A
    type(spmv_solver) :: solver
    A = spmv_matrix_coo(7, 7, [(i, i=1, 7), (i, i=2, 7)], [(i, i=1, 7), (i, i=1, 6)], &
      [(2d0, i=1, 7), (-1d0, i=1, 6)], SPMV_SYMMETRIC)
    solver = spmv_solver_create(A, 'method=cg preconditioner=none')
    call check(size(spmv_solver_history(solver)) == 0, 'no history yet')
    call check(spmv_solver_set_progress(solver, stop_at_two, c_loc(last)) == SPMV_OK, 'progress')
    u = 0
    call refused(spmv_solve(solver, ones, u) == SPMV_ERROR_NO_CONVERGENCE, 'stopped')
    call check(spmv_solver_outcome(solver) == SPMV_STOPPED, 'the outcome')
    history = spmv_solver_history(solver)
    call check(size(history) == 3 .and. abs(history(3) - last) < 1d-15, 'the history')
    call check(spmv_solver_set_progress(solver) == SPMV_OK, 'no progress')
    block = 0
    call check(spmv_solve_many(solver, reshape([ones, 3 * ones], [7, 2]), block) == SPMV_OK, 'a block')
    call check(maxval(abs(block - reshape([exact, 3 * exact], [7, 2]))) < 1d-9, 'its answers')
    call check(spmv_solver_outcome_of(solver, 2) == SPMV_CONVERGED .and. &
      spmv_solver_outcome_of(solver, 3) == SPMV_UNSOLVED, 'their outcomes')
    call refused(spmv_solve(solver, block(:, :1), block) /= SPMV_OK, 'shaped as b')
    call check(spmv_solver_set_preconditioner(solver, invert) == SPMV_OK, 'a preconditioner')
    u = 0
    call check(spmv_solve(solver, ones, u) == SPMV_OK, 'a solve with it')
    call check(spmv_solver_iterations(solver) == 1 .and. maxval(abs(u - exact)) < 1d-9, 'one step')
    call check(spmv_solver_set_tolerance(solver, absolute=1d0) == SPMV_OK, 'a loose tolerance')
    u = 1.1d0 * exact
    call check(spmv_solve(solver, ones, u) == SPMV_OK, 'a solve to it')
    call check(spmv_solver_iterations(solver) == 0, 'no step')
    call spmv_solver_free(solver)
    call spmv_matrix_free(A)
  end subroutine

  ! A is the Laplacian of one edge, so A A = 2 A.
  subroutine products_and_null_spaces
    real(real64) :: u(2)
    type(spmv_matrix) :: A, B, C
    type(spmv_plan) :: plan
    type(spmv_solver) :: solver
    A = spmv_matrix_csr(2, 2, [1, 3, 5], [1, 2, 1, 2], [1d0, -1d0, -1d0, 1d0])
    B = spmv_matrix_csr(2, 2, [1, 3, 5], [1, 2, 1, 2], [3d0, -3d0, -3d0, 3d0])
    C = spmv_matrix_multiply(A, A)
    call gives(spmv_jit_compile(C), [1, 0], [2, -2], 'a sparse product')
    call check(spmv_matrix_multiply_again(A, B, C) == SPMV_OK, 'a product again')
    call gives(plan_of(C), [1, 0], [6, -6], 'its new values')
    plan = plan_of(B)
    call check(spmv_apply_exponential(plan, -0.5d0, [1d0, -1d0], u) == SPMV_OK, 'an exponential')
    call check(maxval(abs(u - exp(-3d0) * [1, -1])) < 1d-12, 'its result')
    call spmv_plan_free(plan)
    call refused(spmv_matrix_set_near_null_space(A, reshape([0d0, 0d0], [2, 1])) /= SPMV_OK, 'all zero')
    call refused(spmv_matrix_set_null_space(A, reshape([1., 1.], [2, 1])) /= SPMV_OK, 'same type')
    call check(spmv_matrix_set_null_space(A, reshape([1d0, 1d0], [2, 1])) == SPMV_OK, 'a null space')
    solver = spmv_solver_create(A)
    u = 0
    call check(spmv_solve(solver, [3d0, 1d0], u) == SPMV_OK, 'a load that is out of balance')
    call check(maxval(abs(u - [0.5d0, -0.5d0])) < 1d-9, 'its answer')
    call spmv_solver_free(solver)
    call spmv_matrix_free(A)
  end subroutine
end program
