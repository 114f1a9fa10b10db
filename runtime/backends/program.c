#include "runtime/backends/program.h"

#include "base/error.h"
#include "codegen/emit.h"

const struct strategy *strategy_of(const struct problem *problem, const struct recipe *recipe,
                                   bool many) {
  return many ? strategy_for_many(problem) : find_strategy(recipe->strategy, problem->options);
}

spmv_status program_write(struct program *program, const struct problem *problem,
                          const struct recipe *recipe, bool many) {
  const struct strategy *strategy = strategy_of(problem, recipe, many);
  emit_code(problem, strategy, recipe, &program->code);
  if (strategy->gpu)
    nvrtc_flags(problem->target.capability, problem->options->reproducible, &program->flags);
  else
    clang_flags((enum simd)recipe->simd, problem->options->reproducible, &program->flags);
  TRY(buffer_status(&program->code));
  return buffer_status(&program->flags);
}

void program_free(struct program *program) {
  buffer_free(&program->code);
  buffer_free(&program->flags);
}

struct digest kernel_key(const struct problem *problem, const struct recipe *recipe, bool many) {
  struct program program = {0};
  spmv_status status = program_write(&program, problem, recipe, many);
  struct job job = program_job(&program);
  struct digest key = status ? (struct digest){0} : job_key(&job);
  program_free(&program);
  return key;
}

spmv_status obtain_in_advance(const struct problem *problem, const struct recipe *recipe, bool many,
                              struct provenance *provenance) {
  struct program program = {0};
  struct buffer object = {0};
  spmv_status status = program_write(&program, problem, recipe, many);
  struct job job = program_job(&program);
  buffer_free(&provenance->object);
  if (!status)
    status = obtain_object(&job, problem->options, &object, provenance);
  if (status)
    buffer_free(&object);
  provenance->object = object;
  provenance->key = job_key(&job);
  program_free(&program);
  return status;
}
