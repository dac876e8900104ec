// Randomised subspace iteration (Halko, Martinsson and Tropp 2011) on the scatter matrix, which
// is never formed.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "host/engine/context.hpp"
#include "host/engine/eigenvectors.hpp"
#include "host/engine/validation.hpp"
#include "host/sparse/checks.hpp"
#include "host/sparse/products.hpp"
#include "warpsne/sparse.hpp"

namespace warpsne {
namespace {

constexpr int sparse_rounds = 7;
constexpr const char* sparse_name = "the sparse matrix";

struct Moments {
  std::vector<double> mean;
  double scatter = 0;  ///< the sum of all squared deviations

  /// Whether the squares are in range, and taking off the mean loses few digits, as with counts.
  bool suit_single_precision(std::size_t rows) const {
    const double offset = std::inner_product(mean.begin(), mean.end(), mean.begin(), 0.0);
    return scatter > 1e-15 && scatter < 1e30 && static_cast<double>(rows) * offset < 16 * scatter;
  }
};

Moments moments_of(const SparseMatrix& data) {
  const auto rows = static_cast<double>(data.rows());
  Moments moments{std::vector<double>(data.cols)};
  std::vector<Index> stored(data.cols);
  for (std::size_t at = 0; at < data.values.size(); ++at) {
    moments.mean[data.indices[at]] += data.values[at];
    ++stored[data.indices[at]];
  }
  for (std::size_t col = 0; col < data.cols; ++col) {
    const double mean = moments.mean[col] /= rows;
    moments.scatter += (rows - stored[col]) * mean * mean;
  }
  for (std::size_t at = 0; at < data.values.size(); ++at) {
    const double deviation = data.values[at] - moments.mean[data.indices[at]];
    moments.scatter += deviation * deviation;
  }
  return moments;
}

}  // namespace

Pca fit_pca(Engine& engine, const SparseMatrix& data, int components, std::uint64_t seed) {
  detail::Context& context = *engine.context();
  detail::check_components(components, data.rows(), data.cols);
  // The iteration holds about six blocks of directions, each a little wider than the result.
  context.require_host_memory(6 * data.cols * (components + components / 4 + 24) * sizeof(double),
                              "keep fewer columns or fewer components");
  detail::Stage stage(context, "pca");
  stage.part(0.04);
  detail::check_sparse(data, sparse_name, context.workers());
  const Moments moments = moments_of(data);
  if (moments.scatter == 0) throw InputError("all rows are equal, so there is nothing to map");

  int round = 0;
  const auto product = [&](std::span<const double> block, std::size_t) {
    stage.part(static_cast<double>(++round) / sparse_rounds);
    std::vector<double> image(block.size());
    detail::scatter_product(data, moments.mean, block, image,
                            moments.suit_single_precision(data.rows()), context.workers());
    // Relative to the total, the iteration's own squares stay in range.
    for (double& value : image) value /= moments.scatter;
    return image;
  };
  detail::Eigenvectors leading =
      detail::leading_eigenvectors(product, data.cols, components, sparse_rounds, seed);
  Pca pca{{moments.mean.begin(), moments.mean.end()},
          std::move(leading.vectors),
          std::min(1.0, std::accumulate(leading.values.begin(), leading.values.end(), 0.0))};
  stage.finish();
  return pca;
}

Matrix project(Engine& engine, const SparseMatrix& data, const Pca& pca) {
  detail::Context& context = *engine.context();
  if (data.cols != pca.components.rows() || data.cols != pca.mean.size()) {
    throw InputError(fmt::format("the data has {} columns, but the PCA was fitted to {}", data.cols,
                                 pca.components.rows()));
  }
  detail::Stage stage(context, "projection");
  stage.part(0.2);
  detail::check_sparse(data, sparse_name, context.workers());
  const std::size_t width = pca.components.cols();
  const std::vector<double> axes(pca.components.values().begin(), pca.components.values().end());
  std::vector<double> shift(width);
  for (std::size_t at = 0; at < axes.size(); ++at)
    shift[at % width] -= pca.mean[at / width] * axes[at];

  stage.part(1);
  Matrix reduced(data.rows(), width);
  context.workers().blocks(data.rows(), 256, [&](std::size_t begin, std::size_t end, int) {
    std::vector<double> scores;
    for (std::size_t row = begin; row < end; ++row) {
      scores = shift;
      detail::add_row_product(data, row, axes.data(), scores);
      std::ranges::copy(scores, reduced.row(row).begin());
    }
  });
  stage.finish();
  return reduced;
}

}  // namespace warpsne
