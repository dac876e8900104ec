#pragma once

#include <functional>

#include "cuda/runtime/device.hpp"

namespace warpsne::gpu {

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
