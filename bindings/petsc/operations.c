/* Taking over the products of an AIJ matrix. A parallel one keeps PETSc's own, which overlap the
 * halo exchange with the products of its two sequential blocks; it is those that are taken over. */
#include "bindings/petsc/block.h"

#include <petsc/private/petscimpl.h> /* only for PetscObjectStateGet */

enum product { MULT, MULT_ADD, TRANSPOSE, TRANSPOSE_ADD, PRODUCTS };
enum { SEQUENTIAL, PARALLEL, TYPES };

static const char *const type_names[TYPES] = {MATSEQAIJ, MATMPIAIJ};
static const MatOperation operation_of[PRODUCTS] = {MATOP_MULT, MATOP_MULT_ADD,
                                                    MATOP_MULT_TRANSPOSE, MATOP_MULT_TRANSPOSE_ADD};

/* PETSc's own. They are kept by type, since PETSc can hand one matrix's operations to another. */
typedef void (*operation)(void);
static operation own_operations[TYPES][PRODUCTS];
static PetscErrorCode (*own_constructors[TYPES])(Mat);

/* Set-up makes many matrices that are multiplied by once or twice. Packing costs about this many.
 */
enum { PATIENCE_UNASKED = 20 };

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

static PetscErrorCode take_over(Mat A, int type, const char *options, PetscInt patience);

/* Assembly may replace the blocks, and some calls change them without marking them as changed. */
static PetscErrorCode tell_blocks(Mat A, struct block *whole) {
  PetscObjectState state = 0;
  Mat parts[2] = {NULL, NULL};
  PetscFunctionBeginUser;
  PetscCall(PetscObjectStateGet((PetscObject)A, &state));
  if (state == whole->state)
    PetscFunctionReturn(0);
  PetscCall(MatMPIAIJGetSeqAIJ(A, &parts[0], &parts[1], NULL));
  for (int i = 0; i < 2; i++) {
    struct block *block = NULL;
    int type = TYPES;
    PetscCall(find_type(parts[i], &type));
    PetscCall(find_block(parts[i], &block));
    if (block && block->patience == whole->patience && strcmp(block->options, whole->options) == 0)
      block->state = -1;
    else if (type == SEQUENTIAL)
      PetscCall(take_over(parts[i], type, whole->options, whole->patience));
  }
  whole->state = state;
  PetscFunctionReturn(0);
}

static PetscErrorCode multiply(int type, enum product product, Mat A, Vec x, Vec y, Vec z) {
  struct block *block = NULL;
  spmv_plan *plan = NULL;
  int actual = TYPES;
  PetscFunctionBeginUser;
  PetscCall(find_type(A, &actual)); /* a type made from AIJ may have kept some of these */
  if (actual == type)
    PetscCall(find_block(A, &block));
  if (block && type == PARALLEL)
    PetscCall(tell_blocks(A, block));
  else if (block)
    PetscCall(block_plan(block, A, product >= TRANSPOSE ? PETSC_TRUE : PETSC_FALSE, &plan));
  if (plan)
    PetscCall(block_multiply(block, plan, x, y, z));
  else if (y)
    PetscCall(((PetscErrorCode(*)(Mat, Vec, Vec, Vec))own_operations[type][product])(A, x, y, z));
  else
    PetscCall(((PetscErrorCode(*)(Mat, Vec, Vec))own_operations[type][product])(A, x, z));
  PetscFunctionReturn(0);
}

static PetscErrorCode mult(Mat A, Vec x, Vec z) {
  return multiply(SEQUENTIAL, MULT, A, x, NULL, z);
}
static PetscErrorCode mult_add(Mat A, Vec x, Vec y, Vec z) {
  return multiply(SEQUENTIAL, MULT_ADD, A, x, y, z);
}
static PetscErrorCode transpose(Mat A, Vec x, Vec z) {
  return multiply(SEQUENTIAL, TRANSPOSE, A, x, NULL, z);
}
static PetscErrorCode transpose_add(Mat A, Vec x, Vec y, Vec z) {
  return multiply(SEQUENTIAL, TRANSPOSE_ADD, A, x, y, z);
}
static PetscErrorCode parallel_mult(Mat A, Vec x, Vec z) {
  return multiply(PARALLEL, MULT, A, x, NULL, z);
}
static PetscErrorCode parallel_mult_add(Mat A, Vec x, Vec y, Vec z) {
  return multiply(PARALLEL, MULT_ADD, A, x, y, z);
}
static PetscErrorCode parallel_transpose(Mat A, Vec x, Vec z) {
  return multiply(PARALLEL, TRANSPOSE, A, x, NULL, z);
}
static PetscErrorCode parallel_transpose_add(Mat A, Vec x, Vec y, Vec z) {
  return multiply(PARALLEL, TRANSPOSE_ADD, A, x, y, z);
}

static const operation our_operations[TYPES][PRODUCTS] = {
    {(operation)mult, (operation)mult_add, (operation)transpose, (operation)transpose_add},
    {(operation)parallel_mult, (operation)parallel_mult_add, (operation)parallel_transpose,
     (operation)parallel_transpose_add}};

static PetscErrorCode destroy_block(void *block) {
  PetscFunctionBeginUser;
  PetscCall(block_forget(block));
  PetscCall(PetscFree(block));
  PetscFunctionReturn(0);
}

#if PETSC_VERSION_GE(3, 23, 0)
static PetscErrorCode destroy_pointed_to(void **block) { return destroy_block(*block); }
#define set_destructor(container) PetscContainerSetCtxDestroy(container, destroy_pointed_to)
#else
#define set_destructor(container) PetscContainerSetUserDestroy(container, destroy_block)
#endif

/* Replaces whatever was kept for the matrix before. */
static PetscErrorCode take_over(Mat A, int type, const char *options, PetscInt patience) {
  PetscContainer container = NULL;
  struct block *block = NULL;
  PetscFunctionBeginUser;
  for (int product = 0; product < PRODUCTS; product++) {
    operation present = NULL;
    PetscCall(MatGetOperation(A, operation_of[product], &present));
    if (!own_operations[type][product])
      own_operations[type][product] = present;
    PetscCheck(present == own_operations[type][product] || present == our_operations[type][product],
               PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
               "spmv-jit: the matrix's products have been replaced already");
    PetscCall(MatSetOperation(A, operation_of[product], our_operations[type][product]));
  }
  PetscCall(PetscNew(&block));
  PetscCall(PetscStrncpy(block->options, options, OPTIONS_BYTES));
  block->patience = patience;
  block->state = -1;
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
  PetscCall(PetscContainerSetPointer(container, block));
  PetscCall(set_destructor(container));
  PetscCall(PetscObjectCompose((PetscObject)A, key, (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  PetscFunctionReturn(0);
}

static PetscErrorCode take_over_with_options(Mat A, int type, const char *given,
                                             PetscInt patience) {
  char from_database[OPTIONS_BYTES] = "", options[OPTIONS_BYTES];
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-spmv_jit_options", from_database,
                                  sizeof from_database, NULL));
  PetscCheck(snprintf(options, sizeof options, "%s %s", given, from_database) < OPTIONS_BYTES,
             PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "spmv-jit: the options are longer than %d characters", OPTIONS_BYTES - 2);
  PetscCall(take_over(A, type, options, patience));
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
  PetscCall(take_over_with_options(A, type, options ? options : "", 0));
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
  *plan = block ? block->side[0].plan : NULL;
  PetscFunctionReturn(0);
}

static PetscErrorCode construct(Mat A, int type) {
  PetscFunctionBeginUser;
  PetscCall(own_constructors[type](A));
  PetscCall(take_over_with_options(A, type, "", PATIENCE_UNASKED));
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
  PetscFunctionReturn(0);
}
