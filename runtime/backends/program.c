#include "runtime/backends/program.h"

#include "base/error.h"
#include "codegen/emit.h"

spmv_status program_from(struct program *program, const struct kernel_description *kernel,
                         const char *ending, const struct backend *backend) {
  emit_code(kernel, ending, &program->code);
  backend->compiler_flags(kernel, &program->flags);
  TRY(buffer_status(&program->code));
  return buffer_status(&program->flags);
}

spmv_status program_write(struct program *program, const struct problem *problem,
                          const struct candidate *choice) {
  struct kernel_description kernel;
  describe_kernel(&kernel, problem, choice, FOR_JIT);
  return program_from(program, &kernel, NULL, backend_of(problem->options));
}

void program_free(struct program *program) {
  buffer_free(&program->code);
  buffer_free(&program->flags);
}
