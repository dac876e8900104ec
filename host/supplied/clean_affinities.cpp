#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "host/sparse/checks.hpp"
#include "host/supplied/clean.hpp"
#include "warpsne/detail/math/random.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::detail {
namespace {

constexpr const char* affinities_name = "the affinity matrix";
/// Relative to a mean row sum of 1. Smaller weights exert nothing, and would only underflow.
constexpr double least_weight = 1e-30;

double total_off_diagonal(Context& context, const SparseMatrix& matrix) {
  double total = 0;
  std::size_t on_diagonal = 0;
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    for (std::uint64_t at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const float value = matrix.values[at];
      if (value < 0) {
        throw InputError(fmt::format("row {}, column {} of {} is {}; affinities cannot be negative",
                                     row + 1, matrix.indices[at] + 1, affinities_name, value));
      }
      if (matrix.indices[at] == row) {
        on_diagonal += value > 0;
      } else {
        total += value;
      }
    }
  }
  if (on_diagonal > 0) {
    context.notice(fmt::format("{} entries on the diagonal of {} were left out", on_diagonal,
                               affinities_name));
  }
  return total;
}

/// The entries off the diagonal that still count after `factor`, scaled, in sorted rows.
SparseMatrix scaled_and_sorted(Context& context, const SparseMatrix& matrix, double factor) {
  const auto counts = [&](std::size_t row, std::uint64_t at) {
    return matrix.indices[at] != row && matrix.values[at] * factor > least_weight;
  };
  SparseMatrix result{matrix.cols, Buffer<std::uint64_t>(matrix.rows() + 1)};
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    std::uint64_t& end = result.offsets[row + 1] = result.offsets[row];
    for (auto at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) end += counts(row, at);
    if (end > result.offsets[row]) continue;
    throw InputError(fmt::format(
        "row {} of {} has no affinity to any other row; give it one, or remove the point", row + 1,
        affinities_name));
  }
  result.indices = Buffer<Index>(result.offsets[matrix.rows()]);
  result.values = Buffer<float>(result.indices.size());
  context.workers().blocks(matrix.rows(), 256, [&](std::size_t begin, std::size_t end, int) {
    std::vector<std::pair<Index, float>> entries;
    for (std::size_t row = begin; row < end; ++row) {
      entries.clear();
      for (auto at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
        if (counts(row, at)) entries.emplace_back(matrix.indices[at], matrix.values[at] * factor);
      }
      if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
      for (std::size_t j = 0; j < entries.size(); ++j) {
        result.indices[result.offsets[row] + j] = entries[j].first;
        result.values[result.offsets[row] + j] = entries[j].second;
      }
    }
  });
  return result;
}

float value_at(const SparseMatrix& sorted, std::size_t row, std::size_t col) {
  const Index* end = sorted.indices.data() + sorted.offsets[row + 1];
  const Index* found = std::lower_bound(sorted.indices.data() + sorted.offsets[row], end, col);
  return found != end && *found == col ? sorted.values[found - sorted.indices.data()] : 0;
}

/// Whether the two triangles have the same fingerprint, which spares seeking each entry's mirror.
bool mirrors_exactly(const SparseMatrix& matrix, const Workers& workers) {
  std::atomic<std::uint64_t> balance = 0;
  workers.blocks(matrix.rows(), 1024, [&](std::size_t begin, std::size_t end, int) {
    std::uint64_t sum = 0;
    for (std::uint64_t row = begin; row < end; ++row) {
      for (std::uint64_t at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
        const std::uint64_t col = matrix.indices[at];
        const std::uint64_t print = math::random_bits(std::min(row, col) << 32 | std::max(row, col),
                                                      std::bit_cast<Index>(matrix.values[at]));
        sum += row < col ? print : -print;
      }
    }
    balance += sum;
  });
  return balance == 0;
}

}  // namespace

SparseMatrix clean_affinities(Context& context, const SparseMatrix& matrix) {
  check_square(matrix.rows(), matrix.cols, affinities_name);
  check_sparse(matrix, affinities_name, context.workers());
  const double factor = static_cast<double>(matrix.rows()) / total_off_diagonal(context, matrix);
  SparseMatrix clean = scaled_and_sorted(context, matrix, factor);
  if (mirrors_exactly(clean, context.workers().quiet())) return clean;
  check_rows(context.workers(), clean.rows(), [&](std::size_t row, int) {
    for (std::uint64_t at = clean.offsets[row]; at < clean.offsets[row + 1]; ++at) {
      const float value = clean.values[at];
      const float mirror = value_at(clean, clean.indices[at], row);
      if (std::abs(value - mirror) <= 1e-3F * std::max(value, mirror) + 1e-9F) continue;
      throw InputError(fmt::format(
          "{0} is not symmetric: row {1}, column {2} is {3:.6g}, but row {2}, column {1} is "
          "{4:.6g}; supply (A + A^T) / 2",
          affinities_name, row + 1, clean.indices[at] + 1, value / factor, mirror / factor));
    }
  });
  return clean;
}

}  // namespace warpsne::detail
