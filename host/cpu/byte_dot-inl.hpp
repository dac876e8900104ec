// Dot products of bytes, which Debian's Highway lacks. Compiled once for each instruction set.
#if defined(WARPSNE_BYTE_DOT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPSNE_BYTE_DOT_INL
#undef WARPSNE_BYTE_DOT_INL
#else
#define WARPSNE_BYTE_DOT_INL
#endif

#include "host/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpsne::cpu::HWY_NAMESPACE {

/// Unsigned bytes may be up to twice this, plus one. AVX2 adds pairs of products in 16 bits.
inline constexpr int unsigned_reach = HWY_TARGET == HWY_AVX2 ? 63 : 127;

/// Whether `add_byte_dot` may be called.
inline bool has_byte_dot() {
#if HWY_TARGET == HWY_AVX3
  return __builtin_cpu_supports("avx512vnni") != 0;
#else
  return HWY_TARGET == HWY_AVX2;
#endif
}

/// Adds to each lane the dot product of its four unsigned and four signed bytes.
HWY_INLINE Integers add_byte_dot(Integers sum, [[maybe_unused]] Integers unsigned_bytes,
                                 [[maybe_unused]] Integers signed_bytes) {
#if HWY_TARGET == HWY_AVX3
  // The intrinsic would need a further target, and so a further copy of every kernel.
  __m512i raw = sum.raw;
  asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
  sum = Integers{raw};
#elif HWY_TARGET == HWY_AVX2
  const __m256i pairs = _mm256_maddubs_epi16(unsigned_bytes.raw, signed_bytes.raw);
  sum = hn::Add(sum, Integers{_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))});
#endif
  return sum;
}

}  // namespace warpsne::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
