#include "warpsne/detail/modules.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>

namespace warpsne::detail {

std::filesystem::path module_folder() {
  static const char anchor = 0;
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(&anchor, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  // A library's name can be relative to an earlier working directory; its origin is not.
  std::array<char, PATH_MAX> origin{};
  if (object != nullptr && object->l_name[0] != '\0' &&
      dlinfo(object, RTLD_DI_ORIGIN, origin.data()) == 0) {
    return origin.data();
  }
  std::error_code no_proc;
  return std::filesystem::read_symlink("/proc/self/exe", no_proc).parent_path();
}

std::optional<std::filesystem::path> find_module(std::string_view name) {
  const std::filesystem::path folder = module_folder();
  // Without a folder, the search would run in the working directory.
  if (folder.empty()) return {};
  for (const char* place : {".", "../lib"}) {
    const std::filesystem::path file = folder / place / name;
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
  }
  return {};
}

}  // namespace warpsne::detail
