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

/// Offers every slot of one list to some of a chunk's queries, at its exact distance.
void scan_list(const Scan& scan, std::span<const Index> members, const HostLists& lists,
               std::size_t list, detail::Norm norm);

}  // namespace warpsne::cpu
