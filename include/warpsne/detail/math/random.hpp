#pragma once

// Counter-based random numbers: a value depends on its seed and its number, never on order.

#include <cmath>
#include <cstdint>

#include "warpsne/detail/math/portable.hpp"

namespace warpsne::math {

/// The SplitMix64 finaliser.
WARPSNE_FORMULA std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

WARPSNE_FORMULA std::uint64_t random_bits(std::uint64_t seed, std::uint64_t counter) {
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15ULL;
  return mix(mix(seed + golden) + (counter + 1) * golden);
}

/// Uniform on (0, 1).
WARPSNE_FORMULA double random_uniform(std::uint64_t seed, std::uint64_t counter) {
  return (static_cast<double>(random_bits(seed, counter) >> 12) + 0.5) * 0x1p-52;
}

WARPSNE_FORMULA double random_normal(std::uint64_t seed, std::uint64_t counter) {
  constexpr double two_pi = 6.283185307179586;
  return std::sqrt(-2 * std::log(random_uniform(seed, 2 * counter))) *
         std::cos(two_pi * random_uniform(seed, 2 * counter + 1));
}

struct TieHash {
  static constexpr std::uint32_t query_step = 0x9e3779b9U;
  static constexpr std::uint32_t first_factor = 0x85ebca6bU;
  static constexpr std::uint32_t second_factor = 0xc2b2ae35U;
};

/// Orders equally distant candidates differently for each query. One-to-one in `candidate`.
WARPSNE_FORMULA std::uint32_t tie_rank(std::uint32_t candidate, std::uint32_t query) {
  std::uint32_t x = candidate + query * TieHash::query_step;
  x = (x ^ (x >> 16)) * TieHash::first_factor;
  x = (x ^ (x >> 13)) * TieHash::second_factor;
  return x ^ (x >> 16);
}

}  // namespace warpsne::math
