#include "runtime/operators/scatter.h"

#include "base/error.h"
#include "base/threads/parallel.h"
#include "codegen/model/ledger.h"
#include "matrix/convert.h"
#include "runtime/backends/copying.h"
#include "runtime/backends/passes.h"
#include "runtime/operators/product.h"
#include "runtime/plan/option_validation.h"

/* The columns are cut into shares, each with a y of its own. Clearing and adding that costs about
 * as much as an entry for each row, so a share must have several times that many entries. */
enum { ENTRIES_PER_ROW = 4 };

/* Transposing takes about as long as so many products in place. */
static const double transposing_products = 24;

/* Its facts are those of the transposed product on the same arrays. */
struct scatter {
  struct linop base;
  struct linop *transpose;
  bool conjugates, has_all_threads;
  bool leaves_threads; /* It uses at most half of them. */
  int shares;
};

struct running {
  const struct scatter *scatter;
  const struct request *request;
  char *sums;
  int64_t bytes; /* from each share's to the next */
};

static int64_t first_column(const spmv_matrix *T, int shares, int64_t share) {
  return share == 0        ? 0
         : share == shares ? T->rows
                           : row_of_entry(T, share_begin(T->entries, shares, share));
}

static void run_share(void *context, int64_t share, int thread) {
  const struct running *on = context;
  const struct scatter *scatter = on->scatter;
  const spmv_matrix *T = scatter->transpose->matrix;
  const int64_t vectors = larger(on->request->vectors, 1);
  void *sums = on->sums + share * on->bytes;
  (void)thread;
  memset(sums, 0, (size_t)(T->cols * vectors) * value_size(T->flags));
  scatterings[scatter->base.type](&(struct scattered){
      T->offsets, T->columns, T->values, on->request->x, sums,
      first_column(T, scatter->shares, share), first_column(T, scatter->shares, share + 1), vectors,
      on->request->vectors ? on->request->ldx : 1, T->flags, scatter->conjugates});
}

/* y = alpha (the sum of the shares) + beta y */
static spmv_status gather(const struct running *on) {
  const struct linop *self = &on->scatter->base;
  const struct request *request = on->request;
  const int64_t vectors = larger(request->vectors, 1), length = self->rows * vectors;
  for (int share = 1; share < on->scatter->shares; share++)
    TRY(operator_run_pass(
        self, NULL, PASS(addition, length, NULL, {1}, on->sums, on->sums + share * on->bytes)));
  if (request->alpha[0] != 1 || request->alpha[1] != 0)
    TRY(operator_run_pass(
        self, NULL,
        PASS(scaling, length, NULL, {request->alpha[0], request->alpha[1]}, on->sums, on->sums)));
  if (on->sums != request->y)
    copy_block(&(struct block_copy){vectors_from(request, self->type, request->y, request->ldy, 0),
                                    {on->sums, vectors, 1},
                                    NULL,
                                    self->rows,
                                    vectors,
                                    {request->beta[0], request->beta[1]}},
               self->type, operator_threads(self));
  return SPMV_OK;
}

static spmv_status apply(struct linop *self, const struct request *request) {
  const struct scatter *scatter = (const struct scatter *)self;
  struct running running = {scatter, request, request->y,
                            vector_bytes(self->rows * larger(request->vectors, 1), self->type)};
  struct lease *lease = NULL;
  if (scatter->shares > 1 || reads_y(request) ||
      (request->vectors && request->ldy != request->vectors)) {
    TRY(scratch_take(&self->scratch, self->place, scatter->shares * running.bytes, &lease));
    running.sums = lease->memory;
  }
  parallel_for(scatter->shares, (int)smaller(scatter->shares, usable_threads(self->threads)),
               run_share, &running);
  const spmv_status status = gather(&running);
  if (lease)
    scratch_return(&self->scratch, self->place, lease);
  return status;
}

static struct arrangement arrange(struct linop *self, const struct request *request) {
  enum { WIDEST = 32 }; /* Beyond this, the matrix is a small share of what is read. */
  (void)self;
  return request->order == SPMV_ROW_MAJOR ? (struct arrangement){SPMV_ROW_MAJOR, WIDEST}
                                          : (struct arrangement){SPMV_COLUMN_MAJOR, 1};
}

static spmv_status update(struct linop *self, const spmv_matrix *given) {
  struct linop *transpose = ((struct scatter *)self)->transpose;
  return transpose->kind->update(transpose, given);
}

static void describe(struct linop *self, struct question *question) {
  const struct scatter *scatter = (const struct scatter *)self;
  if (question->fact == FACT_REASON)
    buffer_print(&question->text, "the matrix is read in place, by the columns of the product");
  else
    scatter->transpose->kind->describe(scatter->transpose, question);
  if (question->fact == FACT_THREADS)
    question->number = scatter->shares;
}

static void release(struct linop *self) { operator_free(((struct scatter *)self)->transpose); }

static const struct operator_kind scatter_kind = {
    .apply = apply, .adds = true, .arrange = arrange, .update = update, describe, release};

/* While y stays in each core's cache and all the threads take part, little is left to gain.
 * Transposing runs on all the threads, so it takes as long as fewer products if those do not. */
double calls_to_repay_transposing(const struct linop *self, int64_t vectors) {
  const struct scatter *scatter = (const struct scatter *)self;
  const int64_t cache = ((const struct product *)scatter->transpose)->problem.target.core_cache;
  const bool is_quick =
      scatter->has_all_threads && vector_bytes(self->rows * vectors, self->type) <= cache;
  return break_even_calls(is_quick ? 0.2 : 0.8, scatter->leaves_threads ? transposing_products / 2
                                                                        : transposing_products);
}

static int64_t opposite(int64_t op) { return op == OP_NONE ? OP_TRANSPOSE : OP_NONE; }

bool can_scatter(const spmv_matrix *given, const struct options *options) {
  return backend_of(options)->has_built_in && !asks_for_recipe(options) && !options->symmetry &&
         matrix_is_csr(given, opposite(options->op));
}

struct linop *scatter_create(const spmv_matrix *given, const struct options *options) {
  struct scatter *scatter = operator_allocate_for(&scatter_kind, sizeof *scatter, given, options);
  if (!scatter)
    return NULL;
  const int64_t most = given->entries / larger(ENTRIES_PER_ROW * scatter->base.rows, 1);
  scatter->conjugates = options->op == OP_ADJOINT;
  const int threads = threads_for_pass(options->threads, given->entries);
  scatter->shares = options->reproducible ? 1 : (int)clamp(most, 1, threads);
  scatter->has_all_threads = most >= threads && scatter->shares == threads;
  scatter->leaves_threads = 2 * scatter->shares <= threads;
  scatter->transpose = product_create(
      given, &(struct options){.op = opposite(options->op), .threads = 1, .jit = JIT_OFF}, NULL);
  return operator_unless(scatter->transpose ? SPMV_OK : SPMV_ERROR_MEMORY, &scatter->base);
}
