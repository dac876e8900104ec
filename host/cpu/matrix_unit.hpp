#pragma once

#include <array>
#include <cstdint>

#include "host/cpu/byte_codes.hpp"

namespace warpsne::cpu {

/// One thread's use of Intel's matrix unit (AMX), which multiplies blocks of bytes several times as
/// fast as vectors do. Its sums are exact, so a map is the same without it.
class MatrixUnit {
 public:
  static constexpr std::size_t queries = 32, most_tiles = 4;

  /// The layout for rows of this width: the unit's if they gain by it, and it may be used.
  static CodedTile layout_for(std::size_t cols);

  MatrixUnit();
  MatrixUnit(const MatrixUnit&) = delete;
  MatrixUnit& operator=(const MatrixUnit&) = delete;
  ~MatrixUnit();

  /// Multiplies `queries` rows of bytes, `stride` apart, with `count` tiles, and adds their biases.
  /// Each row is read up to the layout's padded width.
  void multiply(const std::uint8_t* bytes, std::size_t stride, const std::int32_t* tiles,
                std::size_t count, const CodedTile& layout);
  /// A row of `widest` words for each query.
  const std::int32_t* products(std::size_t tile) const { return products_[tile].data(); }

 private:
  alignas(64) std::array<std::int32_t, queries * widest> products_[most_tiles];
};

}  // namespace warpsne::cpu
