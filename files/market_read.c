/* Finds the Matrix Market data in a file or an archive, and reads it. */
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

static spmv_matrix *parse_file(struct input *input, unsigned type) {
  char *line = NULL;
  return input_next_line(input, &line) ? NULL : market_parse(input, line, type);
}

/* Reads the one .mtx file of an archive, or the one that is named after its folder. A stream cannot
 * be rewound, so the first candidate is parsed in case it turns out to be the only one. */
spmv_matrix *market_read_onward(struct input *input, unsigned type) {
  spmv_matrix *first = NULL;
  spmv_status status = SPMV_OK;
  int candidates = 0;
  for (bool found = true; !status && found; status = input_next_file(input, &found)) {
    if (input->member && !is_matrix_file(input->member))
      continue;
    if (!input->member || is_named_after_folder(input->member)) {
      spmv_matrix_free(first);
      return parse_file(input, type);
    }
    if (++candidates == 1)
      first = parse_file(input, type);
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
    record_failure(SPMV_ERROR_FILE, "%s holds no .mtx file", input->path);
  return NULL;
}

spmv_matrix *market_read(const char *path, unsigned type) {
  /* Parsing must round to nearest, and may overflow or underflow, whatever the host program has
   * set as its rounding mode and traps. */
  fenv_t host_environment;
  fegetenv(&host_environment);
  fesetenv(FE_DFL_ENV);
  struct input input;
  bool found = false;
  const bool opened = !input_open(&input, path) && !input_next_file(&input, &found);
  if (opened && !found)
    record_failure(SPMV_ERROR_FILE, "%s:1: the file is empty", input.path);
  spmv_matrix *A = opened && found ? market_read_onward(&input, type) : NULL;
  if (input_verify(&input, A ? SPMV_OK : spmv_last_status())) {
    spmv_matrix_free(A);
    A = NULL;
  }
  input_close(&input);
  fesetenv(&host_environment);
  return A;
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

void *market_as_vector(const spmv_matrix *A, const char *path, int64_t length, unsigned type) {
  spmv_matrix *rounded = matrix_with_type(A, (A->flags & SPMV_COMPLEX) | (type & SPMV_FLOAT));
  void *vector = rounded ? to_vector(rounded, path, length, type) : NULL;
  spmv_matrix_free(rounded);
  return vector;
}
