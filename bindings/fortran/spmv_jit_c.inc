! The functions of spmv_jit.h, for the module to include.
integer(c_int), parameter :: COLUMN_MAJOR = 1

abstract interface
  type(c_ptr) function compressed_matrix(rows, cols, offsets, indices, values, flags) bind(C)
    import
    integer(c_int64_t), value :: rows, cols
    type(c_ptr), value :: offsets, indices, values
    integer(c_int), value :: flags
  end function

  integer(c_int64_t) function size_query(handle) bind(C)
    import
    type(c_ptr), value :: handle
  end function

  type(c_ptr) function text_query() bind(C)
    import
  end function

  subroutine release(handle) bind(C)
    import
    type(c_ptr), value :: handle
  end subroutine

  integer(c_int) function complex_product(plan, order, vectors, alpha, x, ldx, beta, y, ldy) bind(C)
    import
    type(c_ptr), value :: plan, alpha, x, beta, y
    integer(c_int), value :: order
    integer(c_int64_t), value :: vectors, ldx, ldy
  end function

  integer(c_int) function product_with_dot(plan, x, y, dot) bind(C)
    import
    type(c_ptr), value :: plan, x, y, dot
  end function
end interface

procedure(compressed_matrix), bind(C, name='spmv_matrix_csr') :: c_matrix_csr
procedure(compressed_matrix), bind(C, name='spmv_matrix_csc') :: c_matrix_csc
procedure(size_query), bind(C, name='spmv_matrix_rows') :: c_matrix_rows
procedure(size_query), bind(C, name='spmv_matrix_cols') :: c_matrix_cols
procedure(size_query), bind(C, name='spmv_matrix_entries') :: c_matrix_entries
procedure(size_query), bind(C, name='spmv_plan_rows') :: c_plan_rows
procedure(size_query), bind(C, name='spmv_plan_cols') :: c_plan_cols
procedure(text_query), bind(C, name='spmv_last_error') :: c_last_error
procedure(text_query), bind(C, name='spmv_version') :: c_version
procedure(release), bind(C, name='spmv_matrix_free') :: c_matrix_free
procedure(release), bind(C, name='spmv_plan_free') :: c_plan_free
procedure(complex_product), bind(C, name='spmv_apply_many_z') :: c_apply_many_z
procedure(complex_product), bind(C, name='spmv_apply_many_c') :: c_apply_many_c
procedure(product_with_dot), bind(C, name='spmv_apply_dot') :: c_apply_dot_d
procedure(product_with_dot), bind(C, name='spmv_apply_dot_s') :: c_apply_dot_s
procedure(product_with_dot), bind(C, name='spmv_apply_dot_z') :: c_apply_dot_z
procedure(product_with_dot), bind(C, name='spmv_apply_dot_c') :: c_apply_dot_c

interface
  type(c_ptr) function c_matrix_coo(rows, cols, entries, row_indices, columns, values, flags) &
    bind(C, name='spmv_matrix_coo')
    import
    integer(c_int64_t), value :: rows, cols, entries
    type(c_ptr), value :: row_indices, columns, values
    integer(c_int), value :: flags
  end function

  type(c_ptr) function c_matrix_read(path) bind(C, name='spmv_matrix_read')
    import
    character(kind=c_char), intent(in) :: path(*)
  end function

  integer(c_int) function c_matrix_flags(matrix) bind(C, name='spmv_matrix_flags')
    import
    type(c_ptr), value :: matrix
  end function

  type(c_ptr) function c_compile_with(matrix, options) bind(C, name='spmv_jit_compile_with')
    import
    type(c_ptr), value :: matrix
    character(kind=c_char), intent(in) :: options(*)
  end function

  type(c_ptr) function c_plan_info(plan, key) bind(C, name='spmv_plan_info')
    import
    type(c_ptr), value :: plan
    character(kind=c_char), intent(in) :: key(*)
  end function

  integer(c_int) function c_update_values(plan, values) bind(C, name='spmv_update_values')
    import
    type(c_ptr), value :: plan, values
  end function

  integer(c_int) function c_apply_many_d(plan, order, vectors, alpha, x, ldx, beta, y, ldy) &
    bind(C, name='spmv_apply_many')
    import
    type(c_ptr), value :: plan, x, y
    integer(c_int), value :: order
    integer(c_int64_t), value :: vectors, ldx, ldy
    real(c_double), value :: alpha, beta
  end function

  integer(c_int) function c_apply_many_s(plan, order, vectors, alpha, x, ldx, beta, y, ldy) &
    bind(C, name='spmv_apply_many_s')
    import
    type(c_ptr), value :: plan, x, y
    integer(c_int), value :: order
    integer(c_int64_t), value :: vectors, ldx, ldy
    real(c_float), value :: alpha, beta
  end function

  integer(c_int) function spmv_last_status() bind(C, name='spmv_last_status')
    import
  end function

  integer(c_int) function c_set_last_error(status, message) bind(C, name='spmv_set_last_error')
    import
    integer(c_int), value :: status
    character(kind=c_char), intent(in) :: message(*)
  end function

  integer(c_size_t) function strlen(text) bind(C, name='strlen')
    import
    type(c_ptr), value :: text
  end function
end interface
