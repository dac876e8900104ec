#include "host/cpu/candidates.hpp"

#include <thread>

#include "host/cpu/lists.hpp"
#include "host/cpu/pages.hpp"

namespace warpsne::cpu {

Candidates::Candidates(const Workers& workers, const HostLists& lists, std::size_t first,
                       std::size_t count, std::size_t keep)
    : lists_(lists),
      first_(first),
      keep_(keep),
      capacity_(round_up(keep * 7 / 4, widest)),
      states_(lists.first_slot.back()),
      entries_(count * capacity_) {
  for (State& state : std::span(states_).subspan(first, count)) {
    state.reach.store(FLT_MAX, std::memory_order_relaxed);
  }
  claim_pages(workers, {bytes_of(entries_)});
}

Index Candidates::wait_for(State& state) {
  Index count = locked;
  while (count == locked) {
    std::this_thread::yield();
    count = state.count.exchange(locked, std::memory_order_acquire);
  }
  return count;
}

bool Candidates::ties_in(Index slot, float distance, Index other) const {
  return distance == reach(slot) &&
         math::tie_rank(other, row_at(lists_.rows, slot)) <= states_[slot].last_rank;
}

void Candidates::copy_out(Index slot, std::size_t count, Shortlist& list) const {
  const Entry* __restrict entries = &entries_[(slot - first_) * capacity_];
  float* __restrict distances = list.distances;
  Index* __restrict slots = list.slots;
  for (std::size_t e = 0; e < count; ++e) {
    distances[e] = entries[e].distance;
    slots[e] = entries[e].slot;
  }
  list.count = static_cast<Index>(count);
}

void Candidates::read(Index slot, Shortlist& list) const {
  copy_out(slot, states_[slot].count.load(std::memory_order_relaxed), list);
}

Index Candidates::cut(Index slot, ShortlistSpace& scratch) {
  Shortlist list = scratch.empty_list(0, row_at(lists_.rows, slot), true);
  copy_out(slot, capacity_, list);
  cut_back(list, keep_, keep_ / 8);
  Entry* __restrict entries = &entries_[(slot - first_) * capacity_];
  const float* __restrict distances = list.distances;
  const Index* __restrict slots = list.slots;
  for (std::size_t e = 0, count = list.count; e < count; ++e) entries[e] = {distances[e], slots[e]};
  states_[slot].last_rank = list.last_rank;
  states_[slot].reach.store(list.threshold, std::memory_order_relaxed);
  return list.count;
}

}  // namespace warpsne::cpu
