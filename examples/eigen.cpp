// Solves Poisson's equation on a square with Eigen's conjugate gradients, on spmv-jit's product and
// its incomplete Cholesky factor.
#include <spmv_jit_eigen.hpp>

#include <iostream>
#include <vector>

int main() try {
  const int side = 200, n = side * side;
  std::vector<Eigen::Triplet<double>> entries;
  for (int i = 0; i < n; i++) {
    entries.emplace_back(i, i, 4);
    for (const int j : {i % side ? i - 1 : -1, i - side})
      if (j >= 0)
        entries.insert(entries.end(), {{i, j, -1}, {j, i, -1}});
  }
  Eigen::SparseMatrix<double> A(n, n);
  A.setFromTriplets(entries.begin(), entries.end());
  const Eigen::VectorXd b = Eigen::VectorXd::Ones(n);

  const spmv_jit::Matrix<double> fast(A);
  Eigen::ConjugateGradient<spmv_jit::Matrix<double>, Eigen::Lower | Eigen::Upper,
                           spmv_jit::Preconditioner<double>>
      cg;
  cg.preconditioner().setOptions("inverse=ic0");
  const Eigen::VectorXd x = cg.setTolerance(1e-9).compute(fast).solve(b);

  const double residual = (A * x - b).norm() / b.norm();
  std::cout << cg.iterations() << " iterations, and a residual of " << residual << '\n';
  return residual < 1e-8 ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
