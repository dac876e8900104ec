#include "host/cpu/coded_lists.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "host/cpu/lists.hpp"
#include "host/cpu/pages.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/coded_lists.cpp"
#include <hwy/foreach_target.h>

#include "host/cpu/byte_codes-inl.hpp"
#include "host/cpu/shortlist-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpsne::cpu::HWY_NAMESPACE {

bool can_scan_codes() { return has_byte_dot(); }

/// Codes the `lanes` points from `source` on, which is a column of a float tile.
HWY_INLINE void code_points(std::size_t cols, const float* source, const float* mean,
                            std::int32_t* out) {
  const auto real = hn::Le(hn::Load(floats, source), hn::Set(floats, FLT_MAX));
  const auto residual = [&](std::size_t j) HWY_ATTR {
    return hn::IfThenElseZero(
        real, hn::Sub(hn::Load(floats, source + j * widest), hn::Set(floats, mean[j])));
  };
  Floats reach = hn::Set(floats, math::least_coded_reach);
  for (std::size_t j = 0; j < cols; ++j) reach = hn::Max(reach, hn::Abs(residual(j)));
  const Floats per_unit = hn::Div(hn::Set(floats, 127), reach);

  Integers sum = hn::Zero(integers);
  Integers squares = sum;
  for (std::size_t quad = 0; quad < divide_up(cols, 4); ++quad) {
    Integers packed = hn::Zero(integers);
    for (std::size_t j = 4 * quad; j < std::min(cols, 4 * quad + 4); ++j) {
      const Integers code = hn::NearestInt(hn::Mul(residual(j), per_unit));
      sum = hn::Add(sum, code);
      squares = hn::Add(squares, hn::Mul(code, code));
      packed = hn::Or(packed, hn::ShiftLeftSame(hn::And(code, hn::Set(integers, 0xff)),
                                                static_cast<int>(8 * (j % 4))));
    }
    hn::Store(packed, integers, out + (CodedTile::values + quad) * widest);
  }
  const Floats step = hn::Div(reach, hn::Set(floats, 127));
  const Floats steps2 =
      hn::Sub(hn::ConvertTo(floats, squares), hn::Set(floats, math::coding_allowance(cols)));
  const Floats length = hn::Mul(step, hn::Mul(step, steps2));
  hn::Store(hn::Mul(sum, hn::Set(integers, -query_offset)), integers,
            out + CodedTile::bias * widest);
  hn::Store(hn::BitCast(integers, step), integers, out + CodedTile::step * widest);
  hn::Store(hn::BitCast(integers, hn::IfThenElse(real, length, hn::Set(floats, INFINITY))),
            integers, out + CodedTile::length * widest);
}

/// Fills as many coded tiles as the list has tiles.
void code_list(TileReader& reader, std::size_t list, const float* mean, const CodedTile& layout,
               std::int32_t* out) {
  const std::size_t size = reader.lists().size_of(list);
  const std::size_t cols = reader.lists().cols;
  const float* tiles = nullptr;
  for (std::size_t point = 0; point < size; point += lanes) {
    const std::size_t within = point % TileReader::most_points;
    if (within == 0) tiles = reader.read(list, point);
    code_points(cols, tiles + within / widest * widest * cols + point % widest, mean,
                out + point / widest * layout.words + point % widest);
  }
}

void find_mean(TileReader& reader, std::size_t list, float* mean) {
  const std::size_t size = reader.lists().size_of(list);
  const std::size_t cols = reader.lists().cols;
  std::vector<float> first(cols);
  for (std::size_t start = 0; start < size; start += TileReader::most_points) {
    const float* tiles = reader.read(list, start);
    const std::size_t count = std::min(size - start, TileReader::most_points);
    for (std::size_t j = 0; j < cols; ++j) {
      // Summing differences from the first point keeps the precision if the data has a large
      // offset.
      if (start == 0) first[j] = tiles[j * widest];
      Floats sum = hn::Zero(floats);
      for (std::size_t point = 0; point < count; point += lanes) {
        const float* values = tiles + (point / widest * cols + j) * widest + point % widest;
        const Floats apart = hn::Sub(hn::Load(floats, values), hn::Set(floats, first[j]));
        sum = hn::Add(
            sum, hn::IfThenElseZero(hn::FirstN(floats, std::min(count - point, lanes)), apart));
      }
      mean[j] += sum_of(sum);
    }
  }
  for (std::size_t j = 0; j < cols; ++j) mean[j] = first[j] + mean[j] / static_cast<float>(size);
}

void code_from_mean(CodedLists& codes, TileReader& reader, std::size_t list) {
  float* mean = &codes.means[list * codes.stride];
  find_mean(reader, list, mean);
  code_list(reader, list, mean, codes.layout,
            &codes.tiles[codes.lists.first_tile[list] * codes.layout.words]);
}

void scan_codes(const Scan& scan, std::span<const Index> members, const CodedLists& codes,
                std::size_t list, std::uint8_t* bytes, CodedQuery* queries) {
  const std::size_t stride = scan.stride;
  const float* mean = &codes.means[list * stride];
  for (std::size_t m = 0; m < members.size(); ++m) {
    queries[m] = code_query(scan.queries + members[m] * stride, mean, stride, bytes + m * stride);
  }
  const HostLists& lists = codes.lists;
  // For a few queries, most of the unit's block would be wasted.
  std::optional<MatrixUnit> unit;
  if (members.size() >= MatrixUnit::queries / 4 && codes.layout.for_matrix_unit) unit.emplace();
  const CodedDistances measure{&codes.tiles[lists.first_tile[list] * codes.layout.words],
                               codes.layout,
                               bytes,
                               stride,
                               queries,
                               unit ? &*unit : nullptr};
  ListVisit(scan, members, measure).run(lists.first_slot[list], lists.size_of(list), lists.cols);
}

}  // namespace warpsne::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpsne::cpu {

HWY_EXPORT(can_scan_codes);
HWY_EXPORT(code_from_mean);
HWY_EXPORT(scan_codes);

bool CodedLists::available() { return HWY_DYNAMIC_DISPATCH(can_scan_codes)(); }

bool CodedLists::serve(const detail::Search& search, const HostLists& lists) {
  constexpr std::size_t fewest_cols = 16;
  const std::size_t cols = lists.cols;
  // Measuring the shortlist again must cost less than the codes save.
  const bool pays =
      search.rough || lists.scanned_by(search) * cols >= (search.k + 16) * (12 * cols + 1000);
  return search.listed != nullptr && search.norm == detail::Norm::squared_euclidean && pays &&
         cols >= fewest_cols && cols <= math::most_coded_cols && available();
}

CodedLists::CodedLists(const Workers& workers, const HostLists& source)
    : lists(source),
      layout(MatrixUnit::layout_for(lists.cols)),
      stride(round_up(lists.cols, widest)),
      means(lists.count() * stride),
      tiles(lists.first_tile.back() * layout.words) {
  claim_pages(workers, {bytes_of(tiles)});
  workers.blocks(lists.count(), 8, [&](std::size_t list, std::size_t end, int) {
    TileReader reader(lists);
    for (; list < end; ++list) HWY_DYNAMIC_DISPATCH(code_from_mean)(*this, reader, list);
  });
}

CodedScan::CodedScan(const CodedLists& codes, std::size_t capacity)
    : codes_(codes), bytes_((capacity + MatrixUnit::queries) * codes.stride), queries_(capacity) {}

void CodedScan::scan_list(const Scan& scan, std::span<const Index> members, std::size_t list) {
  HWY_DYNAMIC_DISPATCH(scan_codes)(scan, members, codes_, list, bytes_.data(), queries_.data());
}

}  // namespace warpsne::cpu
#endif
