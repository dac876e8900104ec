#include "cuda/runtime/blas.hpp"

#include "cuda/runtime/recording.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::gpu {
namespace {

/// What NVIDIA recommends for all cards but Hopper and later, where more only allows more tuning.
constexpr std::size_t workspace_bytes = std::size_t{4} << 20;

void check_blas(cublasStatus_t status, const std::string& action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw_out_of_memory("more to " + action);
  check(cudaGetLastError(), action);
  throw DeviceError("cuBLAS failed to " + action + ": " + cublasGetStatusString(status) +
                    "; check the card's free memory with nvidia-smi, or use the CPU");
}

}  // namespace

void Blas::start() {
  workspace_ = Array<std::byte>(device_, workspace_bytes);
  const std::string action = "prepare matrix products";
  const auto alone = lock_captures();
  cublasHandle_t handle = nullptr;
  check_blas(cublasCreate(&handle), action);
  decltype(handle_) owned(handle);
  // In this order, because setting the stream resets the workspace.
  check_blas(cublasSetStream(handle, device_.stream()), action);
  check_blas(cublasSetWorkspace(handle, workspace_.data(), workspace_.size()), action);
  handle_ = std::move(owned);
}

void Blas::cross(Blocks a, Blocks b, std::size_t block_rows, std::size_t count, float* products) {
  if (handle_.get() == nullptr) start();
  // cuBLAS is column-major: it sees a^T and b^T, and is asked for the transpose b^T * a.
  const float one = 1, zero = 0;
  const int m = static_cast<int>(b.cols), n = static_cast<int>(a.cols);
  const int k = static_cast<int>(block_rows);
  check_blas(cublasSgemmStridedBatched(handle_.get(), CUBLAS_OP_N, CUBLAS_OP_T, m, n, k, &one,
                                       b.data, m, 1LL * m * k, a.data, n, 1LL * n * k, &zero,
                                       products, m, 1LL * m * n, static_cast<int>(count)),
             "multiply matrices");
}

}  // namespace warpsne::gpu
