#pragma once

// Shortlisting in one byte for each value. A row is held as whole multiples of its own step from a
// centre, so the squared distance of two rows is about
//
//   coded_length(a) + coded_length(b) - 2 * step(a) * step(b) * (the dot product of their bytes)

#include <cstddef>

#include "warpsne/detail/math/portable.hpp"

namespace warpsne::math {

/// A row's largest value is taken to be at least this, which keeps the step's reciprocal finite.
inline constexpr float least_coded_reach = 1e-18F;
/// Sums over more columns could overflow 32 bits.
inline constexpr std::size_t most_coded_cols = 1 << 15;

/// So many squared steps are taken off a row's squared length. Then rounding all but never raises
/// an estimate by a hundredth, and a row that is coded too roughly is measured rather than missed.
WARPSNE_FORMULA float coding_allowance(std::size_t cols) {
  return 75 + static_cast<float>(cols) / 8;
}

/// How many candidates are measured exactly in order to find k.
WARPSNE_FORMULA std::size_t shortlist_length(std::size_t k) { return k + 4 + k / 8; }

/// Whether a shortlist held the nearest. `kth` is the exact distance of the last one kept,
/// `left_out` the least estimate that a row off the shortlist can have, and `error` the largest
/// error of an estimate on it, of which a quarter is about the typical one. Nothing is nearer than
/// duplicates.
WARPSNE_FORMULA bool shortlist_sufficed(float kth, float left_out, float error) {
  return kth == 0 || kth < left_out - 0.25F * error;
}

}  // namespace warpsne::math
