#include "tests/emulator/machine/machine.hpp"

#include <unistd.h>

#include <cstring>
#include <utility>

#include "tests/emulator/machine/block.hpp"
#include "tests/emulator/machine/stream.hpp"

namespace emulator {

thread_local Caller caller;

CUstream_st& stream_at(cudaStream_t stream) {
  require(stream != nullptr && stream != cudaStreamLegacy, "the default stream is not to be used");
  return *stream;
}

void run_queued(CUstream_st& stream) {
  const auto queued = std::exchange(stream.work, {});
  if (queued.empty()) return;
  const Memory::Access access(machine().memory);
  for (const auto& work : queued) {
    ++machine().counters.operations;
    work();
  }
}

Machine& machine() {
  // Never destroyed, because back ends may be until the very end of the process.
  static auto* const only = new Machine;
  return *only;
}

cudaError_t serve(const std::function<void()>& call) {
  static const pid_t starter = getpid();
  Machine& card = machine();
  const std::lock_guard lock(card.mutex);
  try {
    if (starter != getpid()) throw Fault(cudaErrorInitializationError, "initialization error");
    if (!card.kernel_fault.empty()) throw Fault(cudaErrorLaunchFailure, card.kernel_fault);
    call();
    return cudaSuccess;
  } catch (const Fault& fault) {
    if (fault.code == cudaErrorLaunchFailure) card.kernel_fault = fault.what();
    caller.last_message = fault.what();
    return caller.last_error = fault.code;
  }
}

void require(bool condition, const char* rule) {
  if (!condition) throw Fault(cudaErrorInvalidValue, rule);
}

void forbid_in_capture(const char* action) {
  if (!caller.capturing) return;
  throw Fault(cudaErrorStreamCaptureUnsupported, std::string("a capture must not ") + action);
}

void count_allocation() {
  forbid_in_capture("allocate or plan");
  ++machine().counters.allocations;
  std::uint64_t& left = machine().settings.fail_allocation;
  if (left > 0 && --left == 0) throw Fault(cudaErrorMemoryAllocation, "out of memory");
}

void queue(cudaStream_t stream, std::function<void()> work) {
  std::optional<CUgraph_st>& capture = stream_at(stream).capture;
  if (capture) return capture->work.push_back(std::move(work));
  forbid_in_capture("queue work on another stream");
  ++machine().counters.calls;
  stream->work.push_back(std::move(work));
}

void queue(cudaStream_t stream, const std::vector<Range>& ranges, std::function<void()> work) {
  const auto check_ranges = [ranges] {
    for (const Range range : ranges) {
      require(machine().memory.holds(range), "a range lies outside device memory");
    }
  };
  check_ranges();
  queue(stream, [check_ranges, work = std::move(work)] {
    check_ranges();
    work();
  });
}

cudaError_t queue_algorithm(cudaStream_t stream, void* scratch, std::size_t& scratch_bytes,
                            std::vector<Range> ranges, const std::function<void()>& work) {
  const std::size_t needed = ranges.front().bytes + 256;
  // CUB looks at the last error after each launch, so one left lying around becomes its own.
  if (caller.last_error != cudaSuccess) return caller.last_error;
  return serve([&] {
    if (scratch == nullptr) {
      scratch_bytes = needed;
      return;
    }
    require(scratch_bytes >= needed, "CUB's scratch memory is too small");
    ranges.push_back({scratch, scratch_bytes});
    queue(stream, ranges, [=] {
      poison(scratch, needed);
      work();
    });
  });
}

cudaError_t launch_kernel(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  return serve([&] {
    const dim3 grid = config.gridDim, block = config.blockDim;
    require(grid.y * grid.z * block.y * block.z == 1, "only one-dimensional grids are emulated");
    if (grid.x == 0 || grid.x > 0x7fffffff || block.x == 0 || block.x > most_block_threads ||
        config.dynamicSmemBytes > most_shared_bytes) {
      throw Fault(cudaErrorInvalidConfiguration, "a launch is beyond the hardware's limits");
    }
    queue(config.stream, [config, thread = std::move(thread)] {
      run_grid(config, thread, machine().settings.order++);
    });
  });
}

}  // namespace emulator

emulator::Counters* warpsne_emulated_counters() { return &emulator::machine().counters; }

void* warpsne_emulated_upload(const void* values, std::size_t bytes) {
  void* memory = nullptr;
  emulator::serve([&] {
    memory = emulator::machine().memory.allocate(bytes);
    const emulator::Memory::Access access(emulator::machine().memory);
    std::memcpy(memory, values, bytes);
  });
  return memory;
}
