// survey-eigen FILE: Eigen's time for some products, over that of spmv_jit::Matrix, as JSON.
// Eigen has a row-major matrix, and OpenMP's threads if they help. Complex files are skipped.
#include <spmv_jit_eigen.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>

namespace {

using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;
template <int Order> using Block = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Order>;

// The median of a few batches, after one that sizes them.
template <typename Operator, typename Dense>
double seconds(const Operator &A, const Dense &x, Dense &y) {
  const auto batch = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; i++)
      y.noalias() = A * x;
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  };
  const double batch_seconds = 0.003;
  const int calls = 1 + static_cast<int>(batch_seconds / batch(1));
  double times[] = {batch(calls), batch(calls), batch(calls)};
  std::sort(std::begin(times), std::end(times));
  return times[1];
}

template <typename Dense>
double race(const Sparse &A, const spmv_jit::Matrix<double> &fast, int vectors) {
  const Dense x = Dense::Random(A.cols(), vectors);
  Dense got(A.rows(), vectors), wanted(A.rows(), vectors);
  // OpenMP's threads spin for some milliseconds after Eigen's last turn.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const double ours = seconds(fast, x, got);
  Eigen::setNbThreads(1);
  const double alone = seconds(A, x, wanted);
  Eigen::setNbThreads(0);
  const double theirs = std::min(alone, seconds(A, x, wanted));
  if (!got.isApprox(wanted, 1e-10))
    throw std::runtime_error("a result is wrong");
  return theirs / ours;
}

void survey(const spmv_matrix *file) {
  const void *offsets = nullptr, *columns = nullptr, *values = nullptr;
  spmv_jit::detail::require(spmv_matrix_arrays(file, &offsets, &columns, &values) == SPMV_OK);
  if (spmv_matrix_flags(file) & (SPMV_COMPLEX | SPMV_OFFSETS_64 | SPMV_INDICES_64)) {
    std::puts("{}");
    return;
  }
  const Sparse A = Eigen::Map<const Sparse>(
      spmv_matrix_rows(file), spmv_matrix_cols(file), spmv_matrix_entries(file),
      static_cast<const int *>(offsets), static_cast<const int *>(columns),
      static_cast<const double *>(values));
  const spmv_jit::Matrix<double> fast(A);
  const double vector = race<Eigen::VectorXd>(A, fast, 1),
               rows = race<Block<Eigen::RowMajor>>(A, fast, 16),
               cols = race<Block<Eigen::ColMajor>>(A, fast, 4);
  std::printf("{\"eigen\": %g, \"e:rows\": %g, \"e:cols\": %g}\n", vector, rows, cols);
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 2)
    throw std::invalid_argument("usage: survey-eigen FILE");
  const std::unique_ptr<spmv_matrix, void (*)(spmv_matrix *)> file(spmv_matrix_read(argv[1]),
                                                                   spmv_matrix_free);
  spmv_jit::detail::require(file != nullptr);
  survey(file.get());
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
