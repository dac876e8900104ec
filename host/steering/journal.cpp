#include "host/steering/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "warpsne/errors.hpp"
#include "warpsne/io/files.hpp"

namespace warpsne::detail {
namespace {

struct RecordHead {
  std::uint64_t bytes = 0;
  std::uint32_t bytes_check = 0;  ///< tells a damaged length from a record that was cut short
  std::uint32_t check = 0;
};

std::uint32_t checksum(const void* data, std::size_t bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, static_cast<const Bytef*>(data), bytes));
}

bool write_all(int descriptor, std::string_view bytes, std::uint64_t offset) {
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    bytes.remove_prefix(written);
    offset += written;
  }
  return true;
}

/// So that a new file's name survives a power cut too.
void sync_folder_of(const std::filesystem::path& path) {
  const int folder =
      open(std::filesystem::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

Journal::Journal(std::filesystem::path path, std::string heading,
                 const std::function<void(std::string_view)>& replay)
    : path_(std::move(path)), heading_(std::move(heading)) {
  if (std::error_code ignored; !std::filesystem::exists(path_, ignored)) return;
  const std::string bytes = read_file(path_, std::size_t{16} << 30);
  seen_bytes_ = bytes.size();
  if (bytes.size() < heading_.size() && heading_.starts_with(bytes)) return;
  if (!bytes.starts_with(heading_)) {
    throw InputError(fmt::format(
        "{} does not hold label edits of these points: it is about other data or other columns, or "
        "from a newer warpsne; read the input as before, or keep the edits in another file",
        path_.string()));
  }
  std::string_view rest = std::string_view(bytes).substr(heading_.size());
  // After a power cut, a file can end in zeros where its last record should be.
  while (rest.size() >= sizeof(RecordHead) && rest.find_first_not_of('\0') != rest.npos) {
    RecordHead head;
    std::memcpy(&head, rest.data(), sizeof head);
    if (head.bytes_check != checksum(&head.bytes, sizeof head.bytes)) fail_damaged();
    const std::string_view record = rest.substr(sizeof head, head.bytes);
    if (record.size() < head.bytes || head.check != checksum(record.data(), record.size())) {
      if (sizeof head + record.size() < rest.size()) fail_damaged();
      break;
    }
    replay(record);
    rest.remove_prefix(sizeof head + record.size());
  }
  whole_bytes_ = bytes.size() - rest.size();
}

Journal::~Journal() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Journal::fail_damaged() const {
  throw InputError(fmt::format(
      "the label edits in {} are damaged; restore the file from a backup, or move it away to start "
      "afresh",
      path_.string()));
}

void Journal::fail_to_write() const {
  throw ResourceError(
      fmt::format("the edit was not made, as {} cannot be written: {}; free some "
                  "space, or keep the edits in another file with --edits",
                  path_.string(), std::generic_category().message(errno)));
}

void Journal::open_for_writing() {
  const int descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_to_write();
  // Some network file systems have no locks. There the length alone guards the file.
  const bool taken = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (taken || lseek(descriptor, 0, SEEK_END) != static_cast<off_t>(seen_bytes_)) {
    close(descriptor);
    throw InputError(fmt::format(
        "the edit was not made, as another warpsne is editing {} or has done so since this one "
        "began; close that one, and open the map again",
        path_.string()));
  }
  descriptor_ = descriptor;
  sync_folder_of(path_);
}

bool Journal::replaced() const {
  struct stat named {};
  struct stat held {};
  return stat(path_.c_str(), &named) != 0 || fstat(descriptor_, &held) != 0 ||
         named.st_ino != held.st_ino || named.st_dev != held.st_dev;
}

void Journal::append(std::string_view record) {
  if (descriptor_ >= 0 && replaced()) {
    close(std::exchange(descriptor_, -1));
    seen_bytes_ = whole_bytes_;
  }
  if (descriptor_ < 0) open_for_writing();
  RecordHead head{record.size(), 0, checksum(record.data(), record.size())};
  head.bytes_check = checksum(&head.bytes, sizeof head.bytes);
  std::string bytes = whole_bytes_ == 0 ? heading_ : "";
  bytes.append(reinterpret_cast<const char*>(&head), sizeof head).append(record);
  const auto drop_tail = [&] {
    return ftruncate(descriptor_, static_cast<off_t>(whole_bytes_)) == 0;
  };
  if (!drop_tail() || !write_all(descriptor_, bytes, whole_bytes_) || fdatasync(descriptor_) != 0) {
    const int cause = errno;
    drop_tail();
    errno = cause;
    fail_to_write();
  }
  if (replaced()) {
    errno = ESTALE;
    fail_to_write();
  }
  whole_bytes_ += bytes.size();
}

}  // namespace warpsne::detail
