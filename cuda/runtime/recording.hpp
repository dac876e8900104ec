#pragma once

#include <functional>
#include <mutex>

#include "cuda/runtime/device.hpp"

namespace warpsne::gpu {

/// A library that sets itself up may wait for the whole card, which fails while any thread
/// captures. So each of the two holds this lock.
std::unique_lock<std::mutex> lock_captures();

/// Work captured once as a CUDA graph, to be replayed with a single call.
class Recording {
 public:
  /// Nothing runs yet. `queue_work` must not allocate, plan, or copy to or from the host.
  Recording(const Device& device, const std::function<void()>& queue_work);
  void replay(Device& device) const { device.replay(executable_.get()); }

 private:
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace warpsne::gpu
