#pragma once

// Products of a sparse matrix with thin dense ones. In double precision the mean can be taken off
// afterwards and no scale overflows.

#include <cstddef>
#include <span>

#include "warpsne/detail/parallel.hpp"
#include "warpsne/matrix.hpp"

namespace warpsne::detail {

/// Adds (row of `matrix`) * b to `result`. `b` is row-major and as wide as `result`.
void add_row_product(const SparseMatrix& matrix, std::size_t row, const double* b,
                     std::span<double> result);

/// Sets `result` to (matrix - mean)^T (matrix - mean) b. Both are row-major.
void scatter_product(const SparseMatrix& matrix, std::span<const double> mean,
                     std::span<const double> b, std::span<double> result, bool single_precision,
                     const Workers& workers);

}  // namespace warpsne::detail
