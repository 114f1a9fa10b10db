#include "tests/bindings/petsc_changes.h"

#include <petsc/private/petscimpl.h> /* for the object state */

/* This strategy packs its own copy of the values, so a change that is missed shows. */
static const char packed[] = "strategy=sliced encoding=plain memory=fast jit=required";

/* The diagonals lie `spacing` apart. No value is zero, and each `seed` gives different ones. */
static void fill(struct rows *part, PetscInt spacing, PetscInt seed) {
  int rank = 0, ranks = 0;
  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  part->first = (PetscInt)rank * ROWS;
  part->size = (PetscInt)ranks * ROWS;
  for (PetscInt i = 0; i <= ROWS; i++)
    part->offsets[i] = i * BAND;
  for (PetscInt k = 0; k < MOST_ENTRIES; k++) {
    part->rows[k] = part->first + k / BAND;
    part->columns[k] = (part->rows[k] + (k % BAND - BAND / 2) * spacing + part->size) % part->size;
    if (k % BAND == BAND - 1)
      (void)PetscSortInt(BAND, &part->columns[k + 1 - BAND]);
  }
  for (PetscInt k = 0; k < MOST_ENTRIES; k++)
    part->values[k] = (part->rows[k] == part->columns[k] ? 9 : 1) + sin((double)(3 * k + seed)) / 2;
}

static PetscErrorCode assemble(Mat A) {
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  return MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY);
}

static PetscErrorCode set_band(Mat A, PetscInt spacing, PetscInt seed, InsertMode mode) {
  struct rows part;
  fill(&part, spacing, seed);
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  for (PetscInt k = 0; k < MOST_ENTRIES; k++)
    PetscCall(MatSetValue(A, part.rows[k], part.columns[k], part.values[k], mode));
  return assemble(A);
}

static PetscErrorCode make_band(PetscInt spacing, PetscInt seed, Mat *A) {
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, ROWS, ROWS, PETSC_DETERMINE, PETSC_DETERMINE, BAND, NULL,
                         BAND, NULL, A));
  return set_band(*A, spacing, seed, INSERT_VALUES);
}

static PetscErrorCode use_unless_twin(const struct subject *s, Mat A, const char *options) {
  return s->is_twin ? 0 : spmv_petsc_use(A, options);
}

PetscErrorCode multiply_once(Mat A) {
  Vec x = NULL, y = NULL;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(MatMult(A, x, y));
  PetscCall(MatMultTranspose(A, y, x));
  PetscCall(VecDestroy(&x));
  return VecDestroy(&y);
}

PetscErrorCode subject_set_up(struct subject *s, const struct change *change) {
  fill(&s->arrays, 1, 0);
  PetscCall(make_band(1, 1, &s->other));
  PetscCall(make_band(7, 2, &s->wider));
  PetscCall(MatCreateVecs(s->other, &s->vector, NULL));
  PetscCall(MatGetDiagonal(s->wider, s->vector));
  PetscCall(change->make ? change->make(s) : make_band(1, 0, &s->A));
  if (!change->is_bound)
    PetscCall(use_unless_twin(s, s->A, change->options ? change->options : packed));
  return multiply_once(s->A);
}

/* ---- Entries ---- */

static PetscErrorCode set_values(struct subject *s) { return set_band(s->A, 1, 5, INSERT_VALUES); }
static PetscErrorCode add_entries(struct subject *s) { return set_band(s->A, 7, 5, ADD_VALUES); }

static PetscErrorCode set_row(struct subject *s) {
  PetscCall(MatSetValuesRow(s->A, s->arrays.first + ROWS / 2, s->arrays.values));
  return assemble(s->A);
}

static PetscErrorCode set_remote_value(struct subject *s) {
  const PetscInt row = (s->arrays.first + ROWS) % s->arrays.size;
  PetscCall(MatSetValue(s->A, row, row, 3, ADD_VALUES));
  return assemble(s->A);
}

static PetscErrorCode reset_preallocation(struct subject *s) {
  PetscCall(MatResetPreallocation(s->A));
  return set_band(s->A, 7, 5, INSERT_VALUES);
}

static PetscErrorCode preallocate_csr(struct subject *s) {
  struct rows *part = &s->arrays;
  fill(part, 7, 5);
  PetscCall(MatSeqAIJSetPreallocationCSR(s->A, part->offsets, part->columns, part->values));
  return MatMPIAIJSetPreallocationCSR(s->A, part->offsets, part->columns, part->values);
}

static PetscErrorCode set_coo_values(struct subject *s) {
  return MatSetValuesCOO(s->A, s->arrays.values, ADD_VALUES);
}

static PetscErrorCode preallocate_coo(struct subject *s) {
  fill(&s->arrays, 7, 5);
  PetscCall(MatSetPreallocationCOO(s->A, MOST_ENTRIES, s->arrays.rows, s->arrays.columns));
  return set_coo_values(s);
}

static PetscErrorCode make_by_coo(struct subject *s) {
  PetscCall(make_band(1, 0, &s->A));
  return preallocate_coo(s);
}

static PetscErrorCode set_column_indices(struct subject *s) {
  fill(&s->arrays, 7, 5);
  return MatSeqAIJSetColumnIndices(s->A, s->arrays.columns);
}

static PetscErrorCode retrieve_values(struct subject *s) {
  PetscCall(MatSetOption(s->A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  PetscCall(MatStoreValues(s->A));
  PetscCall(MatScale(s->A, 3));
  PetscCall(multiply_once(s->A));
  return MatRetrieveValues(s->A);
}

static PetscErrorCode load(struct subject *s) {
  PetscViewer file = NULL;
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "wider.petsc", FILE_MODE_WRITE, &file));
  PetscCall(MatView(s->wider, file));
  PetscCall(PetscViewerDestroy(&file));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "wider.petsc", FILE_MODE_READ, &file));
  PetscCall(MatLoad(s->A, file));
  return PetscViewerDestroy(&file);
}

/* With no preallocation, recent PETSc collects the entries in a hash table until assembly. */
static PetscErrorCode make_unallocated(struct subject *s) {
  PetscCall(MatCreate(PETSC_COMM_WORLD, &s->A));
  PetscCall(MatSetSizes(s->A, ROWS, ROWS, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(s->A, MATAIJ));
  PetscCall(MatSetUp(s->A));
  PetscCall(use_unless_twin(s, s->A, packed));
  return set_band(s->A, 1, 0, INSERT_VALUES);
}

/* ---- Arithmetic ---- */

static PetscErrorCode zero(struct subject *s) { return MatZeroEntries(s->A); }
static PetscErrorCode scale(struct subject *s) { return MatScale(s->A, -3); }
static PetscErrorCode shift(struct subject *s) { return MatShift(s->A, 3); }
static PetscErrorCode imaginary_part(struct subject *s) { return MatImaginaryPart(s->A); }
static PetscErrorCode scale_rows(struct subject *s) {
  return MatDiagonalScale(s->A, s->vector, NULL);
}
static PetscErrorCode scale_columns(struct subject *s) {
  return MatDiagonalScale(s->A, NULL, s->vector);
}
static PetscErrorCode set_diagonal(struct subject *s) {
  return MatDiagonalSet(s->A, s->vector, INSERT_VALUES);
}
static PetscErrorCode add_diagonal(struct subject *s) {
  return MatDiagonalSet(s->A, s->vector, ADD_VALUES);
}
static PetscErrorCode add_same(struct subject *s) {
  return MatAXPY(s->A, 2, s->other, SAME_NONZERO_PATTERN);
}
static PetscErrorCode add_subset(struct subject *s) {
  return MatAXPY(s->A, 2, s->other, SUBSET_NONZERO_PATTERN);
}
static PetscErrorCode add_different(struct subject *s) {
  return MatAXPY(s->A, 2, s->wider, DIFFERENT_NONZERO_PATTERN);
}
static PetscErrorCode scale_and_add(struct subject *s) {
  return MatAYPX(s->A, 2, s->other, UNKNOWN_NONZERO_PATTERN);
}
static PetscErrorCode copy_same(struct subject *s) {
  return MatCopy(s->other, s->A, SAME_NONZERO_PATTERN);
}
static PetscErrorCode copy_different(struct subject *s) {
  return MatCopy(s->wider, s->A, DIFFERENT_NONZERO_PATTERN);
}
static PetscErrorCode set_random(struct subject *s) { return MatSetRandom(s->A, NULL); }

/* These two change nothing unless PETSc is built for complex numbers. */
static PetscErrorCode turn_then(struct subject *s, PetscErrorCode (*change)(Mat)) {
  PetscCall(MatScale(s->A, PetscSqrtScalar((PetscScalar)(PetscDefined(USE_COMPLEX) ? -4 : 4)) + 1));
  PetscCall(multiply_once(s->A));
  return change(s->A);
}
static PetscErrorCode real_part(struct subject *s) { return turn_then(s, MatRealPart); }
static PetscErrorCode conjugate(struct subject *s) { return turn_then(s, MatConjugate); }

/* ---- Removing entries ---- */

static PetscErrorCode zero_rows(struct subject *s) {
  return MatZeroRows(s->A, 1, &s->arrays.first, 7, NULL, NULL);
}

static PetscErrorCode zero_rows_keeping_pattern(struct subject *s) {
  PetscCall(MatSetOption(s->A, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  return MatZeroRows(s->A, 1, &s->arrays.first, 0, NULL, NULL);
}

static PetscErrorCode zero_rows_and_columns(struct subject *s) {
  return MatZeroRowsColumns(s->A, 1, &s->arrays.first, 7, NULL, NULL);
}

#if PETSC_VERSION_GE(3, 20, 0)
static PetscErrorCode filter(struct subject *s) {
  return MatFilter(s->A, 1.2, PETSC_TRUE, PETSC_TRUE);
}

static PetscErrorCode eliminate_zeros(struct subject *s) {
  PetscCall(zero_rows_keeping_pattern(s));
  PetscCall(multiply_once(s->A));
  PetscCall(MatEliminateZeros(s->A, PETSC_TRUE));
  return scale(s);
}
#else
static PetscErrorCode filter(struct subject *s) { return MatChop(s->A, 1.2); }
#endif

#if PETSC_VERSION_GE(3, 23, 0)
static PetscErrorCode reset_hash(struct subject *s) {
  PetscCall(MatResetHash(s->A));
  return set_band(s->A, 7, 5, INSERT_VALUES);
}
#endif

/* ---- In place ---- */

static PetscErrorCode transpose(struct subject *s) {
  return MatTranspose(s->A, MAT_INPLACE_MATRIX, &s->A);
}

static PetscErrorCode convert_and_back(struct subject *s, MatType type) {
  PetscCall(MatConvert(s->A, type, MAT_INPLACE_MATRIX, &s->A));
  PetscCall(scale(s));
  PetscCall(multiply_once(s->A));
  return MatConvert(s->A, is_parallel(s) ? MATMPIAIJ : MATSEQAIJ, MAT_INPLACE_MATRIX, &s->A);
}
static PetscErrorCode through_baij(struct subject *s) { return convert_and_back(s, MATBAIJ); }
static PetscErrorCode through_subtype(struct subject *s) {
  return convert_and_back(s, MATSEQAIJPERM);
}

static PetscErrorCode factor(struct subject *s) {
  IS rows = NULL, columns = NULL;
  MatFactorInfo info;
  PetscCall(MatFactorInfoInitialize(&info));
  info.fill = 1;
  PetscCall(MatGetOrdering(s->A, MATORDERINGNATURAL, &rows, &columns));
  PetscCall(MatILUFactor(s->A, rows, columns, &info));
  PetscCall(ISDestroy(&rows) || ISDestroy(&columns));
  return MatSetUnfactored(s->A);
}

/* A's new state is its old one plus 1. Here the replacement was last multiplied in just that state.
 */
static PetscErrorCode replace_header(struct subject *s) {
  PetscObjectState states[2] = {0, 0};
  PetscCall(use_unless_twin(s, s->wider, packed));
  do {
    PetscCall(PetscObjectStateIncrease((PetscObject)(states[1] > states[0] ? s->A : s->wider)));
    PetscCall(PetscObjectStateGet((PetscObject)s->A, &states[0]));
    PetscCall(PetscObjectStateGet((PetscObject)s->wider, &states[1]));
  } while (states[1] != states[0] + 1);
  PetscCall(multiply_once(s->wider));
  PetscCall(MatScale(s->wider, 3));
  return MatHeaderReplace(s->A, &s->wider);
}

/* ---- Results that are computed again, with MAT_REUSE_MATRIX ---- */

/* Each of these makes A from `other` at its first call, and refills it at its second. */
static PetscErrorCode choose_reuse(struct subject *s, MatReuse *reuse) {
  *reuse = s->A ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX;
  return MatScale(s->other, 3);
}

static PetscErrorCode as_transpose(struct subject *s) {
  MatReuse reuse = MAT_INITIAL_MATRIX;
  PetscCall(choose_reuse(s, &reuse));
  return MatTranspose(s->other, reuse, &s->A);
}

static PetscErrorCode as_conversion(struct subject *s) {
  MatReuse reuse = MAT_INITIAL_MATRIX;
  PetscCall(choose_reuse(s, &reuse));
  return MatConvert(s->other, is_parallel(s) ? MATMPIAIJ : MATSEQAIJ, reuse, &s->A);
}

static PetscErrorCode as_product(struct subject *s) {
  MatReuse reuse = MAT_INITIAL_MATRIX;
  PetscCall(choose_reuse(s, &reuse));
  return MatMatMult(s->other, s->wider, reuse, PETSC_DEFAULT, &s->A);
}

static PetscErrorCode as_transposed_product(struct subject *s) {
  MatReuse reuse = MAT_INITIAL_MATRIX;
  PetscCall(choose_reuse(s, &reuse));
  return MatTransposeMatMult(s->other, s->wider, reuse, PETSC_DEFAULT, &s->A);
}

static PetscErrorCode as_galerkin_product(struct subject *s) {
  MatReuse reuse = MAT_INITIAL_MATRIX;
  PetscCall(choose_reuse(s, &reuse));
  return MatPtAP(s->other, s->wider, reuse, PETSC_DEFAULT, &s->A);
}

static PetscErrorCode as_submatrix(struct subject *s) {
  MatReuse reuse = MAT_INITIAL_MATRIX;
  IS half = NULL;
  PetscCall(choose_reuse(s, &reuse));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, ROWS / 2, s->arrays.first, 2, &half));
  PetscCall(MatCreateSubMatrix(s->other, half, half, reuse, &s->A));
  return ISDestroy(&half);
}

static PetscErrorCode as_redundant_copy(struct subject *s) {
  MatReuse reuse = MAT_INITIAL_MATRIX;
  PetscCall(choose_reuse(s, &reuse));
  return MatCreateRedundantMatrix(s->other, 1, PETSC_COMM_WORLD, reuse, &s->A);
}

static PetscErrorCode as_kronecker_product(struct subject *s) {
  MatReuse reuse = MAT_INITIAL_MATRIX;
  Mat one = NULL;
  PetscCall(choose_reuse(s, &reuse));
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 1, 1, 1, NULL, &one));
  PetscCall(MatSetValue(one, 0, 0, 1, INSERT_VALUES) || assemble(one));
  PetscCall(MatSeqAIJKron(s->other, one, reuse, &s->A));
  return MatDestroy(&one);
}

/* ---- Arrays ---- */

static PetscErrorCode edit_through(struct subject *s, PetscErrorCode (*get)(Mat, PetscScalar **),
                                   PetscErrorCode (*restore)(Mat, PetscScalar **)) {
  Mat block = NULL;
  PetscScalar *values = NULL;
  PetscCall(MatGetDiagonalBlock(s->A, &block));
  PetscCall(get(block, &values));
  values[ROWS] = 77;
  return restore(block, &values);
}
static PetscErrorCode get_array(struct subject *s) {
  return edit_through(s, MatSeqAIJGetArray, MatSeqAIJRestoreArray);
}
static PetscErrorCode get_array_write(struct subject *s) {
  return edit_through(s, MatSeqAIJGetArrayWrite, MatSeqAIJRestoreArrayWrite);
}

/* PETSc cannot know of a write through a pointer that was kept, so this needs memory=in-place. */
static PetscErrorCode keep_pointer(struct subject *s) {
  Mat block = NULL;
  PetscScalar *values = NULL;
  PetscCall(MatGetDiagonalBlock(s->A, &block));
  PetscCall(MatSeqAIJGetArray(block, &values));
  PetscScalar *kept = values;
  PetscCall(MatSeqAIJRestoreArray(block, &values));
  PetscCall(multiply_once(s->A));
  kept[ROWS] = 77;
  return 0;
}

static PetscErrorCode make_by_copying_arrays(struct subject *s) {
  return MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, ROWS, ROWS, PETSC_DETERMINE, PETSC_DETERMINE,
                                   s->arrays.offsets, s->arrays.columns, s->arrays.values, &s->A);
}

static PetscErrorCode update_with_array(struct subject *s) {
  fill(&s->arrays, 1, 5);
#if PETSC_VERSION_GE(3, 18, 0)
  return MatUpdateMPIAIJWithArray(s->A, s->arrays.values);
#else
  return MatUpdateMPIAIJWithArrays(s->A, ROWS, ROWS, s->arrays.size, s->arrays.size,
                                   s->arrays.offsets, s->arrays.columns, s->arrays.values);
#endif
}

/* On several ranks the band is the diagonal block, and the other block is empty. */
static PetscErrorCode make_on_callers_arrays(struct subject *s) {
  static PetscInt empty_offsets[ROWS + 1], no_column;
  static PetscScalar no_value;
  struct rows *part = &s->arrays;
  if (!is_parallel(s))
    return MatCreateSeqAIJWithArrays(PETSC_COMM_WORLD, ROWS, ROWS, part->offsets, part->columns,
                                     part->values, &s->A);
  for (PetscInt k = 0; k < MOST_ENTRIES; k++)
    part->columns[k] = PetscMin(k / BAND, ROWS - BAND) + k % BAND;
  return MatCreateMPIAIJWithSplitArrays(PETSC_COMM_WORLD, ROWS, ROWS, PETSC_DETERMINE,
                                        PETSC_DETERMINE, part->offsets, part->columns, part->values,
                                        empty_offsets, &no_column, &no_value, &s->A);
}

static PetscErrorCode edit_callers_array(struct subject *s) {
  s->arrays.values[ROWS] = 77;
  return 0;
}

static PetscErrorCode edit_callers_array_and_assemble(struct subject *s) {
  PetscCall(edit_callers_array(s));
  return assemble(s->A);
}

const struct change changes[] = {
    {"MatSetValues", set_values},
    {"MatSetValues, with new entries", add_entries},
    {"MatSetValues, in another rank's row", set_remote_value},
    {"MatSetValues, with no preallocation", set_values, make_unallocated, .is_bound = true},
    {"MatSetValuesRow", set_row},
    {"MatResetPreallocation", reset_preallocation},
    {"MatSeqAIJSetPreallocationCSR and its MPI twin", preallocate_csr},
    {"MatSetPreallocationCOO", preallocate_coo},
    {"MatSetValuesCOO", set_coo_values, make_by_coo},
    {"MatSeqAIJSetColumnIndices", set_column_indices, .only = SEQUENTIAL},
    {"MatRetrieveValues", retrieve_values},
    {"MatLoad", load},
    {"MatZeroEntries", zero},
    {"MatScale", scale},
    {"MatShift", shift},
    {"MatRealPart", real_part},
    {"MatImaginaryPart", imaginary_part},
    {"MatConjugate", conjugate},
    {"MatDiagonalScale, of rows", scale_rows},
    {"MatDiagonalScale, of columns", scale_columns},
    {"MatDiagonalSet, inserting", set_diagonal},
    {"MatDiagonalSet, adding", add_diagonal},
    {"MatAXPY, with the same pattern", add_same},
    {"MatAXPY, with a subset", add_subset},
    {"MatAXPY, with another pattern", add_different},
    {"MatAYPX", scale_and_add},
    {"MatCopy, with the same pattern", copy_same},
    {"MatCopy, with another pattern", copy_different},
    {"MatSetRandom", set_random},
    {"MatZeroRows", zero_rows},
    {"MatZeroRows, keeping the pattern", zero_rows_keeping_pattern},
    {"MatZeroRowsColumns", zero_rows_and_columns},
    {"MatFilter or MatChop", filter},
#if PETSC_VERSION_GE(3, 20, 0)
    {"MatEliminateZeros", eliminate_zeros},
#endif
#if PETSC_VERSION_GE(3, 23, 0)
    {"MatResetHash", reset_hash},
#endif
    {"MatTranspose, in place", transpose},
    {"MatConvert, to BAIJ and back", through_baij},
    {"MatConvert, to a subtype and back", through_subtype, .only = SEQUENTIAL},
    {"MatILUFactor", factor, .only = SEQUENTIAL},
    {"MatHeaderReplace", replace_header},
    {"MatTranspose, reusing", as_transpose, as_transpose},
    {"MatConvert, reusing", as_conversion, as_conversion},
    {"MatMatMult, reusing", as_product, as_product},
    {"MatTransposeMatMult, reusing", as_transposed_product, as_transposed_product},
    {"MatPtAP, reusing", as_galerkin_product, as_galerkin_product},
    {"MatCreateSubMatrix, reusing", as_submatrix, as_submatrix},
    {"MatCreateRedundantMatrix, reusing", as_redundant_copy, as_redundant_copy},
    {"MatSeqAIJKron, reusing", as_kronecker_product, as_kronecker_product, .only = SEQUENTIAL},
    {"MatSeqAIJGetArray", get_array},
    {"MatSeqAIJGetArrayWrite", get_array_write},
    {"MatUpdateMPIAIJWithArray", update_with_array, make_by_copying_arrays, .only = PARALLEL},
    {"an edit of the caller's array", edit_callers_array, make_on_callers_arrays, "jit=required"},
    {"an edit of the caller's array, under a strategy that packs", edit_callers_array,
     make_on_callers_arrays, "strategy=sliced", .is_left_to_petsc = true},
    {"an edit of the caller's array under memory=fast, and assembly",
     edit_callers_array_and_assemble, make_on_callers_arrays},
    {"a write through a kept pointer", keep_pointer, NULL, "memory=in-place jit=required"},
    /* This documented limit also proves that the plans do the products, and that a miss shows. */
    {"a write through a kept pointer, to packed values", keep_pointer, .is_unseen = true},
    {0}};
