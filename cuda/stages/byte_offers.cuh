#pragma once

// From tiles of products to shortlists, and from those to exact neighbours. In each kernel one warp
// alone touches a shortlist, and thins it before it can overflow.

#include "cuda/stages/byte_tiles.cuh"
#include "cuda/stages/selection.cuh"

namespace warpsne::gpu {

/// The shortlists of the queries from `pass.first` on.
struct Shortlists {
  Candidates candidates;
  Key* bounds;
  Pass pass;
  unsigned keep;
  unsigned limit;  ///< a list that passes this count is thinned, and so has room for a strip

  __device__ Key* keys(std::size_t i) const { return candidates.keys + i * candidates.capacity; }
  __device__ Ranking ranking(std::size_t i) const { return {pass.row_of(i), pass.shuffle_ties}; }

  /// Leaves from `least` to `most` of more candidates, and returns their bound.
  __device__ Key cut(std::size_t i, unsigned& count, unsigned least, unsigned most) const {
    __syncwarp();
    const Key bound = find_bound(keys(i), count, least, most, ranking(i));
    count = keep_within(keys(i), count, bound, ranking(i), keys(i));
    return bound;
  }
  __device__ Key thin(std::size_t i, unsigned& count) const {
    return cut(i, count, keep, keep + keep / 4);
  }
};

struct EmptyShortlists {
  Shortlists shortlists;

  __device__ void operator()(std::size_t i) const {
    shortlists.candidates.counts[i] = 0;
    shortlists.bounds[i] = pack(to_ordered(INFINITY), ~0U);
  }
};

/// A warp offers the slots of the lists that one query visits to that query.
struct OfferToVisitors {
  static constexpr unsigned runs = Visits::tile_slots / warp_lanes;

  Visits visits;
  const float2 *query_scales, *slot_scales;
  Shortlists shortlists;
  bool queries_are_slots;

  __device__ void operator()(std::size_t in_batch) const {
    const std::size_t query = visits.query(in_batch), i = query - shortlists.pass.first;
    if (i >= shortlists.pass.count) return;
    const Index own_slot = queries_are_slots ? static_cast<Index>(query) : no_neighbour;
    const float2 scale = query_scales[query];
    const Ranking ranking = shortlists.ranking(i);
    unsigned count = shortlists.candidates.counts[i];
    Key bound = shortlists.bounds[i];
    for (std::size_t visit = in_batch * visits.per_query; visit < (in_batch + 1) * visits.per_query;
         ++visit) {
      const unsigned list = visits.list_of_visit[visit];
      if (list == visits.lists) continue;
      const int* dots = visits.products_of(visits.first_tile[list], visits.strips(list),
                                           visits.place_of_visit[visit] - visits.first_place[list]);
      const Index end = visits.list_offsets[list + 1];
      for (Index first = visits.list_offsets[list]; first < end; first += Visits::tile_slots) {
        // All four loads are under way before the first vote.
        float distances[runs];
#pragma unroll
        for (unsigned run = 0; run < runs; ++run) {
          const unsigned at = run * warp_lanes + lane_id();
          distances[run] =
              estimate_distance(dots[at], scale, slot_scales[lesser(first + at, end - 1)]);
        }
#pragma unroll
        for (unsigned run = 0; run < runs; ++run) {
          const Index slot = first + run * warp_lanes + lane_id();
          const Key key = pack(to_ordered(distances[run]), slot);
          count = warp_append(shortlists.keys(i), count, key,
                              slot < end && slot != own_slot && ranking.within(key, bound));
        }
        if (count > shortlists.limit) bound = shortlists.thin(i, count);
        dots += Visits::tile_size;
      }
    }
    __syncwarp();
    if (lane_id() != 0) return;
    shortlists.candidates.counts[i] = count;
    shortlists.bounds[i] = bound;
  }
};

/// A bit for each list and answered slot: whether the slot visits the list.
struct VisitBits {
  unsigned* words;
  std::size_t words_per_list;

  __device__ unsigned& word(Index list, std::size_t i) const {
    return words[list * words_per_list + i / 32];
  }
};

struct MarkVisits {
  Itineraries itineraries;
  VisitBits bits;

  __device__ void operator()(std::size_t visit) const {
    const unsigned probes = itineraries.probe_count;
    const std::size_t i = visit / (probes + 1), slot = itineraries.first_answered + i;
    const unsigned probe = visit % (probes + 1);
    const Index list =
        probe < probes ? itineraries.probes[slot * probes + probe] : itineraries.homes[slot];
    atomicOr(&bits.word(list, i), 1U << i % 32);
  }
};

/// A lane offers the visitors of one slot's list to that slot.
struct OfferToListed {
  static constexpr unsigned together = 4;

  Visits visits;
  const Index* homes;
  const float2* slot_scales;
  VisitBits bits;
  Shortlists shortlists;

  __device__ void operator()(std::size_t warp) const {
    const bool real = warp * warp_lanes + lane_id() < shortlists.pass.count;
    const std::size_t i = real ? warp * warp_lanes + lane_id() : warp * warp_lanes;
    const std::size_t slot = shortlists.pass.first + i;
    const Index list = homes[slot];
    const auto within = static_cast<unsigned>(slot - visits.list_offsets[list]);
    const std::uint64_t tile = visits.first_tile[list] + within / Visits::tile_slots;
    const unsigned strips = visits.strips(list);
    const Visitor* visitors = visits.visitors + visits.first_place[list];
    const unsigned visitor_count =
        real ? visits.first_place[list + 1] - visits.first_place[list] : 0;
    const float2 scale = slot_scales[slot];
    const Ranking ranking = shortlists.ranking(i);
    unsigned count = real ? shortlists.candidates.counts[i] : 0;
    Key bound = shortlists.bounds[i];

    const unsigned most = warp_max(visitor_count);
    for (unsigned first = 0; first < most; first += together) {
      Key keys[together];
      unsigned taken = 0;
#pragma unroll
      for (unsigned n = 0; n < together && first < visitor_count; ++n) {
        const unsigned place = lesser(first + n, visitor_count - 1);
        const Visitor visitor = visitors[place];
        const int dot = visits.products_of(tile, strips, place)[within % Visits::tile_slots];
        keys[n] = pack(to_ordered(estimate_distance(dot, visitor.scale, scale)), visitor.query);
        // A slot that visits the visitor's list gets this pair from there.
        const bool met = (bits.word(visitor.home, i) >> i % 32 & 1) != 0;
        taken |= place == first + n && !met && ranking.within(keys[n], bound) ? 1U << n : 0;
      }
#pragma unroll
      for (unsigned n = 0; n < together; ++n) {
        if ((taken >> n & 1) != 0) shortlists.keys(i)[count++] = keys[n];
      }
      thin_full(warp * warp_lanes, count, bound);
    }
    __syncwarp();
    if (!real) return;
    shortlists.candidates.counts[i] = count;
    shortlists.bounds[i] = bound;
  }

  __device__ void thin_full(std::size_t first, unsigned& count, Key& bound) const {
    for (unsigned full = __ballot_sync(all_lanes, count > shortlists.limit); full != 0;
         full &= full - 1) {
      const unsigned lane = __ffs(static_cast<int>(full)) - 1;
      unsigned its_count = warp_max(lane_id() == lane ? count : 0);
      const Key its_bound = shortlists.thin(first + lane, its_count);
      if (lane_id() != lane) continue;
      count = its_count;
      bound = its_bound;
    }
  }
};

/// A warp replaces one slot's estimates by exact distances, and keeps the k nearest.
struct ConfirmShortlists {
  const float* values;
  unsigned cols, k;
  Shortlists shortlists;
  unsigned* unsure_count;
  Index* unsure;

  __device__ void operator()(std::size_t i) const {
    Key* keys = shortlists.keys(i);
    unsigned count = shortlists.candidates.counts[i];
    if (count > shortlists.keep) shortlists.cut(i, count, shortlists.keep, shortlists.keep);
    const float left_out = count < shortlists.keep ? INFINITY : farthest(keys, count);
    const float* own = values + std::size_t{shortlists.pass.row_of(i)} * cols;
    float error = 0;
    for (unsigned e = 0; e < count; ++e) {
      const Key key = keys[e];
      const Index* rows = shortlists.pass.rows;
      const float* other =
          values + std::size_t{rows != nullptr ? rows[low_half(key)] : low_half(key)} * cols;
      float sum = 0;
#pragma unroll 8
      for (unsigned j = lane_id(); j < cols; j += warp_lanes) {
        sum += (own[j] - other[j]) * (own[j] - other[j]);
      }
      sum = warp_sum(sum);
      error = fmaxf(error, fabsf(sum - from_ordered(high_half(key))));
      __syncwarp();
      if (lane_id() == 0) keys[e] = pack(to_ordered(sum), low_half(key));
    }
    __syncwarp();
    if (count > k) shortlists.cut(i, count, k, k);
    const float kth = farthest(keys, count);
    __syncwarp();
    if (lane_id() != 0) return;
    shortlists.candidates.counts[i] = count;
    if (!math::shortlist_sufficed(kth, left_out, error)) {
      unsure[atomicAdd(unsure_count, 1U)] = static_cast<Index>(i);
    }
  }

  __device__ static float farthest(const Key* keys, unsigned count) {
    unsigned most = 0;
    for (unsigned e = lane_id(); e < count; e += warp_lanes)
      most = greater(most, high_half(keys[e]));
    return from_ordered(warp_max(most));
  }
};

}  // namespace warpsne::gpu
