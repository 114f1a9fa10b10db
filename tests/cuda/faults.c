/* What only the doubles can stage: a faulty machine, and faulty kernels for them to catch. */
#include "files/generate.h"
#include "jit/compiler.h"
#include "tests/cuda/doubles/driver.h"
#include "tests/support/products.h"

static const char *const machines[][2] = {
    {"stub", "only the toolkit's stub"},
    {"no-device", "finds no GPU"},
    {"old", "the NVIDIA driver is too old: it supports CUDA 10.2"}};

START_TEST(a_machine_that_cannot_run_cuda_says_which_way) {
  spmv_matrix *A = matrix_generate("laplace2d:9");
  setenv("DOUBLE_FAULT", machines[_i][0], 1);
  assert_refused(!spmv_jit_compile_with(A, "device=cuda"), SPMV_ERROR_DEVICE, machines[_i][1]);
  spmv_matrix_free(A);
  spmv_plan_free(checked_plan("gen:laplace2d:9", "jit=off"));
}
END_TEST

START_TEST(too_little_device_memory_is_an_error_and_leaks_nothing) {
  spmv_matrix *A = matrix_generate("mesh:400");
  spmv_plan *plan = NULL;
  int refusals = 0;
  for (int64_t bytes = 0; !plan; bytes += 1 + bytes / 8, refusals++) {
    ck_assert_int_eq(double_live_objects, 0);
    if (bytes)
      assert_refused(!plan, SPMV_ERROR_MEMORY, "the GPU has too little memory");
    setenv("DOUBLE_MEMORY", text("%lld", (long long)bytes), 1);
    plan = spmv_jit_compile_with(A, "device=cuda strategy=csr5 values=changing vectors=2");
  }
  ck_assert_int_gt(refusals, 10);
  unsetenv("DOUBLE_MEMORY");
  check_products(plan, A, "after refusals");
  spmv_plan_free(plan);
  CUcontext left = NULL;
  ck_assert(cuCtxGetCurrent(&left) == CUDA_SUCCESS && !left && double_live_objects == 0);
  spmv_matrix_free(A);
}
END_TEST

/* Nothing else holds the primary context, which would otherwise go with the first operator. */
START_TEST(a_plan_that_is_made_again_keeps_its_context) {
  spmv_matrix *A = matrix_generate("laplace2d:9"), *B = matrix_generate("laplace2d:9:variable");
  spmv_plan *plan = spmv_jit_compile_with(A, "device=cuda");
  assert_ok(spmv_update_values(plan, B->values));
  check_products(plan, B, "after planning again");
  spmv_plan_free(plan);
  ck_assert_int_eq(double_live_objects, 0);
  spmv_matrix_free(A);
  spmv_matrix_free(B);
}
END_TEST

START_TEST(a_context_that_has_crashed_is_not_blamed_on_a_pointer) {
  double x[81], y[81];
  spmv_plan *plan = checked_plan("gen:laplace2d:9", "device=cuda");
  setenv("DOUBLE_FAULT", "crashed", 1);
  assert_refused(spmv_apply_device(plan, 1, x, 0, y, NULL), SPMV_ERROR_DEVICE, "(error 700)");
  spmv_plan_free(plan);
}
END_TEST

/* NVRTC 12.8 lists sm_101, which is Tegra's, and not sm_103. */
START_TEST(a_gpu_that_nvrtc_does_not_list_gets_the_first_of_its_family) {
  static const int wanted_and_given[][2] = {{103, 100}, {101, 101}, {89, 80}, {86, 86}};
  struct compiler nvrtc;
  struct buffer flags = {0}, object = {0};
  assert_ok(find_nvrtc(&nvrtc));
  nvrtc_flags(wanted_and_given[_i][0], false, &flags);
  const char *code = text("static_assert(__CUDA_ARCH__ == %d0);", wanted_and_given[_i][1]);
  assert_ok(nvrtc.compile(&nvrtc, &(struct compilation){code, buffer_text(&flags)}, &object));
  buffer_free(&flags);
  buffer_free(&object);
}
END_TEST

/* The graph's plan has a second kernel, for its long rows. Neither waits, or records an event. */
START_TEST(a_product_makes_one_call_beside_its_launches) {
  spmv_matrix *A = matrix_generate(_i ? "rmat:11:variable" : "laplace2d:9");
  spmv_plan *plan = spmv_jit_compile_with(A, _i ? "device=cuda strategy=csr5" : "device=cuda");
  CUcontext context = NULL;
  CUstream stream = NULL;
  CUdeviceptr x = 0, y = 0;
  assert_made(plan);
  ck_assert(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxPushCurrent(context) &&
            !cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) &&
            !cuMemAlloc(&x, 8 * (size_t)A->rows) && !cuMemAlloc(&y, 8 * (size_t)A->rows));
  for (int product = 0; product < 3; product++) {
    double_counts = (struct double_counts){0};
    assert_ok(spmv_apply_device(plan, 1, (double *)(product % 2 ? y : x), 0,
                                (double *)(product % 2 ? x : y), stream));
    ck_assert_int_eq(double_counts.launches, 1 + _i);
    ck_assert_int_eq(double_counts.calls, 1 + _i + (product ? 1 : 3));
  }
  /* The double would run the queued kernels after their module had gone, unless this waited. */
  spmv_plan_free(plan);
  ck_assert(!cuStreamDestroy(stream));
  spmv_matrix_free(A);
}
END_TEST

static const struct {
  const char *strategy, *old, *with, *symptom;
} plants[] = {
    {"csr-vector --lanes 2", "__syncthreads();", "", "differs from plain CSR"},
    {"merge-path", "__syncwarp();", "", "differs from plain CSR"},
    {"csr-vector --lanes 2", "const bool ours", "if (row >= A.rows) return; const bool ours",
     "a lane did not reach a shuffle"},
#ifdef __SANITIZE_ADDRESS__
    {"csr5", "column[i], column[i] >= 0", "column[i], true", "heap-buffer-overflow"},
    {"sliced", "row < own->end_row", "row <= own->end_row", "heap-buffer-overflow"},
    {"csr-vector --lanes 2", "scalar sums[BLOCK_WARPS]", "scalar sums[BLOCK_WARPS - 1]",
     "global-buffer-overflow"},
#endif
};

START_TEST(a_planted_fault_is_caught) {
  shell(0, "spmv-jit generate gen:rmat:11:variable --output - | sed '/^%%/!{s/^2048 2048 /2051 "
           "2048 /}' > a.mtx");
  const char *command =
      text("spmv-jit run a.mtx --device cuda --cache off --strategy %s", plants[_i].strategy);
  shell(0, "%s", command);
  setenv("DOUBLE_REPLACE", plants[_i].old, 1);
  setenv("DOUBLE_WITH", plants[_i].with, 1);
  assert_contains(shell(0, "! %s", command), plants[_i].symptom);
}
END_TEST

START_TEST(without_nvrtc_only_a_cached_kernel_will_do) {
  start_afresh();
  assert_contains(shell(1, "spmv-jit run gen:mesh:99 --device cuda --jit cached"),
                  "not in the cache");
  shell(0,
        "spmv-jit run gen:mesh:99 --device cuda && mkdir -p bin " SPMV_JIT_LIBDIR
        "/spmv-jit && built=$(dirname \"$(command -v spmv-jit)\") && cp \"$built/spmv-jit\" bin && "
        "cp \"$built\"/../" SPMV_JIT_LIBDIR "/spmv-jit/cuda.so " SPMV_JIT_LIBDIR
        "/spmv-jit && bin/spmv-jit run gen:mesh:99 --device cuda | grep 'origin *cache'");
  assert_contains(shell(1, "bin/spmv-jit run gen:mesh:99 --device cuda --type float"),
                  "NVRTC is missing");
}
END_TEST

START_TEST(doctor_says_that_nvrtc_works_only_if_it_compiles) {
  shell(0, "spmv-jit doctor | grep '^  nvrtc  *yes'");
  setenv("DOUBLE_REPLACE", "text that no kernel has", 1);
  assert_contains(shell(0, "spmv-jit doctor | grep '^  nvrtc  *no'"), "NVRTC 99.0 failed");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_machine_that_cannot_run_cuda_says_which_way, 0, COUNT_OF(machines));
  tcase_add_test(tests, too_little_device_memory_is_an_error_and_leaks_nothing);
  tcase_add_test(tests, a_plan_that_is_made_again_keeps_its_context);
  tcase_add_test(tests, a_context_that_has_crashed_is_not_blamed_on_a_pointer);
  tcase_add_loop_test(tests, a_gpu_that_nvrtc_does_not_list_gets_the_first_of_its_family, 0, 4);
  tcase_add_loop_test(tests, a_product_makes_one_call_beside_its_launches, 0, 2);
  tcase_add_loop_test(tests, a_planted_fault_is_caught, 0, COUNT_OF(plants));
  tcase_add_test(tests, without_nvrtc_only_a_cached_kernel_will_do);
  tcase_add_test(tests, doctor_says_that_nvrtc_works_only_if_it_compiles);
  return NULL;
}
