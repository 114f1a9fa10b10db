/* Whatever happens to the cache, the product is right, and no bad entry is run. */
#include "jit/cache.h"
#include "base/random.h"
#include "jit/compiler.h"
#include "tests/support/products.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect(const char *options, const char *origin, const char *words) {
  spmv_plan *plan = checked_plan("gen:mesh:2000", text("strategy=csr-len %s", options));
  ck_assert_msg(strcmp(spmv_plan_info(plan, "origin"), origin) == 0, "%s: %s",
                spmv_plan_info(plan, "origin"), spmv_plan_info(plan, "reason"));
  assert_contains(spmv_plan_info(plan, "reason"), words);
  spmv_plan_free(plan);
}

START_TEST(the_cache_option_is_obeyed) {
  expect("cache=off", "compiled", "");
  expect("cache=read-only", "compiled", "");
  shell(0, "test ! -e cache");
  expect("jit=cached", "built-in", "not in the cache");
  expect("", "compiled", "");
  ck_assert_str_eq(shell(0, "stat -c %%a cache"), "700\n");
  expect("cache=read-only", "cache", "");
  expect("cache=off", "compiled", "");
  setenv("SPMV_JIT_CLANG", "/no/clang", 1);
  expect("jit=cached", "cache", "");
}
END_TEST

static const char *const damages[] = {
    "truncate -s 0 $f", "truncate -s -1 $f",
    "echo >> $f",       "printf x | dd of=$f bs=1 seek=20000 conv=notrunc",
    "rm $f; mkfifo $f", "cp cache/*.recipe $f"};

START_TEST(a_damaged_entry_is_a_miss_and_is_replaced) {
  expect("", "compiled", "");
  shell(0, "f=$(echo cache/*.kernel); %s", damages[_i]);
  expect("", "compiled", "is damaged");
  expect("", "cache", "");
}
END_TEST

static struct entry sample_entry(size_t bytes) {
  struct entry entry = {0};
  entry_add_note(&entry, "flags", "-O1");
  buffer_print(&entry.source, "int x;");
  memset(buffer_extend(&entry.object, bytes), 7, bytes);
  return entry;
}

static bool is_readable(const struct cache *cache, struct digest key, size_t bytes) {
  struct entry entry = {0};
  bool readable = cache_read(cache, ENTRY_KERNEL, key, false, &entry) == SPMV_OK;
  ck_assert(!readable || (entry.object.size == bytes && entry.object.data[bytes - 1] == 7));
  entry_free(&entry);
  return readable;
}

START_TEST(every_flipped_bit_and_every_cut_is_noticed) {
  struct cache cache;
  struct entry entry = sample_entry(16);
  struct digest key = digest_text("key");
  char bytes[256], path[64];
  assert_ok(cache_open(&cache, true));
  assert_ok(cache_write(&cache, ENTRY_KERNEL, key, &entry));
  snprintf(path, sizeof path, "cache/%s.kernel", key.text);
  FILE *file = fopen(path, "r+e");
  ck_assert_ptr_nonnull(file);
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  for (size_t bit = 0; bit < 8 * size; bit++) {
    ck_assert(pwrite(fileno(file), &(char){(char)(bytes[bit / 8] ^ 1 << bit % 8)}, 1,
                     (off_t)bit / 8) == 1 &&
              !is_readable(&cache, key, 16));
    ck_assert(pwrite(fileno(file), bytes, size, 0) == (ssize_t)size &&
              is_readable(&cache, key, 16));
  }
  for (off_t cut = (off_t)size - 1; cut >= 0; cut--)
    ck_assert(ftruncate(fileno(file), cut) == 0 && !is_readable(&cache, key, 16));
  fclose(file);
  entry_free(&entry);
}
END_TEST

START_TEST(a_whole_entry_under_another_name_is_refused) {
  struct cache cache;
  struct entry entry = sample_entry(16);
  const struct digest own = digest_text("own"), other = digest_text("other");
  assert_ok(cache_open(&cache, true));
  assert_ok(cache_write(&cache, ENTRY_KERNEL, own, &entry));
  shell(0, "cp cache/%s.kernel cache/%s.kernel", own.text, other.text);
  ck_assert(is_readable(&cache, own, 16) && !is_readable(&cache, other, 16));
  assert_contains(spmv_last_error(), "under another name");
  entry_free(&entry);
}
END_TEST

START_TEST(a_key_depends_on_both_the_code_and_the_flags) {
  const struct compilation job = {"int x;", "-mavx2"}, other_code = {"int y;", "-mavx2"},
                           other_flags = {"int x;", "-mavx512f"};
  const struct digest keys[] = {compilation_key(&job), compilation_key(&other_code),
                                compilation_key(&other_flags)};
  ck_assert_str_ne(keys[0].text, keys[1].text);
  ck_assert_str_ne(keys[0].text, keys[2].text);
}
END_TEST

START_TEST(a_writer_killed_at_any_point_leaves_the_entry_whole) {
  enum { BYTES = 1 << 20 };
  struct cache cache;
  struct entry entry = sample_entry(BYTES);
  struct digest key = digest_text("key");
  uint64_t random = 1;
  assert_ok(cache_open(&cache, true));
  assert_ok(cache_write(&cache, ENTRY_KERNEL, key, &entry));
  for (int trial = 0; trial < 60; trial++) {
    pid_t writer = fork();
    if (writer == 0)
      for (;;)
        cache_write(&cache, ENTRY_KERNEL, key, &entry);
    usleep((useconds_t)random_below(&random, 6000));
    ck_assert(writer > 0 && kill(writer, SIGKILL) == 0 && waitpid(writer, NULL, 0) == writer);
    ck_assert(is_readable(&cache, key, BYTES));
  }
  shell(0, "touch -d '2 hours ago' cache/*");
  assert_ok(cache_write(&cache, ENTRY_KERNEL, key, &entry));
  ck_assert_str_eq(shell(0, "ls cache | wc -l"), "1\n");
  entry_free(&entry);
}
END_TEST

START_TEST(thirty_two_processes_may_race_on_a_cold_cache) {
  ck_assert_str_eq(shell(0, "for i in $(seq 32); do spmv-jit run gen:mesh:500 --strategy csr --jit "
                            "required & done | grep -c 'correct *yes'"),
                   "32\n");
  ck_assert_str_eq(shell(0, "ls cache | cut -d. -f2- | sort"), "kernel\nrecipe\n");
}
END_TEST

/* A limit on file size fails a write part of the way through, as a full disk does. */
START_TEST(a_full_disk_leaves_nothing_behind) {
  signal(SIGXFSZ, SIG_IGN);
  expect("", "compiled", "");
  struct rlimit limit = {
      (rlim_t)strtoll(shell(0, "stat -c %%s cache/*.kernel; rm cache/*"), NULL, 10) - 100,
      RLIM_INFINITY};
  ck_assert(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  expect("", "compiled", "File too large");
  ck_assert_str_eq(shell(0, "ls cache | cut -d. -f2-"), "recipe\n");
}
END_TEST

START_TEST(an_unusable_folder_is_done_without) {
  expect("", "compiled", "");
  shell(0, "chmod 777 cache");
  expect("", "compiled", "other users can write it");
  shell(0, "rm -r cache; touch cache");
  expect("", "compiled", "is not a folder");
  unsetenv("SPMV_JIT_CACHE_DIR");
  unsetenv("XDG_CACHE_HOME");
  setenv("HOME", "/no/home", 1);
  expect("", "compiled", "no home folder");
  setenv("HOME", shell(0, "printf %%s \"$PWD\""), 1);
  expect("", "compiled", "");
  shell(0, "ls .cache/spmv-jit/*.kernel");
}
END_TEST

START_TEST(the_least_recently_used_entries_make_room) {
  struct cache cache;
  struct entry entry = sample_entry(1000), read = {0};
  setenv("SPMV_JIT_CACHE_LIMIT", "3K", 1);
  assert_ok(cache_open(&cache, true));
  assert_ok(cache_write(&cache, ENTRY_KERNEL, digest_text("used"), &entry));
  shell(0, "echo mine > cache/notes.kernel; touch -d '2 days ago' cache/*");
  assert_ok(cache_write(&cache, ENTRY_KERNEL, digest_text("idle"), &entry));
  shell(0, "touch -d '1 day ago' cache/%s.kernel", digest_text("idle").text);
  assert_ok(cache_read(&cache, ENTRY_KERNEL, digest_text("used"), true, &read));
  assert_ok(cache_write(&cache, ENTRY_KERNEL, digest_text("new"), &entry));
  ck_assert(is_readable(&cache, digest_text("used"), 1000) &&
            is_readable(&cache, digest_text("new"), 1000) &&
            !is_readable(&cache, digest_text("idle"), 1000));
  shell(0, "cat cache/notes.kernel");
  entry_free(&entry);
  entry_free(&read);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_test(tests, the_cache_option_is_obeyed);
  tcase_add_loop_test(tests, a_damaged_entry_is_a_miss_and_is_replaced, 0, COUNT_OF(damages));
  tcase_add_test(tests, every_flipped_bit_and_every_cut_is_noticed);
  tcase_add_test(tests, a_whole_entry_under_another_name_is_refused);
  tcase_add_test(tests, a_key_depends_on_both_the_code_and_the_flags);
  tcase_add_test(tests, a_writer_killed_at_any_point_leaves_the_entry_whole);
  tcase_add_test(tests, thirty_two_processes_may_race_on_a_cold_cache);
  tcase_add_test(tests, a_full_disk_leaves_nothing_behind);
  tcase_add_test(tests, an_unusable_folder_is_done_without);
  tcase_add_test(tests, the_least_recently_used_entries_make_room);
  return NULL;
}
