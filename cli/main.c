/* The spmv-jit tool: finds the command, runs it, and turns the outcome into an exit status. */
#include "cli/command.h"

#include <errno.h>
#include <signal.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

extern const struct command run_command, analyze_command, emit_command, aot_command, solve_command,
    rank_command, generate_command, doctor_command, calibrate_command;
extern const struct command cache_list_command, cache_show_command, cache_verify_command,
    cache_prune_command, cache_clear_command, cache_warm_command, cache_path_command;

static const struct command *const commands[] = {
    &run_command,         &analyze_command,    &emit_command,         &aot_command,
    &cache_list_command,  &cache_show_command, &cache_verify_command, &cache_prune_command,
    &cache_clear_command, &cache_warm_command, &cache_path_command,   &solve_command,
    &rank_command,        &generate_command,   &doctor_command,       &calibrate_command};

static void print_commands(FILE *file, const char *prefix) {
  fprintf(file, "usage: spmv-jit COMMAND [ARGUMENTS]\n\n"
                "Sparse matrix-vector products, compiled for one matrix at run time.\n\n");
  for (int i = 0; i < COUNT_OF(commands); i++)
    if (strncmp(commands[i]->name, prefix, strlen(prefix)) == 0)
      fprintf(file, "  %-14s%s\n", commands[i]->name, commands[i]->summary);
  fprintf(file, "\nEach command has --help, and --version prints the version.\nExit status: 0 "
                "done, 1 failed, 2 wrong usage.\n");
}

static bool asks_for_help(const char *word) {
  return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* How many words spell the command's name, or 0 if they do not. -1 if only the first of two does.
 */
static int match_name(const struct command *command, int count, char **words) {
  size_t length = strcspn(command->name, " ");
  if (strlen(words[0]) != length || strncmp(command->name, words[0], length) != 0)
    return 0;
  if (!command->name[length])
    return 1;
  return count > 1 && strcmp(command->name + length + 1, words[1]) == 0 ? 2 : -1;
}

static int run(const struct command *command, int count, char **words) {
  for (int i = 0; i < count && strcmp(words[i], "--") != 0; i++)
    if (asks_for_help(words[i])) {
      print_command_help(command);
      return EXIT_DONE;
    }
  struct invocation invocation = {.command = command};
  json_t *report = report_create();
  spmv_status status = parse_invocation(&invocation, count, words);
  if (!status)
    status = command->run(&invocation, report);
  show_progress(NULL);
  print_report(report, invocation.json);
  json_decref(report);
  if ((fflush(stdout) != 0 || ferror(stdout)) && !status)
    status = FAIL(SPMV_ERROR_FILE, "standard output: %s", strerror(errno));
  if (!status)
    return EXIT_DONE;
  fputs("spmv-jit: ", stderr);
  print_safely(stderr, spmv_last_error());
  fputc('\n', stderr);
  if (status != SPMV_ERROR_ARGUMENT)
    return EXIT_FAILED;
  fprintf(stderr, "See \"spmv-jit %s --help\".\n", command->name);
  return EXIT_USAGE;
}

int main(int argc, char **argv) {
  /* A write past the limit on file size then fails, and its partial file is removed. */
  signal(SIGXFSZ, SIG_IGN);
  if (argc == 2 && strcmp(argv[1], "--version") == 0)
    return printf("spmv-jit %s\n", spmv_version()) < 0;
  const char *family = "";
  for (int i = 0; argc > 1 && i < COUNT_OF(commands); i++) {
    int used = match_name(commands[i], argc - 1, argv + 1);
    if (used > 0)
      return run(commands[i], argc - 1 - used, argv + 1 + used);
    if (used < 0)
      family = argv[1];
  }
  const char *word = argv[argc > 1 && *family ? 2 : argc > 0];
  if (word && (asks_for_help(word) || strcmp(word, "help") == 0)) {
    print_commands(stdout, family);
    return EXIT_DONE;
  }
  if (word) {
    fputs("spmv-jit: there is no command \"", stderr);
    print_safely(stderr, word);
    fputs("\"\n", stderr);
  }
  print_commands(stderr, family);
  return EXIT_USAGE;
}
