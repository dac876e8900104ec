// Lists as transposed tiles of floats, which are compared with four queries at a time in registers.

#include "host/cpu/lists.hpp"

#include <algorithm>
#include <cmath>

#include "host/cpu/pages.hpp"
#include "host/cpu/stages.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/lists.cpp"
#include <hwy/foreach_target.h>

#include "host/cpu/shortlist-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpsne::cpu::HWY_NAMESPACE {

using detail::Norm;

template <Norm N>
struct ExactDistances {
  const float* tiles;
  std::size_t cols;
  const float* queries;
  std::size_t stride;
  const Index* members;

  static HWY_INLINE Floats accumulate(Floats total, Floats difference) {
    if constexpr (N == Norm::squared_euclidean) return hn::MulAdd(difference, difference, total);
    if constexpr (N == Norm::manhattan) return hn::Add(total, hn::Abs(difference));
    return hn::Max(total, hn::Abs(difference));
  }

  template <int Queries, int Vectors>
  HWY_INLINE void operator()(std::size_t m, std::size_t point,
                             Floats (&distances)[Queries][Vectors]) const {
    const float* rows[Queries];
    const float* points[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const std::size_t at = point + v * lanes;
      points[v] = tiles + at / widest * widest * cols + at % widest;
    }
#pragma GCC unroll 8
    for (int q = 0; q < Queries; ++q) {
      rows[q] = queries + members[m + q] * stride;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) distances[q][v] = hn::Zero(floats);
    }
    for (std::size_t j = 0; j < cols; ++j) {
      Floats values[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        values[v] = hn::Load(floats, points[v] + j * widest);
        // The next tile's, which a list with few visitors would otherwise wait for.
        __builtin_prefetch(points[v] + j * widest + Vectors * lanes * cols, 0, 2);
      }
#pragma GCC unroll 8
      for (int q = 0; q < Queries; ++q) {
        const Floats query = hn::Set(floats, rows[q][j]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) {
          distances[q][v] = accumulate(distances[q][v], hn::Sub(values[v], query));
        }
      }
    }
  }
};

template <Norm N>
void scan_in_norm(const Scan& scan, std::span<const Index> members, const HostLists& lists,
                  std::size_t list) {
  const ExactDistances<N> measure{lists.tiles_of(list), lists.cols, scan.queries, scan.stride,
                                  members.data()};
  ListVisit(scan, members, measure)
      .run(lists.first_slot[list], lists.size_of(list), lists.cols * sizeof(float));
}

void scan_floats(const Scan& scan, std::span<const Index> members, const HostLists& lists,
                 std::size_t list, Norm norm) {
  switch (norm) {
    case Norm::squared_euclidean:
      return scan_in_norm<Norm::squared_euclidean>(scan, members, lists, list);
    case Norm::manhattan:
      return scan_in_norm<Norm::manhattan>(scan, members, lists, list);
    case Norm::chebyshev:
      return scan_in_norm<Norm::chebyshev>(scan, members, lists, list);
  }
}

}  // namespace warpsne::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpsne::cpu {

HWY_EXPORT(scan_floats);

void scan_list(const Scan& scan, std::span<const Index> members, const HostLists& lists,
               std::size_t list, detail::Norm norm) {
  HWY_DYNAMIC_DISPATCH(scan_floats)(scan, members, lists, list, norm);
}

std::vector<Index> group_offsets(const detail::Grouping& grouping, std::size_t matrix_rows) {
  if (!grouping.offsets.empty()) return {grouping.offsets.begin(), grouping.offsets.end()};
  return {0, static_cast<Index>(grouping.rows.empty() ? matrix_rows : grouping.rows.size())};
}

std::shared_ptr<HostLists> make_lists(const Workers& workers, MatrixView points,
                                      const detail::Grouping& grouping) {
  auto lists = std::make_shared<HostLists>();
  lists->cols = points.cols;
  lists->rows = Buffer<Index>(grouping.rows);
  lists->first_slot = group_offsets(grouping, points.rows);
  const std::vector<Index>& slots = lists->first_slot;
  std::vector<std::size_t>& tiles = lists->first_tile;
  tiles.push_back(0);
  for (std::size_t list = 0; list + 1 < slots.size(); ++list) {
    tiles.push_back(tiles.back() + divide_up(slots[list + 1] - slots[list], widest));
  }
  lists->tiles = Buffer<float>(tiles.back() * widest * points.cols);
  claim_pages(workers, {bytes_of(lists->tiles)});
  const std::vector<float> padding(points.cols, INFINITY);
  workers.blocks(tiles.back(), 256, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t tile = begin; tile < end; ++tile) {
      const std::size_t list = std::ranges::upper_bound(tiles, tile) - tiles.begin() - 1;
      const float* rows[widest];
      for (std::size_t lane = 0; lane < widest; ++lane) {
        const std::size_t slot = slots[list] + (tile - tiles[list]) * widest + lane;
        rows[lane] = slot < slots[list + 1] ? points.row(row_at(grouping.rows, slot)).data()
                                            : padding.data();
      }
      float* out = &lists->tiles[tile * widest * points.cols];
      for (std::size_t j = 0; j < points.cols; ++j) {
        for (const float* row : rows) *out++ = row[j];
      }
    }
  });
  return lists;
}

}  // namespace warpsne::cpu
#endif
