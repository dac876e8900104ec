#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/cpu/byte_codes.hpp"
#include "host/cpu/shortlist.hpp"

namespace warpsne::cpu {

/// Lists in one byte for each value, which integer dot products scan several times as fast as
/// floats. A point is held as a multiple of its own step from the mean of its list, so an offset in
/// the data costs no precision.
struct CodedLists {
  /// Whether this processor can scan them.
  static bool available();
  /// Whether they are available, and this search allows them and gains by them.
  static bool serve(const detail::Search& search, const HostLists& lists);

  CodedLists(const Workers& workers, const HostLists& source);

  const HostLists& lists;
  CodedTile layout;
  std::size_t stride;
  Buffer<float> means;  ///< of each list, padded with zeros to `stride` values
  Buffer<std::int32_t> tiles;
};

/// One thread's scan of coded lists.
class CodedScan {
 public:
  CodedScan(const CodedLists& codes, std::size_t capacity);

  /// Offers every slot of one list to some of a chunk's queries, at a close estimate of its
  /// distance.
  void scan_list(const Scan& scan, std::span<const Index> members, std::size_t list);

 private:
  const CodedLists& codes_;
  Buffer<std::uint8_t> bytes_;
  std::vector<CodedQuery> queries_;
};

}  // namespace warpsne::cpu
