#include "host/engine/features.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/engine/pca.hpp"
#include "host/engine/validation.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::detail {
namespace {

/// 1 for ordinary data, which is then searched where it lies, without a copy.
float safe_factor(const ColumnSummary& summary) {
  double range = 0;
  double size = 0;
  for (std::size_t j = 0; j < summary.low.size(); ++j) {
    range = std::max(range, static_cast<double>(summary.high[j]) - summary.low[j]);
    size = std::max<double>({size, summary.high[j], -summary.low[j]});
  }
  if (range == 0 || (range >= 0x1p-12 && range <= 0x1p30)) return 1;
  const int exponent = std::min({20 - std::ilogb(range), 100 - std::ilogb(size), 120});
  return std::ldexp(1.0F, exponent);
}

Features rescaled(Context& context, Features features) {
  const float factor = safe_factor(features.summary);
  if (factor == 1) return features;
  features.points = context.backend().transform(*features.points, {.factor = factor});
  features.summary = context.backend().summarise(*features.points);
  features.factor *= factor;
  return features;
}

/// Finds the rows that scaling left at the origin, where they lie: they may never be on the host.
void check_scaled_rows(Backend& backend, const Points& scaled, Metric metric) {
  const Matrix origin(1, scaled.cols);
  const auto lists = backend.make_lists(*backend.upload(origin), {});
  std::vector<float> lengths(scaled.rows);
  backend.download(*backend.search(scaled, *lists, {.k = 1}), {}, {}, lengths);
  const auto count = std::ranges::count(lengths, 0.0F);
  if (count == 0) return;
  throw InputError(fmt::format(
      "row {} is {}, so its {} distance is undefined ({} such row{}); remove such rows or choose "
      "another metric",
      std::ranges::find(lengths, 0.0F) - lengths.begin() + 1,
      metric == Metric::cosine ? "all zeros" : "constant", name_of(metric), count,
      count == 1 ? "" : "s"));
}

}  // namespace

Features upload_unscaled(Context& context, MatrixView data) {
  Features features = adopt_features(context, context.backend().upload(data), 1);
  if (features.summary.non_finite > 0)
    check_finite(to_host(context, *features.points, 1), "the data");
  return features;
}

Features upload_features(Context& context, MatrixView data) {
  return rescaled(context, upload_unscaled(context, data));
}

Features adopt_features(Context& context, std::shared_ptr<Points> points, float factor) {
  ColumnSummary summary = context.backend().summarise(*points);
  return {std::move(points), std::move(summary), factor};
}

void require_variation(Context& context, const Features& features) {
  std::vector<std::size_t> constant;
  for (std::size_t j = 0; j < features.points->cols; ++j) {
    if (features.summary.low[j] == features.summary.high[j]) constant.push_back(j + 1);
  }
  if (constant.size() == features.points->cols) {
    throw InputError(fmt::format(
        "all {} rows are equal, so there is nothing to map; check the input and the chosen columns",
        features.points->rows));
  }
  if (constant.empty()) return;
  const std::size_t count = constant.size();
  constant.resize(std::min<std::size_t>(count, 8));
  context.notice(fmt::format(
      count == 1 ? fmt::runtime("column {}{} is constant, and separates no rows")
                 : fmt::runtime("columns {}{} are constant, and separate no rows"),
      fmt::join(constant, ", "),
      count > constant.size() ? fmt::format(" and {} more", count - constant.size()) : ""));
}

Norm MetricSpace::norm() const {
  if (metric == Metric::manhattan) return Norm::manhattan;
  return metric == Metric::chebyshev ? Norm::chebyshev : Norm::squared_euclidean;
}

RowScaling MetricSpace::scaling() const {
  if (metric == Metric::cosine) return RowScaling::unit;
  return metric == Metric::correlation ? RowScaling::centred_unit : RowScaling::none;
}

float MetricSpace::distance(float raw) const {
  return length(needs_squaring() ? raw : std::sqrt(raw));
}

Features searchable(Context& context, const Features& features, Metric metric) {
  const RowScaling scaling = MetricSpace{metric}.scaling();
  if (scaling == RowScaling::none) return features;
  auto scaled = context.backend().transform(*features.points, {.scaling = scaling});
  check_scaled_rows(context.backend(), *scaled, metric);
  return adopt_features(context, std::move(scaled), 1);
}

std::shared_ptr<Points> upload_queries(Context& context, MatrixView queries,
                                       const Features& references, Metric metric) {
  Backend& backend = context.backend();
  auto points = backend.upload(queries);
  const ColumnSummary summary = backend.summarise(*points);
  if (summary.non_finite > 0) check_finite(to_host(context, *points, 1), "the new data");
  const RowScaling scaling = MetricSpace{metric}.scaling();
  for (std::size_t j = 0; j < queries.cols && scaling == RowScaling::none; ++j) {
    for (const float extreme : {summary.low[j], summary.high[j]}) {
      // Its squared distances would overflow.
      if (std::fabs(1.0 * references.factor * extreme - references.summary.mean[j]) < 0x1p50)
        continue;
      throw InputError(fmt::format(
          "column {} of the new data holds {:g}, which is out of all proportion to the reference "
          "data; prepare both in the same way",
          j + 1, extreme));
    }
  }
  if (references.factor == 1 && scaling == RowScaling::none) return points;
  points = backend.transform(*points, {.factor = references.factor, .scaling = scaling});
  if (scaling != RowScaling::none) check_scaled_rows(backend, *points, metric);
  return points;
}

}  // namespace warpsne::detail
