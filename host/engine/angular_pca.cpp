#include "host/engine/angular_pca.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/engine/eigenvectors.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::detail {
namespace {

/// Angles are seen from the origin, so the axes must also hold the way from there to the mean.
/// That takes the place of the last of `count` axes, unless they hold nearly all of it already.
bool add_axis_to_mean(PcaFit& fit, std::size_t count) {
  Matrix& axes = fit.pca.components;
  std::vector<double> rest(fit.pca.mean.begin(), fit.pca.mean.end());
  const double length = keep_part_across(rest, axes, count - 1).across;
  if (length < 1e-5 || length * length < 0.01 * fit.variances[count - 1]) return false;
  for (std::size_t j = 0; j < rest.size(); ++j) axes(j, count - 1) = static_cast<float>(rest[j]);
  return true;
}

/// Correlation centres a row's scores, which must change nothing. So the last axis is given up, and
/// the others are reflected into the plane in which scores sum to 0.
void make_scores_sum_to_zero(Matrix& axes) {
  const std::size_t last = axes.cols() - 1;
  const double root = std::sqrt(static_cast<double>(axes.cols()));
  for (std::size_t j = 0; j < axes.rows(); ++j) {
    const std::span<float> row = axes.row(j);
    const double sum = std::accumulate(row.begin(), row.end() - 1, 0.0);
    for (std::size_t c = 0; c < last; ++c) row[c] -= static_cast<float>(sum / (root * (root - 1)));
    row[last] = static_cast<float>(sum / root);
  }
  // A row's own mean must add nothing to its scores either.
  std::vector<double> sums(axes.cols());
  for (std::size_t at = 0; at < axes.values().size(); ++at)
    sums[at % axes.cols()] += axes.data()[at];
  for (std::size_t at = 0; at < axes.values().size(); ++at)
    axes.data()[at] -=
        static_cast<float>(sums[at % axes.cols()] / static_cast<double>(axes.rows()));
}

}  // namespace

double angular_length(std::span<const float> values, std::size_t cols, Metric metric) {
  double mean = 0;
  if (metric == Metric::correlation)
    mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(cols);
  double squares = static_cast<double>(cols - values.size()) * mean * mean;
  for (const float value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares);
}

void refuse_rows_without_length(std::size_t row, std::size_t count, Metric metric) {
  throw InputError(fmt::format(
      "row {} is {}, so its {} distance is undefined ({} such row{}); remove such rows or choose "
      "another metric",
      row + 1, metric == Metric::cosine ? "all zeros" : "constant", name_of(metric), count,
      count == 1 ? "" : "s"));
}

double PcaFit::spread() const {
  return std::sqrt(std::accumulate(variances.begin(), variances.end(), 0.0));
}

Pca keeping_angles(PcaFit fit, Metric metric) {
  Pca& pca = fit.pca;
  const std::size_t count = pca.components.cols() - (metric == Metric::correlation ? 1 : 0);
  if (count == 0) {
    throw InputError("one component has no correlation distance; keep more, or leave PCA out");
  }
  const auto whole = static_cast<std::ptrdiff_t>(count) - (add_axis_to_mean(fit, count) ? 1 : 0);
  if (metric == Metric::correlation) make_scores_sum_to_zero(pca.components);
  if (const double spread = fit.spread(); spread > 0) {
    const double kept = std::accumulate(fit.variances.begin(), fit.variances.begin() + whole, 0.0);
    pca.explained_variance *= kept / (spread * spread);
  }
  std::ranges::fill(pca.mean, 0.0F);
  return std::move(pca);
}

bool keeps_angles(const Pca& pca, Metric metric) {
  return is_angular(metric) && std::ranges::all_of(pca.mean, [](float mean) { return mean == 0; });
}

}  // namespace warpsne::detail
