#include "host/io/formats/hdf5_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "warpsne/detail/modules.hpp"
#include "warpsne/errors.hpp"

extern "C" {
#include <lzf.h>
}

namespace warpsne::io {
namespace {

/// h5py's own compression, which AnnData offers. The third setting is a chunk's size.
std::size_t unpack_lzf(unsigned flags, std::size_t settings, const unsigned setting[],
                       std::size_t packed_size, std::size_t* buffer_size, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  // Chunks of strings are larger than the setting says.
  for (std::size_t size = std::max<std::size_t>(settings >= 3 ? setting[2] : 0, packed_size);
       size > 0 && size < 1U << 31; size *= 2) {
    void* unpacked = H5(allocate_memory)(size, false);
    if (unpacked == nullptr) return 0;
    const std::size_t got = lzf_decompress(*buffer, packed_size, unpacked, size);
    const bool too_small = got == 0 && errno == E2BIG;
    H5(free_memory)(got > 0 ? *buffer : unpacked);
    if (too_small) continue;
    if (got > 0) std::tie(*buffer, *buffer_size) = std::pair(unpacked, size);
    return got;
  }
  return 0;
}

void* load_hdf5() {
  const auto file = detail::find_module("libwarpsne_hdf5.so");
  if (!file)
    throw Error(".h5ad and .h5 files need libwarpsne_hdf5.so, which is missing; reinstall warpsne");
  void* library = dlopen(file->c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw InputError(fmt::format(
        ".h5ad and .h5 files need the HDF5 library ({}); install libhdf5-dev", dlerror()));
  }
  static const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", nullptr, nullptr, unpack_lzf};
  // Its clean-up at exit crashes if a file could not be closed, as on a full disk.
  reinterpret_cast<decltype(&H5dont_atexit)>(dlsym(library, "H5dont_atexit"))();
  reinterpret_cast<decltype(&H5open)>(dlsym(library, "H5open"))();
  reinterpret_cast<decltype(&H5Zregister)>(dlsym(library, "H5Zregister"))(&lzf);
  return library;
}

}  // namespace

void* hdf5_symbol(const char* name) {
  static void* const library = load_hdf5();
  void* symbol = dlsym(library, name);
  if (symbol == nullptr)
    throw Error(fmt::format("this HDF5 lacks {}; install version 1.10.7 or later", name));
  return symbol;
}

std::string hdf5_failure() {
  std::string reason;
  const auto keep = [](unsigned, const H5E_error2_t* error, void* to) {
    // The deepest reason is the most exact, save that a missing filter is better than its search.
    auto& text = *static_cast<std::string*>(to);
    if (error->desc != nullptr && text.find("required filter") == text.npos) text = error->desc;
    return 0;
  };
  H5(Ewalk2)(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &reason);
  return reason.substr(0, reason.find('\n')).substr(0, 200);
}

}  // namespace warpsne::io
