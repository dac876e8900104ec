#include "cuda/runtime/fft.hpp"

#include <algorithm>
#include <array>
#include <system_error>

#include "cuda/runtime/recording.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::gpu {
namespace {

void check_fft(cufftResult status, const std::string& action) {
  if (status == CUFFT_SUCCESS) return;
  if (status == CUFFT_ALLOC_FAILED) throw_out_of_memory("more to " + action);
  check(cudaGetLastError(), action);
  throw DeviceError("cuFFT failed to " + action + " (status " + std::to_string(status) +
                    "); check that cuFFT, NVRTC and nvJitLink are installed, or use the CPU");
}

}  // namespace

Fft::Fft(const Device& device, int dims, int length)
    : forward_(make_plan(device, dims, length, CUFFT_R2C)),
      inverse_(make_plan(device, dims, length, CUFFT_C2R)) {
  // Planning sends its tables through the default stream, which ours does not wait for.
  check(cudaStreamSynchronize(cudaStreamLegacy), "plan a transform");
}

Fft::Plan Fft::make_plan(const Device& device, int dims, int length, cufftType type) {
  const std::string action = "plan a transform of length " + std::to_string(length);
  const auto alone = lock_captures();
  cufftHandle handle = 0;
  check_fft(cufftCreate(&handle), action);
  Plan plan(handle);
  check_fft(cufftSetAutoAllocation(handle, 0), action);
  std::array<long long, 3> lengths{length, length, length};
  std::size_t work = 0;
  check_fft(cufftMakePlanMany64(handle, dims, lengths.data(), nullptr, 1, 0, nullptr, 1, 0, type, 1,
                                &work),
            action);
  check_fft(cufftSetStream(handle, device.stream()), action);
  work_bytes_ = std::max(work_bytes_, work);
  return plan;
}

void Fft::use_work_area(void* work) const {
  for (const Plan* plan : {&forward_, &inverse_}) {
    check_fft(cufftSetWorkArea(plan->get(), work), "set a work area");
  }
}

void Fft::forward(float* values, float2* spectrum) const {
  check_fft(cufftExecR2C(forward_.get(), values, spectrum), "transform");
}

void Fft::inverse(float2* spectrum, float* values) const {
  check_fft(cufftExecC2R(inverse_.get(), spectrum, values), "transform back");
}

void FftCache::plan_ahead(int dims, std::vector<int> lengths) {
  stop_planning();
  std::erase_if(lengths, [&](int length) { return plans_.contains({dims, length}); });
  if (lengths.empty()) return;
  stopping_ = false;
  const auto plan_all = [this, dims, lengths] {
    try {
      const CurrentCard card;
      for (const int length : lengths) {
        find_or_plan(dims, length);
        if (stopping_) return;
      }
    } catch (const std::exception&) {
      // If the plan is needed after all, `get` meets the same trouble and reports it.
    }
  };
  try {
    planner_ = std::thread(plan_all);
  } catch (const std::system_error&) {
    // With no thread to spare, each plan is made when it is needed.
  }
}

void FftCache::stop_planning() noexcept {
  stopping_ = true;
  if (planner_.joinable()) planner_.join();
}

const Fft& FftCache::get(int dims, int length) {
  stop_planning();
  return find_or_plan(dims, length);
}

const Fft& FftCache::find_or_plan(int dims, int length) {
  return plans_.try_emplace({dims, length}, device_, dims, length).first->second;
}

}  // namespace warpsne::gpu
