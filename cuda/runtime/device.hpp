#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <string>

#include "cuda/runtime/block_cache.hpp"
#include "cuda/runtime/owned.hpp"
#include "warpsne/detail/backend.hpp"

namespace warpsne::gpu {

/// The card, the one stream that all work goes through, and the count of memory taken.
class Device {
 public:
  explicit Device(bool caching);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  /// Starts the peak and the counts afresh, for a new user.
  void begin(detail::Heartbeat heartbeat);

  cudaStream_t stream() const { return stream_.get(); }
  std::size_t multiprocessors() const { return multiprocessors_; }
  detail::DeviceInfo info() const;

  /// Throws ResourceError, after which the device is as usable as before.
  void* allocate(std::size_t count, std::size_t item_bytes);
  void release(void* memory, std::size_t bytes) noexcept;
  /// How many of `rows` to work on at once if each needs scratch memory. At least 1.
  std::size_t rows_per_pass(std::size_t rows, std::size_t scratch_per_row) const;

  /// Whether a caller's array lies on this card. Throws DeviceError if it lies on another.
  bool holds(const void* memory) const;
  /// Copies to or from the host have ended on return; those within the device are only queued.
  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const;
  void clear(void* memory, std::size_t bytes) const;
  void replay(cudaGraphExec_t graph);
  void finish() const;
  /// Waits for the queued work, then reports progress. Throws if the caller cancels.
  void report(std::size_t done, std::size_t total) const;

 private:
  using Stream = Owned<cudaStream_t, cudaStreamDestroy>;

  Stream open_card();
  std::size_t free_memory() const;

  detail::Heartbeat heartbeat_;
  std::string name_;
  std::size_t multiprocessors_ = 0;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
  std::size_t graph_launches_ = 0;
  Stream stream_;
  BlockCache blocks_;
};

}  // namespace warpsne::gpu
