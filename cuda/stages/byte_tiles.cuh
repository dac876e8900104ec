#pragma once

// Coding rows in bytes, and laying out their products for cuBLAS. A batch of queries makes visits
// to lists. The visits are sorted by list and their queries' bytes gathered, so that one tile of
// products is `tile_visits` consecutive visits against `tile_slots` consecutive slots. A tile that
// overhangs its list multiplies whatever comes next, and those products are never read.

#include <cstdint>

#include "cuda/runtime/warp.cuh"
#include "cuda/stages/stages.hpp"
#include "warpsne/detail/math/byte_codes.hpp"

namespace warpsne::gpu {

/// The codes of math/byte_codes.hpp, in signed bytes.
struct CodedRows {
  /// Tensor cores want rows that start on multiples of 16 bytes.
  static constexpr unsigned alignment = 16;

  uint4* bytes;
  float2* scales;  ///< each row's step, and its coded length
  unsigned width;  ///< of a row, in units of `alignment`
};

__device__ inline float estimate_distance(int dot, float2 a, float2 b) {
  return fmaxf(a.y + b.y - 2 * (a.x * b.x) * static_cast<float>(dot), 0);
}

struct CodeRows {
  const float* values;
  const Index* rows;  ///< null: in order
  const float* centre;
  unsigned cols;
  CodedRows coded;

  __device__ void operator()(std::size_t i) const {
    const float* row = values + (rows != nullptr ? rows[i] : i) * cols;
    float reach = math::least_coded_reach;
    for (unsigned j = lane_id(); j < cols; j += warp_lanes) {
      reach = fmaxf(reach, fabsf(row[j] - centre[j]));
    }
    reach = warp_max(reach);
    const float per_unit = 127 / reach;
    auto* bytes = reinterpret_cast<std::int8_t*>(coded.bytes + i * coded.width);
    unsigned squares = 0;
    for (unsigned j = lane_id(); j < coded.width * CodedRows::alignment; j += warp_lanes) {
      const int code = j < cols ? __float2int_rn((row[j] - centre[j]) * per_unit) : 0;
      bytes[j] = static_cast<std::int8_t>(code);
      squares += code * code;
    }
    const float steps2 = static_cast<float>(warp_sum(squares)) - math::coding_allowance(cols);
    const float step = reach / 127;
    if (lane_id() == 0) coded.scales[i] = {step, step * (step * steps2)};
  }
};

/// A visit at its place in the sorted order.
struct alignas(16) Visitor {
  Index query, home;  ///< the query, and its own list
  float2 scale;
};

/// One batch of visits. Each of its queries has room for `per_query`.
struct Visits {
  static constexpr unsigned tile_visits = 64, tile_slots = 128;
  static constexpr unsigned tile_size = tile_visits * tile_slots;

  const Index* list_offsets;
  unsigned lists;  ///< also the list of a visit that is not made
  /// The batch's i-th query is first_query + i * query_step, unless that reaches `end_query`.
  std::size_t first_query, query_step, end_query;
  unsigned per_query, count;

  unsigned* list_of_visit;
  unsigned* place_of_visit;         ///< in the sorted order
  unsigned* first_place;            ///< of each list, and the end
  const std::uint64_t* first_tile;  ///< of each list, and the end
  Visitor* visitors;
  int* products;

  __device__ std::size_t query(std::size_t i) const { return first_query + i * query_step; }
  __device__ unsigned strips(unsigned list) const {
    return (list_offsets[list + 1] - list_offsets[list] + tile_slots - 1) / tile_slots;
  }
  /// The products of the list's n-th visitor. Those with each further strip lie a tile on.
  __device__ const int* products_of(std::uint64_t list_tile, unsigned list_strips,
                                    unsigned n) const {
    const std::uint64_t tile = list_tile + std::uint64_t{n / tile_visits} * list_strips;
    return products + tile * tile_size + n % tile_visits * tile_slots;
  }
};

/// Which lists the queries visit. Without probes there is one list, which all visit.
struct Itineraries {
  const Index* probes;
  unsigned probe_count;
  const Index* homes;  ///< the list of each slot
  /// A visit is made if the query, or any of the list, is among these slots.
  std::size_t first_answered, end_answered;

  /// The own list comes first, as it gives the best first bound.
  __device__ unsigned list_of(std::size_t query, unsigned visit, const Visits& visits) const {
    if (probes == nullptr) return 0;
    const Index list = visit == 0 ? homes[query] : probes[query * probe_count + visit - 1];
    const bool needed = (query >= first_answered && query < end_answered) ||
                        (visits.list_offsets[list] < end_answered &&
                         visits.list_offsets[list + 1] > first_answered);
    return needed && (visit == 0 || list != homes[query]) ? list : visits.lists;
  }
};

struct NameVisits {
  Visits visits;
  Itineraries itineraries;
  unsigned* numbers;

  __device__ void operator()(std::size_t i) const {
    const std::size_t query = visits.query(i / visits.per_query);
    visits.list_of_visit[i] = query < visits.end_query
                                  ? itineraries.list_of(query, i % visits.per_query, visits)
                                  : visits.lists;
    numbers[i] = static_cast<unsigned>(i);
  }
};

/// For each list, and the end.
struct CountTiles {
  Visits visits;
  const unsigned* sorted_lists;
  unsigned* tiles;

  __device__ void operator()(std::size_t i) const {
    const auto list = static_cast<unsigned>(i);
    const unsigned first = first_at_least(sorted_lists, visits.count, list);
    visits.first_place[list] = first;
    tiles[list] = 0;
    if (list == visits.lists) return;
    const unsigned count = first_at_least(sorted_lists, visits.count, list + 1) - first;
    tiles[list] = (count + Visits::tile_visits - 1) / Visits::tile_visits * visits.strips(list);
  }
};

/// Eight threads copy the bytes of one place.
struct GatherVisitors {
  static constexpr unsigned threads = 8;

  Visits visits;
  const unsigned* sorted_numbers;
  const Index* homes;  ///< may be null
  CodedRows queries;
  uint4* gathered;

  __device__ void operator()(std::size_t i) const {
    const std::size_t place = i / threads;
    if (place >= visits.first_place[visits.lists]) return;
    const unsigned visit = sorted_numbers[place];
    const std::size_t query = visits.query(visit / visits.per_query);
    for (unsigned j = i % threads; j < queries.width; j += threads) {
      gathered[place * queries.width + j] = queries.bytes[query * queries.width + j];
    }
    if (i % threads != 0) return;
    visits.place_of_visit[visit] = static_cast<unsigned>(place);
    visits.visitors[place] = {static_cast<Index>(query), homes != nullptr ? homes[query] : 0,
                              queries.scales[query]};
  }
};

/// A warp points cuBLAS at the tiles of one list.
struct AddressTiles {
  Visits visits;
  CodedRows listed;
  const uint4* gathered;
  const void **slot_bytes, **visitor_bytes;
  void** products;

  __device__ void operator()(std::size_t list) const {
    const std::uint64_t first = visits.first_tile[list];
    const unsigned strips = visits.strips(static_cast<unsigned>(list));
    const auto count = static_cast<unsigned>(visits.first_tile[list + 1] - first);
    for (unsigned t = lane_id(); t < count; t += warp_lanes) {
      const std::size_t slot = visits.list_offsets[list] + t % strips * Visits::tile_slots;
      const std::size_t place = visits.first_place[list] + t / strips * Visits::tile_visits;
      slot_bytes[first + t] = listed.bytes + slot * listed.width;
      visitor_bytes[first + t] = gathered + place * listed.width;
      products[first + t] = visits.products + (first + t) * Visits::tile_size;
    }
  }
};

}  // namespace warpsne::gpu
