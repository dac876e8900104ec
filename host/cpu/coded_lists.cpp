#include "host/cpu/coded_lists.hpp"

#include <algorithm>
#include <cmath>

#include "host/cpu/lists.hpp"
#include "host/cpu/pages.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/coded_lists.cpp"
#include <hwy/foreach_target.h>

#include "host/cpu/byte_dot-inl.hpp"
#include "host/cpu/shortlist-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpsne::cpu::HWY_NAMESPACE {

/// Keeps the reciprocal of a step finite.
constexpr float least_reach = 1e-18F;

/// So many squared steps are taken off an estimate. Then rounding all but never raises it by a
/// hundredth, and a point that is coded too roughly is measured rather than missed.
HWY_INLINE float allowance(std::size_t cols) { return 75 + static_cast<float>(cols) / 8; }

bool can_scan_codes() { return has_byte_dot(); }

/// Codes the `lanes` points from `source` on, which is a column of a float tile.
HWY_INLINE void code_points(const CodedLists& codes, const float* source, const float* mean,
                            std::int32_t* out) {
  const std::size_t cols = codes.lists.cols;
  const auto real = hn::Le(hn::Load(floats, source), hn::Set(floats, FLT_MAX));
  const auto residual = [&](std::size_t j) HWY_ATTR {
    return hn::IfThenElseZero(
        real, hn::Sub(hn::Load(floats, source + j * widest), hn::Set(floats, mean[j])));
  };
  Floats reach = hn::Set(floats, least_reach);
  for (std::size_t j = 0; j < cols; ++j) reach = hn::Max(reach, hn::Abs(residual(j)));
  const Floats per_unit = hn::Div(hn::Set(floats, 127), reach);

  Integers sum = hn::Zero(integers);
  Integers squares = sum;
  for (std::size_t quad = 0; quad < codes.quads; ++quad) {
    Integers packed = hn::Zero(integers);
    for (std::size_t j = 4 * quad; j < std::min(cols, 4 * quad + 4); ++j) {
      const Integers code = hn::NearestInt(hn::Mul(residual(j), per_unit));
      sum = hn::Add(sum, code);
      squares = hn::Add(squares, hn::Mul(code, code));
      packed = hn::Or(packed, hn::ShiftLeftSame(hn::And(code, hn::Set(integers, 0xff)),
                                                static_cast<int>(8 * (j % 4))));
    }
    hn::Store(packed, integers, out + (CodedLists::values + quad) * widest);
  }
  const Floats step = hn::Div(reach, hn::Set(floats, 127));
  const Floats steps2 = hn::Sub(hn::ConvertTo(floats, squares), hn::Set(floats, allowance(cols)));
  const Floats length = hn::Mul(step, hn::Mul(step, steps2));
  hn::Store(hn::Mul(sum, hn::Set(integers, -(unsigned_reach + 1))), integers,
            out + CodedLists::bias * widest);
  hn::Store(hn::BitCast(integers, step), integers, out + CodedLists::step * widest);
  hn::Store(hn::BitCast(integers, hn::IfThenElse(real, length, hn::Set(floats, INFINITY))),
            integers, out + CodedLists::length * widest);
}

void code_list(CodedLists& codes, std::size_t list) {
  const HostLists& lists = codes.lists;
  const std::size_t size = lists.size_of(list);
  const float* source = lists.tiles_of(list);
  const auto column = [&](std::size_t point) {
    return source + point / widest * widest * lists.cols + point % widest;
  };
  float* mean = &codes.means[list * codes.stride];
  for (std::size_t j = 0; j < lists.cols; ++j) {
    // Differences from the first point keep an offset from swallowing the sum.
    const Floats first = hn::Set(floats, source[j * widest]);
    Floats sum = hn::Zero(floats);
    for (std::size_t point = 0; point < size; point += lanes) {
      const Floats apart = hn::Sub(hn::Load(floats, column(point) + j * widest), first);
      sum = hn::Add(sum,
                    hn::IfThenElseZero(hn::FirstN(floats, std::min(size - point, lanes)), apart));
    }
    mean[j] = source[j * widest] + sum_of(sum) / static_cast<float>(size);
  }
  std::int32_t* tiles = &codes.tiles[lists.first_tile[list] * codes.tile_words()];
  for (std::size_t point = 0; point < size; point += lanes) {
    code_points(codes, column(point), mean,
                tiles + point / widest * codes.tile_words() + point % widest);
  }
}

/// Codes a query from the mean of a list, as unsigned bytes.
HWY_INLINE CodedScan::Query code_query(const float* query, const float* mean, std::size_t stride,
                                       std::uint8_t* out) {
  const hn::Rebind<std::uint8_t, hn::ScalableTag<float>> bytes;
  const auto residual = [&](std::size_t j) HWY_ATTR {
    return hn::Sub(hn::Load(floats, query + j), hn::Load(floats, mean + j));
  };
  Floats reach = hn::Set(floats, least_reach);
  for (std::size_t j = 0; j < stride; j += lanes) reach = hn::Max(reach, hn::Abs(residual(j)));
  reach = hn::MaxOfLanes(floats, reach);
  const Floats per_unit = hn::Div(hn::Set(floats, unsigned_reach), reach);
  // Adding this rounds to a whole number, and leaves that, made unsigned, in the lowest byte.
  const Floats shift = hn::Set(floats, 0x1.8p23F + unsigned_reach + 1);
  Floats squares = hn::Zero(floats);
  for (std::size_t j = 0; j < stride; j += lanes) {
    const Floats shifted = hn::MulAdd(residual(j), per_unit, shift);
    const Floats code = hn::Sub(shifted, shift);
    squares = hn::MulAdd(code, code, squares);
    hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(words, shifted)), bytes, out + j);
  }
  const float step = hn::GetLane(reach) * (1.0F / unsigned_reach);
  return {-2 * step, step * (step * (sum_of(squares) - allowance(stride)))};
}

/// The distances between coded queries and coded points.
struct CodedDistances {
  const std::int32_t* tiles;
  std::size_t quads, tile_words;
  const std::uint8_t* bytes;
  std::size_t stride;
  const CodedScan::Query* queries;

  template <int Queries, int Vectors>
  HWY_INLINE void operator()(std::size_t m, std::size_t point,
                             Floats (&distances)[Queries][Vectors]) const {
    const std::int32_t* points[Vectors];
    const auto row = [&](int v, std::size_t r)
                         HWY_ATTR { return hn::Load(integers, points[v] + r * widest); };
    Integers dots[Queries][Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const std::size_t at = point + v * lanes;
      points[v] = tiles + at / widest * tile_words + at % widest;
#pragma GCC unroll 8
      for (int q = 0; q < Queries; ++q) dots[q][v] = row(v, CodedLists::bias);
    }
    const std::uint8_t* first = bytes + m * stride;
    std::size_t quad = 0;
    do {
      Integers values[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) values[v] = row(v, CodedLists::values + quad);
#pragma GCC unroll 8
      for (int q = 0; q < Queries; ++q) {
        std::int32_t four = 0;
        hwy::CopyBytes<4>(first + q * stride + 4 * quad, &four);
        const Integers query = hn::Set(integers, four);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) dots[q][v] = add_byte_dot(dots[q][v], query, values[v]);
      }
    } while (++quad < quads);
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const Floats step = hn::BitCast(floats, row(v, CodedLists::step));
      const Floats length = hn::BitCast(floats, row(v, CodedLists::length));
#pragma GCC unroll 8
      for (int q = 0; q < Queries; ++q) {
        distances[q][v] = hn::MulAdd(hn::Mul(hn::ConvertTo(floats, dots[q][v]), step),
                                     hn::Set(floats, queries[m + q].factor),
                                     hn::Add(length, hn::Set(floats, queries[m + q].length)));
      }
    }
  }
};

void scan_codes(const Scan& scan, std::span<const Index> members, const CodedLists& codes,
                std::size_t list, std::uint8_t* bytes, CodedScan::Query* queries) {
  const std::size_t stride = scan.stride;
  const float* mean = &codes.means[list * stride];
  for (std::size_t m = 0; m < members.size(); ++m) {
    queries[m] = code_query(scan.queries + members[m] * stride, mean, stride, bytes + m * stride);
  }
  const HostLists& lists = codes.lists;
  const CodedDistances measure{&codes.tiles[lists.first_tile[list] * codes.tile_words()],
                               codes.quads,
                               codes.tile_words(),
                               bytes,
                               stride,
                               queries};
  ListVisit(scan, members, measure).run(lists.first_slot[list], lists.size_of(list), lists.cols);
}

/// The squared distances from a query to `lanes` rows.
HWY_INLINE Floats distances_to(const float* query, const float* const (&rows)[lanes],
                               std::size_t cols) {
  Floats sums[lanes];
  const std::size_t whole = (cols - 1) / lanes * lanes;
  const auto tail = hn::FirstN(floats, cols - whole);
#pragma GCC unroll 16
  for (std::size_t i = 0; i < lanes; ++i) {
    const Floats apart =
        hn::Sub(hn::MaskedLoad(tail, floats, rows[i] + whole), hn::Load(floats, query + whole));
    sums[i] = hn::Mul(apart, apart);
  }
  for (std::size_t j = 0; j < whole; j += lanes) {
    const Floats own = hn::Load(floats, query + j);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < lanes; ++i) {
      const Floats apart = hn::Sub(hn::LoadU(floats, rows[i] + j), own);
      sums[i] = hn::MulAdd(apart, apart, sums[i]);
    }
  }
  return sum_each(sums);
}

/// Replaces the estimates by exact distances. Returns the largest change.
float measure_exactly(Shortlist& list, const float* query, const CodedLists& codes) {
  // The last vector is filled up with copies of the first candidate.
  hn::StoreU(hn::Set(floats, list.distances[0]), floats, list.distances + list.count);
  hn::StoreU(hn::Set(words, list.slots[0]), words, list.slots + list.count);
  Floats change = hn::Zero(floats);
  for (std::size_t first = 0; first < list.count; first += lanes) {
    const float* rows[lanes];
    for (std::size_t i = 0; i < lanes; ++i) {
      rows[i] = codes.points.row(row_at(codes.lists.rows, list.slots[first + i])).data();
    }
    const Floats exact = distances_to(query, rows, codes.points.cols);
    change = hn::Max(change, hn::AbsDiff(exact, hn::Load(floats, list.distances + first)));
    hn::Store(exact, floats, list.distances + first);
  }
  return max_of(change);
}

float farthest(const Shortlist& list) {
  hn::StoreU(hn::Zero(floats), floats, list.distances + list.count);
  Floats most = hn::Zero(floats);
  for (std::size_t i = 0; i < list.count; i += lanes) {
    most = hn::Max(most, hn::Load(floats, list.distances + i));
  }
  return max_of(most);
}

}  // namespace warpsne::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpsne::cpu {

HWY_EXPORT(can_scan_codes);
HWY_EXPORT(code_list);
HWY_EXPORT(scan_codes);
HWY_EXPORT(measure_exactly);
HWY_EXPORT(farthest);

bool CodedLists::available() { return HWY_DYNAMIC_DISPATCH(can_scan_codes)(); }

bool CodedLists::serve(const detail::Search& search, const HostLists& lists) {
  constexpr std::size_t fewest_cols = 16;
  constexpr std::size_t most_cols = 1 << 15;  // Sums of more could overflow.
  const std::size_t cols = lists.cols;
  // Measuring the shortlist again must cost less than the codes save.
  const bool pays = lists.scanned_by(search) * cols >= (search.k + 16) * (12 * cols + 1000);
  return search.listed != nullptr && search.norm == detail::Norm::squared_euclidean && pays &&
         cols >= fewest_cols && cols <= most_cols && available();
}

std::size_t CodedLists::spare_for(std::size_t k) { return 4 + k / 8; }

CodedLists::CodedLists(const Workers& workers, const HostLists& source, MatrixView points)
    : lists(source),
      points(points),
      quads(divide_up(lists.cols, 4)),
      stride(round_up(lists.cols, widest)),
      means(lists.count() * stride),
      tiles(lists.first_tile.back() * tile_words()) {
  claim_pages(workers, {bytes_of(tiles)});
  workers.each(lists.count(), [&](std::size_t list, int) {
    HWY_DYNAMIC_DISPATCH(code_list)(*this, list);
  });
}

CodedScan::CodedScan(const CodedLists& codes, std::size_t capacity)
    : codes_(codes), bytes_(capacity * codes.stride), queries_(capacity), trusted_(capacity) {}

void CodedScan::scan_list(const Scan& scan, std::span<const Index> members, std::size_t list) {
  HWY_DYNAMIC_DISPATCH(scan_codes)(scan, members, codes_, list, bytes_.data(), queries_.data());
}

void CodedScan::confirm(const Scan& scan, std::vector<Index>& pending, std::size_t k,
                        std::span<const Index> own_slots) {
  // An exact cut makes what follows independent of the order of the visits.
  keep_nearest(scan.shortlists, pending, scan.keep);
  for (const Index q : pending) {
    Shortlist& list = scan.shortlists[q];
    const float left_out = list.count < scan.keep ? INFINITY : HWY_DYNAMIC_DISPATCH(farthest)(list);
    const float error =
        HWY_DYNAMIC_DISPATCH(measure_exactly)(list, scan.queries + q * scan.stride, codes_);
    // A quarter of the largest error is about the typical one.
    trusted_[q] = left_out - 0.25F * error;
  }
  keep_nearest(scan.shortlists, pending, k, own_slots);
  std::erase_if(pending, [&](Index q) {
    return HWY_DYNAMIC_DISPATCH(farthest)(scan.shortlists[q]) < trusted_[q];
  });
}

}  // namespace warpsne::cpu
#endif
