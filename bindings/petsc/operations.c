/* Replaces the products of an AIJ matrix. A parallel matrix keeps PETSc's own, which overlap the
 * halo exchange with the products of its two sequential blocks, and the blocks' are replaced. */
#include "bindings/petsc/block.h"
#include "bindings/petsc/unrecorded.h"

#include <petsc/private/matimpl.h> /* for the table of operations */

enum { SEQUENTIAL, PARALLEL, TYPES };
static const char *const type_names[TYPES] = {MATSEQAIJ, MATMPIAIJ};

/* The four products of a type. Each array has that of the matrix, and then that of its transpose.
 */
struct products {
  PetscErrorCode (*mult[2])(Mat, Vec, Vec);
  PetscErrorCode (*mult_add[2])(Mat, Vec, Vec, Vec);
};

/* PETSc's own functions. They are kept for each type and not for each matrix, because PETSc can
 * hand one matrix's operations to another. */
static struct products own_products[TYPES];
static PetscErrorCode (*own_constructors[TYPES])(Mat);

static const char key[] = "spmv_jit";

static PetscErrorCode find_block(Mat A, struct block **block) {
  PetscContainer container = NULL;
  PetscFunctionBeginUser;
  *block = NULL;
  PetscCall(PetscObjectQuery((PetscObject)A, key, (PetscObject *)&container));
  if (container)
    PetscCall(PetscContainerGetPointer(container, (void **)block));
  PetscFunctionReturn(0);
}

/* Sets `type` to TYPES if it is neither. */
static PetscErrorCode find_type(Mat A, int *type) {
  PetscBool matches = PETSC_FALSE;
  PetscFunctionBeginUser;
  for (*type = 0; *type < TYPES; ++*type) {
    PetscCall(PetscObjectTypeCompare((PetscObject)A, type_names[*type], &matches));
    if (matches)
      break;
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode take_over(Mat A, int type, const char *options, bool unasked);

/* Passes a change of a parallel matrix on to its blocks. Assembly may replace them, and a call may
 * write to them without raising their own states. */
static PetscErrorCode tell_blocks(Mat A, struct block *whole) {
  bool changed = false;
  Mat parts[2] = {NULL, NULL};
  PetscFunctionBeginUser;
  PetscCall(block_note_state(whole, A, &changed));
  if (!changed)
    PetscFunctionReturn(0);
  PetscCall(MatMPIAIJGetSeqAIJ(A, &parts[0], &parts[1], NULL));
  for (int i = 0; i < 2; i++) {
    struct block *block = NULL;
    int type = TYPES;
    PetscCall(find_type(parts[i], &type));
    PetscCall(find_block(parts[i], &block));
    if (block && block->unasked == whole->unasked && strcmp(block->options, whole->options) == 0)
      block_mark_changed(block);
    else if (type == SEQUENTIAL)
      PetscCall(take_over(parts[i], type, whole->options, whole->unasked));
  }
  PetscFunctionReturn(0);
}

/* z = op(A) x, plus y unless that is NULL. */
static PetscErrorCode multiply(int type, bool transposed, Mat A, Vec x, Vec y, Vec z) {
  struct block *block = NULL;
  spmv_plan *plan = NULL;
  int actual = TYPES;
  PetscFunctionBeginUser;
  PetscCall(find_type(A, &actual)); /* A subtype of AIJ may have inherited our functions. */
  if (actual == type)
    PetscCall(find_block(A, &block));
  if (block && type == PARALLEL)
    PetscCall(tell_blocks(A, block));
  else if (block)
    PetscCall(block_plan(block, A, transposed, &plan));
  if (plan)
    PetscCall(block_multiply(block, plan, x, y, z));
  else if (y)
    PetscCall(own_products[type].mult_add[transposed](A, x, y, z));
  else
    PetscCall(own_products[type].mult[transposed](A, x, z));
  PetscFunctionReturn(0);
}

static PetscErrorCode mult(Mat A, Vec x, Vec z) {
  return multiply(SEQUENTIAL, false, A, x, NULL, z);
}
static PetscErrorCode mult_add(Mat A, Vec x, Vec y, Vec z) {
  return multiply(SEQUENTIAL, false, A, x, y, z);
}
static PetscErrorCode transpose(Mat A, Vec x, Vec z) {
  return multiply(SEQUENTIAL, true, A, x, NULL, z);
}
static PetscErrorCode transpose_add(Mat A, Vec x, Vec y, Vec z) {
  return multiply(SEQUENTIAL, true, A, x, y, z);
}
static PetscErrorCode parallel_mult(Mat A, Vec x, Vec z) {
  return multiply(PARALLEL, false, A, x, NULL, z);
}
static PetscErrorCode parallel_mult_add(Mat A, Vec x, Vec y, Vec z) {
  return multiply(PARALLEL, false, A, x, y, z);
}
static PetscErrorCode parallel_transpose(Mat A, Vec x, Vec z) {
  return multiply(PARALLEL, true, A, x, NULL, z);
}
static PetscErrorCode parallel_transpose_add(Mat A, Vec x, Vec y, Vec z) {
  return multiply(PARALLEL, true, A, x, y, z);
}

/* PETSc's own way to find r = b - A x. It is multigrid that asks for this, on each of its levels.
 */
static PetscErrorCode residual(Mat A, Vec b, Vec x, Vec r) {
  Mat parts[2] = {A, NULL};
  int type = TYPES;
  PetscFunctionBeginUser;
  PetscCall(find_type(A, &type));
  if (type == PARALLEL)
    PetscCall(MatMPIAIJGetSeqAIJ(A, &parts[0], &parts[1], NULL));
  for (int i = 0; i < 2 && parts[i]; i++) {
    struct block *block = NULL;
    PetscCall(find_block(parts[i], &block));
    if (block)
      block_mark_level(block);
  }
  PetscCall(MatMult(A, x, r));
  PetscCall(VecAYPX(r, -1, b));
  PetscFunctionReturn(0);
}

static const struct products our_products[TYPES] = {
    {{mult, transpose}, {mult_add, transpose_add}},
    {{parallel_mult, parallel_transpose}, {parallel_mult_add, parallel_transpose_add}}};

static PetscErrorCode replace_products(Mat A, int type) {
  const struct products present = {{A->ops->mult, A->ops->multtranspose},
                                   {A->ops->multadd, A->ops->multtransposeadd}},
                        *ours = &our_products[type];
  struct products *own = &own_products[type];
  PetscFunctionBeginUser;
  if (!own->mult[0])
    *own = present;
  for (int i = 0; i < 2; i++)
    PetscCheck(
        (present.mult[i] == own->mult[i] || present.mult[i] == ours->mult[i]) &&
            (present.mult_add[i] == own->mult_add[i] || present.mult_add[i] == ours->mult_add[i]),
        PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
        "spmv-jit: the matrix's products have been replaced already");
  A->ops->mult = ours->mult[0];
  A->ops->multtranspose = ours->mult[1];
  A->ops->multadd = ours->mult_add[0];
  A->ops->multtransposeadd = ours->mult_add[1];
  if (!A->ops->residual)
    A->ops->residual = residual;
  PetscFunctionReturn(0);
}

#if PETSC_VERSION_GE(3, 20, 0)
/* A matrix with no preallocation collects its entries in a hash table. Its first assembly restores
 * the operations that it had before MatSetUp, so the products are replaced again afterwards. */
static PetscErrorCode (*own_hash_assemblies[TYPES])(Mat, MatAssemblyType);

static PetscErrorCode end_hash_assembly(Mat A, MatAssemblyType assembly) {
  int type = TYPES;
  PetscFunctionBeginUser;
  PetscCall(find_type(A, &type));
  PetscCheck(type < TYPES, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "spmv-jit: the matrix's type changed before its first assembly");
  PetscCall(own_hash_assemblies[type](A, assembly));
  PetscCall(replace_products(A, type));
  PetscFunctionReturn(0);
}

static void watch_hash_assembly(Mat A, int type) {
  if (A->hash_active && A->ops->assemblyend != end_hash_assembly) {
    own_hash_assemblies[type] = A->ops->assemblyend;
    A->ops->assemblyend = end_hash_assembly;
  }
}
#else
static void watch_hash_assembly(Mat A, int type) { (void)A, (void)type; }
#endif

static PetscErrorCode destroy_block(void *block) {
  PetscFunctionBeginUser;
  block_explain(block);
  PetscCall(block_forget(block));
  PetscCall(PetscFree(block));
  PetscFunctionReturn(0);
}

#if PETSC_VERSION_GE(3, 23, 0)
/* PETSc passes the pointer's address, which it declares as void ** at first and as void * later. */
static PetscErrorCode destroy_pointed_to(void *address) { return destroy_block(*(void **)address); }
#define set_destructor(container)                                                                  \
  PetscContainerSetCtxDestroy(container, (PetscCtxDestroyFn *)destroy_pointed_to)
#else
#define set_destructor(container) PetscContainerSetUserDestroy(container, destroy_block)
#endif

/* Replaces the products, and gives the matrix a new block in place of any that it had. */
static PetscErrorCode take_over(Mat A, int type, const char *options, bool unasked) {
  PetscContainer container = NULL;
  struct block *block = NULL;
  PetscFunctionBeginUser;
  PetscCall(replace_products(A, type));
  watch_hash_assembly(A, type);
  if (type == SEQUENTIAL)
    PetscCall(record_every_change(A));
  PetscCall(PetscNew(&block));
  PetscCall(PetscStrncpy(block->options, options, OPTIONS_BYTES));
  block->unasked = unasked;
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
  PetscCall(PetscContainerSetPointer(container, block));
  PetscCall(set_destructor(container));
  PetscCall(PetscObjectCompose((PetscObject)A, key, (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  PetscFunctionReturn(0);
}

static PetscErrorCode take_over_with_options(Mat A, int type, const char *given, bool unasked) {
  char from_database[OPTIONS_BYTES] = "", options[OPTIONS_BYTES];
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-spmv_jit_options", from_database,
                                  sizeof from_database, NULL));
  PetscCheck(snprintf(options, sizeof options, "%s %s", given, from_database) < OPTIONS_BYTES,
             PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "spmv-jit: the options are longer than %d characters", OPTIONS_BYTES - 2);
  PetscCall(take_over(A, type, options, unasked));
  PetscFunctionReturn(0);
}

PetscErrorCode spmv_petsc_use(Mat A, const char *options) {
  MatType name = NULL;
  int type = TYPES;
  PetscFunctionBeginUser;
  PetscCheck(A, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "spmv-jit: the matrix is NULL");
  PetscCall(MatGetType(A, &name));
  PetscCall(find_type(A, &type));
  PetscCheck(type < TYPES, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "spmv-jit: the matrix's type is %s, and must be seqaij or mpiaij",
             name ? name : "not set");
  PetscCall(take_over_with_options(A, type, options ? options : "", false));
  PetscCall(spmv_petsc_register_preconditioner());
  PetscFunctionReturn(0);
}

PetscErrorCode spmv_petsc_plan(Mat A, const spmv_plan **plan) {
  struct block *block = NULL;
  int type = TYPES;
  PetscFunctionBeginUser;
  PetscCall(find_type(A, &type));
  if (type == PARALLEL)
    PetscCall(MatMPIAIJGetSeqAIJ(A, &A, NULL, NULL));
  if (A)
    PetscCall(find_block(A, &block));
  *plan = block ? block->plan[0] : NULL;
  PetscFunctionReturn(0);
}

static PetscErrorCode construct(Mat A, int type) {
  PetscFunctionBeginUser;
  PetscCall(own_constructors[type](A));
  PetscCall(take_over_with_options(A, type, "", true));
  PetscFunctionReturn(0);
}
static PetscErrorCode construct_sequential(Mat A) { return construct(A, SEQUENTIAL); }
static PetscErrorCode construct_parallel(Mat A) { return construct(A, PARALLEL); }

PetscErrorCode PetscDLLibraryRegister_spmv_jit_petsc(void) {
  PetscErrorCode (*const ours[TYPES])(Mat) = {construct_sequential, construct_parallel};
  PetscFunctionBeginUser;
  PetscCall(MatInitializePackage());
  for (int type = 0; type < TYPES; type++) {
    if (!own_constructors[type])
      PetscCall(PetscFunctionListFind(MatList, type_names[type], &own_constructors[type]));
    PetscCall(MatRegister(type_names[type], ours[type]));
  }
  PetscCall(spmv_petsc_register_preconditioner());
  PetscFunctionReturn(0);
}
