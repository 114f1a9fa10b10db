#include "tests/support/harness.h"

#include "base/buffer.h"

#include <ftw.h>
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77, TIMEOUT_SECONDS = 600 };

const char *text(const char *format, ...) {
  static _Thread_local char ring[16][PATH_MAX];
  static _Thread_local unsigned next;
  char *result = ring[next++ % 16];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(result, sizeof *ring, format, arguments);
  va_end(arguments);
  return result;
}

static char data_folder[PATH_MAX], scratch_folder[PATH_MAX];

const char *test_data(const char *name) {
  return *data_folder ? text("%s/%s", data_folder, name) : NULL;
}

void save_text(const char *path, const char *contents) {
  FILE *file = fopen(path, "we");
  ck_assert(file && fputs(contents, file) >= 0 && fclose(file) == 0);
}

void start_afresh(void) {
  char *folder = (char *)text("%s/XXXXXX", scratch_folder);
  ck_assert(mkdtemp(folder) && chdir(folder) == 0);
  setenv("SPMV_JIT_CACHE_DIR", text("%s/cache", folder), 1);
}

const char *shell(int status, const char *format, ...) {
  static struct buffer output;
  struct buffer command = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_print(&command, "exec 2>&1; ");
  buffer_print_list(&command, format, arguments);
  va_end(arguments);
  FILE *pipe = popen(buffer_text(&command), "re");
  ck_assert_ptr_nonnull(pipe);
  buffer_free(&output);
  char block[4096];
  for (size_t size = 0; (size = fread(block, 1, sizeof block, pipe)) > 0;)
    buffer_append(&output, block, size);
  int outcome = pclose(pipe);
  ck_assert_msg(WIFEXITED(outcome) && WEXITSTATUS(outcome) == status,
                "%.600s ended with %#x, not status %d: %.2000s", buffer_text(&command), outcome,
                status, buffer_text(&output));
  buffer_free(&command);
  return buffer_text(&output);
}

void check_contains(const char *whole, const char *part, const char *file, int line) {
  ck_assert_msg(whole && strstr(whole, part), "%s:%d: \"%s\" is not in: %.2000s", file, line, part,
                whole ? whole : "NULL");
}

static TCase *slow;

TCase *slow_tests(void) { return slow; }

void add_sampled_loop(TCase *tests, const TTest *test, int count, bool (*is_everyday)(int index)) {
  for (int i = 0; i < count; i++)
    tcase_add_loop_test(is_everyday(i) ? tests : slow, test, i, i + 1);
}

void add_loop_sampling_every(TCase *tests, int n, const TTest *test, int count) {
  for (int i = 0; i < count; i++)
    tcase_add_loop_test(i % n == 0 ? tests : slow, test, i, i + 1);
}

static TCase *add_case(Suite *suite, const char *name) {
  TCase *tests = tcase_create(name);
  tcase_set_timeout(tests, TIMEOUT_SECONDS);
  suite_add_tcase(suite, tests);
  return tests;
}

/* Returns the program's exit status. A run in which no test was chosen is a failure. */
static int run_suite(const char *name) {
  Suite *suite = suite_create(name);
  TCase *everyday = add_case(suite, "everyday");
  slow = add_case(suite, "slow");
  const char *skipped = add_tests(everyday);
  SRunner *runner = srunner_create(suite);
  if (skipped)
    printf("%s is skipped: %s\n", name, skipped);
  else
    srunner_run_all(runner, CK_ENV);
  const int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
  srunner_free(runner);
  if (!skipped && !run)
    printf("%s ran no test; CK_RUN_CASE may be \"everyday\", \"slow\" or unset\n", name);
  return skipped ? EXIT_SKIPPED : failed || !run ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int remove_one(const char *path, const struct stat *file, int kind, struct FTW *position) {
  (void)file, (void)kind, (void)position;
  return remove(path);
}

int main(int argc, char **argv) {
  char program[PATH_MAX];
  const char *data = getenv("SPMV_JIT_TEST_DATA"), *temporary = getenv("TMPDIR");
  snprintf(scratch_folder, sizeof scratch_folder, "%s/spmv-jit-test-XXXXXX",
           temporary ? temporary : "/tmp");
  if (argc != 1 || !argv[0] || !realpath("/proc/self/exe", program) ||
      (data && *data && !realpath(data, data_folder)) || !mkdtemp(scratch_folder) ||
      chdir(scratch_folder) != 0) {
    perror("a test takes no arguments, and needs a scratch folder and any SPMV_JIT_TEST_DATA to "
           "exist");
    return EXIT_FAILURE;
  }
  char *name = strrchr(program, '/');
  *name++ = '\0';
  setenv("PATH", text("%s:%s", program, getenv("PATH")), 1);
  setenv("SPMV_JIT_CACHE_DIR", text("%s/cache", scratch_folder), 1);
  unsetenv("SPMV_JIT_OPTIONS");

  const int status = run_suite(name);
  nftw(scratch_folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
  return status;
}
