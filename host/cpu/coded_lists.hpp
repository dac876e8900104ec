#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/cpu/shortlist.hpp"

namespace warpsne::cpu {

/// Lists in one byte for each value, which integer dot products scan several times as fast as
/// floats. A point is held as a multiple of its own step from the mean of its list, so an offset in
/// the data costs no precision.
struct CodedLists {
  /// The rows of a tile: each holds a word for each of its `widest` points.
  enum Row : std::uint8_t {
    bias,    ///< what the dot product starts from, to make up for the queries' unsigned bytes
    step,    ///< float
    length,  ///< float: the coded point's squared length, less an allowance; infinite for padding
    values,  ///< the first of the rows that hold four columns each
  };

  /// Whether this processor can scan them.
  static bool available();
  /// Whether they are available, and this search allows them and gains by them.
  static bool serve(const detail::Search& search, const HostLists& lists);
  /// How many candidates beyond k are measured exactly.
  static std::size_t spare_for(std::size_t k);

  /// `points` are those that the lists were made from.
  CodedLists(const Workers& workers, const HostLists& source, MatrixView points);

  std::size_t tile_words() const { return (values + quads) * widest; }

  const HostLists& lists;
  MatrixView points;
  std::size_t quads, stride;
  Buffer<float> means;  ///< of each list, padded with zeros to `stride` values
  Buffer<std::int32_t> tiles;
};

/// One thread's scan of coded lists.
class CodedScan {
 public:
  struct Query {
    float factor;  ///< -2 times the step
    float length;
  };

  CodedScan(const CodedLists& codes, std::size_t capacity);

  /// Offers every slot of one list to some of a chunk's queries, at a close estimate of its
  /// distance.
  void scan_list(const Scan& scan, std::span<const Index> members, std::size_t list);

  /// Measures the pending queries' candidates exactly, and keeps the k nearest. A query stays
  /// pending if the estimates proved too rough to have found them.
  void confirm(const Scan& scan, std::vector<Index>& pending, std::size_t k,
               std::span<const Index> own_slots);

 private:
  const CodedLists& codes_;
  Buffer<std::uint8_t> bytes_;
  std::vector<Query> queries_;
  std::vector<float> trusted_;  ///< for each query, the distance within which nothing was missed
};

}  // namespace warpsne::cpu
