#pragma once

// Host operations on ragged rows.

#include <span>
#include <string_view>

#include "warpsne/detail/parallel.hpp"
#include "warpsne/matrix.hpp"

namespace warpsne::detail {

inline std::span<const Index> row_indices(const SparseMatrix& matrix, std::size_t i) {
  return {matrix.indices.data() + matrix.offsets[i], matrix.indices.data() + matrix.offsets[i + 1]};
}

inline std::span<const float> row_values(const SparseMatrix& matrix, std::size_t i) {
  return {matrix.values.data() + matrix.offsets[i], matrix.values.data() + matrix.offsets[i + 1]};
}

inline std::span<float> row_values(SparseMatrix& matrix, std::size_t i) {
  return {matrix.values.data() + matrix.offsets[i], matrix.values.data() + matrix.offsets[i + 1]};
}

/// Throws InputError unless the matrix is well formed and its values are finite and not negative.
void check_rows(const SparseMatrix& matrix, std::string_view name);

/// The lists as a square matrix, without their padding. Checked like `check_rows`.
SparseMatrix without_padding(const NeighbourLists& lists);

enum class Merge { larger, sum };
enum class EntryOrder { by_column, by_value };

/// A square matrix merged with its transpose, without the diagonal. Stored zeros are kept.
SparseMatrix mirrored(const SparseMatrix& matrix, Merge merge, EntryOrder order,
                      const Workers& workers);

/// Scales the values so that they sum to 1.
void normalise(std::span<float> values);

}  // namespace warpsne::detail
