/* The CPU's kernel for many row-major vectors: CSR in place, with SIMD lanes across the vectors. */
#include "codegen/emit.h"
#include "codegen/formats/in_place.h"

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
                        struct host_layout *layout) {
  (void)recipe;
  return pack_in_place(problem, PLAIN_ROWS, false, layout);
}

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  int64_t vectors = problem->options->vectors;
  /* Where 8 lanes are two registers, one of them would be wasted on a few vectors left over. */
  bool wide = vectors >= 8 &&
              ((vectors - 1) % 8 >= 4 ||
               8 * (int)value_size(problem->matrix->flags) <= simd_bytes((enum simd)recipe->simd));
  emit_constant(source, "VECTORS", vectors, "columns of X and Y");
  emit_preludes(problem, recipe, wide ? 8 : vectors >= 4 ? 4 : 2, source);
  emit_index_types(problem->matrix, source);
  emit_template(source, "cpu/spmm.h");
  emit_template(source, "cpu/phases.h");
}

const struct strategy csr_many_strategy = {"csr", "CSR where it lies, with a lane for each vector",
                                           .pack = pack, .emit = emit};
