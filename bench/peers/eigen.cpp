// Eigen's row-major sparse product, which it runs on OpenMP's threads.
#include "bench/race.h"

#include <Eigen/Sparse>

namespace {

template <typename Real> void multiply_as(const task *task) {
  using Vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;
  const Eigen::Map<const Eigen::SparseMatrix<Real, Eigen::RowMajor>> A(
      task->rows, task->cols, task->offsets[task->rows], task->offsets, task->columns,
      static_cast<const Real *>(task->values));
  Eigen::Map<Vector>(static_cast<Real *>(task->y), task->rows).noalias() =
      A * Eigen::Map<const Vector>(static_cast<const Real *>(task->x), task->cols);
}

void *prepare(const task *task, const char * /*setting*/) {
  Eigen::setNbThreads(task->threads);
  return task->transpose || task->vectors > 1 || (task->type & SPMV_COMPLEX) ? nullptr : task->y;
}

void multiply(void * /*state*/, const task *task) {
  (task->type == SPMV_FLOAT ? multiply_as<float> : multiply_as<double>)(task);
}

void release(void * /*state*/) {}

} // namespace

const method eigen_method = {prepare, multiply, release};
