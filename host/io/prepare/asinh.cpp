#include <algorithm>
#include <numbers>

#include "host/io/prepare/transform.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/io/prepare/asinh.cpp"
#include <hwy/foreach_target.h>
// The order matters: foreach_target.h comes first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpsne::io::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Within 1e-12 of the true value, which takes half the work of Highway's last digits.
template <class Tag, class Vector>
HWY_INLINE Vector asinh_of(Tag d, Vector x) {
  const Vector size = hn::Abs(x);
  // Past 2^28, 1 is lost beside the square, and asinh is ln(size) + ln(2).
  const auto huge = hn::Gt(size, hn::Set(d, 0x1p28));
  const Vector root = hn::Sqrt(hn::MulAdd(x, x, hn::Set(d, 1)));
  const Vector logarithm = hn::Add(hn::Log(d, hn::Add(size, hn::IfThenZeroElse(huge, root))),
                                   hn::IfThenElseZero(huge, hn::Set(d, std::numbers::ln2)));
  const Vector series = hn::MulAdd(hn::Mul(x, x), hn::Mul(x, hn::Set(d, -1.0 / 6)), x);
  return hn::IfThenElse(hn::Lt(size, hn::Set(d, 0x1p-10)), series, hn::CopySign(logarithm, x));
}

void asinh_lanes(double* values, std::size_t count, double factor) {
  constexpr std::size_t most_lanes = 8;
  const hn::CappedTag<double, most_lanes> d;
  const auto step = [&](double* at) HWY_ATTR {
    const auto x = hn::Mul(hn::LoadU(d, at), hn::Set(d, factor));
    hn::StoreU(hn::IfThenElse(hn::IsFinite(x), asinh_of(d, x), x), d, at);
  };
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) step(values + i);
  double tail[most_lanes] = {};
  std::copy(values + i, values + count, tail);
  step(tail);
  std::copy_n(tail, count - i, values + i);
}

}  // namespace warpsne::io::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpsne::io {

HWY_EXPORT(asinh_lanes);

void scaled_asinh(std::span<double> values, double factor) {
  HWY_DYNAMIC_DISPATCH(asinh_lanes)(values.data(), values.size(), factor);
}

}  // namespace warpsne::io
#endif
