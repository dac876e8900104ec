#pragma once

#include <cstdint>
#include <vector>

#include "host/cpu/values.hpp"

namespace warpsne::cpu {

/// A bit for each list and slot: whether the slot visits the list. No slot visits its own. Without
/// probes each visits all later lists, which meets every pair once.
class ProbeMatrix {
 public:
  ProbeMatrix(const Workers& workers, const HostLists& lists, std::span<const Index> list_of_slot,
              const HostGraph* probes);

  /// The slots from `begin` to `end` for which the list is one of their nearest few, or else the
  /// other visitors.
  std::vector<Index> visitors(std::size_t list, bool near, std::size_t begin,
                              std::size_t end) const;

  /// The bits of 32 slots. Without probes, they are all that of the first.
  std::uint32_t from(std::size_t list, std::size_t slot) const {
    if (all_.empty()) return slot < lists_.first_slot[list] ? ~0U : 0;
    const std::uint64_t* word = &all_[list * words_ + slot / 64];
    return static_cast<std::uint32_t>(word[0] >> slot % 64 | word[1] << 1 << (63 - slot % 64));
  }
  void prefetch(std::size_t list, std::size_t slot) const {
    if (all_.empty()) return;
    __builtin_prefetch(&all_[list * words_ + slot / 64]);
    __builtin_prefetch(&all_[list * words_ + slot / 64] + 3);
  }

 private:
  void join_mutual_lists(const Workers& workers);

  const HostLists& lists_;
  std::size_t words_;
  Buffer<std::uint64_t> all_, near_;
};

}  // namespace warpsne::cpu
