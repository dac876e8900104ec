#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <map>

namespace warpsne::gpu {

/// Device memory for one stream. cudaMalloc and cudaFree are slow, and the second waits for the
/// whole card, so small blocks are kept for the next array: the stream's order makes that safe.
/// CUDA's own pools would do the same, but virtual GPUs lack them.
class BlockCache {
 public:
  /// If not `enabled`, each block has exactly the size asked for, and none is kept.
  BlockCache(cudaStream_t stream, bool enabled)
      : stream_(stream), largest_kept_(enabled ? std::size_t{16} << 20 : 0) {}
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache() { free_idle(); }

  /// Null if the card has no room, even without the idle blocks.
  void* take(std::size_t bytes);
  /// Queued work may still use the block.
  void give_back(void* block, std::size_t bytes) noexcept;
  std::size_t idle_bytes() const { return idle_bytes_; }

 private:
  static constexpr std::size_t most_idle_bytes = std::size_t{128} << 20;

  std::size_t block_size(std::size_t bytes) const;
  bool keep(void* block, std::size_t size) noexcept;
  void free_now(void* block) const noexcept;
  void free_idle() noexcept;

  cudaStream_t stream_;
  std::size_t largest_kept_;
  std::multimap<std::size_t, void*> idle_;  ///< by size
  std::size_t idle_bytes_ = 0;
};

}  // namespace warpsne::gpu
