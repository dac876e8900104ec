#pragma once

// Assertions and map scores that many tests share.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tests/reference/neighbours.hpp"
#include "warpsne/errors.hpp"
#include "warpsne/matrix.hpp"

namespace warpsne::test {

inline ::testing::AssertionResult same_bytes(std::span<const float> a, std::span<const float> b) {
  if (a.size() != b.size()) {
    return ::testing::AssertionFailure() << "sizes " << a.size() << " and " << b.size();
  }
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::memcmp(&a[i], &b[i], sizeof(float)) != 0) {
      return ::testing::AssertionFailure() << "value " << i << ": " << a[i] << " and " << b[i];
    }
  }
  return ::testing::AssertionSuccess();
}

inline ::testing::AssertionResult same_bytes(const Matrix& a, const Matrix& b) {
  return same_bytes(a.values(), b.values());
}

inline ::testing::AssertionResult is_finite_map(MatrixView map, std::size_t rows,
                                                std::size_t dims = 2) {
  if (map.rows != rows || map.cols != dims) {
    return ::testing::AssertionFailure() << "the map is " << map.rows << " x " << map.cols;
  }
  if (!std::ranges::all_of(map.values(), [](float value) { return std::isfinite(value); })) {
    return ::testing::AssertionFailure() << "the map is not finite";
  }
  return ::testing::AssertionSuccess();
}

/// The message of the exception that `call` must throw.
template <class Exception = InputError, class Call>
std::string refusal(const Call& call) {
  try {
    call();
  } catch (const Exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

/// The matrix as the oracle takes it.
inline reference::Table table(MatrixView matrix) {
  return reference::to_table(matrix.values(), matrix.cols);
}

inline reference::Rows rows_of(const SparseMatrix& matrix) {
  reference::Rows rows(matrix.rows());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::uint64_t at = matrix.offsets[i]; at < matrix.offsets[i + 1]; ++at) {
      rows[i].push_back({matrix.indices[at], matrix.values[at]});
    }
  }
  return rows;
}

/// Without padding.
inline reference::Rows rows_of(const NeighbourLists& lists) {
  reference::Rows rows(lists.rows);
  for (std::size_t at = 0; at < lists.indices.size(); ++at) {
    if (lists.indices[at] == no_neighbour) continue;
    rows[at / lists.k].push_back({lists.indices[at], lists.distances[at]});
  }
  return rows;
}

/// The oracle's rows as the product takes them.
inline SparseMatrix sparse_of(const reference::Rows& rows, std::size_t cols) {
  std::vector<std::uint64_t> offsets = {0};
  std::vector<Index> indices;
  std::vector<float> values;
  for (const reference::Row& row : rows) {
    for (const auto& [index, value] : row) {
      indices.push_back(static_cast<Index>(index));
      values.push_back(static_cast<float>(value));
    }
    offsets.push_back(indices.size());
  }
  return {cols, Buffer<std::uint64_t>(offsets), Buffer<Index>(indices), Buffer<float>(values)};
}

/// The share of each row's k nearest in `data` that are among its k nearest in `map`.
inline double neighbours_kept(MatrixView data, MatrixView map, std::size_t k = 10) {
  return reference::overlap(reference::nearest_others(table(data), k),
                            reference::nearest_others(table(map), k));
}

/// The share of rows whose nearest other row in `map` has the same label.
inline double label_agreement(MatrixView map, std::span<const std::int32_t> labels) {
  // In order along the first axis, each row need only look as far as its nearest so far.
  const reference::Table points = table(map);
  std::vector<std::size_t> order(map.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return map(i, 0); });
  double agreeing = 0;
  for (std::ptrdiff_t own = 0; own < std::ssize(order); ++own) {
    const reference::Vector& point = points[order[own]];
    std::pair<double, std::size_t> nearest{INFINITY, 0};
    for (const std::ptrdiff_t way : {-1, 1}) {
      for (std::ptrdiff_t at = own + way; at >= 0 && at < std::ssize(order); at += way) {
        const reference::Vector& other = points[order[at]];
        if ((other[0] - point[0]) * (other[0] - point[0]) > nearest.first) break;
        nearest = std::min(nearest, {reference::squared_euclidean(point, other), order[at]});
      }
    }
    agreeing += labels[order[own]] == labels[nearest.second];
  }
  return agreeing / static_cast<double>(map.rows);
}

}  // namespace warpsne::test
