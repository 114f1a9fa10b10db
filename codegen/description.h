/* A kernel, described as data: named constants, types and tables, and the templates that use them.
 * The emitter turns a description into source. The cache, the prebuilt kernels and ahead-of-time
 * output all start from one. Its strings are literals, so it owns nothing and may be copied. */
#ifndef SPMV_CODEGEN_DESCRIPTION_H
#define SPMV_CODEGEN_DESCRIPTION_H

#include "base/digest.h"
#include "codegen/problem.h"

enum { MOST_CONSTANTS = 64, MOST_TYPES = 8, MOST_TABLES = 4, MOST_TEMPLATES = 20 };

/* Who will compile the source. */
enum purpose {
  FOR_JIT,
  FOR_AOT,
  /* The kernel comes with the library, so it must serve every matrix that has this recipe, and give
   * the same bits as the kernel for one of them. */
  FOR_PREBUILDING
};

/* Templates test these with #if. To test a name that is not among them is an error. */
struct constant {
  const char *name, *meaning;
  int64_t value;
};

/* The emitter writes this as a typedef. */
struct type_alias {
  const char *name, *type;
};

/* The emitter writes this as an array of constants, such as a stencil's offsets. */
struct number_table {
  const char *name, *meaning;
  int count;
  int32_t numbers[MOST_STENCIL_POINTS];
};

/* What differs between the source for one device and for another. */
struct language {
  bool is_cuda;                /* Templates test this as CUDA. */
  const char *table_qualifier; /* puts a table in the device's memory */
  const char *last_template;   /* closes what the others opened; or NULL */
};
extern const struct language languages[DEVICE_KINDS];

struct kernel_description {
  enum purpose purpose;
  enum device_kind device;
  enum simd simd;
  int capability; /* of a GPU, as in sm_90 */
  bool reproducible;

  bool overflowed; /* An array below was too short, so the emitted source is an #error. */
  int constant_count, type_count, table_count, template_count;
  struct constant constants[MOST_CONSTANTS];
  struct type_alias types[MOST_TYPES];
  struct number_table tables[MOST_TABLES];
  const char *templates[MOST_TEMPLATES]; /* paths in templates/, in the order of the source */
};

/* Starts a description with what follows from the problem and the shared parameters. */
void describe_start(struct kernel_description *kernel, const struct problem *problem,
                    const struct recipe *recipe, enum purpose purpose);

/* Says whether the source is C or CUDA. describe_start does this. */
void describe_language(struct kernel_description *kernel);

/* ---- For strategies ---- */

/* Each adds one item to the description. A second constant or type with the same name replaces the
 * first. */
void describe_constant(struct kernel_description *kernel, const char *name, int64_t value,
                       const char *meaning);
void describe_type(struct kernel_description *kernel, const char *name, const char *type);
void describe_template(struct kernel_description *kernel, const char *path);

/* Returns an empty table for the caller to fill. */
struct number_table *describe_table(struct kernel_description *kernel, const char *name,
                                    const char *meaning);

/* Names offset_type and column_type, for a kernel that reads the caller's CSR arrays. */
void describe_index_types(struct kernel_description *kernel, const spmv_matrix *A);

/* Adds what every kernel for the CPU begins with: arithmetic on scalars, and on vectors of `lanes`.
 * Its loads and stores are the ordinary ones, unless the strategy then replaces their constants. */
void describe_cpu_arithmetic(struct kernel_description *kernel, const spmv_matrix *A, int lanes);

/* ---- For those who use a description ---- */

/* If there is no such constant, the first returns NULL and the second 0. */
const struct constant *find_constant(const struct kernel_description *kernel, const char *name);
int64_t constant_value(const struct kernel_description *kernel, const char *name);

/* Returns the hash by which a prebuilt kernel is looked up. It ignores tables, since a prebuilt
 * kernel has none. */
uint64_t description_key(const struct kernel_description *kernel);

#endif
