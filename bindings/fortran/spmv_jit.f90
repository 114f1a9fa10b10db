! spmv-jit for Fortran 2018. The calls have C's names; types, widths and sizes come from the arrays.
!
!     A = spmv_matrix_csr(n, n, offsets, columns, values)
!     plan = spmv_jit_compile(A)
!     if (spmv_apply(plan, 1d0, x, 0d0, y) /= SPMV_OK) print *, spmv_last_error()
!
! A matrix or plan that could not be made is not spmv_valid, and each call that is given it fails.
! Module files differ between compilers, so this source is installed too, and builds by itself.
module spmv_jit
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: spmv_matrix, spmv_matrix_csr, spmv_matrix_csc, spmv_matrix_coo, spmv_matrix_read
  public :: spmv_plan, spmv_jit_compile, spmv_plan_info, spmv_update_values
  public :: spmv_apply, spmv_apply_dot, spmv_valid, spmv_matrix_free, spmv_plan_free
  public :: spmv_last_error, spmv_last_status, spmv_version

  integer(c_int), parameter, public :: SPMV_OK = 0, SPMV_ERROR_ARGUMENT = 1, &
    SPMV_ERROR_MATRIX = 2, SPMV_ERROR_FILE = 3, SPMV_ERROR_MEMORY = 4, SPMV_ERROR_COMPILER = 5, &
    SPMV_ERROR_DEVICE = 6, SPMV_ERROR_UNSUPPORTED = 7

  ! The flags that no array can tell, and then those that are inferred.
  integer(c_int), parameter, public :: SPMV_SYMMETRIC = 32, SPMV_HERMITIAN = 64
  integer(c_int), parameter :: SINGLE = 1, PAIRS = 2, OFFSETS_64 = 4, INDICES_64 = 8, &
    ONE_BASED = 16, COPIED = 128

  ! The components are for reading. `handle` is what the C calls take.
  type :: spmv_matrix
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int64_t) :: rows = -1, cols = -1, entries = -1
    integer(c_int) :: flags = 0
  end type

  type :: spmv_plan
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int64_t) :: rows = -1, cols = -1, entries = -1
    integer(c_int) :: flags = 0
  end type

  ! Any array, as C sees it. A strided one is gathered into `gathered`, and `address` is of that.
  type :: view
    type(c_ptr) :: address = c_null_ptr
    integer(c_int64_t) :: length = 0
    integer(c_int) :: value_flags = -1, index_bytes = 0 ! these mean "not values" and "not indices"
    integer(c_int8_t), allocatable :: gathered(:)
  end type

  ! y = alpha A x + beta y, where x and y are both vectors or both matrices.
  interface spmv_apply
    module procedure apply_d, apply_s, apply_z, apply_c
  end interface

  ! y = A x and dot = dot_product(x, y).
  interface spmv_apply_dot
    module procedure dot_d, dot_s, dot_z, dot_c
  end interface

  interface spmv_valid
    module procedure matrix_is_valid, plan_is_valid
  end interface

  include 'spmv_jit_c.inc'

contains

  ! ---- Text and errors ----

  function c_text(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: c_text
    c_text = trim(text) // c_null_char
  end function

  function fortran_text(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    text = ''
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(' ', size(letters)))
  end function

  function spmv_last_error() result(text)
    character(:), allocatable :: text
    text = fortran_text(c_last_error())
  end function

  function spmv_version() result(text)
    character(:), allocatable :: text
    text = fortran_text(c_version())
  end function

  ! Records the first thing that does not hold.
  subroutine require(holds, message, status)
    logical, intent(in) :: holds
    character(*), intent(in) :: message
    integer(c_int), intent(inout) :: status
    if (status == SPMV_OK .and. .not. holds) then
      status = c_set_last_error(SPMV_ERROR_ARGUMENT, message // c_null_char)
    end if
  end subroutine

  subroutine require_length(name, length, needed, status)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: length, needed
    integer(c_int), intent(inout) :: status
    character(100) :: message
    if (length == needed) return
    write (message, '(a, " is ", i0, ", and must be ", i0)') name, length, needed
    call require(.false., trim(message), status)
  end subroutine

  ! ---- Arrays ----

  subroutine look_at(array, seen)
    class(*), intent(in), target :: array(:)
    type(view), intent(out), target :: seen
    seen%length = size(array, kind=c_int64_t)
    select type (array)
    type is (integer(c_int32_t))
      seen%index_bytes = 4
      if (is_strided(array)) seen%gathered = transfer([array], [0_c_int8_t])
    type is (integer(c_int64_t))
      seen%index_bytes = 8
      if (is_strided(array)) seen%gathered = transfer([array], [0_c_int8_t])
    type is (real(c_double))
      seen%value_flags = 0
      if (is_strided(array)) seen%gathered = transfer([array], [0_c_int8_t])
    type is (real(c_float))
      seen%value_flags = SINGLE
      if (is_strided(array)) seen%gathered = transfer([array], [0_c_int8_t])
    type is (complex(c_double_complex))
      seen%value_flags = PAIRS
      if (is_strided(array)) seen%gathered = transfer([array], [0_c_int8_t])
    type is (complex(c_float_complex))
      seen%value_flags = PAIRS + SINGLE
      if (is_strided(array)) seen%gathered = transfer([array], [0_c_int8_t])
    end select
    if (allocated(seen%gathered)) seen%address = c_loc(seen%gathered)
  contains
    logical function is_strided(typed)
      type(*), intent(in), target :: typed(:)
      is_strided = seen%length > 0 .and. .not. is_contiguous(typed)
      if (seen%length > 0 .and. .not. is_strided) seen%address = c_loc(typed)
    end function
  end subroutine

  function index_at(indices, position) result(index)
    type(view), intent(in) :: indices
    integer(c_int64_t), intent(in) :: position
    integer(c_int64_t) :: index
    integer(c_int32_t), pointer :: narrow(:)
    integer(c_int64_t), pointer :: wide(:)
    if (indices%index_bytes == 4) then
      call c_f_pointer(indices%address, narrow, [indices%length])
      index = narrow(position)
    else
      call c_f_pointer(indices%address, wide, [indices%length])
      index = wide(position)
    end if
  end function

  ! A side of either kind; one of any other type becomes -1, which the library refuses.
  integer(c_int64_t) function side(number)
    class(*), intent(in) :: number
    side = -1
    select type (number)
    type is (integer(c_int32_t))
      side = number
    type is (integer(c_int64_t))
      side = number
    end select
  end function

  ! ---- Matrices ----
  ! The arrays are copied, unless copy=.false.; then they must be contiguous targets that outlive
  ! the plans. Offsets say by their first element whether they count from 1 or from 0.

  type(spmv_matrix) function spmv_matrix_csr(rows, cols, offsets, columns, values, flags, copy)
    class(*), intent(in), target :: rows, cols, offsets(:), columns(:), values(:)
    integer, intent(in), optional :: flags
    logical, intent(in), optional :: copy
    spmv_matrix_csr = make('csr', side(rows), side(cols), offsets, columns, values, flags, copy)
  end function

  type(spmv_matrix) function spmv_matrix_csc(rows, cols, offsets, row_indices, values, flags, copy)
    class(*), intent(in), target :: rows, cols, offsets(:), row_indices(:), values(:)
    integer, intent(in), optional :: flags
    logical, intent(in), optional :: copy
    spmv_matrix_csc = make('csc', side(rows), side(cols), offsets, row_indices, values, flags, copy)
  end function

  ! The indices count from 1.
  type(spmv_matrix) function spmv_matrix_coo(rows, cols, row_indices, columns, values, flags, copy)
    class(*), intent(in), target :: rows, cols, row_indices(:), columns(:), values(:)
    integer, intent(in), optional :: flags
    logical, intent(in), optional :: copy
    spmv_matrix_coo = make('coo', side(rows), side(cols), row_indices, columns, values, flags, copy)
  end function

  type(spmv_matrix) function spmv_matrix_read(path)
    character(*), intent(in) :: path
    spmv_matrix_read = matrix_of(c_matrix_read(c_text(path)))
  end function

  function make(format, rows, cols, first, second, third, more_flags, copy) result(A)
    character(3), intent(in) :: format
    integer(c_int64_t), intent(in) :: rows, cols
    class(*), intent(in), target :: first(:), second(:), third(:)
    integer, intent(in), optional :: more_flags
    logical, intent(in), optional :: copy
    type(spmv_matrix) :: A
    type(view), target :: outer, inner, values
    integer(c_int) :: flags, status
    integer(c_int64_t) :: lines, base, entries
    call look_at(first, outer)
    call look_at(second, inner)
    call look_at(third, values)
    flags = COPIED
    if (present(copy)) flags = merge(COPIED, 0, copy)
    status = SPMV_OK
    call require(min(rows, cols) >= 0, 'rows and cols must be integers, and not negative', status)
    call require(outer%index_bytes > 0 .and. inner%index_bytes > 0, &
      'offsets and indices must be integers of 32 or 64 bits', status)
    call require(values%value_flags >= 0, &
      'values must be real or complex, in single or double precision', status)
    call require(flags == COPIED .or. .not. (allocated(outer%gathered) .or. &
      allocated(inner%gathered) .or. allocated(values%gathered)), &
      'copy=.false. needs contiguous arrays', status)
    base = 1
    entries = values%length
    if (format == 'coo') then
      call require(outer%index_bytes == inner%index_bytes, &
        'row and column indices must be of one kind', status)
      call require_length('the number of row indices', outer%length, entries, status)
    else
      lines = merge(rows, cols, format == 'csr')
      call require_length('the number of offsets', outer%length, lines + 1, status)
      if (status /= SPMV_OK) return
      base = index_at(outer, 1_c_int64_t)
      entries = index_at(outer, lines + 1) - base
      call require_length('the number of values', values%length, entries, status)
    end if
    call require_length('the number of indices', inner%length, entries, status)
    if (status /= SPMV_OK) return

    flags = flags + values%value_flags + merge(ONE_BASED, 0, base /= 0) + &
      merge(OFFSETS_64, 0, outer%index_bytes == 8) + merge(INDICES_64, 0, inner%index_bytes == 8)
    if (present(more_flags)) then
      call require(any(more_flags == [0, SPMV_SYMMETRIC, SPMV_HERMITIAN]), &
        'flags must be SPMV_SYMMETRIC or SPMV_HERMITIAN; the rest are inferred', status)
      if (status /= SPMV_OK) return
      flags = flags + more_flags
    end if
    select case (format)
    case ('csr')
      A = matrix_of(c_matrix_csr(rows, cols, outer%address, inner%address, values%address, flags))
    case ('csc')
      A = matrix_of(c_matrix_csc(rows, cols, outer%address, inner%address, values%address, flags))
    case default
      A = matrix_of(c_matrix_coo(rows, cols, entries, outer%address, inner%address, &
        values%address, flags))
    end select
  end function

  type(spmv_matrix) function matrix_of(handle)
    type(c_ptr), value :: handle
    matrix_of = spmv_matrix(handle, c_matrix_rows(handle), c_matrix_cols(handle), &
      c_matrix_entries(handle), c_matrix_flags(handle))
  end function

  logical function matrix_is_valid(A)
    type(spmv_matrix), intent(in) :: A
    matrix_is_valid = c_associated(A%handle)
  end function

  subroutine spmv_matrix_free(A)
    type(spmv_matrix), intent(inout) :: A
    call c_matrix_free(A%handle)
    A = spmv_matrix()
  end subroutine

  ! ---- Plans ----

  function spmv_jit_compile(A, options) result(plan)
    type(spmv_matrix), intent(in) :: A
    character(*), intent(in), optional :: options
    type(spmv_plan) :: plan
    type(c_ptr) :: handle
    if (present(options)) then
      handle = c_compile_with(A%handle, c_text(options))
    else
      handle = c_compile_with(A%handle, c_null_char)
    end if
    plan = spmv_plan(handle, c_plan_rows(handle), c_plan_cols(handle), A%entries, A%flags)
  end function

  logical function plan_is_valid(plan)
    type(spmv_plan), intent(in) :: plan
    plan_is_valid = c_associated(plan%handle)
  end function

  ! Empty for an unknown key.
  function spmv_plan_info(plan, key) result(text)
    type(spmv_plan), intent(in) :: plan
    character(*), intent(in) :: key
    character(:), allocatable :: text
    text = fortran_text(c_plan_info(plan%handle, c_text(key)))
  end function

  integer(c_int) function spmv_update_values(plan, values) result(status)
    type(spmv_plan), intent(in) :: plan
    class(*), intent(in), target :: values(:)
    type(view), target :: new
    call look_at(values, new)
    status = SPMV_OK
    call require(spmv_valid(plan), 'the plan was not made', status)
    call require(new%value_flags == iand(plan%flags, SINGLE + PAIRS), &
      'the new values must be of the same type and kind as the old', status)
    call require(iand(plan%flags, COPIED) /= 0 .or. .not. allocated(new%gathered), &
      'copy=.false. needs contiguous arrays', status)
    call require_length('the number of values', new%length, plan%entries, status)
    if (status == SPMV_OK) status = c_update_values(plan%handle, new%address)
  end function

  subroutine spmv_plan_free(plan)
    type(spmv_plan), intent(inout) :: plan
    call c_plan_free(plan%handle)
    plan = spmv_plan()
  end subroutine

  ! ---- Products ----

  integer(c_int) function check_shapes(plan, x, y) result(status)
    type(spmv_plan), intent(in) :: plan
    integer(c_int64_t), intent(in) :: x(:), y(:)
    status = SPMV_OK
    call require(spmv_valid(plan), 'the plan was not made', status)
    call require(size(x) == size(y) .and. (size(x) == 1 .or. size(x) == 2), &
      'x and y must both be vectors, or both matrices', status)
    if (status /= SPMV_OK) return
    call require_length('size(x, 1)', x(1), plan%cols, status)
    call require_length('size(y, 1)', y(1), plan%rows, status)
    call require_length('size(y, 2)', product(y(2:)), product(x(2:)), status)
  end function

  integer(c_int) function apply_d(plan, alpha, x, beta, y) result(status)
    type(spmv_plan), intent(in) :: plan
    real(c_double), intent(in) :: alpha, beta
    real(c_double), intent(in), contiguous, target :: x(..)
    real(c_double), intent(inout), contiguous, target :: y(..)
    status = check_shapes(plan, shape(x, c_int64_t), shape(y, c_int64_t))
    if (status == SPMV_OK) status = c_apply_many_d(plan%handle, COLUMN_MAJOR, &
      vectors(shape(x, c_int64_t)), alpha, c_loc(x), plan%cols, beta, c_loc(y), plan%rows)
  end function

  integer(c_int) function apply_s(plan, alpha, x, beta, y) result(status)
    type(spmv_plan), intent(in) :: plan
    real(c_float), intent(in) :: alpha, beta
    real(c_float), intent(in), contiguous, target :: x(..)
    real(c_float), intent(inout), contiguous, target :: y(..)
    status = check_shapes(plan, shape(x, c_int64_t), shape(y, c_int64_t))
    if (status == SPMV_OK) status = c_apply_many_s(plan%handle, COLUMN_MAJOR, &
      vectors(shape(x, c_int64_t)), alpha, c_loc(x), plan%cols, beta, c_loc(y), plan%rows)
  end function

  integer(c_int) function apply_z(plan, alpha, x, beta, y) result(status)
    type(spmv_plan), intent(in) :: plan
    complex(c_double_complex), intent(in), target :: alpha, beta
    complex(c_double_complex), intent(in), contiguous, target :: x(..)
    complex(c_double_complex), intent(inout), contiguous, target :: y(..)
    status = check_shapes(plan, shape(x, c_int64_t), shape(y, c_int64_t))
    if (status == SPMV_OK) status = c_apply_many_z(plan%handle, COLUMN_MAJOR, &
      vectors(shape(x, c_int64_t)), c_loc(alpha), c_loc(x), plan%cols, c_loc(beta), c_loc(y), &
      plan%rows)
  end function

  integer(c_int) function apply_c(plan, alpha, x, beta, y) result(status)
    type(spmv_plan), intent(in) :: plan
    complex(c_float_complex), intent(in), target :: alpha, beta
    complex(c_float_complex), intent(in), contiguous, target :: x(..)
    complex(c_float_complex), intent(inout), contiguous, target :: y(..)
    status = check_shapes(plan, shape(x, c_int64_t), shape(y, c_int64_t))
    if (status == SPMV_OK) status = c_apply_many_c(plan%handle, COLUMN_MAJOR, &
      vectors(shape(x, c_int64_t)), c_loc(alpha), c_loc(x), plan%cols, c_loc(beta), c_loc(y), &
      plan%rows)
  end function

  integer(c_int64_t) function vectors(extents)
    integer(c_int64_t), intent(in) :: extents(:)
    vectors = product(extents(2:))
  end function

  integer(c_int) function dot_d(plan, x, y, dot) result(status)
    type(spmv_plan), intent(in) :: plan
    real(c_double), intent(in), contiguous, target :: x(:)
    real(c_double), intent(out), contiguous, target :: y(:)
    real(c_double), intent(out), target :: dot
    status = check_shapes(plan, shape(x, c_int64_t), shape(y, c_int64_t))
    if (status == SPMV_OK) status = c_apply_dot_d(plan%handle, c_loc(x), c_loc(y), c_loc(dot))
  end function

  integer(c_int) function dot_s(plan, x, y, dot) result(status)
    type(spmv_plan), intent(in) :: plan
    real(c_float), intent(in), contiguous, target :: x(:)
    real(c_float), intent(out), contiguous, target :: y(:)
    real(c_float), intent(out), target :: dot
    status = check_shapes(plan, shape(x, c_int64_t), shape(y, c_int64_t))
    if (status == SPMV_OK) status = c_apply_dot_s(plan%handle, c_loc(x), c_loc(y), c_loc(dot))
  end function

  integer(c_int) function dot_z(plan, x, y, dot) result(status)
    type(spmv_plan), intent(in) :: plan
    complex(c_double_complex), intent(in), contiguous, target :: x(:)
    complex(c_double_complex), intent(out), contiguous, target :: y(:)
    complex(c_double_complex), intent(out), target :: dot
    status = check_shapes(plan, shape(x, c_int64_t), shape(y, c_int64_t))
    if (status == SPMV_OK) status = c_apply_dot_z(plan%handle, c_loc(x), c_loc(y), c_loc(dot))
  end function

  integer(c_int) function dot_c(plan, x, y, dot) result(status)
    type(spmv_plan), intent(in) :: plan
    complex(c_float_complex), intent(in), contiguous, target :: x(:)
    complex(c_float_complex), intent(out), contiguous, target :: y(:)
    complex(c_float_complex), intent(out), target :: dot
    status = check_shapes(plan, shape(x, c_int64_t), shape(y, c_int64_t))
    if (status == SPMV_OK) status = c_apply_dot_c(plan%handle, c_loc(x), c_loc(y), c_loc(dot))
  end function
end module
