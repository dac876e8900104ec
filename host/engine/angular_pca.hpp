#pragma once

// PCA under the cosine and correlation metrics, for dense and sparse input alike.
//
// The axes are fitted to the rows at length 1, as the metric sees them. The projection then
// subtracts no mean, so it is linear: a row's length scales its components, and the metric, applied
// to those as to any other data, ignores that.

#include "warpsne/engine.hpp"

namespace warpsne::detail {

inline bool is_angular(Metric metric) {
  return metric == Metric::cosine || metric == Metric::correlation;
}

/// A row's length as the metric sees it. `values` may leave out zeros.
double angular_length(std::span<const float> values, std::size_t cols, Metric metric);

/// Throws InputError for `count` rows without a length, of which `row` is the first.
[[noreturn]] void refuse_rows_without_length(std::size_t row, std::size_t count, Metric metric);

/// A centred PCA, with the variance that each of its axes keeps, in the input's units.
struct PcaFit {
  Pca pca;
  std::vector<double> variances;

  /// The root mean square of the scores' lengths.
  double spread() const;
};

/// From the centred PCA of the rows at length 1. With all components, the metric's distances
/// between the scores are those between the rows.
Pca keeping_angles(PcaFit fit, Metric metric);

/// False for the centred reductions that release 0.1.0 stored with these metrics.
bool keeps_angles(const Pca& pca, Metric metric);

}  // namespace warpsne::detail
