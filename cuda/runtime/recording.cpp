#include "cuda/runtime/recording.hpp"

namespace warpsne::gpu {

std::unique_lock<std::mutex> lock_captures() {
  static std::mutex captures;
  return std::unique_lock(captures);
}

Recording::Recording(const Device& device, const std::function<void()>& queue_work) {
  const auto alone = lock_captures();
  // Thread-local capture lets other threads do anything meanwhile but wait for the whole card.
  check(cudaStreamBeginCapture(device.stream(), cudaStreamCaptureModeThreadLocal), "begin a graph");
  cudaGraph_t captured = nullptr;
  try {
    queue_work();
  } catch (...) {
    if (cudaStreamEndCapture(device.stream(), &captured) == cudaSuccess) cudaGraphDestroy(captured);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(device.stream(), &captured), "capture a graph");
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0), "prepare a graph");
  executable_ = decltype(executable_)(executable);
}

}  // namespace warpsne::gpu
