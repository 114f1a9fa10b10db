/* Finds the Matrix Market data in a file or an archive, and reads it as a matrix or a vector. */
#include "base/memory.h"
#include "files/market.h"
#include "matrix/walk.h"

#include <fenv.h>
#include <inttypes.h>

const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* macOS adds a "._" twin of each file to the archives that it makes. */
bool is_matrix_file(const char *path) {
  const char *name = file_name(path), *dot = strrchr(name, '.');
  return dot && strcmp(dot, ".mtx") == 0 && strncmp(name, "._", 2) != 0;
}

/* SuiteSparse serves NAME/NAME.mtx, beside right-hand sides and coordinates such as NAME_b.mtx. */
static bool is_named_after_folder(const char *path) {
  const char *name = file_name(path);
  ptrdiff_t stem = (ptrdiff_t)(strlen(name) - strlen(".mtx"));
  if (name - path < stem + 1)
    return false;
  const char *folder = name - 1 - stem;
  return memcmp(folder, name, (size_t)stem) == 0 && (folder == path || folder[-1] == '/');
}

typedef spmv_matrix *parser(struct input *input, char *first_line, unsigned type);

static spmv_matrix *parse_file(struct input *input, parser *parse, unsigned type) {
  char *line = NULL;
  return input_next_line(input, &line) ? NULL : parse(input, line, type);
}

/* Reads the one .mtx file of an archive, or the one that is named after its folder. A stream cannot
 * be rewound, so the first candidate is parsed in case it turns out to be the only one. */
static spmv_matrix *read_input(struct input *input, parser *parse, unsigned type) {
  spmv_matrix *first = NULL;
  spmv_status status = SPMV_OK;
  int candidates = 0;
  bool has_members = false;
  for (bool found = false; !(status = input_next_file(input, &found)) && found;) {
    has_members = true;
    if (input->member && !is_matrix_file(input->member))
      continue;
    if (!input->member || is_named_after_folder(input->member)) {
      spmv_matrix_free(first);
      return parse_file(input, parse, type);
    }
    if (++candidates == 1)
      first = parse_file(input, parse, type);
  }
  if (!status && candidates == 1)
    return first;
  spmv_matrix_free(first);
  if (!status && candidates)
    record_failure(
        SPMV_ERROR_FILE,
        "%s holds %d .mtx files, and none is named after its folder; unpack the one you want",
        input->path, candidates);
  else if (!status && input->foreign)
    refuse_foreign(input->path, input->foreign);
  else if (!status)
    record_failure(SPMV_ERROR_FILE, "%s%s", input->path,
                   has_members ? " holds no .mtx file" : ":1: the file is empty");
  return NULL;
}

static spmv_matrix *read_path(const char *path, parser *parse, unsigned type) {
  /* Parsing must round to nearest, and may overflow or underflow, whatever the host program has
   * set as its rounding mode and traps. */
  fenv_t host_environment;
  fegetenv(&host_environment);
  fesetenv(FE_DFL_ENV);
  struct input input;
  spmv_matrix *A = input_open(&input, path) ? NULL : read_input(&input, parse, type);
  if (input_verify(&input, A ? SPMV_OK : spmv_last_status())) {
    spmv_matrix_free(A);
    A = NULL;
  }
  input_close(&input);
  fesetenv(&host_environment);
  return A;
}

spmv_matrix *market_read(const char *path, unsigned type) {
  return read_path(path, market_parse, type);
}

spmv_matrix *spmv_matrix_read(const char *path) {
  if (path)
    return market_read(path, 0);
  record_failure(SPMV_ERROR_ARGUMENT, "the path is NULL");
  return NULL;
}

static void *to_vector(const spmv_matrix *A, const char *path, int64_t length, unsigned type) {
  if (A->rows * A->cols != length || (length > 0 && smaller(A->rows, A->cols) != 1)) {
    record_failure(SPMV_ERROR_FILE,
                   "%s is %" PRId64 " x %" PRId64 ", but a vector of %" PRId64 " numbers is needed",
                   path, A->rows, A->cols, length);
    return NULL;
  }
  if (components(A->flags) > components(type)) {
    record_failure(SPMV_ERROR_FILE, "%s is complex, but the matrix is real", path);
    return NULL;
  }
  void *vector = allocate_zeroed(length, value_size(type));
  for (struct walk w = walk_start(A); vector && walk_next(&w);)
    for (int c = 0; c < components(A->flags); c++) {
      int64_t i = (w.row + w.column) * components(type) + c;
      double value = real_at(value_of(A, w.entry), A->flags, c), earlier = real_at(vector, type, i);
      /* Repeated entries add up. The first is stored as it is, since 0 + -0 would lose the sign. */
      set_real(vector, type, i, earlier == 0 ? value : earlier + value);
    }
  return vector;
}

void *market_read_vector(const char *path, int64_t length, unsigned type) {
  spmv_matrix *read = read_path(path, market_parse_vector, type),
              *A = read ? matrix_with_type(read, (read->flags & SPMV_COMPLEX) | (type & SPMV_FLOAT))
                        : NULL;
  void *vector = A ? to_vector(A, path, length, type) : NULL;
  spmv_matrix_free(A);
  spmv_matrix_free(read);
  return vector;
}
