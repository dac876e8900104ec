#pragma once

#include <span>
#include <vector>

#include "host/cpu/shortlist.hpp"

namespace warpsne::cpu {

/// The offsets of the groups, spelled out.
std::vector<Index> group_offsets(const detail::Grouping& grouping, std::size_t matrix_rows);

inline Index row_at(std::span<const Index> rows, std::size_t position) {
  return rows.empty() ? static_cast<Index>(position) : rows[position];
}

/// One thread's access to the tiles of lists, which it lays out on the way if they are borrowed.
class TileReader {
 public:
  static constexpr std::size_t most_points = 4 * widest;

  explicit TileReader(const HostLists& lists)
      : lists_(lists), scratch_(lists.tiles.empty() ? most_points * lists.cols : 0) {}

  const HostLists& lists() const { return lists_; }
  /// The tiles of the next `most_points` of a list, from `point` on, which starts a tile. They last
  /// until the next call.
  const float* read(std::size_t list, std::size_t point);

 private:
  const HostLists& lists_;
  Buffer<float> scratch_;
};

/// Offers every slot of one list to some of a chunk's queries, at its exact distance.
void scan_list(const Scan& scan, std::span<const Index> members, TileReader& reader,
               std::size_t list, detail::Norm norm);

}  // namespace warpsne::cpu
