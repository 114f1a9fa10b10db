#include "codegen/encodings/encoding.h"

#include "templates/cpu/groups.h"

/* ---- plain: each slot holds its value ---- */

static bool always(const struct value_classes *classes) {
  (void)classes;
  return true;
}

/* An empty slot is cleared by a mask, since a branch on it could not be predicted. */
static inline void copy_slots(const struct slot_filling *slots, size_t size) {
  const size_t word = size < sizeof(uint64_t) ? size : sizeof(uint64_t);
  const uint32_t *entries = slots->entries;
  const char *from = slots->from;
  char *to = slots->to;
#pragma GCC unroll 4
  for (int64_t i = 0, count = slots->count; i < count; i++) {
    const uint64_t keep = -(uint64_t)(entries[i] != NO_ENTRY);
    for (size_t at = 0; at < size; at += word, to += word) {
      uint64_t bits = 0;
      memcpy(&bits, from + (entries[i] & keep) * size + at, word);
      bits &= keep;
      memcpy(to, &bits, word);
    }
  }
}

/* Here and below, a constant argument gives the commonest type a loop of its own. */
static void fill_plain(const struct slot_filling *slots) {
  if (value_size(slots->type) == 8)
    copy_slots(slots, 8);
  else if (value_size(slots->type) == 4)
    copy_slots(slots, 4);
  else
    copy_slots(slots, 16);
}

/* ---- float, byte and table: each slot holds something smaller, which stands for its value ---- */

typedef void narrowing(void *to, int64_t at, double value, const struct value_classes *classes);

INLINE void narrow_type(const struct slot_filling slots, unsigned type, narrowing *narrow) {
  for (int64_t i = 0, at = 0; i < slots.count; i++)
    for (int c = 0; c < components(type); c++, at++)
      narrow(slots.to, at,
             slots.entries[i] == NO_ENTRY
                 ? 0
                 : real_at(slots.from, type, (int64_t)slots.entries[i] * components(type) + c),
             slots.classes);
}

INLINE void narrow_slots(const struct slot_filling *slots, narrowing *narrow) {
  if (slots->type == 0)
    narrow_type(*slots, 0, narrow);
  else
    narrow_type(*slots, slots->type, narrow);
}

static inline void to_float(void *to, int64_t at, double value,
                            const struct value_classes *classes) {
  (void)classes;
  ((float *)to)[at] = (float)value;
}

static inline void to_byte(void *to, int64_t at, double value,
                           const struct value_classes *classes) {
  (void)classes;
  ((int8_t *)to)[at] = (int8_t)value;
}

static inline void to_code(void *to, int64_t at, double value,
                           const struct value_classes *classes) {
  ((uint8_t *)to)[at] = table_code(&classes->table, value);
}

static bool are_floats(const struct value_classes *classes) {
  return classes->exact_float || classes->rounds_to_float;
}
static bool are_bytes(const struct value_classes *classes) { return classes->exact_byte; }
static bool are_few(const struct value_classes *classes) { return classes->table.size > 0; }

static void fill_floats(const struct slot_filling *slots) { narrow_slots(slots, to_float); }
static void fill_bytes(const struct slot_filling *slots) { narrow_slots(slots, to_byte); }
static void fill_codes(const struct slot_filling *slots) { narrow_slots(slots, to_code); }

/* The table is padded to whole vectors, since a kernel may load it as one. */
static spmv_status add_distinct(struct host_layout *layout, const spmv_matrix *A,
                                const struct value_classes *classes) {
  const int64_t count = round_up(classes->table.size, 8);
  void *table = layout_allocate(layout, TABLE, count, value_size(A->flags));
  for (int64_t i = 0; table && i < count; i++)
    set_real(table, A->flags, i, classes->table.value[i]);
  return table ? SPMV_OK : SPMV_ERROR_MEMORY;
}

/* ---- constant, by-column and by-row: the table holds all the values ---- */

static bool are_equal(const struct value_classes *classes) { return classes->constant; }
static bool follow_columns(const struct value_classes *classes) { return classes->by_column; }
static bool follow_rows(const struct value_classes *classes) { return classes->by_row; }

static spmv_status add_constant(struct host_layout *layout, const spmv_matrix *A,
                                const struct value_classes *classes) {
  void *table = layout_allocate(layout, TABLE, 1, value_size(A->flags));
  (void)classes;
  if (table)
    copy_value(table, A->values, value_size(A->flags));
  return table ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static spmv_status add_columns(struct host_layout *layout, const spmv_matrix *A,
                               const struct value_classes *classes) {
  const int32_t *ordering = layout->view.array[ORDERING].data;
  void *table = layout_allocate(layout, TABLE, layout->view.prepared, value_size(A->flags));
  for (int64_t j = 0; table && j < layout->view.prepared; j++)
    set_real(table, A->flags, j, real_at(classes->by_column, A->flags, ordering ? ordering[j] : j));
  return table ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static spmv_status add_rows(struct host_layout *layout, const spmv_matrix *A,
                            const struct value_classes *classes) {
  enum { IDLE_ROWS = WINDOW_ROWS + 1 }; /* An idle lane may look up a row this far past the last. */
  const size_t size = value_size(A->flags);
  void *table = layout_allocate(layout, TABLE, A->rows + IDLE_ROWS, size);
  if (table)
    memset(mempcpy(table, classes->by_row, (size_t)A->rows * size), 0, IDLE_ROWS * size);
  return table ? SPMV_OK : SPMV_ERROR_MEMORY;
}

const struct encoding encodings[] = {
    {"plain", "PLAIN", NULL, OWN_SIZE, always, fill_plain, .expands = true},
    {"float", "AS_FLOAT", "float", 4, are_floats, fill_floats, .decoding = WIDEN_FLOAT,
     .expands = true, .rounds = true},
    {"byte", "AS_BYTE", "int8_t", 1, are_bytes, fill_bytes, .decoding = WIDEN_BYTE},
    {"table", "FROM_TABLE", "uint8_t", 1, are_few, fill_codes, add_distinct, .decoding = LOOK_UP},
    {"constant", "CONSTANT", NULL, 0, are_equal, NULL, add_constant},
    {"by-column", "BY_COLUMN", NULL, 0, follow_columns, NULL, add_columns, .scales_x = true,
     .by_line = true},
    {"by-row", "BY_ROW", NULL, 0, follow_rows, NULL, add_rows, .by_line = true},
};
const int encoding_count = COUNT_OF(encodings);

const struct encoding indirect_encoding = {"indirect", "INDIRECT", "int32_t", 4};

static char encoding_words[256] = "auto";

struct parameter encoding_parameter = {
    {"encoding", OPTION_WORD, encoding_words, .help = "how values are stored"},
    .position = 60,
    .first_is_off = true,
    .compresses = true};

void list_encoding_words(void) {
  for (int i = 0; i < encoding_count; i++)
    stpcpy(stpcpy(strchr(encoding_words, '\0'), "|"), encodings[i].name);
}

int encoding_named(const char *name) {
  int i = 0;
  while (strcmp(encodings[i].name, name) != 0)
    i++;
  return i + 1;
}

bool table_fits_register(const struct problem *problem, const struct recipe *recipe) {
  const int bytes = simd_bytes(simd_of(recipe));
  return encoding_of(recipe)->decoding == LOOK_UP && bytes >= 32 &&
         problem->profile->values.table.size <=
             smaller(8, bytes / (int64_t)value_size(problem->matrix->flags));
}

void describe_encoding(struct kernel_description *kernel, const struct problem *problem,
                       const struct encoding *encoding) {
  const bool indirect = encoding == &indirect_encoding;
  const char *real = problem->matrix->flags & SPMV_FLOAT ? "float" : "double";
  describe_type(kernel, "stored", encoding->stored ? encoding->stored : real);
  for (int i = 0; i <= encoding_count; i++) {
    const struct encoding *each = i < encoding_count ? &encodings[i] : &indirect_encoding;
    describe_constant(kernel, each->constant, each == encoding, "how values are stored");
  }
  describe_constant(kernel, "HAS_SLOTS", encoding->component_bytes != 0, "each entry has a slot");
  describe_constant(kernel, "HAS_TABLE", encoding->add_table || indirect, "values come from TABLE");
  describe_constant(kernel, "SLOT_SIZE", indirect ? 1 : components(problem->matrix->flags),
                    "stored numbers in a slot");
}
