/* spmv-jit cache, as a user runs it. */
#include "tests/support/reports.h"

START_TEST(list_and_show_describe_what_was_cached) {
  run_for_report(0, "cache list");
  ck_assert(reported_number("entries") == 0 && reported_number("bytes") == 0);
  assert_contains(shell(0, "spmv-jit cache path"), "/cache\n");
  run_for_report(0, "run gen:laplace2d:70x50");
  char fingerprint[40];
  snprintf(fingerprint, sizeof fingerprint, "%s", reported_text("fingerprint"));
  run_for_report(0, "cache list");
  ck_assert(reported_number("entries") == 1 && reported_number("entries.0.rows") == 3500 &&
            reported_number("entries.0.bytes") == reported_number("bytes"));
  ck_assert_str_eq(reported_text("entries.0.fingerprint"), fingerprint);
  run_for_report(0, text("cache show %.10s --object k.o", fingerprint));
  assert_contains(reported_text("recipe"), "strategy=stencil");
  assert_contains(shell(0, "objdump -d k.o | head -n 9; nm k.o"), "spmv_kernel_");
  assert_contains(shell(0, "spmv-jit cache show %.10s --source ", fingerprint),
                  "-70, -1, 0, 1, 70");
  assert_contains(shell(1, "spmv-jit cache show ''"), "is ambiguous");
  assert_contains(shell(1, "spmv-jit cache show xyz"), "no fingerprint or key");
}
END_TEST

START_TEST(verify_fails_on_a_damaged_entry) {
  shell(
      0,
      "spmv-jit cache warm gen:rmat:8 && spmv-jit cache verify && truncate -s 500 cache/*.kernel");
  run_for_report(1, "cache verify");
  ck_assert(reported_number("damaged") == 1 && reported_number("sound") == 1);
  shell(0, "spmv-jit cache list && ! spmv-jit cache verify --remove && spmv-jit cache verify");
}
END_TEST

START_TEST(prune_and_clear_remove_only_our_files) {
  shell(0, "spmv-jit cache warm gen:rmat:8 && touch -d '3 days ago' cache/* && spmv-jit cache warm "
           "gen:laplace2d:50 && "
           "mkdir cache/$(printf %%032d 0).kernel && touch -d 2001-01-01 cache/mine.kernel "
           "cache/$(printf %%032d 1).txt");
  run_for_report(0, "cache prune --age 2d");
  ck_assert(reported_number("removed_files") == 2);
  run_for_report(0, "cache prune --size 2K");
  ck_assert(reported_number("removed_files") >= 1 &&
            strcmp(shell(0, "find cache -name '*.kernel' -type f -size +2k"), "") == 0);
  shell(2, "spmv-jit cache prune --age soon");
  ck_assert_str_eq(
      shell(
          0,
          "spmv-jit cache warm gen:rmat:8 > log && spmv-jit cache clear > log && ls cache | wc -l"),
      "3\n");
}
END_TEST

/* The other machine differs in its instruction set and in its number of threads. */
START_TEST(a_warmed_folder_serves_a_machine_with_no_compiler) {
  shell(0,
        "SPMV_JIT_OPTIONS=jit=cached spmv-jit cache warm gen:mesh:3000 gen:laplace3d:20 --threads "
        "64 %s && cp -r cache copy && chmod -R a-w copy && ls -l --full-time copy > before",
        _i ? "--target x86-64 --vectors 4" : "--vectors 4");
  setenv("SPMV_JIT_CACHE_DIR", "copy", 1);
  setenv("SPMV_JIT_CLANG", "/no/clang", 1);
  for (int i = 0; i < 2; i++) {
    run_for_report(0, text("run %s --jit cached --cache read-only --threads 1 --vectors 4",
                           i ? "gen:mesh:3000" : "gen:laplace3d:20"));
    ck_assert(strcmp(reported_text("origin"), "cache") == 0 && reported_number("correct") == 1);
    assert_contains(reported_text("reason"),
                    i ? "many vectors use csr" : "many vectors use stencil");
  }
  shell(0, "ls -l --full-time copy | cmp - before && chmod u+w copy");
}
END_TEST

START_TEST(what_a_cached_run_missed_can_be_compiled_later) {
  run_for_report(0, "run gen:mesh:3000 --jit cached");
  ck_assert_str_eq(reported_text("origin"), "prebuilt");
  run_for_report(0, "cache warm --pending");
  ck_assert(reported_number("warmed") == 1);
  run_for_report(0, "run gen:mesh:3000 --jit cached");
  ck_assert_str_eq(reported_text("origin"), "cache");
  run_for_report(0, "cache list");
  ck_assert(reported_number("pending") == 0 && reported_number("entries") == 1);
}
END_TEST

START_TEST(warming_fails_if_nothing_can_be_kept) {
  shell(2, "spmv-jit cache warm");
  shell(2, "spmv-jit cache");
  assert_contains(shell(1, "SPMV_JIT_CACHE_LIMIT=1K spmv-jit cache warm gen:rmat:8"),
                  "could not be kept");
  assert_contains(shell(1, "chmod 777 cache; spmv-jit cache warm gen:rmat:8"),
                  "other users can write it");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_test(tests, list_and_show_describe_what_was_cached);
  tcase_add_test(tests, verify_fails_on_a_damaged_entry);
  tcase_add_test(tests, prune_and_clear_remove_only_our_files);
  tcase_add_loop_test(tests, a_warmed_folder_serves_a_machine_with_no_compiler, 0, 2);
  tcase_add_test(tests, what_a_cached_run_missed_can_be_compiled_later);
  tcase_add_test(tests, warming_fails_if_nothing_can_be_kept);
  return NULL;
}
