! Conjugate gradients for -u'' = 2 on (0, 1), whose solution is t (1 - t).
program poisson
  use spmv_jit
  implicit none
  integer, parameter :: n = 999
  double precision, parameter :: h = 1d0 / (n + 1)
  integer :: offsets(n + 1), columns(3 * n - 2), i, j, k
  double precision :: values(3 * n - 2), u(n), r(n), p(n), q(n), pq, rr, last_rr, error
  type(spmv_matrix) :: A
  type(spmv_plan) :: plan

  k = 1
  do i = 1, n
    offsets(i) = k
    do j = max(1, i - 1), min(n, i + 1)
      columns(k) = j
      values(k) = merge(2, -1, i == j)
      k = k + 1
    end do
  end do
  offsets(n + 1) = k

  A = spmv_matrix_csr(n, n, offsets, columns, values)
  plan = spmv_jit_compile(A, 'jit=required')
  call spmv_matrix_free(A)
  if (.not. spmv_valid(plan)) error stop spmv_last_error()

  u = 0
  r = 2 * h**2
  p = r
  rr = dot_product(r, r)
  do k = 1, n
    if (spmv_apply_dot(plan, p, q, pq) /= SPMV_OK) error stop spmv_last_error()
    u = u + rr / pq * p
    r = r - rr / pq * q
    last_rr = rr
    rr = dot_product(r, r)
    if (sqrt(rr) < 1d-14) exit
    p = r + rr / last_rr * p
  end do

  error = maxval(abs(u - [(i * h * (1 - i * h), i = 1, n)]))
  print '(i0, 3a, es8.1)', k, ' iterations by ', spmv_plan_info(plan, 'strategy'), '; error', error
  call spmv_plan_free(plan)
  if (.not. error < 1d-9) error stop 'the solution is wrong'
end program
