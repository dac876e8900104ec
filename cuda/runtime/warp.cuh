#pragma once

// Building blocks that all 32 lanes of a warp must call together, and the integer keys that
// they order.

#include "cuda/runtime/key.hpp"
#include "cuda/runtime/launch.cuh"

namespace warpsne::gpu {

constexpr unsigned all_lanes = 0xffffffffU;

__device__ inline Key pack(unsigned high, unsigned low) { return Key{high} << 32 | low; }
__device__ inline unsigned high_half(Key key) { return static_cast<unsigned>(key >> 32); }
__device__ inline unsigned low_half(Key key) { return static_cast<unsigned>(key); }

/// An integer that orders as the float does. NaNs lie beyond the infinities, and -0 becomes 0.
__device__ inline unsigned to_ordered(float value) {
  const unsigned bits = __float_as_uint(value + 0.0F);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
}
__device__ inline float from_ordered(unsigned ordered) {
  return __uint_as_float(ordered >> 31 != 0 ? ordered & 0x7fffffffU : ~ordered);
}

template <class T>
__device__ T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
__device__ T greater(T a, T b) {
  return a < b ? b : a;
}

/// Each aligned group of `lanes` lanes gets its own sum, the same bytes in all of them.
template <class T>
__device__ T warp_sum(T value, unsigned lanes = warp_lanes) {
  for (unsigned gap = lanes / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(all_lanes, value, gap);
  return value;
}

template <class T>
__device__ T warp_min(T value) {
  for (unsigned gap = warp_lanes / 2; gap > 0; gap /= 2) {
    value = lesser(value, __shfl_xor_sync(all_lanes, value, gap));
  }
  return value;
}

template <class T>
__device__ T warp_max(T value) {
  for (unsigned gap = warp_lanes / 2; gap > 0; gap /= 2) {
    value = greater(value, __shfl_xor_sync(all_lanes, value, gap));
  }
  return value;
}

// From compute capability 8.0 on, one instruction reduces integers.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
__device__ inline unsigned warp_sum(unsigned value) { return __reduce_add_sync(all_lanes, value); }
__device__ inline unsigned warp_min(unsigned value) { return __reduce_min_sync(all_lanes, value); }
__device__ inline unsigned warp_max(unsigned value) { return __reduce_max_sync(all_lanes, value); }
#endif

/// Writes the keys of the lanes that `keep` from `out[count]` on, in lane order, and returns the
/// new count. It may overwrite what the lanes have just read.
__device__ inline unsigned warp_append(Key* out, unsigned count, Key key, bool keep) {
  const unsigned keepers = __ballot_sync(all_lanes, keep);
  __syncwarp();
  if (keep) out[count + __popc(keepers & ((1U << lane_id()) - 1))] = key;
  return count + __popc(keepers);
}

/// A bitonic network whose comparisons all point one way, so that any count needs no padding.
__device__ inline void sorting_network(Key* keys, unsigned count) {
  for (unsigned half = 1; half < count; half *= 2) {
    for (unsigned stride = half; stride > 0; stride /= 2) {
      for (unsigned pair = lane_id();; pair += warp_lanes) {
        const unsigned a = 2 * pair - (pair & (stride - 1));
        if (a >= count) break;
        const unsigned b = stride == half ? a ^ (2 * half - 1) : a + stride;
        if (b >= count) continue;
        const Key first = keys[a], second = keys[b];
        if (second < first) {
          keys[a] = second;
          keys[b] = first;
        }
      }
      __syncwarp();
    }
  }
}

struct SortSpace {
  static constexpr unsigned capacity = 512;
  Key keys[capacity];
};

/// Sorts keys in global memory, by way of shared memory if they fit.
__device__ inline void warp_sort(Key* keys, unsigned count, SortSpace& space) {
  __syncwarp();
  if (count > SortSpace::capacity) return sorting_network(keys, count);
  for (unsigned i = lane_id(); i < count; i += warp_lanes) space.keys[i] = keys[i];
  __syncwarp();
  sorting_network(space.keys, count);
  for (unsigned i = lane_id(); i < count; i += warp_lanes) keys[i] = space.keys[i];
  __syncwarp();
}

/// The first place in an ascending array that holds `value` or more. Any one thread may call it.
__device__ inline unsigned first_at_least(const unsigned* sorted, unsigned count, unsigned value) {
  unsigned first = 0;
  while (first < count) {
    const unsigned middle = first + (count - first) / 2;
    if (sorted[middle] < value) {
      first = middle + 1;
    } else {
      count = middle;
    }
  }
  return first;
}

}  // namespace warpsne::gpu
