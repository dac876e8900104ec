#pragma once

#include <cufft.h>

#include <atomic>
#include <cstddef>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include "cuda/runtime/device.hpp"

namespace warpsne::gpu {

/// Unscaled, out-of-place transforms of a real cube, in a work area that the caller owns.
class Fft {
 public:
  Fft(const Device& device, int dims, int length);

  std::size_t work_bytes() const { return work_bytes_; }
  /// Must come before a transform or its capture, if another user may have come in between.
  void use_work_area(void* work) const;
  void forward(float* values, float2* spectrum) const;
  /// Destroys the spectrum.
  void inverse(float2* spectrum, float* values) const;

 private:
  using Plan = Owned<cufftHandle, cufftDestroy>;
  Plan make_plan(const Device& device, int dims, int length, cufftType type);

  std::size_t work_bytes_ = 1;
  Plan forward_;
  Plan inverse_;
};

/// Plans take from milliseconds to seconds to make and little memory to keep, so all are kept.
class FftCache {
 public:
  explicit FftCache(const Device& device) : device_(device) {}
  FftCache(const FftCache&) = delete;
  FftCache& operator=(const FftCache&) = delete;
  ~FftCache() { stop_planning(); }

  /// Plans these lengths on another thread, until `get` or `stop_planning` is called.
  void plan_ahead(int dims, std::vector<int> lengths);
  /// Waits for the plan in the making.
  void stop_planning() noexcept;
  const Fft& get(int dims, int length);

 private:
  const Fft& find_or_plan(int dims, int length);

  const Device& device_;
  std::map<std::pair<int, int>, Fft> plans_;  ///< the planner's alone while it runs
  std::atomic<bool> stopping_ = false;
  std::thread planner_;
};

}  // namespace warpsne::gpu
