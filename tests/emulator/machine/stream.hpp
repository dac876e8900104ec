#pragma once

#include <optional>

#include "tests/emulator/machine/machine.hpp"

struct CUgraph_st {
  std::vector<std::function<void()>> work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st : CUgraph_st {
  std::optional<CUgraph_st> capture;
  std::size_t plans_before_capture = 0;
};

namespace emulator {

/// What CUDA keeps for each host thread.
struct Caller {
  cudaError_t last_error = cudaSuccess;
  std::string last_message;
  bool capturing = false;
  bool has_context = false;  ///< it has chosen a card
};
extern thread_local Caller caller;

CUstream_st& stream_at(cudaStream_t stream);
void run_queued(CUstream_st& stream);

}  // namespace emulator
