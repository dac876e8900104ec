#include "host/run/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <system_error>
#include <utility>

#include "host/run/lock_file.hpp"
#include "warpsne/detail/platform.hpp"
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
  return libdeflate_crc32(0, data, bytes);
}

std::string framed(std::string_view record) {
  RecordHead head{record.size(), 0, checksum(record.data(), record.size())};
  head.bytes_check = checksum(&head.bytes, sizeof head.bytes);
  return std::string(reinterpret_cast<const char*>(&head), sizeof head).append(record);
}

std::string read_journal(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? read_file(path, std::size_t{16} << 30) : "";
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

}  // namespace

Journal::Journal(std::filesystem::path path, std::string heading,
                 const std::vector<std::filesystem::path>& sources)
    : path_(std::move(path)), heading_(std::move(heading)), content_(read_journal(path_)) {
  for (const std::filesystem::path& source : sources)
    permissions_ &= ~PrivateLike::barred_by(source);
}

std::string_view Journal::heading() const {
  if (heading_.starts_with(content_)) return heading_;
  return std::string_view(content_).substr(0, content_.find('\n') + 1);
}

std::vector<std::string_view> Journal::read_records() {
  std::vector<std::string_view> records;
  if (content_.size() < heading().size()) return records;
  std::string_view rest = std::string_view(content_).substr(heading().size());
  // After a power cut, a file can end in zeros where its last record should be.
  while (rest.size() >= sizeof(RecordHead) && rest.find_first_not_of('\0') != rest.npos) {
    RecordHead head;
    std::memcpy(&head, rest.data(), sizeof head);
    const std::string_view record = rest.substr(sizeof head, head.bytes);
    if (head.bytes_check != checksum(&head.bytes, sizeof head.bytes)) fail_damaged(record);
    if (record.size() < head.bytes) break;
    if (head.check != checksum(record.data(), record.size())) fail_damaged(record);
    records.push_back(record);
    rest.remove_prefix(sizeof head + record.size());
  }
  whole_bytes_ = content_.size() - rest.size();
  return records;
}

Journal::~Journal() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Journal::fail_damaged(std::string_view record) const {
  throw InputError(fmt::format(
      "the label edits in {} are damaged; restore the file from a backup, keep only the edits "
      "before the damage with 'truncate -s {}', or move it away to start afresh",
      path_.string(), record.data() - sizeof(RecordHead) - content_.data()));
}

void Journal::fail_to_write() const {
  throw ResourceError(
      fmt::format("the edit was not made, as {} cannot be written: {}; free some "
                  "space, or keep the edits in another file with --edits",
                  path_.string(), std::generic_category().message(errno)));
}

void Journal::open_for_writing() {
  if (descriptor_ >= 0 && !replaced()) return;
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  const int descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, permissions_);
  if (descriptor < 0) fail_to_write();
  if (!try_lock(descriptor) || read_journal(path_) != content_) {
    close(descriptor);
    throw InputError(fmt::format(
        "the edit was not made, as another warpsne is editing {} or has done so since this one "
        "began; close that one, and open the map again",
        path_.string()));
  }
  descriptor_ = descriptor;
}

bool Journal::replaced() const {
  struct stat named {};
  struct stat held {};
  return stat(path_.c_str(), &named) != 0 || fstat(descriptor_, &held) != 0 ||
         named.st_ino != held.st_ino || named.st_dev != held.st_dev;
}

void Journal::append(std::string_view record) {
  if (whole_bytes_ == 0) replace({});
  open_for_writing();
  content_.resize(whole_bytes_);
  const std::string bytes = framed(record);
  const auto drop_tail = [&] {
    return ftruncate(descriptor_, static_cast<off_t>(whole_bytes_)) == 0;
  };
  if (!drop_tail() || !write_all(descriptor_, bytes, whole_bytes_) ||
      !platform::flush_to_disk(descriptor_)) {
    const int cause = errno;
    drop_tail();
    errno = cause;
    fail_to_write();
  }
  if (replaced()) {
    errno = ESTALE;
    fail_to_write();
  }
  whole_bytes_ = content_.append(bytes).size();
}

void Journal::replace(const std::vector<std::string>& records) {
  open_for_writing();
  std::string content = heading_;
  for (const std::string& record : records) content += framed(record);
  write_file(path_, content);
  content_ = std::move(content);
  whole_bytes_ = content_.size();
}

}  // namespace warpsne::detail
