#include "host/engine/eigenvectors.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <cmath>
#include <numeric>

#include "warpsne/detail/math/random.hpp"

namespace warpsne::detail {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

std::size_t block_width(std::size_t size, std::size_t count) {
  return std::min(size, (count + count / 4 + 8 + 15) / 16 * 16);
}

/// Householder's QR, a panel of columns at a time, since all of a wide block can take seconds.
Eigen::MatrixXd orthonormal_basis(Eigen::MatrixXd block, const std::function<void()>& poll) {
  constexpr Eigen::Index panel = 64;
  const Eigen::Index rows = block.rows(), cols = block.cols();
  std::vector<Eigen::HouseholderQR<Eigen::MatrixXd>> factors;
  for (Eigen::Index first = 0; first < cols; first += panel) {
    poll();
    const Eigen::Index end = std::min(first + panel, cols);
    const auto& factor = factors.emplace_back(block.block(first, first, rows - first, end - first));
    if (end == cols) break;
    block.bottomRightCorner(rows - first, cols - end)
        .applyOnTheLeft(factor.householderQ().adjoint());
  }
  block.setIdentity();
  for (; !factors.empty(); factors.pop_back()) {
    poll();
    const Eigen::Index first = panel * (std::ssize(factors) - 1);
    block.bottomRightCorner(rows - first, cols - first)
        .applyOnTheLeft(factors.back().householderQ());
  }
  return block;
}

/// Eigen lists the smallest first.
Eigenvectors largest_of(const Eigen::VectorXd& values, const Eigen::MatrixXd& vectors,
                        std::size_t count) {
  Eigenvectors result{{}, Matrix(vectors.rows(), count)};
  for (std::size_t c = 0; c < count; ++c) {
    const Eigen::Index from = values.size() - 1 - static_cast<Eigen::Index>(c);
    result.values.push_back(std::max(values[from], 0.0));
    const double sign = vectors.col(from).sum() < 0 ? -1 : 1;
    for (Eigen::Index i = 0; i < vectors.rows(); ++i) {
      result.vectors(i, c) = static_cast<float>(sign * vectors(i, from));
    }
  }
  return result;
}

}  // namespace

Eigenvectors leading_eigenvectors(const SymmetricProduct& product, std::size_t size,
                                  std::size_t count, int most_rounds, std::uint64_t seed,
                                  const std::function<void()>& poll) {
  const auto rows = static_cast<Eigen::Index>(size);
  const auto width = static_cast<Eigen::Index>(block_width(size, count));
  Eigen::MatrixXd image(rows, width);
  for (Eigen::Index i = 0; i < image.size(); ++i) image(i) = math::random_uniform(seed, i) - 0.5;
  Eigen::ArrayXd previous = Eigen::ArrayXd::Zero(static_cast<Eigen::Index>(count));
  for (int round = 1;; ++round) {
    const Eigen::MatrixXd basis = orthonormal_basis(std::move(image), poll);
    const RowMajor block = basis;
    const std::vector<double> values = product({block.data(), size * width}, width);
    image = Eigen::Map<const RowMajor>(values.data(), rows, width);
    const Eigen::MatrixXd projected = basis.transpose() * image;
    poll();
    const Solver small(projected);
    const Eigen::ArrayXd wanted = small.eigenvalues().tail(previous.size());
    const double noise = 1e-9 * wanted.maxCoeff();
    if (round >= most_rounds || ((wanted - previous).abs() <= 2e-4 * wanted + noise).all()) {
      return largest_of(small.eigenvalues(), basis * small.eigenvectors(), count);
    }
    previous = wanted;
  }
}

Eigenvectors leading_eigenvectors(std::span<const double> matrix, std::size_t size,
                                  std::size_t count, const std::function<void()>& poll) {
  const auto rows = static_cast<Eigen::Index>(size);
  const Eigen::Map<const Eigen::MatrixXd> symmetric(matrix.data(), rows, rows);
  if (size <= 5 * block_width(size, count)) {
    const Solver solver{Eigen::MatrixXd(symmetric)};
    return largest_of(solver.eigenvalues(), solver.eigenvectors(), count);
  }
  const auto product = [&](std::span<const double> block, std::size_t width) {
    // Row-major blocks are column-major transposes.
    const auto columns = static_cast<Eigen::Index>(width);
    std::vector<double> result(block.size());
    Eigen::Map<Eigen::MatrixXd>(result.data(), columns, rows).noalias() =
        Eigen::Map<const Eigen::MatrixXd>(block.data(), columns, rows) * symmetric;
    return result;
  };
  return leading_eigenvectors(product, size, count, 40, 0, poll);
}

Parts keep_part_across(std::span<double> vector, MatrixView axes, std::size_t count) {
  Parts parts;
  // The axes are floats, so one round leaves their rounding behind.
  for (int round = 0; round < 2; ++round) {
    std::vector<double> scores(count);
    for (std::size_t j = 0; j < axes.rows; ++j) {
      for (std::size_t c = 0; c < count; ++c) scores[c] += vector[j] * axes(j, c);
    }
    for (std::size_t j = 0; j < axes.rows; ++j) {
      for (std::size_t c = 0; c < count; ++c) vector[j] -= scores[c] * axes(j, c);
    }
    for (const double score : scores) parts.along = std::hypot(parts.along, score);
  }
  parts.across = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  for (double& value : vector) value /= parts.across > 0 ? parts.across : 1;
  return parts;
}

}  // namespace warpsne::detail
