/* The ways to store a matrix's values. All are lossless unless storage=float is given. Blocks and
 * sweeps take only those that have slots. A format says which entry goes in which slot, and an
 * encoding says what a slot holds. */
#ifndef SPMV_CODEGEN_ENCODINGS_ENCODING_H
#define SPMV_CODEGEN_ENCODINGS_ENCODING_H

#include "codegen/description.h"
#include "codegen/model/prices.h"

/* Some slots to be filled from some of a matrix's values. */
struct slot_filling {
  void *to;
  const void *from;
  const uint32_t *entries; /* the position in `from` for each slot, or NO_ENTRY */
  int64_t count;
  unsigned type;
  const struct value_classes *classes;
};

enum { OWN_SIZE = -1 };

struct encoding {
  const char *name;     /* its word in the `encoding` option */
  const char *constant; /* the name that templates test with #if */
  const char *stored; /* the C type that a kernel reads from a slot, or NULL for the matrix's own */
  int component_bytes; /* what a slot holds for each component: a size, OWN_SIZE, or 0 for nothing
                        */

  bool (*applies)(const struct value_classes *classes);
  void (*fill_slots)(const struct slot_filling *slots); /* NULL if slots hold nothing */

  /* Adds the layout's TABLE, after any ORDERING. This is NULL if the encoding has no table. */
  spmv_status (*add_table)(struct host_layout *layout, const spmv_matrix *A,
                           const struct value_classes *classes);

  enum price decoding; /* what turning one register of slots into values costs, or FREE */
  bool scales_x;       /* The values multiply a prepared copy of x, instead of each term. */
  bool by_line;        /* A value belongs to a whole row or column, so no entry may differ. */
  bool expands;        /* AVX-512 can spread its slots over a mask as it loads them. */
  bool rounds; /* Under storage=float it takes any values that fit, so it can be refilled. */
};

/* The table, in the order of the option's words. The first is plain values. */
extern const struct encoding encodings[];
extern const int encoding_count;

/* This is for ahead-of-time output that is given its values at each call. It has no word. */
extern const struct encoding indirect_encoding;

extern struct parameter encoding_parameter;
void list_encoding_words(void);

/* A format that leaves the values where they are counts as plain. */
static inline const struct encoding *encoding_of(const struct recipe *recipe) {
  return &encodings[larger(recipe_get(recipe, &encoding_parameter), 1) - 1];
}

/* The value of encoding_parameter that stands for the encoding with this name, which must exist. */
int encoding_named(const char *name);

static inline size_t slot_bytes(const struct encoding *encoding, unsigned type) {
  return encoding->component_bytes == OWN_SIZE
             ? value_size(type)
             : (size_t)(encoding->component_bytes * components(type));
}

/* Whether a slice's lanes could look the encoding's table up with one shuffle. */
bool table_fits_register(const struct problem *problem, const struct recipe *recipe);

/* Sets the constants that templates test. */
void describe_encoding(struct kernel_description *kernel, const struct problem *problem,
                       const struct encoding *encoding);

#endif
