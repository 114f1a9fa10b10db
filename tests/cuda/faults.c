/* What only the doubles can stage: a faulty machine, and faulty kernels for them to catch. */
#include "files/generate.h"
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

START_TEST(a_context_that_has_crashed_is_not_blamed_on_a_pointer) {
  double x[81], y[81];
  spmv_plan *plan = checked_plan("gen:laplace2d:9", "device=cuda");
  setenv("DOUBLE_FAULT", "crashed", 1);
  assert_refused(spmv_apply_device(plan, 1, x, 0, y, NULL), SPMV_ERROR_DEVICE, "(error 700)");
  spmv_plan_free(plan);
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
  tcase_add_test(tests, a_context_that_has_crashed_is_not_blamed_on_a_pointer);
  tcase_add_loop_test(tests, a_planted_fault_is_caught, 0, COUNT_OF(plants));
  tcase_add_test(tests, without_nvrtc_only_a_cached_kernel_will_do);
  tcase_add_test(tests, doctor_says_that_nvrtc_works_only_if_it_compiles);
  return NULL;
}
