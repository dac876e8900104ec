#include "host/sampling/grid_locks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "host/engine/fingerprint.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::detail {

GridLocks::GridLocks(const std::filesystem::path& file)
    : descriptor_(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ >= 0) return;
  throw InputError(fmt::format("cannot write {}: {}; choose another folder", file.string(),
                               std::generic_category().message(errno)));
}

GridLocks::~GridLocks() { close(descriptor_); }

bool GridLocks::set(std::string_view name, short type) const {
  // Each name has a byte of its own, which may lie past the end of the file.
  const auto place = static_cast<off_t>(fingerprint(std::as_bytes(std::span(name))) >> 2);
  const struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
  return fcntl(descriptor_, F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool GridLocks::take(std::string_view name) const { return set(name, F_WRLCK); }

void GridLocks::await(std::string_view name, const Observer& observer) const {
  while (!take(name)) {
    if (observer.cancelled && observer.cancelled()) throw Cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

void GridLocks::release(std::string_view name) const { set(name, F_UNLCK); }

}  // namespace warpsne::detail
