! A formula from Fortran agrees with matmul, and refuses arguments that do not fit.
program test_fortran_formulas
  use spmv_jit
  implicit none
  integer, parameter :: dense(2, 2) = reshape([1, 0, 2, 3], [2, 2])
  double precision, target :: x(2) = [1, 2], long(4) = 0
  complex, target :: z(2) = [(1, 1), (0, 2)]
  double precision :: total
  type(spmv_matrix) :: A
  type(spmv_formula) :: formula

  A = spmv_matrix_csr(2, 2, [1, 3, 4], [1, 2, 2], [1d0, 2d0, 3d0])
  formula = spmv_formula_create('x = c * (A @ x); total = sum(x)', ['A'], [A])
  call spmv_matrix_free(A)
  call check(spmv_formula_run(formula, 2, [spmv_argument('x', x), spmv_argument('c', 2d0)]) == SPMV_OK)
  call check(all(nint(x) == 4 * matmul(dense, matmul(dense, [1, 2]))))
  call check(spmv_formula_scalar(formula, 'total', total) == SPMV_OK)
  call check(nint(total) == nint(sum(x)))
  call check(spmv_formula_info(formula, 'passes') == '1')

  A = spmv_matrix_coo(2, 2, [2, 1, 1], [2, 2, 1], [1d0, 0d0, 1d0])
  call check(spmv_formula_update_matrix(formula, 'A', A) == SPMV_OK)
  call spmv_matrix_free(A)
  call check(spmv_formula_run(formula, 1, [spmv_argument('x', x), spmv_argument('c', -1d0)]) == SPMV_OK)
  call check(nint(total) == -nint(sum(x)))

  call refused(spmv_formula_run(formula, 1, [spmv_argument('x', z)]), 'x must have the type')
  call refused(spmv_formula_run(formula, 1, [spmv_argument('x', long(::2))]), 'x must be contiguous')
  call refused(spmv_formula_run(formula, 1, [spmv_argument('x', x)]), 'line 1, column 5: c is unknown')
  call spmv_formula_free(formula)
  call refused(spmv_formula_run(formula, 1, [spmv_argument('x', x)]), 'not made')

  A = spmv_matrix_csr(2, 2, [1, 3, 4], [1, 2, 2], cmplx([1, 2, 3]))
  formula = spmv_formula_create('z = c * (A.T @ z)', ['A'], [A], 'threads=1')
  call check(spmv_formula_run(formula, 1, [spmv_argument('z', z), spmv_argument('c', (0., 1.))]) == SPMV_OK)
  call check(all(abs(z - (0, 1) * matmul([(1, 1), (0, 2)], dense)) < 1e-6))
  call spmv_formula_free(formula)
  call spmv_matrix_free(A)

contains

  subroutine check(holds)
    logical, intent(in) :: holds
    if (.not. holds) error stop 'failed; the last error was: ' // spmv_last_error()
  end subroutine

  subroutine refused(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words
    call check(status /= SPMV_OK .and. index(spmv_last_error(), words) > 0)
  end subroutine
end program
