#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "host/sparse/checks.hpp"
#include "host/supplied/clean.hpp"
#include "warpsne/detail/math/random.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::detail {
namespace {

struct Neighbour {
  Index index;
  float distance;
};

/// Rows of neighbours in any layout.
struct ListSource {
  const char* name;
  std::size_t rows;
  std::span<const float> distances;
  /// Appends one row's entries, which are distinct and in range.
  std::function<void(std::size_t, std::vector<Neighbour>&)> gather;
};

/// What other tools leave in place of 0, as a share of the largest distance.
constexpr float rounding_noise = 1e-2F;

void check_distance(const ListSource& source, std::size_t row, Neighbour entry, float noise) {
  const auto failure = [&](const char* remedy) {
    return InputError(fmt::format("in {}, the distance from row {} to row {} is {}; {}",
                                  source.name, row + 1, entry.index + 1, entry.distance, remedy));
  };
  if (!std::isfinite(entry.distance)) throw failure("distances must be finite");
  if (entry.distance < -noise * rounding_noise) throw failure("distances cannot be negative");
  if (entry.index == row && entry.distance > noise) {
    throw failure("it should be 0. If these are similarities, supply them as affinities");
  }
}

/// Leaves the k nearest, in order. Ties are shuffled so that they make no hubs.
void keep_nearest(std::vector<Neighbour>& entries, std::size_t k, Index row) {
  const auto nearer = [row](const Neighbour& a, const Neighbour& b) {
    if (a.distance != b.distance) return a.distance < b.distance;
    return math::tie_rank(a.index, row) < math::tie_rank(b.index, row);
  };
  if (entries.size() > k) {
    std::ranges::nth_element(entries, entries.begin() + static_cast<std::ptrdiff_t>(k), nearer);
    entries.resize(k);
  }
  if (!std::ranges::is_sorted(entries, nearer)) std::ranges::sort(entries, nearer);
}

/// Drops the columns that are padding in every row.
void trim(NeighbourLists& lists) {
  std::size_t longest = 0;
  for (std::size_t row = 0; row < lists.rows; ++row) {
    while (longest < lists.k && lists.indices[row * lists.k + longest] != no_neighbour) ++longest;
  }
  if (longest == lists.k) return;
  NeighbourLists trimmed{lists.rows, longest, Buffer<Index>(lists.rows * longest),
                         Buffer<float>(lists.rows * longest)};
  for (std::size_t row = 0; row < lists.rows; ++row) {
    std::copy_n(&lists.indices[row * lists.k], longest, &trimmed.indices[row * longest]);
    std::copy_n(&lists.distances[row * lists.k], longest, &trimmed.distances[row * longest]);
  }
  lists = std::move(trimmed);
}

NeighbourLists nearest_of(Context& context, const ListSource& source, std::size_t k) {
  const std::size_t rows = source.rows;
  const float noise = rounding_noise * largest_finite(source.distances);
  context.require_host_memory(rows * k * 8, "use fewer neighbours");
  NeighbourLists lists{rows, k, Buffer<Index>(rows * k), Buffer<float>(rows * k)};
  std::vector<std::vector<Neighbour>> scratch(context.workers().threads());
  check_rows(context.workers(), rows, [&](std::size_t row, int thread) {
    std::vector<Neighbour> entries = std::move(scratch[thread]);
    entries.clear();
    source.gather(row, entries);
    for (const Neighbour& entry : entries) check_distance(source, row, entry, noise);
    std::erase_if(entries, [&](const Neighbour& entry) { return entry.index == row; });
    if (entries.empty()) {
      throw InputError(fmt::format(
          "row {} of {} has no neighbour; give it one, or remove the point", row + 1, source.name));
    }
    keep_nearest(entries, k, static_cast<Index>(row));
    entries.resize(k, {no_neighbour, INFINITY});
    for (std::size_t j = 0; j < k; ++j) {
      lists.indices[row * k + j] = entries[j].index;
      lists.distances[row * k + j] = std::max(entries[j].distance, 0.0F);
    }
    scratch[thread] = std::move(entries);
  });
  trim(lists);
  return lists;
}

void gather_list(const NeighbourLists& lists, std::size_t row, std::vector<Neighbour>& entries) {
  // A hash table, which finds a repeat several times faster than sorting does.
  std::vector<Index> seen(std::bit_ceil(4 * lists.k), no_neighbour);
  for (std::size_t j = 0; j < lists.k; ++j) {
    const Index index = lists.indices[row * lists.k + j];
    if (index == no_neighbour) continue;
    if (index >= lists.rows) {
      throw InputError(fmt::format(
          "row {}, column {} of the graph holds the index {}; indices run from 0 to {}, and -1 "
          "pads a short row",
          row + 1, j + 1, index, lists.rows - 1));
    }
    std::size_t slot = math::random_bits(0, index) & (seen.size() - 1);
    while (seen[slot] != no_neighbour && seen[slot] != index) slot = (slot + 1) & (seen.size() - 1);
    if (std::exchange(seen[slot], index) == index) {
      throw InputError(fmt::format(
          "row {} of the graph lists the index {} twice; pad a short row with -1", row + 1, index));
    }
    entries.push_back({index, lists.distances[row * lists.k + j]});
  }
}

}  // namespace

float largest_finite(std::span<const float> values) {
  // Positive floats sort as their bits do, and a loop over integers is vectorised.
  constexpr auto infinite = std::bit_cast<std::int32_t>(INFINITY);
  std::int32_t largest = 0;
  for (const float value : values) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    largest = std::max(largest, bits & -static_cast<std::int32_t>(bits < infinite));
  }
  return std::bit_cast<float>(largest);
}

void check_square(std::size_t rows, std::size_t cols, const char* what) {
  if (rows != cols) {
    throw InputError(
        fmt::format("{} must be square, but has {} rows and {} columns", what, rows, cols));
  }
  if (rows < 2) throw InputError(fmt::format("{} needs at least 2 rows, but has {}", what, rows));
}

NeighbourLists clean_lists(Context& context, const NeighbourLists& lists, std::size_t k) {
  check_square(lists.rows, lists.rows, "the graph");
  if (lists.indices.size() / lists.rows != lists.k || lists.indices.size() % lists.rows != 0 ||
      lists.distances.size() != lists.indices.size()) {
    throw InputError(fmt::format("a graph of {} rows of {} has {} indices and {} distances",
                                 lists.rows, lists.k, lists.indices.size(),
                                 lists.distances.size()));
  }
  // Padding's distances are not looked at: FAISS, for one, sets them to the largest float.
  std::vector<float> farthest(lists.rows);
  context.workers().quiet().blocks(lists.rows, 4096, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t row = begin; row < end; ++row) {
      float most = 0;
      for (std::size_t at = row * lists.k; at < (row + 1) * lists.k; ++at) {
        if (lists.indices[at] != no_neighbour) most = std::max(most, lists.distances[at]);
      }
      farthest[row] = most;
    }
  });
  const auto gather = [&](std::size_t row, auto& entries) { gather_list(lists, row, entries); };
  return nearest_of(context, {"the graph", lists.rows, farthest, gather}, std::min(k, lists.k));
}

NeighbourLists clean_lists(Context& context, const SparseMatrix& graph, std::size_t k) {
  check_square(graph.rows(), graph.cols, "the graph");
  check_sparse(graph, "the graph", context.workers().quiet());
  std::size_t longest = 0;
  for (std::size_t row = 0; row < graph.rows(); ++row) {
    longest = std::max<std::size_t>(longest, graph.offsets[row + 1] - graph.offsets[row]);
  }
  const auto gather = [&](std::size_t row, std::vector<Neighbour>& entries) {
    for (std::uint64_t at = graph.offsets[row]; at < graph.offsets[row + 1]; ++at) {
      entries.push_back({graph.indices[at], graph.values[at]});
    }
  };
  return nearest_of(context, {"the graph", graph.rows(), graph.values, gather},
                    std::min(k, longest));
}

NeighbourLists clean_lists(Context& context, MatrixView distances, std::size_t k) {
  constexpr const char* name = "the distance matrix";
  check_square(distances.rows, distances.cols, name);
  const auto gather = [&](std::size_t row, std::vector<Neighbour>& entries) {
    for (Index j = 0; j < distances.cols; ++j) entries.push_back({j, distances(row, j)});
  };
  NeighbourLists lists = nearest_of(context, {name, distances.rows, distances.values(), gather},
                                    std::min(k, distances.rows - 1));
  if (largest_finite(distances.row(0)) == 0) {
    throw InputError(
        "all distances are 0 in row 1 of the distance matrix, so there is nothing to map");
  }
  // Only the entries that are used need agree with their mirrors.
  for (std::size_t row = 0; row < lists.rows; ++row) {
    const float noise = rounding_noise * largest_finite(distances.row(row));
    for (const Index j : std::span(lists.indices).subspan(row * lists.k, lists.k)) {
      if (std::abs(distances(row, j) - distances(j, row)) <= noise) continue;
      throw InputError(fmt::format(
          "{0} is not symmetric: row {1}, column {2} is {3}, but row {2}, column {1} is {4}; fill "
          "in both triangles alike",
          name, row + 1, j + 1, distances(row, j), distances(j, row)));
    }
  }
  return lists;
}

}  // namespace warpsne::detail
