#include "codegen/description.h"

#include "codegen/encodings/encoding.h"

const struct language languages[] = {
    [DEVICE_CPU] = {false, "", "cpu/end.h"}, [DEVICE_CUDA] = {true, "__device__ "}};

/* Returns where item `i` of an array with `room` places goes, and counts it if it is new. When
 * there is no room it takes the last place, and the description is marked as one that cannot be
 * used. */
static int place_of(struct kernel_description *kernel, int i, int *count, int room) {
  kernel->overflowed |= i == room;
  *count += i == *count && i < room;
  return i < room ? i : room - 1;
}

const struct constant *find_constant(const struct kernel_description *kernel, const char *name) {
  for (int i = 0; i < kernel->constant_count; i++)
    if (strcmp(kernel->constants[i].name, name) == 0)
      return &kernel->constants[i];
  return NULL;
}

void describe_constant(struct kernel_description *kernel, const char *name, int64_t value,
                       const char *meaning) {
  const struct constant *earlier = find_constant(kernel, name);
  const int i = earlier ? (int)(earlier - kernel->constants) : kernel->constant_count;
  kernel->constants[place_of(kernel, i, &kernel->constant_count, MOST_CONSTANTS)] =
      (struct constant){name, meaning, value};
}

int64_t constant_value(const struct kernel_description *kernel, const char *name) {
  const struct constant *constant = find_constant(kernel, name);
  return constant ? constant->value : 0;
}

void describe_type(struct kernel_description *kernel, const char *name, const char *type) {
  int i = 0;
  while (i < kernel->type_count && strcmp(kernel->types[i].name, name) != 0)
    i++;
  kernel->types[place_of(kernel, i, &kernel->type_count, MOST_TYPES)] =
      (struct type_alias){name, type};
}

void describe_template(struct kernel_description *kernel, const char *path) {
  const int i = place_of(kernel, kernel->template_count, &kernel->template_count, MOST_TEMPLATES);
  kernel->templates[i] = path;
}

struct number_table *describe_table(struct kernel_description *kernel, const char *name,
                                    const char *meaning) {
  const int i = place_of(kernel, kernel->table_count, &kernel->table_count, MOST_TABLES);
  kernel->tables[i] = (struct number_table){name, meaning};
  return &kernel->tables[i];
}

void describe_index_types(struct kernel_description *kernel, const spmv_matrix *A) {
  describe_type(kernel, "offset_type", A->flags & SPMV_OFFSETS_64 ? "int64_t" : "int32_t");
  describe_type(kernel, "column_type", A->flags & SPMV_INDICES_64 ? "int64_t" : "int32_t");
}

void describe_language(struct kernel_description *kernel) {
  describe_constant(kernel, "CUDA", languages[kernel->device].is_cuda, "the source is for a GPU");
}

void describe_start(struct kernel_description *kernel, const struct problem *problem,
                    const struct recipe *recipe, enum purpose purpose) {
  *kernel = (struct kernel_description){purpose, problem->target.device, simd_of(recipe),
                                        problem->target.capability, problem->options->reproducible};
  describe_language(kernel);
  describe_constant(kernel, "AOT", purpose == FOR_AOT, "the kernel is private to its file");
  describe_constant(kernel, "OPTIMISED_FULLY", purpose != FOR_JIT,
                    "the compiler has its usual flags");
  describe_constant(kernel, "FLOAT", (problem->matrix->flags & SPMV_FLOAT) != 0,
                    "single precision");
  describe_constant(kernel, "COMPLEX", is_complex(problem), "values have two components");
  describe_constant(kernel, "COMPONENTS", components(problem->matrix->flags), "reals in a value");
  describe_constant(kernel, "REPRODUCIBLE", kernel->reproducible,
                    "terms are added in stored order");
  /* The number of streams and prefetching change only the speed. So a prebuilt kernel reads the
   * number from the layout. Only a layout that comes from main memory has several, so that is when
   * it prefetches. */
  const bool general = purpose == FOR_PREBUILDING,
             has_streams = recipe_get(recipe, &streams_parameter) > 1;
  describe_constant(kernel, "ANY_STREAMS", general && has_streams,
                    "the layout says how many streams there are");
  describe_constant(kernel, "STREAMS",
                    has_streams && !general ? recipe_get(recipe, &streams_parameter) : 1,
                    "stretches of memory that hold the values");
  describe_constant(kernel, "PREFETCH",
                    general ? has_streams : recipe_get(recipe, &prefetch_parameter) == ON,
                    "data is fetched ahead of its use");
  describe_encoding(kernel, problem, encoding_of(recipe));
  describe_template(kernel, "abi.h");
}

void describe_cpu_arithmetic(struct kernel_description *kernel, const spmv_matrix *A, int lanes) {
  const enum simd simd = kernel->simd;
  const int64_t reals = (int64_t)lanes * components(A->flags), size = (int64_t)real_size(A->flags),
                width = smaller(reals, simd_bytes(simd) / size);
  describe_constant(kernel, "X86_VERSION",
                    simd == SIMD_AVX512 ? 4
                    : simd == SIMD_AVX2 ? 3
                                        : 0,
                    "as in x86-64-v3, or 0 for any CPU");
  describe_constant(kernel, "FUSED", simd != SIMD_SSE2 && !kernel->reproducible,
                    "a multiply-add is rounded once");
  describe_constant(kernel, "LANES", lanes, "values in a vector");
  describe_constant(kernel, "WIDTH", width, "reals in a register");
  describe_constant(kernel, "PACKETS", reals / width, "registers in a vector");
  describe_constant(kernel, "PACKET_BYTES", width * size, "the size of a register");
  describe_constant(kernel, "MASK_REGISTERS", simd == SIMD_AVX512 && width == 8 && reals == lanes,
                    "lanes are masked at no cost");
  describe_constant(kernel, "STREAMED_STORES", false, "y is written past the caches");
  describe_constant(kernel, "HARDWARE_GATHER", false, "x is gathered by one instruction");
  describe_constant(kernel, "SMALL_TABLE", false, "the table of values fits in a register");
  describe_template(kernel, "cpu/compiler.h");
  describe_template(kernel, "cpu/scalar.h");
  describe_template(kernel, "cpu/vector.h");
}

uint64_t description_key(const struct kernel_description *kernel) {
  uint64_t hash = kernel->simd;
  for (int i = 0; i < kernel->constant_count; i++)
    hash = hash_text(kernel->constants[i].name, hash) + (uint64_t)kernel->constants[i].value;
  for (int i = 0; i < kernel->type_count; i++)
    hash = hash_text(kernel->types[i].type, hash);
  for (int i = 0; i < kernel->template_count; i++)
    hash = hash_text(kernel->templates[i], hash);
  return hash;
}
