#include "cuda/runtime/device.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "warpsne/errors.hpp"

namespace warpsne::gpu {

Device::Device(bool caching) : stream_(open_card()), blocks_(stream(), caching) {}

Device::Stream Device::open_card() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, chosen_card), "describe the card");
  name_ = properties.name;
  multiprocessors_ = static_cast<std::size_t>(properties.multiProcessorCount);
  if (properties.major * 10 + properties.minor < 75) {
    throw DeviceError(name_ + " has compute capability " + std::to_string(properties.major) + "." +
                      std::to_string(properties.minor) + ", and 7.5 is needed; use the CPU");
  }
  cudaStream_t created = nullptr;
  check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "start on " + name_);
  return Stream(created);
}

void Device::begin(detail::Heartbeat heartbeat) {
  heartbeat_ = std::move(heartbeat);
  peak_ = held_;
  graph_launches_ = 0;
}

detail::DeviceInfo Device::info() const {
  // A free size of 0 would say that the back end works in host memory.
  return {"cuda", name_, std::max<std::size_t>(free_memory(), 1), peak_, graph_launches_};
}

std::size_t Device::free_memory() const {
  std::size_t available = 0, total = 0;
  check(cudaMemGetInfo(&available, &total), "measure the free memory");
  return available + blocks_.idle_bytes();
}

void* Device::allocate(std::size_t count, std::size_t item_bytes) {
  if (count == 0) return nullptr;
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, item_bytes, &bytes)) {
    bytes = std::numeric_limits<std::size_t>::max();
  }
  void* memory = blocks_.take(bytes);
  if (memory == nullptr) {
    throw_out_of_memory(mebibytes(bytes) + " besides the " + mebibytes(held_) + " that it holds");
  }
  held_ += bytes;
  peak_ = std::max(peak_, held_);
  return memory;
}

void Device::release(void* memory, std::size_t bytes) noexcept {
  if (memory == nullptr) return;
  blocks_.give_back(memory, bytes);
  held_ -= bytes;
}

std::size_t Device::rows_per_pass(std::size_t rows, std::size_t scratch_per_row) const {
  // More than this fills no card any better.
  constexpr std::size_t most_scratch = std::size_t{1} << 30;
  const std::size_t budget = std::min(free_memory() / 2, most_scratch);
  return std::max<std::size_t>(std::min(rows, budget / scratch_per_row), 1);
}

bool Device::holds(const void* memory) const {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory), "locate the data");
  if (attributes.type == cudaMemoryTypeDevice && attributes.device != chosen_card) {
    throw DeviceError("the data lies on GPU " + std::to_string(attributes.device) +
                      ", and warpsne works on GPU 0; move it there, or list its card first in "
                      "CUDA_VISIBLE_DEVICES");
  }
  return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
}

void Device::copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, kind, stream()), "copy memory");
  if (kind != cudaMemcpyDeviceToDevice) finish();
}

void Device::clear(void* memory, std::size_t bytes) const {
  if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes, stream()), "clear memory");
}

void Device::replay(cudaGraphExec_t graph) {
  check(cudaGraphLaunch(graph, stream()), "launch a graph");
  ++graph_launches_;
}

void Device::finish() const { check(cudaStreamSynchronize(stream()), "run its kernels"); }

void Device::report(std::size_t done, std::size_t total) const {
  finish();
  if (heartbeat_) heartbeat_(static_cast<double>(done) / static_cast<double>(total));
}

}  // namespace warpsne::gpu
