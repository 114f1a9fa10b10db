// job_eigen FILE with|without: Eigen's ConjugateGradient on a Matrix Market file, with b all ones.
// It prints its time and the norm of x as JSON.
#include <spmv_jit_eigen.hpp>

#include <chrono>
#include <cstdio>
#include <unsupported/Eigen/SparseExtra>

namespace {

using Clock = std::chrono::steady_clock;

// Using both triangles is Eigen's fastest setting, and the only one that it runs on threads.
template <typename Operator> int solve(const Operator &A, Clock::time_point start) {
  Eigen::ConjugateGradient<Operator, Eigen::Lower | Eigen::Upper> cg(A);
  const Eigen::VectorXd x = cg.setTolerance(1e-8).solve(Eigen::VectorXd::Ones(A.rows()));
  const std::chrono::duration<double> seconds = Clock::now() - start;
  std::printf("{\"seconds\": %e, \"iterations\": %ld, \"answer\": [%.12e]}\n", seconds.count(),
              static_cast<long>(cg.iterations()), x.norm());
  return cg.info() == Eigen::Success ? 0 : 1;
}

} // namespace

int main(int argc, char **argv) try {
  Eigen::SparseMatrix<double, Eigen::RowMajor> A;
  if (argc != 3 || !Eigen::loadMarket(A, argv[1]))
    throw std::invalid_argument("usage: job_eigen FILE with|without");
  const Clock::time_point start = Clock::now();
  return std::string(argv[2]) == "with" ? solve(spmv_jit::Matrix<double>(A), start)
                                        : solve(A, start);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
