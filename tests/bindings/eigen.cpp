// The Eigen header agrees with Eigen's own products and solvers, in both storage orders.
#define EIGEN_RUNTIME_NO_MALLOC
#include <spmv_jit_eigen.hpp>

#include <iostream>
#include <unsupported/Eigen/IterativeSolvers>

namespace {

void check(bool holds, int line) {
  if (!holds)
    throw std::logic_error("line " + std::to_string(line) + " does not hold");
}
#define CHECK(condition) check(condition, __LINE__)

template <typename Work> bool refuses(const Work &work, const char *words) {
  try {
    work();
  } catch (const std::exception &error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

template <typename Scalar> using Dense = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

// It is not symmetric, and its diagonal dominates.
template <typename Scalar> Dense<Scalar> sample(int rows, int cols) {
  Dense<Scalar> A = Dense<Scalar>::Random(rows, cols);
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++)
      A(i, j) = i == j ? Scalar(float(8 + i)) : (3 * i + j) % 7 ? Scalar(0) : A(i, j);
  return A;
}

template <typename Scalar, int Order> void products() {
  const Dense<Scalar> A = sample<Scalar>(30, 20), X = Dense<Scalar>::Random(20, 3);
  Eigen::SparseMatrix<Scalar, Order> sparse = A.sparseView();
  sparse.uncompress();
  spmv_jit::Matrix<Scalar> fast(sparse);
  Dense<Scalar> Y = fast * X;
  CHECK(Y.isApprox(A * X));
  Y.col(1).noalias() -= fast * (X.col(1) + X.col(1));
  CHECK(Y.col(1).isApprox(-A * X.col(1)));
  const Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows =
      fast.adjoint() * Y;
  CHECK(by_rows.isApprox(A.adjoint() * Y));
  CHECK(Dense<Scalar>(Y - Scalar(0.5) * (fast * X)).isApprox(Y - Scalar(0.5) * A * X));
  using ByRows = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const ByRows rows = X;
  ByRows wide = ByRows::Zero(30, 5);
  static_assert(decltype(fast * rows)::IsRowMajor, "a product has the order of its operand");
  Eigen::internal::set_is_malloc_allowed(false);
  wide.leftCols(2).noalias() = fast * rows.rightCols(2);
  Eigen::internal::set_is_malloc_allowed(true);
  wide.col(2) = fast * rows.col(0);
  wide.rightCols(1) = fast * rows.leftCols(1);
  CHECK(wide.leftCols(2).isApprox(A * X.rightCols(2)) && wide.col(2).isApprox(A * X.col(0)));
  CHECK(wide.col(3).isZero() && wide.col(4).isApprox(wide.col(2)));
  CHECK(Dense<Scalar>(fast * rows).isApprox(A * X));
  Dense<Scalar> itself = X;
  itself = fast * itself;
  CHECK(itself.isApprox(A * X));
  fast.update(sparse * Scalar(3));
  fast.update(sparse * Scalar(2));
  CHECK(Dense<Scalar>(fast.adjoint() * Y).isApprox(by_rows * Scalar(2)));
  sparse.coeffRef(0, 1) = 1;
  CHECK(refuses([&] { fast.update(sparse); }, "another pattern"));
  CHECK(refuses([&] { spmv_jit::Matrix<Scalar>(sparse, "colour=red"); }, "no option"));
}

template <typename Solver, typename Operator>
Eigen::Index solve(Solver &solver, const Operator &A, const Eigen::MatrixXd &dense) {
  const Eigen::VectorXd wanted = Eigen::VectorXd::LinSpaced(dense.cols(), 1, 2), b = dense * wanted,
                        x = solver.setTolerance(1e-12).compute(A).solve(b);
  CHECK(solver.info() == Eigen::Success && x.isApprox(wanted, 1e-9));
  return solver.iterations();
}

void solvers() {
  using Fast = spmv_jit::Matrix<double>;
  using Sparse = Eigen::SparseMatrix<double>;
  const Eigen::MatrixXd A = sample<double>(40, 40), S = A + A.transpose(),
                        tall = sample<double>(50, 20);
  Sparse sparse = A.sparseView();
  const Sparse lower = Eigen::MatrixXd(S.triangularView<Eigen::Lower>()).sparseView();
  const Fast fast(sparse), symmetric(lower.selfadjointView<Eigen::Lower>()),
      thin(tall.sparseView());

  Eigen::ConjugateGradient<Sparse> own_cg;
  Eigen::ConjugateGradient<Fast, Eigen::Lower | Eigen::Upper> cg;
  CHECK(std::abs(solve(cg, symmetric, S) - solve(own_cg, lower, S)) <= 1);
  Eigen::ConjugateGradient<Sparse, Eigen::Lower, spmv_jit::Preconditioner<double>> factored;
  factored.preconditioner().setOptions("inverse=ic0");
  CHECK(solve(factored, lower, S) < own_cg.iterations());
  factored.preconditioner().setOptions("inverse=amg");
  CHECK(solve(factored, lower, S) < own_cg.iterations());
  Eigen::ConjugateGradient<Sparse, Eigen::Upper, spmv_jit::Preconditioner<double>> by_default;
  CHECK(solve(by_default, Sparse(lower.transpose()), S) < own_cg.iterations());
  Eigen::LeastSquaresConjugateGradient<Fast> least_squares;
  solve(least_squares, thin, tall);
  Eigen::GMRES<Fast, spmv_jit::Preconditioner<double>> gmres;
  solve(gmres, fast, A);

  Eigen::BiCGSTAB<Sparse, spmv_jit::Preconditioner<double>> bicgstab;
  const Eigen::Index iterations = solve(bicgstab, sparse, A);
  sparse *= 4;
  CHECK(solve(bicgstab, sparse, 4 * A) == iterations);
  sparse.coeffRef(0, 0) = 0;
  CHECK(bicgstab.compute(sparse).info() == Eigen::NumericalIssue);
  CHECK(bicgstab.preconditioner().error().find("in row 1,") != std::string::npos);
}

} // namespace

int main() try {
  products<double, Eigen::ColMajor>();
  products<std::complex<float>, Eigen::RowMajor>();
  solvers();
  std::cout << "passed\n";
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
