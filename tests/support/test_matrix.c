#include "tests/support/test_matrix.h"

#include "base/random.h"
#include "tests/support/harness.h"

static void add_term(struct test_matrix *sample, struct term term) {
  buffer_append(&sample->storage, &term, sizeof term);
  if (sample->storage.failed)
    abort();
  sample->terms = (struct term *)sample->storage.data;
  sample->count++;
}

void test_matrix_add(struct test_matrix *sample, int64_t row, int64_t column) {
  if (row >= 0 && row < sample->rows && column >= 0 && column < sample->cols)
    add_term(sample, (struct term){row, column, {1, 0}});
}

void test_matrix_free(struct test_matrix *sample) { buffer_free(&sample->storage); }

static int64_t below(struct test_matrix *sample, int64_t bound) {
  return random_below(&sample->random, larger(bound, 1));
}

static void add_scattered(struct test_matrix *sample, int64_t row, int64_t length) {
  for (int64_t k = 0; k < length; k++)
    test_matrix_add(sample, row, below(sample, sample->cols));
}

static void add_stretch(struct test_matrix *sample, int64_t row, int64_t first, int64_t length) {
  for (int64_t k = 0; k < length; k++)
    test_matrix_add(sample, row, first + k);
}

/* ---- Awkward patterns ---- */

static void nothing(struct test_matrix *s) { (void)s; }

static void dense(struct test_matrix *s) {
  for (int64_t i = 0; i < s->rows; i++)
    add_stretch(s, i, 0, s->cols);
}

static void corners(struct test_matrix *s) {
  for (int corner = 0; corner < 4; corner++)
    test_matrix_add(s, corner / 2 * (s->rows - 1), corner % 2 * (s->cols - 1));
}

static void every_length(struct test_matrix *s) {
  for (int64_t i = 0; i < s->rows; i++)
    add_scattered(s, i, i);
}

/* Makes rows whose lengths are at and just below the number of columns. That is chosen where a
 * length needs another byte, or where a row no longer fits in a part. */
static void around_cols(struct test_matrix *s) {
  for (int64_t i = 0; i < s->rows; i++)
    add_stretch(s, i, 0, i % 2 ? i : s->cols - i / 2);
}

static void huge_rows(struct test_matrix *s) {
  for (int64_t i = 0; i < s->rows; i++)
    add_scattered(s, i, i == 9 ? 40000 : i % 4);
  add_stretch(s, s->rows - 2, 0, s->cols);
}

static void arrow(struct test_matrix *s) {
  add_stretch(s, 0, 0, s->cols);
  for (int64_t i = 1; i < s->rows; i++) {
    test_matrix_add(s, i, 0);
    test_matrix_add(s, i, i);
  }
}

static void repeats(struct test_matrix *s) {
  for (int64_t i = 0; i < s->rows; i++)
    for (int k = 0; k < 12; k++)
      test_matrix_add(s, i, i + 1 - k % 3);
}

/* Columns on both sides of what 16 bits can reach, and of what a run's 24 bits can. */
static void far_apart(struct test_matrix *s) {
  static const int64_t distances[] = {0,      1, 2, 3, 65534, 65535, 65536, 65537, (1 << 23) - 9,
                                      1 << 23};
  for (int64_t i = 0; i < s->rows; i++)
    for (int k = 0; k < COUNT_OF(distances); k++)
      if (below(s, 8))
        test_matrix_add(s, i, i + distances[k]);
}

static const struct {
  const char *name;
  int64_t rows, cols;
  void (*pattern)(struct test_matrix *);
} awkward[] = {{"no rows or columns", 0, 0, nothing},
               {"no rows", 0, 5, nothing},
               {"no columns", 5, 0, nothing},
               {"no entries", 21, 13, nothing},
               {"one entry", 1, 1, dense},
               {"one row", 1, 300, dense},
               {"one column", 300, 1, dense},
               {"narrower than a vector", 19, 7, dense},
               {"dense", 41, 43, dense},
               {"mostly empty rows", 70001, 33, corners},
               {"every length", 140, 97, every_length},
               {"length 255", 5, 255, around_cols},
               {"length 256", 5, 256, around_cols},
               {"length 1024", 5, 1024, around_cols},
               {"length 4096", 5, 4096, around_cols},
               {"length 32761", 5, 32761, around_cols},
               {"length 65536", 4, 65536, around_cols},
               {"length 262144", 3, 262144, around_cols},
               {"huge rows", 40, 70000, huge_rows},
               {"arrow", 5003, 5003, arrow},
               {"repeats", 203, 203, repeats},
               {"far apart", 50, 70000, far_apart},
               {"very far apart", 50, (1 << 23) + 40, far_apart}};
const int awkward_count = COUNT_OF(awkward);

struct test_matrix awkward_matrix(int index) {
  struct test_matrix sample = {awkward[index].name, awkward[index].rows, awkward[index].cols,
                               .random = (uint64_t)index};
  awkward[index].pattern(&sample);
  return sample;
}

/* ---- Random patterns ---- */

static void uniform(struct test_matrix *s) {
  for (int64_t i = 0, most = 1 + below(s, 24); i < s->rows; i++)
    add_scattered(s, i, below(s, most + 1));
}

static void power_law(struct test_matrix *s) {
  for (int64_t i = 0; i < s->rows; i++)
    for (int64_t k = 300 / (1 + below(s, 400)); k > 0; k--)
      test_matrix_add(s, i, below(s, 1 + below(s, 1 + below(s, s->cols))));
}

static void banded(struct test_matrix *s) {
  int64_t offsets[9], rarity = 2 + below(s, 30), count = 1 + below(s, COUNT_OF(offsets));
  for (int k = 0; k < count; k++)
    offsets[k] = (k ? offsets[k - 1] + 1 : -12) + below(s, 3) * below(s, 4);
  for (int64_t i = 0; i < s->rows; i++)
    for (int k = 0; k < count; k++)
      if (below(s, rarity))
        test_matrix_add(s, i, i + offsets[k]);
}

static void blocky(struct test_matrix *s) {
  for (int64_t side = 2 + below(s, 5), first = 0; first < s->rows; first += side)
    for (int64_t blocks = below(s, 7); blocks > 0; blocks--)
      for (int64_t column = below(s, s->cols) / side * side, k = 0; k < side * side; k++)
        if (below(s, 16))
          test_matrix_add(s, first + k / side, column + k % side);
}

static void stretches(struct test_matrix *s) {
  for (int64_t i = 0; i < s->rows; i++)
    for (int64_t k = below(s, 5); k > 0; k--)
      add_stretch(s, i, below(s, s->cols), below(s, below(s, 40) ? 9 : 200));
}

struct test_matrix random_matrix(uint64_t seed, int64_t size) {
  static void (*const families[])(struct test_matrix *) = {uniform, power_law, banded, blocky,
                                                           stretches};
  struct test_matrix s = {"random", .random = seed};
  s.rows = 1 + below(&s, size);
  s.cols = below(&s, 2) ? s.rows : 1 + below(&s, below(&s, 4) ? size : 100 * size);
  families[seed % COUNT_OF(families)](&s);
  if (!below(&s, 3))
    families[below(&s, COUNT_OF(families))](&s);
  return s;
}

struct test_matrix stencil_matrix(uint64_t seed) {
  enum { WIDTH = 37, ROWS = WIDTH * 61 };
  struct test_matrix s = {"stencil", ROWS, ROWS, .random = seed};
  for (int64_t i = 0; i < ROWS; i++) {
    int64_t far = i < ROWS / 2 ? WIDTH : 2 * WIDTH; /* two interiors */
    test_matrix_add(&s, i, i - (i - 2 * WIDTH < ROWS / 2 ? WIDTH : far));
    add_stretch(&s, i, i - (i % WIDTH > 0), 1 + (i % WIDTH > 0) + (i % WIDTH < WIDTH - 1));
    test_matrix_add(&s, i, i + far);
    if (!below(&s, 150))
      add_scattered(&s, i, 1 + below(&s, 3));
    if (!below(&s, 500))
      test_matrix_add(&s, i, i);
  }
  return s;
}

struct test_matrix box_matrix(uint64_t seed) {
  enum { LINES = 4 };
  struct test_matrix s = {"box stencil", .random = seed};
  const int64_t width = 29 + below(&s, 40);
  int64_t first[LINES], length[LINES];
  for (int line = 0; line < LINES; line++) {
    length[line] = line % 2 == 0 ? 3 : seed % 2 ? 1 + below(&s, 7) : 1;
    first[line] = -length[line] / 2;
  }
  s.rows = s.cols = width * 50;
  for (int64_t i = 0; i < s.rows; i++)
    for (int line = 0; line < LINES; line++)
      for (int64_t k = first[line]; k < first[line] + length[line]; k++)
        if (i % width + k >= 0 && i % width + k < width && below(&s, 2000))
          test_matrix_add(&s, i, i + (line - 1) * width + k);
  return s;
}

/* ---- Values and formats ---- */

static double hashed(uint64_t salt, int64_t key) {
  return 2 * random_unit(&(uint64_t){scramble(salt) ^ (uint64_t)key}) - 1;
}

static double value_for(struct test_matrix *s, enum filling filling, const struct term *term,
                        uint64_t salt) {
  static const double unusual[] = {INFINITY, -INFINITY, NAN, 0, -0.0};
  double any = 2 * random_unit(&s->random) - 1;
  bool exception = !below(s, 200);
  switch (filling) {
  case EXACT_FLOATS: return (float)any;
  case SMALL_INTEGERS: return (double)(below(s, 256) - 128);
  case THREE_VALUES: return hashed(salt, below(s, 3));
  case FORTY_VALUES: return exception ? 0 : hashed(salt, below(s, 39));
  case ONE_VALUE: return hashed(salt, 0);
  case ONE_FOR_EACH_COLUMN: return hashed(salt, term->column);
  case ONE_FOR_EACH_ROW: return hashed(salt, term->row);
  case ONE_FOR_EACH_DIAGONAL: return hashed(salt, llabs(term->column - term->row));
  case NEARLY_ONE_FOR_EACH_DIAGONAL:
    return exception ? any : hashed(salt, term->column - term->row);
  case NEARLY_SYMMETRIC:
    return exception
               ? any
               : hashed(salt + (uint64_t)(term->row + term->column), term->row * term->column);
  case SOME_NOT_FINITE: return exception ? unusual[below(s, COUNT_OF(unusual))] : any;
  default: return any;
  }
}

void test_matrix_fill(struct test_matrix *sample, enum filling filling) {
  uint64_t salt = random_bits(&sample->random);
  for (int64_t k = 0; k < sample->count; k++)
    for (int c = 0; c < 2; c++)
      sample->terms[k].value[c] =
          value_for(sample, filling, &sample->terms[k], salt + (uint64_t)c * 1000003);
}

void test_matrix_transpose(struct test_matrix *sample, bool conjugate) {
  *sample = (struct test_matrix){sample->name,  sample->cols,    sample->rows,  sample->count,
                                 sample->terms, sample->storage, sample->random};
  for (int64_t k = 0; k < sample->count; k++) {
    struct term *term = &sample->terms[k];
    *term = (struct term){
        term->column, term->row, {term->value[0], conjugate ? -term->value[1] : term->value[1]}};
  }
}

static void set_index(void *array, size_t size, int64_t i, int64_t index) {
  if (size == 8)
    ((int64_t *)array)[i] = index;
  else
    ((int32_t *)array)[i] = (int32_t)index;
}

spmv_matrix *test_matrix_build(const struct test_matrix *s, enum format format, unsigned flags) {
  int64_t lines = format == FORMAT_CSC ? s->cols : s->rows, base = index_base(flags);
  int64_t *next = calloc((size_t)lines + 2, 8);
  void *offsets = calloc((size_t)lines + 1, 8), *rows = calloc((size_t)s->count + 1, 8),
       *columns = calloc((size_t)s->count + 1, 8), *values = calloc((size_t)s->count + 1, 16);
  if (!next || !offsets || !rows || !columns || !values)
    abort();
  for (int64_t k = 0; k < s->count; k++)
    next[1 + (format == FORMAT_CSC ? s->terms[k].column : s->terms[k].row)]++;
  for (int64_t i = 0; i <= lines; i++) {
    next[i + 1] += next[i];
    set_index(offsets, offset_size(flags), i, next[i] + base);
  }
  for (int64_t k = 0; k < s->count; k++) {
    const struct term *term = &s->terms[k];
    int64_t at = format == FORMAT_COO ? k : next[format == FORMAT_CSC ? term->column : term->row]++;
    set_index(rows, index_size(flags), at, term->row + base);
    set_index(columns, index_size(flags), at, term->column + base);
    for (int c = 0; c < components(flags); c++)
      set_real(values, flags, at * components(flags) + c, term->value[c]);
  }
  flags |= SPMV_COPY;
  spmv_matrix *A = format == FORMAT_CSR
                       ? spmv_matrix_csr(s->rows, s->cols, offsets, columns, values, flags)
                   : format == FORMAT_CSC
                       ? spmv_matrix_csc(s->rows, s->cols, offsets, rows, values, flags)
                       : spmv_matrix_coo(s->rows, s->cols, s->count, rows, columns, values, flags);
  free(next);
  free(offsets);
  free(rows);
  free(columns);
  free(values);
  return A;
}

const char *const op_words[3] = {"none", "transpose", "adjoint"};

spmv_matrix *test_matrix_operator(const struct test_matrix *stored, unsigned flags, int op) {
  struct test_matrix whole = {"whole", stored->rows, stored->cols};
  for (const struct term *t = stored->terms; t < stored->terms + stored->count; t++) {
    const double sign = flags & SPMV_HERMITIAN ? -1 : 1;
    add_term(&whole, *t);
    if ((flags & MIRROR_FLAGS) && t->row != t->column)
      add_term(&whole, (struct term){t->column, t->row, {t->value[0], sign * t->value[1]}});
  }
  if (op)
    test_matrix_transpose(&whole, op == 2);
  spmv_matrix *A = test_matrix_build(&whole, FORMAT_CSR, flags & TYPE_FLAGS);
  test_matrix_free(&whole);
  return A;
}
