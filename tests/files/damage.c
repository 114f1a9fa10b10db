/* Compressed files and archives with a bit changed, or cut short. The containers are made by their
 * own programs, and the plain file is the reference. */
#include "base/random.h"
#include "cli/tables/read.h"
#include "files/market.h"
#include "tests/support/harness.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIDE = 40, LARGEST_FILE = 8192, TAR_BLOCK = 512 };
enum content { MATRIX, TABLE, CONTENTS };

/* Each command packs the file $f, and writes to standard output. README is long enough that a
 * reader has all of $f well before the stream ends. `two` compresses two halves separately. */
static const char *const containers[] = {"gzip < $f",
                                         "bzip2 -1 < $f",
                                         "xz -0 < $f",
                                         "zstd < $f",
                                         "two gzip",
                                         "two bzip2 -1",
                                         "two xz -0",
                                         "two zstd",
                                         "gzip < $f | xz -0",
                                         "zstd < $f | gzip",
                                         "tar c $f m/README | gzip",
                                         "tar c $f m/README | bzip2 -1",
                                         "tar c $f m/README | xz -0",
                                         "tar c $f m/README | zstd",
                                         "zip -qX a.zip $f m/README && cat a.zip",
                                         "zip -qX0 a.zip $f && cat a.zip",
                                         "zip -qX - $f | cat"};

static const char *save_content(enum content content) {
  const char *path = content == MATRIX ? "m/m.mtx" : "m/edges.txt";
  struct buffer lines = {0};
  uint64_t random = 12;
  if (content == MATRIX)
    buffer_print(&lines, "%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n", SIDE, SIDE,
                 SIDE);
  for (int i = 1; i <= SIDE; i++)
    buffer_print(&lines, "%d %d %.3f\n", i, 1 + (int)random_below(&random, SIDE),
                 random_unit(&random));
  shell(0, "mkdir -p m && yes 'Read me.' | head -c 140000 > m/README");
  save_text(path, buffer_text(&lines));
  buffer_free(&lines);
  return path;
}

/* Returns the container's size. Its bytes are also left in the file "packed". */
static size_t pack(const char *command, const char *path, char bytes[LARGEST_FILE]) {
  shell(0,
        "export TAR_OPTIONS='--mtime=@0 --owner=0 --group=0'; f=%s; rm -f a.zip; : > first; "
        "two() { head -n 20 $f | \"$@\" | tee first; tail -n +21 $f | \"$@\"; }; { %s; } > packed",
        path, command);
  FILE *file = fopen("packed", "re");
  ck_assert_ptr_nonnull(file);
  const size_t size = fread(bytes, 1, LARGEST_FILE, file);
  ck_assert(size > 0 && size < LARGEST_FILE && fclose(file) == 0);
  return size;
}

/* Puts the bytes in a file, or in a pipe that becomes standard input, and returns the path. */
static const char *candidates(const char *bytes, size_t size, bool piped) {
  int ends[2] = {-1, -1};
  if (!piped) {
    unlink("offered");
    ends[1] = open("offered", O_WRONLY | O_CREAT, 0600);
  } else if (pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) != ends[0]) {
    close(ends[0]);
  }
  if (ends[1] < 0 || write(ends[1], bytes, size) != (ssize_t)size || close(ends[1]) != 0)
    ck_abort_msg("the bytes could not be written");
  return piped ? "-" : "offered";
}

static spmv_status read_content(struct graph *graph, enum content content, const char *path) {
  if (content == TABLE)
    return read_graph(graph, path, &(struct table_format){.header = -1});
  *graph = (struct graph){spmv_matrix_read(path)};
  return graph->matrix ? SPMV_OK : spmv_last_status();
}

static bool are_equal(const struct graph *a, const struct graph *b) {
  const spmv_matrix *A = a->matrix, *B = b->matrix;
  return A->rows == B->rows && A->cols == B->cols && A->entries == B->entries &&
         memcmp(A->offsets, B->offsets, (size_t)(A->rows + 1) * sizeof(int32_t)) == 0 &&
         memcmp(A->columns, B->columns, (size_t)A->entries * sizeof(int32_t)) == 0 &&
         memcmp(A->values, B->values, (size_t)A->entries * sizeof(double)) == 0 &&
         strcmp(buffer_text(&a->names), buffer_text(&b->names)) == 0 &&
         a->names.size == b->names.size;
}

enum outcome { SAME, REFUSED, DIFFERENT };

static enum outcome outcome_of(const struct graph *plain, enum content content, const char *path) {
  struct graph read;
  const enum outcome outcome = read_content(&read, content, path) ? REFUSED
                               : are_equal(&read, plain)          ? SAME
                                                                  : DIFFERENT;
  graph_free(&read);
  return outcome;
}

START_TEST(a_damaged_container_gives_the_same_matrix_or_a_refusal) {
  const char *command = containers[_i / CONTENTS];
  const enum content content = (enum content)(_i % CONTENTS);
  const char *path = save_content(content);
  char bytes[LARGEST_FILE];
  const size_t size = pack(command, path, bytes);
  struct graph plain;
  struct stat first;
  uint64_t random = (uint64_t)_i;
  assert_ok(read_content(&plain, content, path));
  ck_assert(stat("first", &first) == 0);
  /* A table in an archive is read in two passes, which a pipe does not allow. */
  const bool pipes = content == MATRIX || !(strstr(command, "tar") || strstr(command, "zip -q"));
  for (int piped = 0; piped <= pipes; piped++)
    ck_assert_msg(outcome_of(&plain, content, candidates(bytes, size, piped)) == SAME, "%s: %s",
                  command, spmv_last_error());
  for (size_t at = 0; at < size; at++) {
    const bool piped = pipes && random_below(&random, 2);
    const char bit = (char)(1 << random_below(&random, 8));
    bytes[at] ^= bit;
    if (outcome_of(&plain, content, candidates(bytes, size, piped)) == DIFFERENT)
      ck_abort_msg("%s: a change to byte %zu of %zu gives another matrix", command, at, size);
    bytes[at] ^= bit;
    /* The first of two streams is a whole file by itself. */
    if (at != (size_t)first.st_size &&
        outcome_of(&plain, content, candidates(bytes, at, piped)) == DIFFERENT)
      ck_abort_msg("%s: the first %zu of %zu bytes give another matrix", command, at, size);
  }
  graph_free(&plain);
}
END_TEST

/* Here the data are whole and only a checksum is wrong, so the same matrix will not do. */
START_TEST(every_checksum_is_checked) {
  static const struct {
    const char *command;
    int at; /* a byte of the checksum, counted from the end if it is negative */
  } cases[] = {{"gzip < $f", -8},
               {"gzip < $f", -4}, /* the length */
               {"tar c $f m/README | gzip", -8},
               {"tar c $f m/README | bzip2", -2},
               {"tar c $f m/README | xz", -12},
               {"tar c $f m/README | zstd", -1},
               {"head -c 9 m/README > m/readme && tar -c -b1 m/readme $f", 150},
               {"head -c 9 m/README > m/readme && tar -c -b1 $f m/readme", 150 - 4 * TAR_BLOCK},
               {"zip -qX a.zip $f && cat a.zip", 14},
               {"zip -qX a.zip m/README $f && cat a.zip", 14}};
  char bytes[LARGEST_FILE];
  for (enum content content = MATRIX; content < CONTENTS; content++) {
    const size_t size = pack(cases[_i].command, save_content(content), bytes);
    struct graph graph;
    assert_ok(read_content(&graph, content, "packed"));
    graph_free(&graph);
    bytes[cases[_i].at + (cases[_i].at < 0 ? (int)size : 0)] ^= 1;
    assert_refused(read_content(&graph, content, candidates(bytes, size, false)), SPMV_ERROR_FILE,
                   "damaged");
    graph_free(&graph);
  }
}
END_TEST

/* If the matrix's own header were passed over, its right-hand side would be the only candidate. */
START_TEST(a_damaged_tar_does_not_give_its_other_matrix) {
  char bytes[LARGEST_FILE];
  const char *path = save_content(MATRIX);
  save_text("m/m_b.mtx", "%%MatrixMarket matrix array real general\n1 1\n7\n");
  const size_t size = pack("tar -c -b1 m/m_b.mtx $f", path, bytes);
  assert_refused(!spmv_matrix_read(candidates(bytes, 2 * TAR_BLOCK, false)), SPMV_ERROR_FILE,
                 "cut short");
  for (int at = 2 * TAR_BLOCK; at < 3 * TAR_BLOCK; at++) {
    bytes[at] ^= 2;
    spmv_matrix *A = spmv_matrix_read(candidates(bytes, size, at % 2));
    ck_assert_msg(!A || A->rows == SIDE, "a change to byte %d gives the vector", at);
    spmv_matrix_free(A);
    bytes[at] ^= 2;
  }
}
END_TEST

/* One file's text is joined to another's checksum. */
START_TEST(the_tool_names_the_damage_and_writes_nothing) {
  shell(0, "spmv-jit generate gen:laplace2d:60 --output a.mtx && spmv-jit run a.mtx --jit off "
           "--output x.mtx && gzip < a.mtx | tail -c 8 > sum && "
           "{ gzip < x.mtx | head -c -8; cat sum; } > x.gz && "
           "{ sed '3s/4/?/' a.mtx | gzip | head -c -8; cat sum; } > a.gz");
  static const char *const commands[] = {"run a.gz", "run - < a.gz", "rank a.gz",
                                         "run a.mtx --x x.gz", "solve a.mtx --rhs x.gz"};
  for (int i = 0; i < COUNT_OF(commands); i++)
    assert_contains(shell(1, "spmv-jit %s --output out", commands[i]), "it is damaged");
  shell(0, "test ! -e out");
}
END_TEST

START_TEST(zeros_may_follow_a_stream_but_nothing_else_may) {
  char bytes[LARGEST_FILE];
  const char *path = save_content(MATRIX);
  static const char *const programs[] = {"gzip", "bzip2", "xz"};
  pack(text("%s < $f; head -c 600 /dev/zero", programs[_i]), path, bytes);
  spmv_matrix *A = spmv_matrix_read("packed");
  assert_made(A);
  spmv_matrix_free(A);
  shell(0, "echo 1 1 1 >> packed");
  assert_refused(!spmv_matrix_read("packed"), SPMV_ERROR_FILE, "damaged");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_checked_fixture(slow_tests(), start_afresh, NULL);
  add_loop_sampling_every(tests, 7, a_damaged_container_gives_the_same_matrix_or_a_refusal,
                          CONTENTS * COUNT_OF(containers));
  tcase_add_loop_test(tests, every_checksum_is_checked, 0, 10);
  tcase_add_test(tests, a_damaged_tar_does_not_give_its_other_matrix);
  tcase_add_test(tests, the_tool_names_the_damage_and_writes_nothing);
  tcase_add_loop_test(tests, zeros_may_follow_a_stream_but_nothing_else_may, 0, 3);
  return NULL;
}
