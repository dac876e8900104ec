#pragma once

// Products of a sparse matrix with thin dense ones. In double precision the mean can be taken off
// afterwards and no scale overflows.

#include <cstddef>
#include <span>

#include "warpsne/detail/parallel.hpp"
#include "warpsne/matrix.hpp"

namespace warpsne::detail {

inline std::span<const float> stored_values(const SparseMatrix& matrix, std::size_t row) {
  return {matrix.values.data() + matrix.offsets[row],
          matrix.offsets[row + 1] - matrix.offsets[row]};
}

/// A matrix whose rows count as multiplied by `scales`, without a copy.
struct ScaledRows {
  const SparseMatrix& matrix;
  std::span<const double> scales;  ///< empty: all are 1

  double scale(std::size_t row) const { return scales.empty() ? 1 : scales[row]; }
};

/// Adds (row of `matrix`) * b to `result`. `b` is row-major and as wide as `result`.
void add_row_product(const SparseMatrix& matrix, std::size_t row, const double* b,
                     std::span<double> result);

/// Sets `result` to (rows - mean)^T (rows - mean) b. Both are row-major.
void scatter_product(const ScaledRows& rows, std::span<const double> mean,
                     std::span<const double> b, std::span<double> result, bool single_precision,
                     const Workers& workers);

}  // namespace warpsne::detail
