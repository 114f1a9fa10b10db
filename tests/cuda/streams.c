/* The calls that take device pointers, beside the caller's own use of CUDA. These run on the
 * doubles and on a real GPU alike. */
#include "files/generate.h"
#include "matrix/reference.h"
#include "tests/support/combinations.h"

#include <cuda.h>

#define assert_cuda(call) ck_assert_int_eq(call, CUDA_SUCCESS)

static CUstream stream;

static void start_cuda(void) {
  CUcontext context = NULL;
  assert_cuda(cuInit(0));
  assert_cuda(cuDevicePrimaryCtxRetain(&context, 0));
  assert_cuda(cuCtxPushCurrent(context));
  assert_cuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
}

static void copy_to(void *device, const void *host, int64_t bytes) {
  assert_cuda(cuMemcpyHtoDAsync((CUdeviceptr)device, host, (size_t)bytes, stream));
  assert_cuda(cuStreamSynchronize(stream));
}

static void *on_device(const void *host, int64_t bytes) {
  CUdeviceptr device = 0;
  assert_cuda(cuMemAlloc(&device, (size_t)bytes));
  copy_to((void *)device, host, bytes);
  return (void *)device;
}

struct operands {
  struct guarded x, y;
  void *device_x, *device_y;
  int64_t vectors, y_bytes;
};

static struct operands operands_for(const spmv_matrix *A, int64_t vectors) {
  int64_t size = (int64_t)value_size(A->flags) * vectors;
  struct operands on = {guarded_vector(A->cols * vectors, A->flags, true, &(uint64_t){1}),
                        guarded_vector(A->rows * vectors, A->flags, true, &(uint64_t){2}),
                        .vectors = vectors, A->rows * size};
  on.device_x = on_device(on.x.data, A->cols * size);
  on.device_y = on_device(on.y.data, on.y_bytes);
  return on;
}

/* Waits for the stream alone. */
static void expect_product(const spmv_matrix *A, const struct operands *on) {
  assert_cuda(
      cuMemcpyDtoHAsync(on->y.data, (CUdeviceptr)on->device_y, (size_t)on->y_bytes, stream));
  assert_cuda(cuStreamSynchronize(stream));
  for (int64_t v = 0, at = 0; v < on->vectors; v++, at += (int64_t)value_size(A->flags))
    ck_assert_double_le(
        worst_error(A,
                    &(struct claim){
                        {1}, {0}, on->x.data + at, NULL, on->y.data + at, on->vectors, on->vectors},
                    &(int64_t){0}),
        1);
}

/* The graph updates the values, which are in another order and conjugated, and then multiplies.
 * The last case is reordered too. */
START_TEST(an_update_and_products_can_be_captured_and_replayed) {
  enum { VECTORS = 3 };
  static const float one[] = {1, 0}, zero[] = {0, 0};
  const unsigned type = SPMV_COMPLEX | SPMV_FLOAT;
  struct test_matrix sample = stencil_matrix(1);
  spmv_matrix *given = test_matrix_build(&sample, FORMAT_COO, type);
  spmv_plan *plan = plan_for(
      given, text("strategy=%s values=changing op=adjoint vectors=%d",
                  _i < count_strategies() ? nth_strategy(_i)->name : "sliced reorder=on", VECTORS));
  assert_made(plan);
  struct operands single = operands_for(given, 1), many = operands_for(given, VECTORS);
  void *values = on_device(given->values, given->entries * 8);
  CUgraph graph = NULL;
  CUgraphExec executable = NULL;
  assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  assert_ok(spmv_update_values_device(plan, values, stream));
  assert_ok(spmv_apply_device_c(plan, one, single.device_x, zero, single.device_y, stream));
  assert_ok(spmv_apply_many_device_c(plan, SPMV_ROW_MAJOR, VECTORS, one, many.device_x, VECTORS,
                                     zero, many.device_y, VECTORS, stream));
  assert_cuda(cuStreamEndCapture(stream, &graph));
  assert_cuda(cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int replay = 0; replay < 2; replay++) {
    if (replay)
      assert_ok(spmv_update_values(plan, given->values)); /* which must move nothing */
    spmv_matrix_free(given);
    test_matrix_fill(&sample, ANY_VALUES);
    given = test_matrix_build(&sample, FORMAT_COO, type);
    copy_to(values, given->values, given->entries * 8);
    assert_cuda(cuGraphLaunch(executable, stream));
    test_matrix_transpose(&sample, true);
    spmv_matrix *adjoint = test_matrix_build(&sample, FORMAT_CSR, type);
    test_matrix_transpose(&sample, true);
    expect_product(adjoint, &single);
    expect_product(adjoint, &many);
    spmv_matrix_free(adjoint);
  }
  assert_cuda(cuGraphExecDestroy(executable));
  assert_cuda(cuGraphDestroy(graph));
  spmv_plan_free(plan);
  spmv_matrix_free(given);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(a_matrix_and_its_new_values_may_lie_on_the_device) {
  static const char *const options[] = {"", "values=changing", "memory=in-place",
                                        "memory=in-place values=changing", "tune=measure"};
  spmv_matrix *A = matrix_generate("laplace2d:14"), *B = matrix_generate("laplace2d:14:variable");
  void *offsets = on_device(A->offsets, 4 * (A->rows + 1)),
       *columns = on_device(A->columns, 4 * A->entries);
  spmv_matrix *there = spmv_matrix_csr(A->rows, A->cols, offsets, columns,
                                       on_device(A->values, 8 * A->entries), SPMV_DEVICE);
  assert_made(there);
  spmv_plan *plan = plan_for(there, options[_i]);
  spmv_matrix_free(there);
  if (strstr(options[_i], "in-place"))
    ck_assert_double_lt(strtod(spmv_plan_info(plan, "bytes"), NULL), (double)A->entries);
  struct operands on = operands_for(A, 1);
  for (int turn = 0; turn < 3; turn++) {
    if (turn == 1)
      assert_ok(spmv_update_values_device(plan, on_device(B->values, 8 * B->entries), stream));
    if (turn == 2)
      assert_ok(spmv_update_values(plan, A->values));
    assert_ok(spmv_apply_device(plan, 1, on.device_x, 0, on.device_y, stream));
    expect_product(turn == 1 ? B : A, &on);
  }
  assert_refused(!spmv_matrix_csr(A->rows, 7, offsets, columns, on.device_x,
                                  SPMV_DEVICE | SPMV_FLOAT | SPMV_ONE_BASED),
                 SPMV_ERROR_MATRIX, "the first offset is 0");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

START_TEST(a_product_on_the_host_waits_for_an_update_on_a_stream) {
  spmv_matrix *A = matrix_generate("laplace2d:14"), *B = matrix_generate("laplace2d:14:variable");
  spmv_plan *plan = plan_for(A, "values=changing");
  assert_ok(spmv_update_values_device(plan, on_device(B->values, 8 * B->entries), stream));
  check_products(plan, B, "after an update that was only enqueued");
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

START_TEST(a_capture_survives_the_freeing_of_another_plan) {
  spmv_matrix *A = matrix_generate("laplace2d:14:variable");
  spmv_plan *kept = plan_for(A, ""), *freed = plan_for(A, "");
  struct operands captured = operands_for(A, 1), earlier = operands_for(A, 1);
  CUgraph graph = NULL;
  CUgraphExec executable = NULL;
  assert_ok(spmv_apply_device(freed, 1, earlier.device_x, 0, earlier.device_y, stream));
  assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  spmv_plan_free(freed);
  assert_ok(spmv_apply_device(kept, 1, captured.device_x, 0, captured.device_y, stream));
  assert_cuda(cuStreamEndCapture(stream, &graph));
  assert_cuda(cuGraphInstantiateWithFlags(&executable, graph, 0));
  assert_cuda(cuGraphLaunch(executable, stream));
  expect_product(A, &captured);
  expect_product(A, &earlier);
  assert_cuda(cuGraphExecDestroy(executable));
  assert_cuda(cuGraphDestroy(graph));
  spmv_plan_free(kept);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(memory_that_is_allocated_inside_a_capture_is_accepted) {
  spmv_matrix *A = matrix_generate("laplace2d:14:variable");
  spmv_plan *plan = plan_for(A, "");
  struct operands on = operands_for(A, 1);
  CUgraph graph = NULL;
  CUgraphExec executable = NULL;
  CUdeviceptr y = 0;
  assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  assert_cuda(cuMemAllocAsync(&y, (size_t)on.y_bytes, stream));
  assert_ok(spmv_apply_device(plan, 1, on.device_x, 0, (double *)y, stream));
  assert_cuda(cuMemcpyDtoDAsync((CUdeviceptr)on.device_y, y, (size_t)on.y_bytes, stream));
  assert_cuda(cuMemFreeAsync(y, stream));
  assert_cuda(cuStreamEndCapture(stream, &graph));
  assert_cuda(cuGraphInstantiateWithFlags(&executable, graph, 0));
  assert_cuda(cuGraphLaunch(executable, stream));
  expect_product(A, &on);
  assert_cuda(cuGraphExecDestroy(executable));
  assert_cuda(cuGraphDestroy(graph));
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

static void *misaligned(const void *host, int64_t bytes) {
  CUdeviceptr device = 0;
  assert_cuda(cuMemAlloc(&device, (size_t)bytes + 8));
  copy_to((void *)(device + 8), host, bytes);
  return (void *)(device + 8);
}

START_TEST(complex_arrays_need_only_be_aligned_for_a_real) {
  static const double one[] = {1, 0}, zero[] = {0, 0};
  static const char *const options[] = {"values=changing", "memory=in-place vectors=2"};
  spmv_matrix *real = matrix_generate("rmat:8:variable"), *A = matrix_with_type(real, SPMV_COMPLEX);
  void *values = misaligned(A->values, 16 * A->entries);
  spmv_matrix *there =
      spmv_matrix_csr(A->rows, A->cols, on_device(A->offsets, 4 * (A->rows + 1)),
                      on_device(A->columns, 4 * A->entries), values, SPMV_DEVICE | SPMV_COMPLEX);
  spmv_plan *plan = plan_for(there, options[_i]);
  assert_ok(spmv_update_values_device(plan, values, stream));
  for (int vectors = 1; vectors <= 2; vectors++) {
    struct operands on = operands_for(A, vectors);
    on.device_x = misaligned(on.x.data, on.y_bytes);
    on.device_y = misaligned(on.y.data, on.y_bytes);
    assert_ok(spmv_apply_many_device_z(plan, SPMV_ROW_MAJOR, vectors, one, on.device_x, vectors,
                                       zero, on.device_y, vectors, stream));
    expect_product(A, &on);
  }
  spmv_plan_free(plan);
  spmv_matrix_free(there);
  spmv_matrix_free(A);
  spmv_matrix_free(real);
}
END_TEST

/* The rows are long enough for a warp to join them, and the block is wider than one group. */
START_TEST(tiles_of_each_depth_take_a_wide_block_with_long_rows) {
  enum { VECTORS = 11 };
  spmv_matrix *A = matrix_generate("rmat:12:variable");
  spmv_plan *plan =
      plan_for(A, text("strategy=%s depth=%d", _i % 2 ? "csr5" : "merge-path", 2 + _i / 2 * 3));
  struct operands on = operands_for(A, VECTORS);
  assert_ok(spmv_apply_many_device(plan, SPMV_ROW_MAJOR, VECTORS, 1, on.device_x, VECTORS, 0,
                                   on.device_y, VECTORS, stream));
  expect_product(A, &on);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
}
END_TEST

START_TEST(a_reordered_plan_keeps_the_callers_numbering) {
  static const char *const options[] = {"strategy=sliced encoding=by-column",
                                        "strategy=csr5 values=changing"};
  struct test_matrix sample = random_matrix(5, 300);
  sample.rows = sample.cols = larger(sample.rows, sample.cols);
  spmv_plan *plan = NULL;
  for (int pass = 0; pass < 2; pass++) {
    test_matrix_fill(&sample, _i ? ANY_VALUES : ONE_FOR_EACH_COLUMN);
    spmv_matrix *A = test_matrix_build(&sample, FORMAT_CSR, _i ? SPMV_COMPLEX : 0);
    if (plan)
      assert_ok(spmv_update_values(plan, A->values));
    else
      plan = plan_for(A, text("reorder=on %s", options[_i]));
    assert_made(plan);
    assert_contains(spmv_plan_info(plan, "reason"), "reordered");
    check_products(plan, A, options[_i]);
    check_spmm(plan, A, 11, options[_i]);
    spmv_matrix_free(A);
  }
  spmv_plan_free(plan);
  test_matrix_free(&sample);
}
END_TEST

START_TEST(pointers_to_the_wrong_memory_are_refused) {
  spmv_matrix *A = matrix_generate("laplace2d:10");
  spmv_plan *plan = plan_for(A, ""), *on_cpu = spmv_jit_compile(A);
  struct operands on = operands_for(A, 1);
  assert_refused(spmv_apply_device(plan, 1, (double *)on.x.data, 0, on.device_y, NULL),
                 SPMV_ERROR_ARGUMENT, "x is not in GPU memory");
  assert_refused(spmv_apply_device(plan, 1, on.device_x, 0, (double *)on.y.data, NULL),
                 SPMV_ERROR_ARGUMENT, "y is not in GPU memory");
  assert_refused(spmv_apply_device(plan, 1, on.device_x, 0, on.device_x, NULL), SPMV_ERROR_ARGUMENT,
                 "overlap");
  assert_refused(spmv_apply_device(on_cpu, 1, on.device_x, 0, on.device_y, NULL),
                 SPMV_ERROR_ARGUMENT, "the plan is for the CPU");
  assert_refused(spmv_update_values_device(plan, A->values, NULL), SPMV_ERROR_ARGUMENT,
                 "is not in GPU memory");
  assert_refused(!spmv_matrix_csr(A->rows, A->cols, A->offsets, A->columns, A->values, SPMV_DEVICE),
                 SPMV_ERROR_ARGUMENT, "an array is not in GPU memory");
  assert_refused(!spmv_jit_compile_with(A, "device=cuda memory=in-place"), SPMV_ERROR_UNSUPPORTED,
                 "needs arrays that are already there");
  assert_refused(!spmv_jit_compile_with(A, "device=cuda:99"), SPMV_ERROR_DEVICE,
                 "there is no GPU cuda:99");
  assert_refused(!spmv_jit_compile_with(A, "device=cuda target=sm_52"), SPMV_ERROR_UNSUPPORTED,
                 "cannot run code for target=sm_52");
  spmv_plan_free(plan);
  spmv_plan_free(on_cpu);
  spmv_matrix_free(A);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_cuda, NULL);
  tcase_add_loop_test(tests, an_update_and_products_can_be_captured_and_replayed, 0,
                      count_strategies() + 1);
  tcase_add_loop_test(tests, a_matrix_and_its_new_values_may_lie_on_the_device, 0, 5);
  tcase_add_test(tests, a_product_on_the_host_waits_for_an_update_on_a_stream);
  tcase_add_test(tests, a_capture_survives_the_freeing_of_another_plan);
  tcase_add_test(tests, memory_that_is_allocated_inside_a_capture_is_accepted);
  tcase_add_loop_test(tests, complex_arrays_need_only_be_aligned_for_a_real, 0, 2);
  tcase_add_loop_test(tests, tiles_of_each_depth_take_a_wide_block_with_long_rows, 0, 6);
  tcase_add_loop_test(tests, a_reordered_plan_keeps_the_callers_numbering, 0, 2);
  tcase_add_test(tests, pointers_to_the_wrong_memory_are_refused);
  return NULL;
}
