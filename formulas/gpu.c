/* Runs routines on a GPU, as kernels from NVRTC. The vectors stay there for a whole run. The
 * scalars stay on the host and go with each launch, so only a reduction waits for the device. */
#include "base/memory.h"
#include "formulas/runner.h"
#include "formulas/source.h"
#include "templates/cuda/geometry.h"

/* CUDA allows a kernel 4096 bytes of arguments, and the others take fewer than 96. */
enum { MOST_OPERAND_BYTES = 4000 };

struct gpu_state {
  bool compiled;
  void *module, *totals;
  double shares[MOST_TOTALS * MOST_VECTOR_BLOCKS * 2]; /* the totals, once copied to the host */
  void *kernels[];                                     /* for each routine that has code */
};

static size_t pointer_bytes(const struct schedule *schedule) {
  return (size_t)larger(schedule->vector_count, 1) * sizeof(void *);
}

static size_t scalar_bytes(const struct schedule *schedule) {
  return (size_t)schedule->scalar_count * value_size(schedule->graph.signature.type);
}

static spmv_status check_fits_gpu(const struct schedule *schedule) {
  for (int v = 0; schedule->graph.signature.type & SPMV_COMPLEX && v < schedule->graph.count; v++) {
    const struct value *value = &schedule->graph.values[v];
    if (!schedule->of[v].is_needed || value->length == SCALAR || !is_from_library(value->term.code))
      continue;
    fault_at(value->term.at, "a GPU has no kernel for %s of complex vectors",
             elementwise[value->term.code].spelling);
    return FAIL(SPMV_ERROR_UNSUPPORTED, "%s", spmv_last_error());
  }
  return pointer_bytes(schedule) + scalar_bytes(schedule) <= MOST_OPERAND_BYTES
             ? SPMV_OK
             : FAIL(SPMV_ERROR_UNSUPPORTED,
                    "the formula has %d scalars and %d vectors, which are too many for a GPU",
                    schedule->scalar_count, schedule->vector_count);
}

static spmv_status load_module(const struct runner *runner, const struct buffer *cubin) {
  struct gpu_state *state = runner->state;
  struct buffer text = {0};
  for (int r = 0; r < runner->routines.count; r++)
    if (has_code(&runner->routines.list[r])) {
      print_routine_name(&runner->routines, r, &text);
      buffer_append(&text, "", 1);
    }
  const char **names = (const char **)allocate_zeroed(runner->routines.count + 1, sizeof *names);
  spmv_status status = names ? buffer_status(&text) : SPMV_ERROR_MEMORY;
  for (size_t at = 0, n = 0; !status && at < text.size; at += strlen(text.data + at) + 1)
    names[n++] = text.data + at;
  if (!status)
    status = driver->load(runner->workspace.place.device, cubin->data, names, &state->module,
                          state->kernels);
  free((void *)names);
  buffer_free(&text);
  return status;
}

static spmv_status compile(const struct runner *runner) {
  const struct options *options = &runner->matrices->options;
  struct program program = {0};
  struct provenance provenance = {0};
  struct buffer cubin = {0};
  struct target target;
  TRY(gpu_backend.find_target(options, &target));
  write_source(runner->schedule, &runner->routines, (struct dialect){DEVICE_CUDA}, &program.code);
  nvrtc_flags(target.capability, options->reproducible, &program.flags);
  program.code.failed |= program.flags.failed;
  const struct compilation compilation = program_compilation(&program);
  spmv_status status = buffer_status(&program.code);
  if (!status)
    status = obtain_object(&compilation, options, &cubin, &provenance);
  if (!status)
    status = load_module(runner, &cubin);
  ((struct gpu_state *)runner->state)->compiled = provenance.compiled;
  program_free(&program);
  provenance_free(&provenance);
  buffer_free(&cubin);
  return status;
}

static spmv_status open_gpu(struct runner *runner) {
  TRY(check_fits_gpu(runner->schedule));
  struct gpu_state *state = runner->state =
      allocate_zeroed(1, sizeof *state + (size_t)runner->routines.count * sizeof(void *));
  if (!state)
    return SPMV_ERROR_MEMORY;
  TRY(compile(runner));
  return vector_allocate(&runner->workspace, sizeof state->shares, &state->totals);
}

static void close_gpu(struct runner *runner) {
  vector_free(&runner->workspace, &((struct gpu_state *)runner->state)->totals); /* which waits */
  driver->unload(runner->workspace.place.device, ((struct gpu_state *)runner->state)->module);
  free(runner->state);
}

static void *kernel_of(const struct runner *runner, const struct routine *routine) {
  void *const *kernel = ((struct gpu_state *)runner->state)->kernels;
  for (const struct routine *earlier = runner->routines.list; earlier < routine; earlier++)
    kernel += has_code(earlier);
  return *kernel;
}

static spmv_status run(struct runner *runner, const struct routine *routine, bool reduces) {
  struct gpu_state *state = runner->state;
  struct device *device = runner->workspace.place.device;
  _Alignas(16) char operands[MOST_OPERAND_BYTES + 16] = {0};
  memcpy(operands, (void *)runner->operands.vectors,
         (size_t)runner->schedule->vector_count * sizeof(void *));
  memcpy(operands + pointer_bytes(runner->schedule), runner->operands.scalars,
         scalar_bytes(runner->schedule));
  struct entries A = {0};
  int64_t begin = 0, end = rows_of_routine(runner, routine);
  const int64_t blocks = smaller(divide_up(end, BLOCK_THREADS), MOST_VECTOR_BLOCKS);
  if (routine->side != NONE) {
    const struct side *side = &runner->matrices->sides[routine->side];
    A = side->entries;
    end = slice_count(&side->layout);
  }
  TRY(driver->launch(device, kernel_of(runner, routine), blocks, BLOCK_THREADS,
                     (void *[]){operands, &A, &begin, &end, (void *)&state->totals}, NULL));
  if (!reduces)
    return SPMV_OK;
  TRY(vector_copy(&runner->workspace, state->shares, state->totals, routine->totals * blocks,
                  TO_HOST));
  take_totals(runner, routine, state->shares, blocks);
  return SPMV_OK;
}

static const char *origin(const struct runner *runner, struct buffer *reason) {
  buffer_print(reason, "a GPU has no interpreter");
  return ((const struct gpu_state *)runner->state)->compiled ? "compiled" : "cache";
}

const struct formula_device formula_gpu = {
    .check = check_fits_gpu, open_gpu, close_gpu, .run = run, .origin = origin};
