#include "host/engine/cuda_loader.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

#include "warpsne/detail/modules.hpp"
#include "warpsne/errors.hpp"
#include "warpsne/system.hpp"

namespace warpsne::detail {
namespace {

constexpr const char* cuda_module_name = "libwarpsne_cuda.so";

/// Loading cuBLAS and cuFFT takes 50 ms and 170 MB, which a machine with no card is spared.
void require_driver() {
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr) return;
  throw DeviceError(
      "no NVIDIA driver was found (libcuda.so.1); install one, or ask the scheduler for a GPU");
}

std::filesystem::path find_cuda_module() {
  const char* chosen = std::getenv("WARPSNE_CUDA_MODULE");
  if (chosen != nullptr && *chosen != '\0') return std::filesystem::absolute(chosen);
  if (const auto file = find_module(cuda_module_name)) {
    require_driver();
    return *file;
  }
  throw DeviceError(
      fmt::format("this warpsne has no CUDA module ({} is not in {} or the lib folder beside it); "
                  "build it with the CUDA Toolkit's nvcc on PATH",
                  cuda_module_name, module_folder().string()));
}

const BackendModule& load_cuda_module(const std::filesystem::path& file) {
  // Never closed: the CUDA runtime registers exit handlers, and back ends can outlive any owner.
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw DeviceError(
        fmt::format("cannot load the CUDA module ({}); it needs cuBLAS and cuFFT, so put the CUDA "
                    "Toolkit's libraries on LD_LIBRARY_PATH or install warpsne[cuda] with pip",
                    dlerror()));
  }
  using Entry = const BackendModule* (*)();
  const auto entry = reinterpret_cast<Entry>(dlsym(library, "warpsne_backend_module"));
  const BackendModule* loaded = entry != nullptr ? entry() : nullptr;
  if (loaded == nullptr) {
    throw DeviceError(
        fmt::format("{} is not a CUDA module of warpsne; reinstall warpsne or correct "
                    "WARPSNE_CUDA_MODULE",
                    file.string()));
  }
  if (loaded->version != BackendModule::current_version) {
    throw DeviceError(
        fmt::format("{} has interface version {}, but this warpsne needs version {}; install both "
                    "from the same build",
                    file.string(), loaded->version, BackendModule::current_version));
  }
  return *loaded;
}

}  // namespace

std::unique_ptr<Backend> open_cuda_backend(Heartbeat heartbeat) {
  return load_cuda_module(find_cuda_module()).open(std::move(heartbeat));
}

}  // namespace warpsne::detail

warpsne::CudaStatus warpsne::cuda_status() {
  try {
    const detail::DeviceInfo card = detail::open_cuda_backend([](double) {})->info();
    return {.usable = true, .description = card.name, .free_memory = card.free_memory};
  } catch (const Error& error) {
    return {.description = error.what()};
  }
}
