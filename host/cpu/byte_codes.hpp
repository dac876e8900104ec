#pragma once

// How the CPU holds the codes of math/byte_codes.hpp.

#include <cstdint>

#include "host/cpu/values.hpp"
#include "warpsne/detail/math/byte_codes.hpp"

namespace warpsne::cpu {

/// The layout of `widest` coded points.
struct CodedTile {
  /// Each row holds a word for each point.
  enum Row : std::uint8_t {
    bias,    ///< what the dot product starts from, to make up for the queries' offset
    step,    ///< float
    length,  ///< float: the coded point's squared length, less an allowance; infinite for padding
    values,  ///< the first of the rows that hold four columns each
  };

  /// The matrix unit takes 64 columns at a time, so its tiles are padded with zeros.
  CodedTile(std::size_t cols, bool unit)
      : quads(divide_up(cols, 4)),
        words((values + round_up(quads, unit ? widest : 1)) * widest),
        for_matrix_unit(unit) {}

  std::size_t quads, words;
  bool for_matrix_unit;
};

struct CodedQuery {
  float factor;  ///< -2 times the step
  float length;
};

}  // namespace warpsne::cpu
