#pragma once

#include <cfloat>
#include <cstdint>

#include "host/cpu/values.hpp"

namespace warpsne::cpu {

/// One query's candidates: everything seen so far that may be among its nearest. There is no
/// heap. Candidates under a threshold are appended, and the list is cut back when it fills.
struct Shortlist {
  /// Room past the last candidate, for one more tile and for stores of whole vectors.
  static constexpr std::size_t headroom = 5 * widest;
  static constexpr std::uint32_t untied = UINT32_MAX;

  float* distances = nullptr;  ///< never negative
  Index* slots = nullptr;
  float threshold = FLT_MAX;
  Index count = 0;
  /// Once a cut has had to break ties, the last rank that it kept at the threshold.
  std::uint32_t last_rank = untied;
  Index query = 0;
  bool shuffle_ties = false;
};

/// Room for some shortlists.
class ShortlistSpace {
 public:
  ShortlistSpace(std::size_t lists, std::size_t length)
      : stride_(round_up(length + Shortlist::headroom, widest)),
        distances_(lists * stride_),
        slots_(lists * stride_) {}

  Shortlist empty_list(std::size_t i, Index query, bool shuffle_ties) {
    return {.distances = &distances_[i * stride_],
            .slots = &slots_[i * stride_],
            .query = query,
            .shuffle_ties = shuffle_ties};
  }

 private:
  std::size_t stride_;
  Buffer<float> distances_;
  Buffer<Index> slots_;
};

/// What the kernels need to compare a chunk of queries with a list.
struct Scan {
  std::size_t keep;      ///< so many of the nearest must survive each cut
  std::size_t full;      ///< the length at which a shortlist is cut
  const float* queries;  ///< the chunk's, each padded with zeros to `stride` values
  std::size_t stride;
  Shortlist* shortlists;
};

/// Keeps exactly the k nearest in each member's list, or all if there are fewer. Each list's
/// entry in `own_slots`, if there are any, is left out. The rest keep their order, so that does
/// not depend on when a list was cut. Lists must have equal room.
void keep_nearest(Shortlist* lists, std::span<const Index> members, std::size_t k,
                  std::span<const Index> own_slots = {});

/// Keeps from k to k + slack of the nearest in a list that is longer, and sets its threshold.
void cut_back(Shortlist& list, std::size_t k, std::size_t slack);

/// Copies the candidates to one row of `graph`, padded if there are too few.
void write_row(const Shortlist& list, HostGraph& graph, std::size_t row);

}  // namespace warpsne::cpu
