/* spmv-bench: the command line, and the loop over matrices. */
#include "base/error.h"
#include "base/number.h"
#include "base/threads/threads.h"
#include "bench/mode.h"
#include "files/generate.h"

#include <dirent.h>
#include <getopt.h>
#include <stdio.h>

static struct settings {
  const struct mode *mode;
  const char *options, *csv;
  int64_t threads, vectors;
  int type; /* -1 for the matrix's own */
  bool large, no_compiler, random_values, transpose, column_major;
} settings = {NULL, "", .vectors = 1, .type = -1};

static struct table table;

static int usage(int status) {
  FILE *file = status ? stderr : stdout;
  fprintf(file,
          "usage: spmv-bench [OPTIONS] [FOLDER | FILE | gen:SPEC]...\n\n"
          "  --large            add the large generated set; the default if nothing is named\n"
          "  --threads N        one for each core by default\n"
          "  --options WORDS    for this library's plans, as in \"tune=measure\"\n"
          "  --no-compiler      plan as on a machine with no Clang, and nothing cached\n"
          "  --random-values    replace the values, so that they cannot be compressed\n"
          "  --type TYPE        double, float, complex-double or complex-float\n"
          "  --transpose        multiply by the transpose\n"
          "  --vectors K        multiply K row-major vectors\n"
          "  --column-major     make those column-major\n"
          "  --csv FILE         write the table\n"
          "  --mode MODE        what to measure:\n");
  for (int i = 0; benchmark.modes[i]; i++)
    fprintf(file, "      %-8s %s\n", benchmark.modes[i]->name, benchmark.modes[i]->summary);
  fprintf(file, "\nFor Python, Eigen and the tool, see ./dev bench survey bindings.\n");
  return status;
}

static bool read_option(int letter) {
  switch (letter) {
  case 'l': return settings.large = true;
  case 'r': return settings.random_values = true;
  case 'T': return settings.transpose = true;
  case 'M': return settings.column_major = true;
  case 'n': return settings.no_compiler = true;
  case 'o': return (settings.options = optarg);
  case 'c': return (settings.csv = optarg);
  case 't': return parse_integer(optarg, &settings.threads) && settings.threads > 0;
  case 'v': return parse_integer(optarg, &settings.vectors) && settings.vectors > 0;
  case 'y':
    for (settings.type = TYPE_FLAGS;
         settings.type >= 0 && strcmp(optarg, type_name((unsigned)settings.type)) != 0;)
      settings.type--;
    return settings.type >= 0;
  case 'm':
    for (int i = 0; benchmark.modes[i]; i++)
      if (strcmp(optarg, benchmark.modes[i]->name) == 0)
        return (settings.mode = benchmark.modes[i]);
    return false;
  default: return false;
  }
}

/* The library finds no compiler under this name, so it has no use for LLVM either. Nor may it load
 * a kernel that an earlier run compiled. */
static void hide_compiler(void) {
  static struct buffer options;
  buffer_print(&options, "%s cache=off", settings.options);
  settings.options = buffer_text(&options);
  compiler_is_hidden = true;
  setenv("SPMV_JIT_CLANG", "/dev/null/clang", 1);
}

static void measure_matrix(const char *path) {
  spmv_matrix *given = matrix_load(path);
  require(given && settings.mode);
  /* Complex files are left out of real runs, so that a mean is over one type. */
  unsigned type = settings.type < 0 ? 0 : (unsigned)settings.type;
  spmv_matrix *A =
      components(given->flags) > components(type) ? NULL : matrix_with_type(given, type);
  bool random = settings.random_values || components(given->flags) < components(type);
  spmv_matrix_free(given);
  if (!A)
    return;
  uint64_t state = 7;
  for (int64_t i = 0; random && i < A->entries * components(type); i++)
    set_real((void *)A->values, type, i, random_unit(&state) - 0.5);
  struct task task =
      task_create(A, settings.transpose, (int)settings.vectors, usable_threads(settings.threads),
                  benchmark.gpu && !settings.mode->on_host);
  task.column_major = settings.column_major;
  struct buffer note = {0};
  double cells[MOST_COLUMNS];
  for (int c = 0; c < MOST_COLUMNS; c++)
    cells[c] = NAN;
  settings.mode->measure(&task, settings.options, cells, &note);
  char name[64];
  snprintf(name, sizeof name, "%s", strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
  name[strcspn(name, ".")] = '\0';
  table_add(&table, name, cells, buffer_text(&note));
  buffer_free(&note);
  task_free(&task);
  spmv_matrix_free(A);
}

static void measure_path(const char *path) {
  struct dirent **files = NULL;
  int count = scandir(path, &files, NULL, alphasort);
  if (count < 0)
    measure_matrix(path);
  for (int i = 0; i < count; i++) {
    char member[PATH_MAX];
    snprintf(member, sizeof member, "%s/%s", path, files[i]->d_name);
    if (strstr(files[i]->d_name, ".mtx") || strstr(files[i]->d_name, ".tar"))
      measure_matrix(member);
    free(files[i]);
  }
  free(files);
}

int main(int argc, char **argv) {
  static const struct option flags[] = {{"large", 0, 0, 'l'},
                                        {"threads", 1, 0, 't'},
                                        {"options", 1, 0, 'o'},
                                        {"random-values", 0, 0, 'r'},
                                        {"type", 1, 0, 'y'},
                                        {"transpose", 0, 0, 'T'},
                                        {"vectors", 1, 0, 'v'},
                                        {"column-major", 0, 0, 'M'},
                                        {"csv", 1, 0, 'c'},
                                        {"mode", 1, 0, 'm'},
                                        {"no-compiler", 0, 0, 'n'},
                                        {"help", 0, 0, 'h'},
                                        {0}};
  if (benchmark.child_main && argc == 3 && strcmp(argv[1], "--child") == 0)
    return benchmark.child_main(argv[2]);
  settings.mode = benchmark.modes[0];
  require(settings.mode);
  for (int letter = 0; (letter = getopt_long(argc, argv, "", flags, NULL)) != -1;)
    if (!read_option(letter))
      return usage(letter == 'h' ? 0 : 2);
  if (settings.no_compiler)
    hide_compiler();

  table_start(&table, settings.mode->columns);
  for (int i = optind; i < argc; i++)
    measure_path(argv[i]);
  for (int i = 0; (settings.large || optind == argc) && benchmark.large_set[i]; i++)
    measure_matrix(benchmark.large_set[i]);
  table_summarise(&table);
  require(settings.mode);
  if (settings.mode->lists_losses)
    table_list_losses(&table);
  if (settings.csv)
    table_write_csv(&table, settings.csv);
  return 0;
}
