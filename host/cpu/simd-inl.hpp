// Vector types and shuffles, compiled once for each instruction set.
#if defined(WARPSNE_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPSNE_SIMD_INL
#undef WARPSNE_SIMD_INL
#else
#define WARPSNE_SIMD_INL
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace warpsne::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> floats;
inline constexpr hn::ScalableTag<std::uint32_t> words;
inline constexpr hn::ScalableTag<std::int32_t> integers;
using Integers = hn::Vec<hn::ScalableTag<std::int32_t>>;
using Floats = hn::Vec<hn::ScalableTag<float>>;
using Words = hn::Vec<hn::ScalableTag<std::uint32_t>>;
inline constexpr std::size_t lanes = hn::MaxLanes(floats);

/// How many vectors wide a tile of four rows can be without spilling registers.
inline constexpr int tile_vectors = lanes == 16 ? 4 : 2;

HWY_INLINE float sum_of(Floats v) { return hn::GetLane(hn::SumOfLanes(floats, v)); }
HWY_INLINE float min_of(Floats v) { return hn::GetLane(hn::MinOfLanes(floats, v)); }
HWY_INLINE float max_of(Floats v) { return hn::GetLane(hn::MaxOfLanes(floats, v)); }

/// Regards `v` as one array of records of `Count` fields, and leaves field f in v[f]. With as
/// many vectors as lanes, that is a transposition.
template <std::size_t Count>
HWY_INLINE void deinterleave([[maybe_unused]] Floats (&v)[Count]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (std::size_t round = 1; round < Count; round *= 2) {
    Floats next[Count];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count / 2; ++i) {
      next[i] = hn::ConcatEven(floats, v[2 * i + 1], v[2 * i]);
      next[i + Count / 2] = hn::ConcatOdd(floats, v[2 * i + 1], v[2 * i]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Count; ++i) v[i] = next[i];
  }
#endif
}

/// Lane i of the result is the sum of the lanes of v[i], which is overwritten.
HWY_INLINE Floats sum_each(Floats (&v)[lanes]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (std::size_t count = lanes / 2; count > 0; count /= 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) {
      v[i] = hn::Add(hn::ConcatEven(floats, v[2 * i + 1], v[2 * i]),
                     hn::ConcatOdd(floats, v[2 * i + 1], v[2 * i]));
    }
  }
#endif
  return v[0];
}

/// Loads one vector of each field from an array of records.
template <std::size_t Count>
HWY_INLINE void load_fields(const float* records, Floats (&fields)[Count]) {
#pragma GCC unroll 16
  for (std::size_t i = 0; i < Count; ++i) fields[i] = hn::LoadU(floats, records + i * lanes);
  deinterleave(fields);
}

}  // namespace warpsne::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
