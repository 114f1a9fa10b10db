#include "runtime/operators/tiled.h"

#include "base/error.h"
#include "base/threads/threads.h"
#include "codegen/model/ledger.h"
#include "matrix/convert.h"
#include "runtime/operators/product.h"
#include "runtime/plan/analysis.h"
#include "runtime/plan/option_validation.h"
#include "runtime/tiles/packer.h"
#include "runtime/tiles/product.h"
#include "runtime/tiles/store.h"
#include "runtime/tiles/survey.h"

/* Packing takes as long as about this many products in place, and saves this share of each.
 * Converting to the transpose and packing that, on fresh pages, takes the second number. */
static const double packing_products = 10, converting_products = 50, saving = 0.4;

struct tiled {
  struct linop base;
  struct tiles_user user;
  struct tiling tiling;
  struct linop *stored; /* the built-in product by the stored rows, which has the latest values */
  spmv_matrix *updated; /* The plan may read this again, even if `stored` has converted it. */
};

static struct tiled *tiled_of(struct linop *self) { return (struct tiled *)self; }

static spmv_status apply(struct linop *self, const struct request *request) {
  return tiles_multiply(&tiled_of(self)->user, request, &self->scratch);
}

/* Other plans may still need the old tiles. If none does, they are freed before more are made. */
static spmv_status take_tiles(struct tiled *tiled) {
  tiles_release(tiled->user.tiles);
  tiled->user.tiles = tiles_obtain(tiled->stored->matrix, tiled->tiling);
  return tiled->user.tiles ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static spmv_status update(struct linop *self, const spmv_matrix *given) {
  struct tiled *tiled = tiled_of(self);
  TRY(tiled->stored->kind->update(tiled->stored, given));
  spmv_matrix_free(tiled->updated);
  tiled->updated = matrix_retain(given);
  return take_tiles(tiled);
}

static void describe(struct linop *self, struct question *question) {
  const struct tiled *tiled = tiled_of(self);
  const struct tiles *tiles = tiled->user.tiles;
  const struct product *stored = (const struct product *)tiled->stored;
  struct buffer *text = &question->text;
  switch (question->fact) {
  case FACT_STRATEGY: buffer_print(text, "%s", tiled_strategy.name); break;
  case FACT_RECIPE: buffer_print(text, "strategy=%s", tiled_strategy.name); break;
  case FACT_ORIGIN: buffer_print(text, "prebuilt"); break;
  case FACT_REASON:
    buffer_print(text, "tiles serve the matrix and its transpose from one copy");
    break;
  case FACT_SOURCE:
    buffer_print(text, "/* The kernels for tiles are a part of the library. */\n");
    break;
  case FACT_THREADS: question->number = tiled->user.threads; break;
  case FACT_BYTES: question->number += tiles ? (double)tiles->bytes : 0; break;
  case FACT_SAVING:
    question->number = saving * stored->decision.executors[0]->choice.estimate.seconds;
    break;
  default: tiled->stored->kind->describe(tiled->stored, question);
  }
}

static void release(struct linop *self) {
  tiles_release(tiled_of(self)->user.tiles);
  operator_free(tiled_of(self)->stored);
  spmv_matrix_free(tiled_of(self)->updated);
}

static const struct operator_kind tiled_kind = {.apply = apply,
                                                .adds = true,
                                                .arrange = arrange_as_given,
                                                .update = update,
                                                describe,
                                                release,
                                                calls_to_repay_tiles,
                                                .keeps_values = true};

/* ---- Choosing ---- */

static int64_t stored_op(const spmv_matrix *given) {
  return given->format == FORMAT_CSC ? OP_TRANSPOSE : OP_NONE;
}

static bool is_named(const struct options *options) {
  return *options->wanted.strategy &&
         recipe_grants(&(struct recipe){.strategy = "tiled"}, &options->wanted);
}

/* Any of these options asks for something that only the planner can give. */
static bool leaves_room(const struct options *options) {
  return backend_of(options)->has_built_in && !options->inverse && !options->reproducible &&
         !options->symmetry && !options->renumbers_once && options->reorder != REORDER_ON &&
         options->memory != MEMORY_IN_PLACE && options->tune == TUNE_MODEL &&
         host_target().simd != SIMD_SSE2;
}

/* The arrays of a whole CSR or CSC matrix, as CSR. */
static spmv_matrix stored_view(const spmv_matrix *given) {
  const bool by_columns = given->format == FORMAT_CSC;
  return (spmv_matrix){.flags = given->flags,
                       by_columns ? given->cols : given->rows,
                       by_columns ? given->rows : given->cols,
                       given->entries,
                       given->longest,
                       given->offsets,
                       .columns = by_columns ? given->row_indices : given->columns,
                       given->values};
}

bool can_tile(const spmv_matrix *given, const struct options *options) {
  const spmv_matrix stored = stored_view(given);
  return matrix_is_csr(given, stored_op(given)) && !asks_for_recipe(options) &&
         options->jit == JIT_AUTO && options->values != VALUES_CHANGING && !*options->target &&
         fits_in_tiles(&stored) && suits_tiles(&stored) && leaves_room(options);
}

double calls_to_repay_tiles(void) { return break_even_calls(saving, packing_products); }

/* The other way to a product by the stored columns begins with a conversion, which takes longer
 * than packing. Its products are then quicker, unless hot columns make it wait for x. */
bool chooses_tiles(const spmv_matrix *given, const struct options *options) {
  if (is_named(options))
    return leaves_room(options);
  if (options->calls == CALLS_ADAPTIVE || !can_tile(given, options))
    return false;
  if (matrix_is_csr(given, options->op))
    return (double)credit_of(options, SHORT_JOB) * (double)larger(options->vectors, 1) >
           calls_to_repay_tiles();
  const spmv_matrix stored = stored_view(given);
  return (double)stated_calls(options) < break_even_calls(saving, converting_products) ||
         has_hot_columns(&stored);
}

static spmv_status set_up(struct tiled *tiled, const spmv_matrix *given,
                          const struct options *options) {
  TRY(check_runs_here(given, options));
  tiled->stored = product_create(
      given, &(struct options){.op = stored_op(given), .threads = options->threads, .jit = JIT_OFF},
      NULL);
  if (!tiled->stored)
    return SPMV_ERROR_MEMORY;
  if (!fits_in_tiles(tiled->stored->matrix))
    return FAIL(SPMV_ERROR_UNSUPPORTED,
                "\"strategy=tiled\" cannot be honoured: the matrix has too many columns");
  const int threads = threads_for_pass(options->threads, given->entries);
  tiled->tiling = (struct tiling){threads, options->storage == STORAGE_FLOAT};
  tiled->user.transposes = (options->op != OP_NONE) != (stored_op(given) != OP_NONE);
  tiled->user.conjugates = options->op == OP_ADJOINT;
  tiled->base.threads = tiled->user.threads = threads;
  tiled->base.governor = tiled->user.governors;
  for (int k = 0; k < TILE_KERNELS; k++)
    tiled->user.governors[k].follows_host = !options->threads;
  log_line(options, "using strategy=tiled");
  return take_tiles(tiled);
}

struct linop *tiled_create(const spmv_matrix *given, const struct options *options) {
  struct tiled *tiled = operator_allocate_for(&tiled_kind, sizeof *tiled, given, options);
  return tiled ? operator_unless(set_up(tiled, given, options), &tiled->base) : NULL;
}
