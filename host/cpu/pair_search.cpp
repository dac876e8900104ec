// A thread takes one list at a time, which stays in its cache while the list's visitors stream by.
// Each estimate is offered to the visitor and to the list's point.

#include <algorithm>
#include <numeric>
#include <optional>

#include "host/cpu/byte_codes.hpp"
#include "host/cpu/candidates.hpp"
#include "host/cpu/confirm.hpp"
#include "host/cpu/lists.hpp"
#include "host/cpu/pages.hpp"
#include "host/cpu/probe_matrix.hpp"
#include "host/cpu/stages.hpp"

#ifndef WARPSNE_PAIR_SCAN
#define WARPSNE_PAIR_SCAN
namespace warpsne::cpu {

/// What the threads share while they scan.
struct PairScan {
  MatrixView points;
  const HostLists& lists;
  std::span<const Index> list_of_slot;
  const ProbeMatrix& probes;
  std::size_t stride;
  Buffer<float> centre;        ///< padded with zeros to `stride` values
  Buffer<std::uint8_t> bytes;  ///< each slot as a query, `stride` apart
  Buffer<CodedQuery> queries;
};

}  // namespace warpsne::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/pair_search.cpp"
#include <hwy/foreach_target.h>

#include "host/cpu/byte_codes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpsne::cpu::HWY_NAMESPACE {

void code_slots(PairScan& scan, std::size_t list) {
  Buffer<float> padded(scan.stride);
  for (Index slot = scan.lists.first_slot[list]; slot < scan.lists.first_slot[list + 1]; ++slot) {
    std::ranges::copy(scan.points.row(row_at(scan.lists.rows, slot)), padded.data());
    scan.queries[slot] =
        code_query(padded.data(), scan.centre.data(), scan.stride, &scan.bytes[slot * scan.stride]);
  }
}

/// Turns the codes of up to `lanes` slots, as queries, into a column of a tile.
HWY_INLINE void tile_slots(const PairScan& scan, Index first, std::size_t count,
                           std::int32_t* out) {
  const auto in_each_byte = [](std::uint32_t value) HWY_ATTR {
    return hn::Set(integers, static_cast<std::int32_t>(value * 0x01010101U));
  };
  const std::size_t quads = divide_up(scan.points.cols, 4);
  Integers sums = hn::Zero(integers);
  for (std::size_t quad = 0; quad < quads; quad += lanes) {
    Floats square[lanes];
    for (std::size_t i = 0; i < lanes; ++i) {
      const std::uint8_t* row = &scan.bytes[(first + std::min(i, count - 1)) * scan.stride];
      const Integers codes = hn::LoadU(integers, reinterpret_cast<const std::int32_t*>(row) + quad);
      // Takes the offset from each byte, with no carry between them.
      constexpr int half = query_offset > 0 ? 128 : 0;
      const Integers raised = hn::Add(codes, in_each_byte(half - query_offset));
      square[i] = hn::BitCast(floats, hn::Xor(raised, in_each_byte(half)));
    }
    deinterleave(square);
    for (std::size_t i = 0; i < std::min(lanes, quads - quad); ++i) {
      const Integers codes = hn::BitCast(integers, square[i]);
      hn::Store(codes, integers, out + (CodedTile::values + quad + i) * widest);
      sums = add_byte_dot(sums, in_each_byte(query_offset), codes);
    }
  }
  hn::Store(hn::Neg(sums), integers, out + CodedTile::bias * widest);
  for (std::size_t i = 0; i < lanes; ++i) {
    const CodedQuery query = i < count ? scan.queries[first + i] : CodedQuery{0, INFINITY};
    out[CodedTile::step * widest + i] = std::bit_cast<std::int32_t>(query.factor / -2);
    out[CodedTile::length * widest + i] = std::bit_cast<std::int32_t>(query.length);
  }
}

HWY_INLINE std::uint32_t lanes_within(Floats distances, Floats reach) {
  std::uint8_t bits[8]{};
  hn::StoreMaskBits(floats, hn::Le(distances, reach), bits);
  return bits[0] | bits[1] << 8;
}

/// Vectors of estimates that hold a candidate for either end.
struct PairHits {
  static constexpr std::size_t enough = 32, capacity = enough + 16;

  struct Hit {
    Index visitor, point;
    std::uint32_t to_visitor;  ///< a bit for each lane
  };
  std::size_t count = 0;
  Hit hits[capacity];
  alignas(64) float distances[capacity][lanes];
};

/// One list and its visitors.
class PairVisit {
 public:
  /// If the visitors are the list's own points, each pair comes up twice and is offered one way.
  PairVisit(const PairScan& scan, Candidates& candidates, std::size_t list, bool both_ways)
      : scan_(scan),
        candidates_(candidates),
        first_slot_(scan.lists.first_slot[list]),
        size_(scan.lists.size_of(list)),
        layout_(MatrixUnit::layout_for(scan.lists.cols)),
        tiles_(divide_up(size_, widest) * layout_.words),
        reach_(round_up(size_, widest)),
        bytes_(MatrixUnit::queries * scan.stride),
        scratch_(1, candidates.capacity()) {
    for (Index point = 0; point < size_; point += lanes) {
      tile_slots(scan, first_slot_ + point, std::min(lanes, size_ - point),
                 &tiles_[point / widest * layout_.words + point % widest]);
    }
    if (layout_.for_matrix_unit) unit_.emplace();
    std::ranges::fill(reach_, -1);
    for (Index i = 0; i < size_ && both_ways; ++i) reach_[i] = candidates.reach(first_slot_ + i);
  }

  void run(std::span<const Index> visitors) {
    const std::size_t at_once = unit_ ? MatrixUnit::queries : group;
    for (std::size_t first = 0; first < visitors.size(); first += at_once) {
      const std::size_t count = std::min(at_once, round_up(visitors.size() - first, group));
      load(visitors.subspan(first), count);
      for (std::size_t point = 0; point < size_; point += 2 * lanes) {
        for (std::size_t m = 0; m < count; m += group) {
          if (point + lanes < size_) {
            compare<2>(m, point);
          } else {
            compare<1>(m, point);
          }
        }
      }
    }
    offer_hits();
    offer_hits();
  }

 private:
  /// So many visitors are compared with two vectors of points in registers.
  static constexpr int group = lanes == 16 ? 8 : 4;

  /// A short group repeats its last visitor, whose results are then ignored.
  HWY_INLINE void load(std::span<const Index> visitors, std::size_t count) {
    const std::size_t stride = scan_.stride;
    for (std::size_t q = 0; q < count; ++q) {
      const Index slot = slots_[q] = visitors[std::min(q, visitors.size() - 1)];
      std::copy_n(&scan_.bytes[slot * stride], stride, &bytes_[q * stride]);
      queries_[q] = scan_.queries[slot];
      if (q >= visitors.size()) queries_[q].length = INFINITY;
      scan_.probes.prefetch(scan_.list_of_slot[slot], first_slot_);
      const Index next = visitors[std::min(q + count, visitors.size() - 1)];
      for (std::size_t at = 0; at < stride; at += 64) {
        __builtin_prefetch(&scan_.bytes[next * stride + at], 0, 2);
      }
      __builtin_prefetch(&scan_.queries[next]);
      __builtin_prefetch(&scan_.list_of_slot[next]);
      candidates_.prefetch_reach(next);
    }
  }

  template <int Vectors>
  HWY_NOINLINE void compare(std::size_t m, std::size_t point) {
    Floats distances[group][Vectors];
    const CodedDistances measure{tiles_.data(), layout_,  bytes_.data(),
                                 scan_.stride,  queries_, unit_ ? &*unit_ : nullptr};
    measure(m, point, distances);
    PairHits& found = *filling_;
    std::size_t count = found.count;
    const float* point_reach = &reach_[point];
#pragma GCC unroll 8
    for (int q = 0; q < group; ++q) {
      const Index slot = slots_[m + q];
      const Floats own_reach = hn::Set(floats, candidates_.reach(slot));
#pragma GCC unroll 2
      for (int v = 0; v < Vectors; ++v) {
        const Floats reach = hn::Max(own_reach, hn::Load(floats, point_reach + v * lanes));
        hn::Store(distances[q][v], floats, found.distances[count]);
        found.hits[count].visitor = slot;
        found.hits[count].point = static_cast<Index>(point + v * lanes);
        count += hn::AllFalse(floats, hn::Le(distances[q][v], reach)) ? 0 : 1;
      }
    }
    found.count = count;
    if (count >= PairHits::enough) offer_hits();
  }

  /// The visitors' shortlists lie far apart in memory. So their hits wait for one more round, while
  /// the lists are fetched.
  HWY_NOINLINE void offer_hits() {
    offer_to_visitors(*waiting_);
    offer_to_points(*filling_);
    for (std::size_t i = 0; i < filling_->count; ++i) {
      PairHits::Hit& hit = filling_->hits[i];
      hit.to_visitor = lanes_within(hn::Load(floats, filling_->distances[i]),
                                    hn::Set(floats, candidates_.reach(hit.visitor)));
      const Index own_lane = hit.visitor - (first_slot_ + hit.point);
      if (own_lane < lanes) hit.to_visitor &= ~(1U << own_lane);
      if (hit.to_visitor != 0) candidates_.prefetch_end(hit.visitor);
    }
    std::swap(filling_, waiting_);
    filling_->count = 0;
  }

  HWY_INLINE void offer_to_points(PairHits& found) {
    for (std::size_t i = 0; i < found.count; ++i) {
      const Index visitor = found.hits[i].visitor, point = found.hits[i].point;
      // An estimate can dip below 0.
      const Floats distances = hn::Max(hn::Load(floats, found.distances[i]), hn::Zero(floats));
      hn::Store(distances, floats, found.distances[i]);
      // A point that visits the visitor's list gets this pair from there.
      std::uint32_t bits = lanes_within(distances, hn::Load(floats, &reach_[point])) &
                           ~scan_.probes.from(scan_.list_of_slot[visitor], first_slot_ + point);
      for (; bits != 0; bits &= bits - 1) {
        const Index lane = std::countr_zero(bits);
        const Index slot = first_slot_ + point + lane;
        candidates_.offer(slot, scratch_,
                          [&](const auto& take) { take(found.distances[i][lane], visitor); });
        reach_[point + lane] = candidates_.reach(slot);
      }
    }
  }

  HWY_INLINE void offer_to_visitors(const PairHits& found) {
    for (std::size_t i = 0; i < found.count; ++i) {
      const PairHits::Hit hit = found.hits[i];
      if (hit.to_visitor == 0) continue;
      candidates_.offer(hit.visitor, scratch_, [&](const auto& take) {
        for (std::uint32_t bits = hit.to_visitor; bits != 0; bits &= bits - 1) {
          const Index lane = std::countr_zero(bits);
          take(found.distances[i][lane], first_slot_ + hit.point + lane);
        }
      });
    }
  }

  const PairScan& scan_;
  Candidates& candidates_;
  Index first_slot_;
  std::size_t size_;
  CodedTile layout_;
  Buffer<std::int32_t> tiles_;
  Buffer<float> reach_;  ///< of the list's points, as last seen
  Buffer<std::uint8_t> bytes_;
  ShortlistSpace scratch_;
  Index slots_[MatrixUnit::queries]{};
  CodedQuery queries_[MatrixUnit::queries]{};
  std::optional<MatrixUnit> unit_;
  PairHits hits_[2];
  PairHits *filling_ = &hits_[0], *waiting_ = &hits_[1];
};

void visit_list(const PairScan& scan, Candidates& candidates, std::size_t list,
                std::span<const Index> visitors, bool both_ways) {
  if (!visitors.empty()) PairVisit(scan, candidates, list, both_ways).run(visitors);
}

/// Offers arrive in any order, and later sums must not depend on that.
void write_in_order(const Shortlist& list, Index* indices, float* values) {
  std::fill_n(list.slots + list.count, lanes, no_neighbour);
  for (std::size_t e = 0; e < list.count; ++e) {
    const Words slot = hn::Set(words, list.slots[e]);
    std::size_t rank = 0;
    for (std::size_t i = 0; i < list.count; i += lanes) {
      rank += hn::CountTrue(words, hn::Lt(hn::Load(words, list.slots + i), slot));
    }
    indices[rank] = list.slots[e];
    values[rank] = list.distances[e];
  }
}

}  // namespace warpsne::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpsne::cpu {

HWY_EXPORT(code_slots);
HWY_EXPORT(visit_list);
HWY_EXPORT(write_in_order);

namespace {

Candidates find_candidates(const Workers& workers, MatrixView points, const HostLists& lists,
                           detail::PairSearch& search) {
  const std::size_t slots = lists.first_slot.back();
  std::vector<Index> list_of_slot(slots);
  for (Index list = 0; list < lists.count(); ++list) {
    std::fill_n(&list_of_slot[lists.first_slot[list]], lists.size_of(list), list);
  }
  const ProbeMatrix probes(workers, lists, list_of_slot,
                           static_cast<const HostGraph*>(search.probes.get()));
  search.probes.reset();
  const std::size_t stride = round_up(points.cols, 4 * widest);  // Whole vectors of bytes.
  PairScan scan{points,
                lists,
                list_of_slot,
                probes,
                stride,
                Buffer<float>(stride),
                Buffer<std::uint8_t>(slots * stride),
                Buffer<CodedQuery>(slots)};
  std::ranges::copy(search.centre, scan.centre.begin());
  claim_pages(workers, {bytes_of(scan.bytes)});
  Candidates candidates(workers, lists, search.first, search.count,
                        math::shortlist_length(search.k));

  const std::size_t end = search.first + search.count;
  const auto own_part = [&](std::size_t list) {
    const auto within = [&](std::size_t slot) { return std::clamp(slot, search.first, end); };
    return std::pair(within(lists.first_slot[list]), within(lists.first_slot[list + 1]));
  };
  // The nearer lists come first, so that the reach is short by the time of the many far ones.
  workers.share(0, 1, 20).each(lists.count(), [&](std::size_t list, int) {
    HWY_DYNAMIC_DISPATCH(code_slots)(scan, list);
    const auto [from, to] = own_part(list);
    std::vector<Index> own(to - from);
    std::iota(own.begin(), own.end(), from);
    HWY_DYNAMIC_DISPATCH(visit_list)(scan, candidates, list, own, false);
  });
  for (const bool near : {true, false}) {
    workers.share(near ? 1 : 4, near ? 4 : 20, 20).each(lists.count(), [&](std::size_t list, int) {
      const auto [from, to] = own_part(list);
      const auto visitors = from < to ? probes.visitors(list, near, 0, slots)
                                      : probes.visitors(list, near, search.first, end);
      HWY_DYNAMIC_DISPATCH(visit_list)(scan, candidates, list, visitors, true);
    });
  }
  return candidates;
}

/// Measures the candidates of some rows of the graph, and returns the rows that stay unsure.
std::vector<Index> confirm_rows(MatrixView points, const HostLists& lists,
                                const Candidates& candidates, std::size_t first_slot,
                                std::size_t begin, std::size_t end, HostGraph& graph) {
  const std::size_t stride = round_up(points.cols, widest);
  ShortlistSpace space(end - begin, candidates.capacity());
  Buffer<float> queries((end - begin) * stride);
  std::vector<Shortlist> shortlists;
  std::vector<Index> pending;
  for (Index q = 0; q < end - begin; ++q) {
    const auto slot = static_cast<Index>(first_slot + begin + q);
    const Index row = row_at(lists.rows, slot);
    candidates.read(slot, shortlists.emplace_back(space.empty_list(q, row, true)));
    std::ranges::copy(points.row(row), &queries[q * stride]);
    pending.push_back(q);
  }
  keep_nearest(shortlists.data(), pending, candidates.keep());
  confirm({candidates.keep(), 0, queries.data(), stride, shortlists.data()}, points, lists, pending,
          graph.k);
  for (std::size_t row = begin; row < end; ++row) {
    HWY_DYNAMIC_DISPATCH(write_in_order)
    (shortlists[row - begin], &graph.indices[row * graph.k], &graph.values[row * graph.k]);
  }
  for (Index& q : pending) q += static_cast<Index>(begin);
  return pending;
}

}  // namespace

detail::PairsFound search_pairs(const Workers& workers, MatrixView points, const HostLists& lists,
                                detail::PairSearch search) {
  Candidates candidates = find_candidates(workers.share(0, 3, 4), points, lists, search);
  auto graph = std::make_shared<HostGraph>(search.count, search.k);
  // The candidates are freed a slab at a time, as the graph fills.
  constexpr std::size_t batch = 32;
  const std::size_t slab = round_up(search.count / 8 + 1, batch);
  std::vector<std::vector<Index>> unsure(divide_up(search.count, batch));
  for (std::size_t first = 0; first < search.count; first += slab) {
    const std::size_t end = std::min(first + slab, search.count);
    claim_pages(workers, {bytes_of(graph->indices, first * search.k, end * search.k),
                          bytes_of(graph->values, first * search.k, end * search.k)});
    workers.share(3 * search.count + first, 3 * search.count + end, 4 * search.count)
        .blocks(end - first, batch, [&](std::size_t from, std::size_t to, int) {
          unsure[(first + from) / batch] = confirm_rows(points, lists, candidates, search.first,
                                                        first + from, first + to, *graph);
        });
    candidates.discard_before(search.first + end);
  }
  detail::PairsFound found{std::move(graph)};
  for (const auto& rows : unsure) found.unsure.insert(found.unsure.end(), rows.begin(), rows.end());
  return found;
}

}  // namespace warpsne::cpu
#endif
