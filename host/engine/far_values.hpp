#pragma once

// Values far beyond the rest of the data, such as the 1e30 that stands for a missing one.

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "warpsne/engine.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::detail {

/// A row's cell that lies farthest from some centre.
struct FarthestCell {
  double distance = 0;
  std::size_t col = 0;
  float value = 0;
};

/// An empty centre is the origin.
FarthestCell farthest_cell(std::span<const float> row, std::span<const float> centre = {});

/// Where most rows lie, judged from a few. Distances are the largest difference in any column.
struct Bulk {
  std::vector<float> centre;
  /// A quarter of the rows that are off the centre lie this near it. 0 if none was seen.
  double fine = 0;
  /// Rows beyond this distance are far.
  double limit = 0;

  /// The rows to judge by.
  static std::vector<Index> sample_rows(std::size_t rows, std::size_t cols);
  /// About the median of each column.
  static Bulk of(MatrixView sample);
  /// From each sampled row's farthest cell, without a centre.
  static Bulk of(std::vector<FarthestCell> cells);

  /// Whether the squared distances among these rows keep their digits once the rows are scaled.
  bool survives(double factor) const;
};

/// Floats cannot hold the squared distances both to this value and among the other rows.
class FarValueError : public InputError {
 public:
  FarValueError(std::string_view what, std::size_t far_row, const FarthestCell& cell);
  std::size_t row;
};

/// Throws FarValueError for the cell that lies farthest from `centre`.
[[noreturn]] void refuse_farthest(MatrixView data, std::span<const float> centre,
                                  std::string_view what);

/// Far rows lose their say in a PCA, since each would take an axis for itself.
struct FarRows {
  std::vector<Index> far, others;

  /// From each row's distance. None is far unless that leaves some rows to fit.
  FarRows(std::span<const float> distances, double limit);
  FarRows() = default;

  /// A few of the far ones.
  std::vector<Index> sample() const;
  std::string notice() const;
};

/// Axes that were fitted without some far rows may miss the direction in which those lie. If that
/// would drop a group of them among the others, whose scores have the root mean square `spread`,
/// the last axis is turned to it. `far_row(i)` gives one of `count` such rows.
void keep_far_groups_apart(Pca& pca, double spread, std::size_t count,
                           const std::function<std::vector<float>(std::size_t)>& far_row);

}  // namespace warpsne::detail
