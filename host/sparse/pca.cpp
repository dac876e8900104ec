// Randomised subspace iteration (Halko, Martinsson and Tropp 2011) on the scatter matrix, which
// is never formed.

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "host/engine/angular_pca.hpp"
#include "host/engine/context.hpp"
#include "host/engine/eigenvectors.hpp"
#include "host/engine/validation.hpp"
#include "host/sparse/checks.hpp"
#include "host/sparse/far_rows.hpp"
#include "host/sparse/products.hpp"
#include "warpsne/sparse.hpp"

namespace warpsne {
namespace {

constexpr int sparse_rounds = 7;
constexpr const char* sparse_name = "the sparse matrix";

struct SparseRequest {
  int components = 0;
  std::uint64_t seed = 0;
  Metric metric = Metric::euclidean;
};

struct Moments {
  std::vector<double> mean;
  double scatter = 0;  ///< the sum of all squared deviations
  float largest = 0;   ///< the size of any value

  /// The mean's share of the squares, over the deviations' share.
  double offset_ratio(std::size_t rows) const {
    const double offset = std::inner_product(mean.begin(), mean.end(), mean.begin(), 0.0);
    return static_cast<double>(rows) * offset / scatter;
  }
  /// Whether the squares are in range, and taking off the mean loses few digits, as with counts.
  bool suit_single_precision(std::size_t rows) const {
    return scatter > 1e-15 && scatter < 1e30 && offset_ratio(rows) < 16;
  }
};

Moments moments_of(const detail::ScaledRows& scaled) {
  const SparseMatrix& data = scaled.matrix;
  const auto each_value = [&](const auto& visit) {
    for (std::size_t row = 0; row < data.rows(); ++row) {
      const double scale = scaled.scale(row);
      for (std::uint64_t at = data.offsets[row]; at < data.offsets[row + 1]; ++at)
        visit(data.indices[at], scale * data.values[at]);
    }
  };
  const auto rows = static_cast<double>(data.rows());
  Moments moments{std::vector<double>(data.cols)};
  std::vector<Index> stored(data.cols);
  each_value([&](Index col, double value) {
    moments.mean[col] += value;
    ++stored[col];
    moments.largest = std::max(moments.largest, static_cast<float>(std::fabs(value)));
  });
  for (std::size_t col = 0; col < data.cols; ++col) {
    const double mean = moments.mean[col] /= rows;
    moments.scatter += (rows - stored[col]) * mean * mean;
  }
  each_value([&](Index col, double value) {
    moments.scatter += (value - moments.mean[col]) * (value - moments.mean[col]);
  });
  return moments;
}

/// Centres each column of a row-major block.
void centre_columns(std::span<double> block, std::size_t width) {
  const std::size_t rows = block.size() / width;
  std::vector<double> sums(width);
  for (std::size_t at = 0; at < block.size(); ++at) sums[at % width] += block[at];
  for (std::size_t at = 0; at < block.size(); ++at)
    block[at] -= sums[at % width] / static_cast<double>(rows);
}

/// Under correlation each row is centred too. That would make it dense, so the directions are
/// centred instead, before and after each product.
detail::PcaFit fit_sparse_axes(detail::Context& context, detail::Stage& stage,
                               const detail::ScaledRows& scaled, const Moments& moments,
                               const SparseRequest& request) {
  const std::size_t rows = scaled.matrix.rows();
  const bool centre_rows = request.metric == Metric::correlation;
  std::vector<double> mean = moments.mean;
  double scatter = moments.scatter;
  if (centre_rows) {
    centre_columns(mean, 1);
    scatter = static_cast<double>(rows) *
              (1 - std::inner_product(mean.begin(), mean.end(), mean.begin(), 0.0));
  }
  if (moments.scatter == 0 || scatter <= 0)
    throw InputError("all rows are equal, so there is nothing to map");
  const bool single =
      moments.suit_single_precision(rows) && std::ranges::all_of(scaled.scales, [](double scale) {
        return scale > 1e-10 && scale < 1e10;
      });
  int round = 0;
  const auto product = [&](std::span<const double> block, std::size_t width) {
    stage.part(static_cast<double>(++round) / sparse_rounds);
    std::vector<double> centred;
    if (centre_rows) {
      centred.assign(block.begin(), block.end());
      centre_columns(centred, width);
      block = centred;
    }
    std::vector<double> image(block.size());
    detail::scatter_product(scaled, moments.mean, block, image, single, context.workers());
    if (centre_rows) centre_columns(image, width);
    // Relative to the total, the iteration's own squares stay in range.
    for (double& value : image) value /= scatter;
    return image;
  };
  detail::Eigenvectors leading = detail::leading_eigenvectors(
      product, mean.size(), request.components, sparse_rounds, request.seed);
  const double kept = std::accumulate(leading.values.begin(), leading.values.end(), 0.0);
  for (double& value : leading.values) value *= scatter / static_cast<double>(rows);
  return {{{mean.begin(), mean.end()}, std::move(leading.vectors), std::min(1.0, kept)},
          std::move(leading.values)};
}

Pca fit_to_directions(detail::Context& context, detail::Stage& stage, const SparseMatrix& data,
                      const SparseRequest& request) {
  std::vector<double> scales(data.rows());
  context.workers().quiet().blocks(data.rows(), 1024, [&](std::size_t row, std::size_t end, int) {
    for (; row < end; ++row)
      scales[row] =
          detail::angular_length(detail::stored_values(data, row), data.cols, request.metric);
  });
  if (const auto first = std::ranges::find(scales, 0.0); first != scales.end()) {
    detail::refuse_rows_without_length(first - scales.begin(), std::ranges::count(scales, 0.0),
                                       request.metric);
  }
  if (std::ranges::max(scales) > FLT_MAX) detail::refuse_farthest(data);
  for (double& scale : scales) scale = 1 / scale;
  const detail::ScaledRows scaled{data, scales};
  return detail::keeping_angles(
      fit_sparse_axes(context, stage, scaled, moments_of(scaled), request), request.metric);
}

Pca fit_without_far_rows(detail::Context& context, detail::Stage& stage, const SparseMatrix& data,
                         const SparseRequest& request) {
  Moments moments = moments_of({data});
  const detail::FarRows rows = detail::find_far_rows(data, moments.largest);
  SparseMatrix others;
  if (!rows.far.empty()) {
    context.notice(rows.notice());
    others = detail::select_sparse_rows(data, rows.others);
    moments = moments_of({others});
  }
  const SparseMatrix& fitted = rows.far.empty() ? data : others;
  // A column that is all fills cannot be centred afterwards, even in double precision.
  if (moments.scatter > 0 && moments.offset_ratio(fitted.rows()) > 0x1p48)
    detail::refuse_farthest(data);
  detail::PcaFit fit = fit_sparse_axes(context, stage, {fitted}, moments, request);
  const std::vector<Index> far = rows.sample();
  detail::keep_far_groups_apart(fit.pca, fit.spread(), far.size(), [&](std::size_t i) {
    std::vector<float> row(data.cols);
    for (std::uint64_t at = data.offsets[far[i]]; at < data.offsets[far[i] + 1]; ++at)
      row[data.indices[at]] = data.values[at];
    return row;
  });
  return std::move(fit.pca);
}

}  // namespace

Pca fit_pca(Engine& engine, const SparseMatrix& data, int components, std::uint64_t seed,
            Metric metric) {
  detail::Context& context = *engine.context();
  detail::check_components(components, data.rows(), data.cols);
  // The iteration holds about six blocks of directions, each a little wider than the result.
  context.require_host_memory(6 * data.cols * (components + components / 4 + 24) * sizeof(double),
                              "keep fewer columns or fewer components");
  detail::Stage stage(context, "pca");
  stage.part(0.04);
  detail::check_sparse(data, sparse_name, context.workers());
  const auto fit = detail::is_angular(metric) ? fit_to_directions : fit_without_far_rows;
  Pca pca = fit(context, stage, data, {components, seed, metric});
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
