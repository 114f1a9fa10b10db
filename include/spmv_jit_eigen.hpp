/* spmv-jit for the iterative solvers of Eigen 3.3 and later. It needs C++14.
 *
 *     spmv_jit::Matrix<double> fast(A);
 *     Eigen::ConjugateGradient<spmv_jit::Matrix<double>, Eigen::Lower | Eigen::Upper> cg(fast);
 *     Eigen::VectorXd x = cg.solve(b);
 *
 * Both classes copy the sparse matrix that they are given, which may be in either storage order or
 * be an expression. Their options are those of spmv_jit_compile_with. */
#ifndef SPMV_JIT_EIGEN_HPP
#define SPMV_JIT_EIGEN_HPP

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCore>
#include <spmv_jit.h>

#include <complex>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

namespace spmv_jit {
template <typename Scalar> class Matrix;
}

/* This makes Eigen treat it as sparse, and give a product the storage order of the dense operand.
 */
template <typename Scalar>
struct Eigen::internal::traits<spmv_jit::Matrix<Scalar>>
    : traits<Eigen::SparseMatrix<Scalar, Eigen::RowMajor>> {
  enum {
    Flags = traits<Eigen::SparseMatrix<Scalar, Eigen::RowMajor>>::Flags |
            Eigen::NoPreferredStorageOrderBit
  };
};

namespace spmv_jit {

namespace detail {

constexpr unsigned flags_of(double) { return 0; }
constexpr unsigned flags_of(float) { return SPMV_FLOAT; }
constexpr unsigned flags_of(std::complex<double>) { return SPMV_COMPLEX; }
constexpr unsigned flags_of(std::complex<float>) { return SPMV_COMPLEX | SPMV_FLOAT; }

/* Y = alpha A X + beta Y, as spmv_apply_many takes it. */
inline spmv_status apply(spmv_plan *plan, spmv_order order, int64_t vectors, double alpha,
                         const double *X, int64_t ldx, double beta, double *Y, int64_t ldy) {
  return spmv_apply_many(plan, order, vectors, alpha, X, ldx, beta, Y, ldy);
}
inline spmv_status apply(spmv_plan *plan, spmv_order order, int64_t vectors, float alpha,
                         const float *X, int64_t ldx, float beta, float *Y, int64_t ldy) {
  return spmv_apply_many_s(plan, order, vectors, alpha, X, ldx, beta, Y, ldy);
}
template <typename Real>
spmv_status apply(spmv_plan *plan, spmv_order order, int64_t vectors, std::complex<Real> alpha,
                  const std::complex<Real> *X, int64_t ldx, std::complex<Real> beta,
                  std::complex<Real> *Y, int64_t ldy) {
  return (sizeof(Real) == sizeof(float) ? spmv_apply_many_c : spmv_apply_many_z)(
      plan, order, vectors, &alpha, X, ldx, &beta, Y, ldy);
}

template <typename Dense> constexpr int order_of() {
  return Dense::IsRowMajor && Dense::ColsAtCompileTime != 1 ? Eigen::RowMajor : Eigen::ColMajor;
}

/* The elements from one row or column to the next. Eigen's own number may be less, if there is only
 * one. */
template <typename Dense> int64_t leading_size(const Dense &A) {
  return A.outerSize() > 1 ? A.outerStride() : A.innerSize();
}

/* Returns Eigen::Lower or Eigen::Upper if a square matrix has only that triangle, and otherwise 0.
 */
template <typename Sparse> int only_triangle(const Sparse &A) {
  bool has_lower = false, has_upper = false;
  for (Eigen::Index i = 0; i < A.outerSize() && !(has_lower && has_upper); i++)
    for (typename Sparse::InnerIterator entry(A, i); entry; ++entry) {
      has_lower |= entry.row() > entry.col();
      has_upper |= entry.row() < entry.col();
    }
  if (has_lower == has_upper || A.rows() != A.cols())
    return 0;
  return has_lower ? Eigen::Lower : Eigen::Upper;
}

inline void require(bool success) {
  if (!success)
    throw std::runtime_error(std::string("spmv-jit: ") + spmv_last_error());
}

/* A matrix in CSR, and a plan that borrows it. The plan is null if it could not be made. */
template <typename Scalar> class Planned {
public:
  using Sparse = Eigen::SparseMatrix<Scalar, Eigen::RowMajor>;
  template <int Order> using Block = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Order>;

  template <typename Source> Planned(const Source &source, const std::string &options) {
    sparse_ = source;
    sparse_.makeCompressed();
    const auto matrix = view_of(sparse_);
    plan_.reset(matrix ? spmv_jit_compile_with(matrix.get(), options.c_str()) : nullptr);
  }

  const Sparse &sparse() const { return sparse_; }
  spmv_plan *plan() const { return plan_.get(); }

  /* Gives the plan the values of a matrix with the same pattern, as spmv_update_matrix does. */
  template <typename Source> spmv_status update(const Source &source) {
    Sparse next;
    next = source;
    next.makeCompressed();
    const auto matrix = view_of(next);
    const spmv_status status =
        matrix ? spmv_update_matrix(plan(), matrix.get()) : spmv_last_status();
    if (status == SPMV_OK) {
      sparse_.swap(next);
      if (!first_) {
        first_ = std::make_unique<Sparse>();
        first_->swap(next);
      }
    }
    return status;
  }

  /* y = alpha A x + beta y. An operand is copied unless it lies in memory in the order of x. */
  template <typename X, typename Y> void apply(Scalar alpha, const X &x, Scalar beta, Y &y) const {
    if (x.rows() != sparse_.cols() || y.rows() != sparse_.rows() || x.cols() != y.cols())
      throw std::invalid_argument("spmv-jit: the sizes of the operands do not fit the matrix");
    constexpr int order = order_of<X>();
    constexpr bool is_plain = (Y::Flags & Eigen::DirectAccessBit) && order_of<Y>() == order &&
                              Y::InnerStrideAtCompileTime == 1;
    apply_to(alpha, Eigen::Ref<const Block<order>>(x), beta, y,
             std::integral_constant<bool, is_plain>());
  }

private:
  static std::unique_ptr<spmv_matrix, void (*)(spmv_matrix *)> view_of(const Sparse &A) {
    return {spmv_matrix_csr(A.rows(), A.cols(), A.outerIndexPtr(), A.innerIndexPtr(), A.valuePtr(),
                            flags_of(Scalar())),
            spmv_matrix_free};
  }

  template <typename X, typename Y>
  void apply_to(Scalar alpha, const X &x, Scalar beta, Y &y, std::true_type) const {
    require(detail::apply(plan(), X::IsRowMajor ? SPMV_ROW_MAJOR : SPMV_COLUMN_MAJOR, x.cols(),
                          alpha, x.data(), leading_size(x), beta, y.data(),
                          leading_size(y)) == SPMV_OK);
  }

  template <typename X, typename Y>
  void apply_to(Scalar alpha, const X &x, Scalar beta, Y &y, std::false_type) const {
    Block<order_of<X>()> copy = y;
    apply_to(alpha, x, beta, copy, std::true_type());
    y = copy;
  }

  Sparse sparse_;
  std::unique_ptr<Sparse> first_; /* after an update, for the pattern that the plan borrows */
  std::unique_ptr<spmv_plan, void (*)(spmv_plan *)> plan_{nullptr, spmv_plan_free};
};

} // namespace detail

/* A sparse matrix whose products with dense vectors and matrices go through a plan. A solver refers
 * to it, so it must outlive the solver. A wrong size or pattern throws std::invalid_argument, and
 * any other failure std::runtime_error. */
template <typename Scalar_> class Matrix : public Eigen::EigenBase<Matrix<Scalar_>> {
public:
  using Scalar = Scalar_;
  using RealScalar = typename Eigen::NumTraits<Scalar>::Real;
  using StorageIndex = int;
  using Sparse = typename detail::Planned<Scalar>::Sparse;
  enum {
    RowsAtCompileTime = Eigen::Dynamic,
    ColsAtCompileTime = Eigen::Dynamic,
    MaxColsAtCompileTime = Eigen::Dynamic,
    IsRowMajor = true
  };

  template <typename Source>
  explicit Matrix(const Source &source, const std::string &options = "")
      : options_(options), planned_(source, options) {
    detail::require(planned_.plan() != nullptr);
  }

  /* Takes the values of a matrix with the same pattern. A solver must then `compute` again. */
  template <typename Source> void update(const Source &source) {
    const spmv_status status = planned_.update(source);
    if (status == SPMV_ERROR_MATRIX)
      throw std::invalid_argument(std::string("spmv-jit: ") + spmv_last_error());
    adjoint_.reset();
    detail::require(status == SPMV_OK);
  }

  Eigen::Index rows() const { return sparse().rows(); }
  Eigen::Index cols() const { return sparse().cols(); }
  const Sparse &sparse() const { return planned_.sparse(); }
  const detail::Planned<Scalar> &planned() const { return planned_; }

  /* It is for spmv_plan_info and the other calls of the C library. */
  spmv_plan *plan() const { return planned_.plan(); }

  /* Eigen would turn a multiple of a DefaultProduct into a product with a multiple of the matrix.
   */
  template <typename X>
  Eigen::Product<Matrix, X, Eigen::AliasFreeProduct>
  operator*(const Eigen::MatrixBase<X> &x) const {
    return {*this, x.derived()};
  }

  /* This is planned when it is first asked for, as by LeastSquaresConjugateGradient. */
  const Matrix &adjoint() const {
    const std::lock_guard<std::mutex> guard(lock_);
    if (!adjoint_)
      adjoint_ = std::make_unique<Matrix>(sparse().adjoint(), options_);
    return *adjoint_;
  }

  /* Eigen's diagonal preconditioners read the entries with these. */
  Eigen::Index outerSize() const { return rows(); }
  auto col(Eigen::Index j) const { return sparse().col(j); }
  struct InnerIterator : Sparse::InnerIterator {
    InnerIterator(const Matrix &matrix, Eigen::Index row)
        : Sparse::InnerIterator(matrix.sparse(), row) {}
  };

private:
  std::string options_;
  detail::Planned<Scalar> planned_;
  mutable std::mutex lock_;
  mutable std::unique_ptr<Matrix> adjoint_;
};

/* One of the library's inverses, as the preconditioner of a solver for Eigen's matrices or for the
 * one above. It is inverse=ilu0 unless setOptions names another. A matrix that has only one
 * triangle stands for a self-adjoint one, as ConjugateGradient allows, unless the options name the
 * inverse lower, upper or ilu0. After a failure, info() is NumericalIssue and error() says why. */
template <typename Scalar> class Preconditioner {
public:
  using StorageIndex = int;
  enum { ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic };

  /* Call this before `compute`, as in solver.preconditioner().setOptions("inverse=ic0"). */
  Preconditioner &setOptions(const std::string &options) {
    options_ = options;
    planned_.reset();
    return *this;
  }

  template <typename Source> Preconditioner &analyzePattern(const Source &) { return *this; }
  template <typename Source> Preconditioner &compute(const Source &A) { return factorize(A); }
  Preconditioner &factorize(const Matrix<Scalar> &A) { return factorize(A.sparse()); }

  /* This only factors again if the pattern is as it was. */
  template <typename Source> Preconditioner &factorize(const Source &A) {
    const auto names = [&](const char *word) { return options_.find(word) != std::string::npos; };
    Sparse given, whole;
    given = A;
    const int triangle = detail::only_triangle(given);
    if (!triangle || names("inverse=lower") || names("inverse=upper") || names("inverse=ilu0"))
      return take(given);
    if (triangle == Eigen::Lower)
      whole = given.template selfadjointView<Eigen::Lower>();
    else
      whole = given.template selfadjointView<Eigen::Upper>();
    return take(whole).error_.empty() ? *this : take(given);
  }

  Eigen::ComputationInfo info() const {
    return error_.empty() ? Eigen::Success : Eigen::NumericalIssue;
  }
  const std::string &error() const { return error_; }
  Eigen::Index rows() const { return planned_ ? planned_->sparse().rows() : 0; }
  Eigen::Index cols() const { return rows(); }

  template <typename B> Eigen::Solve<Preconditioner, B> solve(const Eigen::MatrixBase<B> &b) const {
    return {*this, b.derived()};
  }

  /* Some of Eigen's solvers precondition a vector in place. */
  template <typename B, typename X> void _solve_impl(const B &b, X &x) const {
    using Block = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;
    if (!planned_ || !error_.empty())
      throw std::runtime_error("spmv-jit: the preconditioner has not been computed. " + error_);
    const Eigen::Ref<const Block> plain(b);
    if (plain.data() == &x.coeffRef(0, 0))
      planned_->apply(Scalar(1), Block(plain), Scalar(0), x);
    else
      planned_->apply(Scalar(1), plain, Scalar(0), x);
  }

private:
  using Sparse = typename detail::Planned<Scalar>::Sparse;

  Preconditioner &take(const Sparse &A) {
    if (!planned_ || !planned_->plan() || planned_->update(A) != SPMV_OK)
      planned_ = std::make_unique<detail::Planned<Scalar>>(A, "inverse=ilu0 " + options_);
    error_ = planned_->plan() ? "" : spmv_last_error();
    return *this;
  }

  std::string options_, error_;
  std::unique_ptr<detail::Planned<Scalar>> planned_;
};

} // namespace spmv_jit

/* So `x = A * x` goes through a temporary, as with Eigen's own matrices. */
template <typename Scalar, typename X>
struct Eigen::internal::evaluator_assume_aliasing<
    Eigen::Product<spmv_jit::Matrix<Scalar>, X, Eigen::AliasFreeProduct>, Eigen::DenseShape> {
  static const bool value = true;
};

/* Eigen calls this for each product in an expression. */
template <typename Scalar, typename X, int Kind>
struct Eigen::internal::generic_product_impl<spmv_jit::Matrix<Scalar>, X, Eigen::SparseShape,
                                             Eigen::DenseShape, Kind>
    : generic_product_impl_base<spmv_jit::Matrix<Scalar>, X,
                                generic_product_impl<spmv_jit::Matrix<Scalar>, X>> {
  template <typename Y> static void evalTo(Y &y, const spmv_jit::Matrix<Scalar> &A, const X &x) {
    A.planned().apply(Scalar(1), x, Scalar(0), y);
  }
  template <typename Y>
  static void scaleAndAddTo(Y &y, const spmv_jit::Matrix<Scalar> &A, const X &x,
                            const Scalar &alpha) {
    A.planned().apply(alpha, x, Scalar(1), y);
  }
};

#endif
